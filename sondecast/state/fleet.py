"""The stations and series seen so far, and the arrays that hold a row of state for each."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from sondecast.domain.arrays import Ints, compiled
from sondecast.domain.readings import MOST_STATIONS, Readings, prune
from sondecast.domain.site import Site
from sondecast.state.block import Block, RowType, grown
from sondecast.state.frozen import Frozen
from sondecast.state.rings import Rings
from sondecast.state.schema import Row, Saved, UnknownState

MOST_PARAMETERS = 64

RuleMaker = Callable[[str, Site], tuple[Any, ...]]
_Block = TypeVar("_Block", bound=Block[Any])


class Fleet:
    """A series is one parameter at one station.

    Each part of the engine declares its state here, and keeps the `Block` that it is given. No other part can look it
    up. State goes into snapshots; rules are derived from the settings, and do not.
    """

    def __init__(self, site_of: Callable[[str], Site] = lambda _: Site(), most_stations: int = MOST_STATIONS) -> None:
        self.site_of = site_of
        self.most_stations = most_stations
        self.slots: dict[str, int] = {}
        self.names: list[str] = []  # by station
        self.sites: list[Site] = []  # by station
        self.series_of: list[dict[str, int]] = []  # by station
        self.parameters: list[str] = []  # every distinct name
        self._codes: dict[str, int] = {}
        self._series_count = 0
        self._spare: list[int] = []  # rows of removed series
        self.series_station: Ints = np.zeros(0, np.int64)
        self.series_parameter: Ints = np.zeros(0, np.int64)  # index into `parameters`
        self.members: Ints = np.zeros((0, MOST_PARAMETERS), np.int32)  # a station's series, then -1
        self._station_state: dict[str, Block[Any]] = {}
        self._series_state: dict[str, Block[Any]] = {}
        self._varying: set[str] = set()
        self._rules: dict[tuple[type[Row], RuleMaker], Block[Any]] = {}

    def per_station(self, name: str, row: type[RowType], **variant: int | str) -> Block[RowType]:
        """`name` is the block's in snapshots. What was saved under another `variant` of it is dropped."""
        return self._declare(self._station_state, name, Block(name, row, len(self.members), variant))

    def per_series(
        self, name: str, row: type[RowType], sizes: Mapping[str, int] | None = None, **variant: int | str
    ) -> Block[RowType]:
        """`sizes` are those of the row's arrays that follow from the variant."""
        return self._declare(self._series_state, name, Block(name, row, len(self.series_station), variant, sizes))

    def rings(self, name: str, cell: type[RowType], step: int, window: int) -> Rings[RowType]:
        """For each series, a cell for each step of a window."""
        block = Rings(name, cell, len(self.series_station), {"step": step, "window": window})
        return self._declare(self._series_state, name, block)

    def frozen(self, name: str, row: type[RowType], **variant: int | str) -> Frozen[RowType]:
        """For each series, a row that other threads may keep."""
        return self._declare(self._series_state, name, Frozen(name, row, len(self.series_station), variant))

    def _declare(self, blocks: dict[str, Block[Any]], name: str, block: _Block) -> _Block:
        if blocks.setdefault(block.key, block) is not block:
            raise ValueError(f"Two parts declare the state {block.key!r}.")
        if block.key != name:
            self.allow_variants(name)
        return block

    def allow_variants(self, *names: str) -> None:
        """Snapshots may hold variants of these blocks, even if none is declared."""
        self._varying.update(names)

    def discard(self, *blocks: Block[Any]) -> None:
        for declared in (self._station_state, self._series_state):
            for block in blocks:
                if declared.get(block.key) is block:
                    del declared[block.key]

    def rules(self, row: type[RowType], make: RuleMaker) -> Block[RowType]:
        """`make(parameter, site)` gives a series' row. Parts that ask for the same rules share them."""
        if (row, make) not in self._rules:
            block = self._rules[row, make] = Block("", row, len(self.series_station), {})
            for site, own in zip(self.sites, self.series_of, strict=True):
                for parameter, series in own.items():
                    block.records[series] = make(parameter, site)
        return self._rules[row, make]

    def parameter_of(self, series: int) -> str:
        return self.parameters[self.series_parameter[series]]

    def encode_stations(self, stations: Ints) -> tuple[tuple[str, ...], Ints]:
        """The distinct names of these stations, and each one's position among them."""
        return prune(self.names, stations)

    def encode_parameters(self, series: Ints) -> tuple[tuple[str, ...], Ints]:
        return prune(self.parameters, self.series_parameter[series])

    def station(self, name: str) -> int:
        """The station's row, added if new; -1 when the fleet is full."""
        slot = self.slots.get(name)
        if slot is None:
            slot = len(self.names)
            if slot >= self.most_stations:
                return -1
            if slot == len(self.members):
                self.members = grown(self.members)
                self.members[slot:] = -1
                for block in self._station_state.values():
                    block.grow()
            self.slots[name] = slot
            self.names.append(name)
            self.sites.append(self.site_of(name))
            self.series_of.append({})
        return slot

    def series(self, station: int, parameter: str) -> int:
        """The series' row, added if new; -1 when the station has its most parameters."""
        own = self.series_of[station]
        series = own.get(parameter)
        if series is None:
            if len(own) == MOST_PARAMETERS:
                return -1
            series = self._spare.pop() if self._spare else self._series_count
            if series == len(self.series_station):
                self.series_station, self.series_parameter = grown(self.series_station), grown(self.series_parameter)
                for block in (*self._series_state.values(), *self._rules.values()):
                    block.grow()
            if parameter not in self._codes:
                self._codes[parameter] = len(self.parameters)
                self.parameters.append(parameter)
            self._series_count = max(self._series_count, series + 1)
            self.series_station[series], self.series_parameter[series] = station, self._codes[parameter]
            self.members[station, len(own)] = own[parameter] = series
            self._make_rules(series, parameter, self.sites[station])
        return series

    def remove(self, station: int, parameter: str) -> None:
        """Give up a series, and its state."""
        own = self.series_of[station]
        self._spare.append(series := own.pop(parameter))
        self.members[station, : len(own) + 1] = [*own.values(), -1]
        for block in self._series_state.values():
            block.zero([series])

    def settle(self, station: int) -> None:
        """Take the station's site anew from `site_of`."""
        site = self.sites[station] = self.site_of(self.names[station])
        for parameter, series in self.series_of[station].items():
            self._make_rules(series, parameter, site)

    def _make_rules(self, series: int, parameter: str, site: Site) -> None:
        for (_, make), block in self._rules.items():
            block.records[series] = make(parameter, site)

    def locate(self, readings: Readings) -> tuple[Ints, Ints]:
        """Each row's station and each sample's series, -1 where a limit on their number refuses them."""
        stations = np.array([self.station(name) for name in readings.stations], np.int64)[readings.station]
        owner = stations[readings.row]
        codes = np.array([self._codes.get(name, -2) for name in readings.parameters], np.int64)[readings.parameter]
        series = np.full(len(owner), -1, np.int64)
        _find(self.members, self.series_parameter, owner, codes, series)
        new = np.flatnonzero((series < 0) & (owner >= 0))
        pairs = owner[new] * len(readings.parameters) + readings.parameter[new]
        _, first, inverse = np.unique(pairs, return_index=True, return_inverse=True)
        added = np.zeros(len(first), np.int64)
        for pair in np.argsort(first):
            sample = new[first[pair]]
            added[pair] = self.series(owner[sample], readings.parameters[readings.parameter[sample]])
        series[new] = added[inverse]
        return stations, series

    def dump(self, station: int) -> dict[str, Any]:
        own = self.series_of[station]
        rows = list(own.values())
        return {
            "parameters": list(own),
            "station": {key: block.save([station]) for key, block in self._station_state.items()},
            "series": {key: block.save(rows) for key, block in self._series_state.items()},
        }

    def restore(self, name: str, dumped: Mapping[str, Any]) -> int:
        """Raises `UnknownState` for a block or a field that no part declares."""
        station = self.station(name)
        if station >= 0:
            self.clear(station)
            self.settle(station)
            series = [self.series(station, parameter) for parameter in dumped["parameters"]]
            self._load(self._station_state, [station], dumped["station"])
            self._load(self._series_state, series, dumped["series"])
        return station

    def _load(self, blocks: Mapping[str, Block[Any]], rows: list[int], dumped: Mapping[str, Any]) -> None:
        for key, saved in dumped.items():
            name, _, variant = key.partition(":")
            if key in blocks:
                blocks[key].load(rows, Saved(*saved))
            elif not (variant and name in self._varying):
                raise UnknownState(f"a block {key!r}")

    def clear(self, station: int) -> None:
        """Back to "nothing seen yet"."""
        for block in self._station_state.values():
            block.zero([station])
        for parameter in list(self.series_of[station]):
            self.remove(station, parameter)


@compiled
def _find(members: Ints, series_parameter: Ints, station: Ints, parameter: Ints, found: Ints) -> None:
    for i in range(len(station)):
        if station[i] >= 0:
            for series in members[station[i]]:
                if series < 0 or series_parameter[series] == parameter[i]:
                    found[i] = series
                    break
