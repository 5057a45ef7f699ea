"""The windows of linked series, each as it stood when its dependant's step closed.

A link is a station of a fleet of its own, with a grid like any other. Relayed rows go in up to the one that came last
before a step closed, and then that step's windows are copied out, all in one loop.
"""

from typing import NamedTuple

import numpy as np

from sondecast.checks import RATE, SPIKE
from sondecast.domain.arrays import Bools, Floats, Ints, compiled
from sondecast.domain.links import Carries
from sondecast.engine.admission import FRESH
from sondecast.engine.bounds import Bounds, rounded
from sondecast.engine.expected import MOST_EXPECTED, Expected, StandIns, copy_expected, expect, retire
from sondecast.engine.grid import Cell, GridState, advance, enter, enter_mean, mark
from sondecast.state.rings import Ring
from sondecast.state.samples import Samples
from sondecast.state.schema import Byte, Row, Rows

_BACK = 0.1  # of a jump: a sample this near the one before it shows that the jump was a spike


class Jump(Row):
    """A sample that jumped is judged again by the next one."""

    reason: Byte  # SPIKE: it is held back until then. RATE: it is in the grid meanwhile. Otherwise there is none.
    step: int
    value: float  # of the latest sample that was believed or is in doubt
    before: float
    summed_until: int  # the last reading that a sum from the store holds


class Checked(NamedTuple):
    """Relayed rows that are ready for the grid."""

    samples: Samples
    received: Ints  # (row,)
    carries: Ints  # (row,)
    verdict: Ints  # (sample,) admission's
    reason: Ints  # (sample,) the checks'
    usable: Bools  # (sample,)

    @classmethod
    def empty(cls) -> "Checked":
        ints, codes = np.zeros(0, np.int64), np.zeros(0, np.uint8)
        return cls(Samples(ints, ints, np.zeros(1, np.int64), ints, np.zeros(0)), ints, ints, codes, codes, codes > 0)


class LinkedState(NamedTuple):
    grid: GridState
    bounds: Rows[Bounds]
    jumps: Rows[Jump]
    schedule: Ints  # (series,) its row of the two below, or -1
    expected: Rows[Expected]
    stand_ins: Rows[StandIns]


@compiled
def take_rows(rows: Checked, first: int, last: int, state: LinkedState) -> None:
    samples, grid = rows.samples, state.grid
    for row in range(first, last):
        link, time = samples.station[row], samples.time[row]
        clock, k = grid.clocks[link], -(-time // grid.step)
        recalled = rows.carries[row] == Carries.RECALLED.value
        is_expected = recalled or rows.carries[row] == Carries.EXPECTED.value
        if not is_expected and (k > clock.newest or not clock.started):
            _round_off(link, clock.newest, state)
            advance(link, k, grid)
        oldest = clock.newest - grid.window + 1
        for i in range(samples.offsets[row], samples.offsets[row + 1]):
            series, value = samples.series[i], samples.value[i]
            ring, summed = grid.cells[series], grid.rules[series].summed
            until = state.jumps[series].summed_until
            partly_stored = until != 0 and -(-until // grid.step) == k
            if is_expected:
                if rows.usable[i]:
                    _expect(state, series, time, rows.received[row], value, recalled)
            elif k < oldest:
                continue
            elif rows.carries[row] == Carries.MEANS.value:
                if summed and k == clock.newest and not ring[k % grid.window].count:
                    state.jumps[series].summed_until = time
                enter_mean(ring, k, value)
            elif partly_stored and time <= until:
                continue
            elif mark(ring, time, grid.step, rows.verdict[i], summed and k < clock.newest and not partly_stored):
                if rows.verdict[i] == FRESH and (rows.usable[i] or rows.reason[i] == SPIKE):
                    _look_again(state.jumps[series], ring, k, oldest, value, rows.reason[i])
                if rows.usable[i]:
                    enter(ring, k, value, summed)


@compiled
def copy_windows(
    rows: Checked,
    first: int,
    stops: Ints,
    newest: Ints,
    offsets: Ints,
    series: Ints,
    link: Ints,
    window: int,
    closes: bool,
    state: LinkedState,
    out: Floats,
) -> None:
    """Case `i` takes the rows up to `stops[i]`, and has `newest[i]` as the last of its `window` past steps.

    It owns `series`, `link` and `out` from `offsets[i]` to `offsets[i + 1]`. Unless it `closes`, no state changes.
    """
    grid = state.grid
    for case in range(len(stops)):
        take_rows(rows, first, stops[case], state)
        first, start = stops[case], newest[case] - window + 1
        for row in range(offsets[case], offsets[case + 1]):
            own, clock = series[row], grid.clocks[link[row]]
            ring, summed, schedule = grid.cells[own], grid.rules[own].summed, state.schedule[own]
            if schedule >= 0:
                copy_expected(state.expected[schedule], state.stand_ins[schedule], start, grid.step, summed, out[row])
                if closes:
                    retire(state.expected[schedule], state.stand_ins[schedule], newest[case], grid.step, summed)
                    _drop_needless(state.stand_ins[schedule], ring, newest[case], clock.newest)
            oldest = max(start, clock.newest - grid.window + 1)
            cell = oldest % grid.window
            for k in range(oldest, min(newest[case], clock.newest) + 1):
                if ring[cell].count:
                    out[row, k - start] = ring[cell].mean
                cell = cell + 1 if cell + 1 < grid.window else 0


@compiled
def _expect(state: LinkedState, series: int, time: int, issued: int, value: float, recalled: bool) -> None:
    expected, step = state.expected[state.schedule[series]], state.grid.step
    if expected.count == MOST_EXPECTED:  # the dependant may have been silent for long
        passed = -(-min(time, issued) // step) - 1
        retire(expected, state.stand_ins[state.schedule[series]], passed, step, state.grid.rules[series].summed)
    expect(expected, time, value, recalled)


@compiled
def _round_off(link: int, k: int, state: LinkedState) -> None:
    for series in state.grid.members[link]:
        if series < 0:
            break
        cell = state.grid.cells[series][k % state.grid.window]
        cell.mean = rounded(cell.mean, state.bounds[series].resolution)


@compiled
def _drop_needless(stand_ins: StandIns, ring: Ring[Cell], closed: int, newest: int) -> None:
    """Those of steps that have a reading or have left the window would only fill the snapshot."""
    for cell, k in enumerate(stand_ins.step):
        if k and (k <= closed - len(ring) or (newest - len(ring) < k <= newest and ring[cell].count)):
            stand_ins.step[cell], stand_ins.value[cell], stand_ins.times[cell] = 0, 0, 0


@compiled
def _look_again(jump: Jump, ring: Ring[Cell], k: int, oldest: int, value: float, reason: int) -> None:
    if jump.reason in (SPIKE, RATE) and jump.step >= oldest:
        cell, is_spike = ring[jump.step % len(ring)], abs(value - jump.before) < _BACK * abs(jump.value - jump.before)
        if jump.reason == SPIKE and not is_spike:
            enter(ring, jump.step, jump.value, False)
        elif jump.reason == RATE and is_spike and cell.count:
            left = int(cell.count) - 1
            cell.mean = cell.mean + (cell.mean - jump.value) / left if left else 0
            cell.count = left
    jump.reason, jump.step, jump.before, jump.value = reason, k, jump.value, value
