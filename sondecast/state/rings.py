"""A ring of cells for each series, laid out so that a cell takes no memory until its step has come."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeVar

import numpy as np

from sondecast.state.block import Block, RowType, doubled, untouched
from sondecast.state.schema import Row, Saved, dtype_of, layout_of, migrated

_SKEW = 8  # spare series, so that a ring's cells do not all compete for one set of the processor's cache

_Cell_co = TypeVar("_Cell_co", bound=Row, covariant=True)


class Ring(Protocol[_Cell_co]):
    """One series' cells, as a compiled loop sees them."""

    def __getitem__(self, cell: int, /) -> _Cell_co: ...

    def __len__(self) -> int: ...


class AllRings(Protocol[_Cell_co]):
    def __getitem__(self, series: int, /) -> Ring[_Cell_co]: ...


class Rings(Block[RowType]):
    """`records` is (series, cell). In memory the same cell of every series lies together, so a flood of new stations
    touches a few pages, and not one for each. A snapshot has a row for each series, in which each field is an array."""

    def __init__(self, name: str, cell: type[RowType], size: int, variant: Mapping[str, Any]) -> None:
        super().__init__(name, cell, 0, variant)
        self._cell, self._size, self._window = dtype_of(cell, {}), size, variant["window"]
        self._word = np.dtype(f"u{self._cell.itemsize}")
        self._saved = np.dtype([(field, self._cell[field], self._window) for field in self._cell.names or ()])
        self._layout = layout_of(self._saved)
        self._lay_out()

    def _lay_out(self) -> None:
        self._words = untouched(self._window * (self._size + _SKEW), self._word).reshape(self._window, -1)
        self.records = self._words.view(self._cell).T
        self.rings: AllRings[RowType] = self.records.view((np.record, self._cell))

    def grow(self) -> None:
        before, self._size = self._words, doubled(self._size)
        self._lay_out()
        for old, new in zip(before, self._words, strict=True):
            np.copyto(new[: len(old)], old, where=old != 0)

    def zero(self, rows: list[int]) -> None:
        self._words[:, rows] = 0

    def save(self, rows: list[int]) -> Saved:
        cells, saved = self._words.take(rows, axis=1).view(self._cell).T, np.empty(len(rows), self._saved)
        for field in self._cell.names or ():
            saved[field] = cells[field]
        return Saved(self._layout, saved.tobytes(), self._version)

    def load(self, rows: list[int], saved: Saved) -> None:
        cells = np.zeros((len(rows), self._window), self._cell)
        for field, column in migrated(saved, self._row, self._saved, self.key).items():
            cells[field] = column
        for row, words in zip(rows, cells.view(self._word), strict=True):
            np.copyto(self._words[:, row], words, where=words != 0)
