"""Each series' sliding window of step means, which for rain are sums.

Step `k` is the span `((k − 1)·step, k·step]`, and lives in cell `k % window` of a ring. It closes with the station's
first reading at or after its end. At that moment the station's windows are copied out, so a later reading corrects
the grid and leaves that forecast as it was.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sondecast.domain.arrays import Bools, Floats, Ints, Records, compiled
from sondecast.domain.probes import is_summed
from sondecast.engine.admission import OLD
from sondecast.engine.contexts import concat_contexts, context_of
from sondecast.forecaster.windows import Context
from sondecast.state.fleet import MOST_PARAMETERS, Fleet
from sondecast.state.rings import AllRings, Ring
from sondecast.state.samples import Samples
from sondecast.state.schema import Count16, Float32, Row, Rows

CHUNK = 560  # series copied out at a time: about a tenth of a second of forecasting
_SLOTS = 16  # parts of a step; one bit each says that a sample has been seen there
ALL_SLOTS = (1 << _SLOTS) - 1
MOST_SAMPLES = 65_535
_BY_CASE = 6  # of the first fields of `Closed`


class _Clock(Row):
    newest: int  # step
    started: bool
    open: bool


class Cell(Row):
    mean: Float32
    count: Count16
    seen: Count16


class _Priming(Row):
    needed: bool  # the station's past went with another model's grid


class _Rule(Row):
    summed: bool


class GridState(NamedTuple):
    """A grid as compiled loops see it."""

    step: int
    window: int
    members: Ints
    clocks: Rows[_Clock]
    cells: AllRings[Cell]
    rules: Rows[_Rule]


class Closed(NamedTuple):
    """Case `i` is one station at the end of one step, and owns the series `offsets[i]:offsets[i + 1]`."""

    station: Ints  # (case,)
    origin: Ints  # (case,)
    received: Ints  # (case,) when the step was closed
    rows: Ints  # (case,) how many rows of the batch had been taken in by then
    trigger: Ints  # (case,) the row of the batch that closed it
    alarmed: np.ndarray  # (case,) the names of the series that were in alarm then, as a set, or None
    offsets: Ints  # (case + 1,)
    series: Ints  # (series,)
    values: Floats  # (series, window) float32, NaN where missing
    context: Context | None = None

    @property
    def case(self) -> Ints:
        return np.repeat(np.arange(len(self.station)), np.diff(self.offsets))

    @property
    def newest(self) -> Floats:
        """(series,) the mean of the step that closed."""
        return self.values[:, -1]

    def entries(self, fleet: Fleet, parameters: Sequence[str]) -> Ints:
        """(case, parameter) positions in `series`, -1 where the station lacks the parameter."""
        names, codes = fleet.encode_parameters(self.series)
        column = np.array([parameters.index(name) if name in parameters else -1 for name in names], np.int64)[codes]
        entries = np.full((len(self.station), len(parameters)), -1)
        entries[self.case[column >= 0], column[column >= 0]] = np.flatnonzero(column >= 0)
        return entries

    def without(self, dropped: Bools) -> "Closed":
        """Without these series, and the cases that then have none."""
        offsets = np.concatenate([[0], np.cumsum(~dropped)])[self.offsets]
        cases = np.flatnonzero(np.diff(offsets))
        by_case = (np.asarray(column)[cases] for column in self[:_BY_CASE])
        kept = np.append(offsets[cases], offsets[-1]), self.series[~dropped], self.values[~dropped]
        return Closed._make((*by_case, *kept, self.context and context_of(self.context, cases)))

    @classmethod
    def concat(cls, parts: Sequence["Closed"]) -> "Closed":
        if len(parts) == 1:
            return parts[0]
        context = concat_contexts([(part.context, len(part.station)) for part in parts])
        joined = cls._make((*map(np.concatenate, zip(*(part[:-1] for part in parts), strict=True)), context))
        return joined._replace(offsets=np.cumsum(np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])))


class Grid:
    def __init__(self, fleet: Fleet, step: int, window: int) -> None:
        self._fleet, self._priming = fleet, fleet.per_station("priming", _Priming)
        self._rules = fleet.rules(_Rule, lambda name, _: (is_summed(name),))
        self._lay_out(step, window)

    def _lay_out(self, step: int, window: int) -> None:
        self.step, self.window = step, window
        self._clocks = self._fleet.per_station("grid", _Clock, step=step, window=window)
        self._cells = self._fleet.rings("grid", Cell, step, window)
        room = CHUNK + 2 * MOST_PARAMETERS
        self._out = Closed._make([*np.zeros((8, room + 1), np.int64), np.zeros((room, window), np.float32), None])
        self._cases = np.zeros(1, np.int64)

    @property
    def clocks(self) -> Records:
        """By station: the `newest` step, whether it is still `open`, and whether the grid has `started`."""
        return self._clocks.read_only

    @property
    def state(self) -> GridState:
        members = self._fleet.members
        return GridState(self.step, self.window, members, self._clocks.rows, self._cells.rings, self._rules.rows)

    def reshape(self, step: int, window: int) -> None:
        """With another step or window, the grid starts empty, and every station is `unprimed`."""
        if (step, window) != (self.step, self.window):
            self._priming["needed"][self._clocks["started"]] = True
            self._fleet.discard(self._clocks, self._cells)
            self._lay_out(step, window)

    def note_restored(self, station: int) -> None:
        """Its snapshot may have held another grid."""
        self._priming["needed"][station] |= not self._clocks["started"][station]

    def ask_for_past(self, station: int, needed: bool) -> None:
        """The store may have more of it than the grid."""
        self._priming["needed"][station] = needed

    def unprimed(self) -> Ints:
        return np.flatnonzero(self._priming["needed"])

    def add(self, samples: Samples, received: Ints, verdict: Ints, usable: Bools) -> Iterator[Closed]:
        """Take the samples in. One that is too old to be remembered is left out if its slot was taken already."""
        row = 0
        while row < len(samples.time):
            row = _add(row, samples, received, verdict, usable, self.state, *self._output())
            yield from self._drain()

    def fill(self, samples: Samples, now: int) -> dict[int, bool]:
        """Take in past step means, for the cells that have no data of their own. Says whether each station advanced."""
        stations = np.unique(samples.station)
        before = self.clocks[stations]
        _fill(samples, self.state)
        newest = self._clocks["newest"][stations]
        advanced = ~before["started"] | (newest > before["newest"])
        self._clocks["open"][stations[advanced]] = newest[advanced] * self.step > now
        self._priming["needed"][stations] = False
        return dict(zip(stations.tolist(), advanced.tolist(), strict=True))

    def close(self, stations: Ints, now: int) -> Iterator[Closed]:
        """Copy out these stations' windows, as of their newest step, and count that step as closed."""
        for station in stations.tolist():
            _close(station, now, 0, 0, self.state, *self._output())
            if self._out.offsets[self._cases[0]] >= CHUNK:
                yield from self._drain()
        yield from self._drain()

    def peek(self, station: int) -> Closed:
        """The station's windows up to its last closed step."""
        clock = self.clocks[station : station + 1].copy()
        lag = int(clock["open"][0])
        alone = self.state._replace(members=self._fleet.members[station : station + 1], clocks=clock)
        _close(0, 0, 0, 0, alone, *self._output())
        (closed,) = self._drain()
        values = np.roll(closed.values, lag, axis=1)
        values[:, :lag] = np.nan
        return closed._replace(station=np.array([station]), origin=closed.origin - lag * self.step, values=values)

    def _output(self) -> tuple[Closed, Ints]:
        return self._out, self._cases

    def _drain(self) -> Iterator[Closed]:
        out, cases = self._out, int(self._cases[0])
        if cases:
            series = out.offsets[cases]
            self._cases[0] = 0
            sizes = (*[cases] * _BY_CASE, cases + 1, series, series)
            yield Closed._make((*(array[:size].copy() for array, size in zip(out[:-1], sizes, strict=True)), None))


@compiled
def _add(
    first: int,
    samples: Samples,
    received: Ints,
    verdict: Ints,
    usable: Bools,
    grid: GridState,
    out: Closed,
    cases: Ints,
) -> int:
    """Stops when `out` is full, and returns the row to go on from."""
    step, clocks, cells, rules = grid.step, grid.clocks, grid.cells, grid.rules
    for row in range(first, len(samples.time)):
        if out.offsets[cases[0]] >= CHUNK:
            return row
        station, time = samples.station[row], samples.time[row]
        clock, k = clocks[station], -(-time // step)
        if clock.open and k > clock.newest:
            _close(station, received[row], row, row, grid, out, cases)
        if k > clock.newest or not clock.started:
            advance(station, k, grid)
        if k > clock.newest - grid.window:
            for i in range(samples.offsets[row], samples.offsets[row + 1]):
                ring, summed = cells[samples.series[i]], rules[samples.series[i]].summed
                if mark(ring, time, step, verdict[i], summed and k < clock.newest) and usable[i]:
                    enter(ring, k, samples.value[i], summed)
        if clock.open and time == clock.newest * step:
            _close(station, received[row], row + 1, row, grid, out, cases)
    return len(samples.time)


@compiled
def mark(ring: Ring[Cell], time: int, step: int, verdict: int, to_past_sum: bool) -> bool:
    """Note that a sample has come for this time. False if it may well be a repeat.

    The sum of a past step that came whole from the store is taken to hold the sample already.
    """
    k = -(-time // step)
    cell, slot = ring[k % len(ring)], 1 << (k * step - time) * _SLOTS // step
    from_store = cell.count == 1 and cell.seen == ALL_SLOTS
    repeat = (verdict == OLD and (cell.seen & slot) != 0) or (to_past_sum and from_store)
    cell.seen |= slot
    return not repeat


@compiled
def enter(ring: Ring[Cell], k: int, value: float, summed: bool) -> None:
    cell = ring[k % len(ring)]
    if abs(value) < 1e30:
        cell.count = min(cell.count + 1, MOST_SAMPLES)
        cell.mean += value if summed else (value - cell.mean) / cell.count


@compiled
def enter_mean(ring: Ring[Cell], k: int, value: float) -> None:
    cell = ring[k % len(ring)]
    if cell.count == 0:
        cell.mean, cell.count, cell.seen = value, 1, ALL_SLOTS


@compiled
def _fill(samples: Samples, grid: GridState) -> None:
    for row in range(len(samples.time)):
        station, k = samples.station[row], -(-samples.time[row] // grid.step)
        advance(station, k, grid)
        if k > grid.clocks[station].newest - grid.window:
            for i in range(samples.offsets[row], samples.offsets[row + 1]):
                enter_mean(grid.cells[samples.series[i]], k, samples.value[i])


@compiled
def advance(station: int, k: int, grid: GridState) -> None:
    """Make step `k` the newest, if it is newer, and empty the cells that the ring reuses."""
    clock = grid.clocks[station]
    if clock.started and k <= clock.newest:
        return
    for series in grid.members[station]:
        if series < 0 or not clock.started:
            break
        ring = grid.cells[series]
        for passed in range(max(clock.newest, k - grid.window) + 1, k + 1):
            cell = ring[passed % grid.window]
            cell.mean, cell.count, cell.seen = 0, 0, 0
    clock.newest, clock.started, clock.open = k, True, True


@compiled
def _close(station: int, received: int, rows: int, trigger: int, grid: GridState, out: Closed, cases: Ints) -> None:
    clock, case, window = grid.clocks[station], cases[0], grid.window
    filled = out.offsets[case]
    for series in grid.members[station]:
        if series < 0:
            break
        ring, cell = grid.cells[series], clock.newest % window
        for column in range(window):
            cell = cell + 1 if cell + 1 < window else 0
            out.values[filled, column] = ring[cell].mean if ring[cell].count else np.nan
        out.series[filled] = series
        filled += 1
    out.station[case], out.origin[case], out.received[case] = station, clock.newest * grid.step, received
    out.rows[case], out.trigger[case], out.offsets[case + 1] = rows, trigger, filled
    cases[0] += 1
    clock.open = False
