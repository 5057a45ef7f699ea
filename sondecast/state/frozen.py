"""Rows that are replaced and never changed, so that the page's thread can hold them without a copy of its own."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sondecast.domain.arrays import Records
from sondecast.state.block import Block, RowType, doubled
from sondecast.state.schema import Saved, migrated


class Frozen(Block[RowType]):
    """Has no `records`: its rows are reached by `take` and `put`."""

    def __init__(self, name: str, row: type[RowType], size: int, variant: Mapping[str, Any]) -> None:
        super().__init__(name, row, 0, variant)
        self.dtype = self.records.dtype
        self._blank = np.frombuffer(bytes(self.dtype.itemsize), self.dtype), 0
        self._held: list[tuple[Records, int]] = [self._blank] * size  # by row: those put with it, and its place

    def put(self, rows: list[int], records: Records) -> None:
        """They share one array, which lasts until all of them are replaced. So give one station's at a time."""
        together = np.frombuffer(records.tobytes(), self.dtype)
        for place, row in enumerate(rows):
            self._held[row] = together, place

    def take(self, rows: list[int]) -> Records:
        """Read-only. It is no copy if these rows were put together."""
        held = [self._held[row] for row in rows]
        together = held[0][0] if held else self._blank[0]
        if all(own is together and place == wanted for wanted, (own, place) in enumerate(held)):
            return together[: len(held)]
        return np.frombuffer(b"".join(own[place].tobytes() for own, place in held), self.dtype)

    def grow(self) -> None:
        self._held += [self._blank] * (doubled(len(self._held)) - len(self._held))

    def zero(self, rows: list[int]) -> None:
        for row in rows:
            self._held[row] = self._blank

    def save(self, rows: list[int]) -> Saved:
        return Saved(self._layout, self.take(rows).tobytes(), self._version)

    def load(self, rows: list[int], saved: Saved) -> None:
        records = np.zeros(len(rows), self.dtype)
        for field, column in migrated(saved, self._row, self.dtype, self.key).items():
            records[field] = column
        if (content := records.tobytes()) != bytes(len(content)):
            self.put(rows, records)
