"""Reading and rewriting stretches of a grid's windows."""

import numpy as np

from sondecast.domain.arrays import Floats, Ints
from sondecast.engine.grid import ALL_SLOTS, MOST_SAMPLES, GridState
from sondecast.engine.restatement import RestatedSeries


def in_window(grid: GridState, station: int, first: int, last: int) -> range:
    clock = grid.clocks[station]
    newest = int(clock.newest)
    return range(max(first, newest - grid.window + 1), min(last, newest) + 1) if clock.started else range(0)


def cells_of(grid: GridState, series: int, steps: range) -> tuple[Floats, Ints]:
    ring, cells = np.asarray(grid.cells)[series], np.array(steps, np.int64) % grid.window
    return ring["mean"][cells], ring["count"][cells]


def put_cells(grid: GridState, series: int, steps: range, mean: Floats | float, count: Ints | int) -> None:
    ring, cells = np.asarray(grid.cells)[series], np.array(steps, np.int64) % grid.window
    ring["mean"][cells], ring["count"][cells] = mean, np.minimum(count, MOST_SAMPLES)
    ring["seen"][cells[(ring["count"][cells] > 0) & (ring["seen"][cells] == 0)]] = ALL_SLOTS


def still_held(grid: GridState, station: int, own: RestatedSeries) -> tuple[range, slice]:
    """Those of its steps that the window has, and their places in its arrays."""
    steps = in_window(grid, station, own.first, own.first + len(own.mean) - 1)
    return steps, slice(steps.start - own.first, steps.stop - own.first) if steps else slice(0)


def has_late_samples(grid: GridState, station: int, series: int, own: RestatedSeries, newest: int) -> bool:
    """Whether a step before that of the `newest` reading has gained a sample, which the store may not have had."""
    steps, places = still_held(grid, station, own)
    gained = cells_of(grid, series, steps)[1] != own.had_count[places]
    return bool((gained & (np.array(steps, np.int64) * grid.step < newest)).any())


def restate(grid: GridState, station: int, series: int, own: RestatedSeries) -> None:
    """The samples that have come since the work began keep their share."""
    steps, places = still_held(grid, station, own)
    now = cells_of(grid, series, steps)
    had, new = (own.had_mean[places], own.had_count[places]), (own.mean[places], own.count[places])
    weights = [1 if grid.rules[series].summed else count.astype(np.float64) for _, count in (now, had, new)]
    total = now[0].astype(np.float64) * weights[0] - had[0] * weights[1] + new[0] * weights[2]
    gained = now[1].astype(np.int64) - had[1]
    count = new[1] + gained
    merged = total if grid.rules[series].summed else total / np.maximum(count, 1)
    put_cells(grid, series, steps, np.where(gained > 0, merged, new[0]), count)
