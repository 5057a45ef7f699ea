"""One part's rows: one for each station, or one for each series."""

import math
import mmap
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np

from sondecast.domain.arrays import Records
from sondecast.state.schema import Row, Rows, Saved, dtype_of, layout_of, migrated

RowType = TypeVar("RowType", bound=Row)


class Block(Generic[RowType]):
    """The fleet replaces the array as it grows, so take rows and columns anew for each batch.

    A `variant` holds what the rows were learned for, such as a model's step and horizon.
    """

    def __init__(
        self,
        name: str,
        row: type[RowType],
        size: int,
        variant: Mapping[str, Any],
        sizes: Mapping[str, int] | None = None,
    ) -> None:
        self.key = ":".join(map(str, (name, *variant.values())))
        self._row = row
        self._hold(np.zeros(size, dtype_of(row, {**variant, **(sizes or {})})))
        self._layout, self._version = layout_of(self.records.dtype), len(row.migrations) + 1

    def _hold(self, records: Records) -> None:
        self.records = records
        self.rows: Rows[RowType] = records.view((np.record, records.dtype))  # whose fields are attributes
        self.read_only: Records = records.view()  # what its owner may show to other parts
        self.read_only.flags.writeable = False
        self._bytes = records.view(np.uint8).reshape(len(records), records.itemsize)

    def __getitem__(self, field: str) -> np.ndarray:
        return self.records[field]

    def grow(self) -> None:
        self._hold(grown(self.records))

    def zero(self, rows: list[int]) -> None:
        self._bytes[rows] = 0

    def save(self, rows: list[int]) -> Saved:
        return Saved(self._layout, self._bytes[rows].tobytes(), self._version)

    def load(self, rows: list[int], saved: Saved) -> None:
        """Into rows that are zero."""
        if (saved.layout, saved.version) == (self._layout, self._version):
            content = np.frombuffer(saved.content, np.uint8).reshape(len(rows), self.records.itemsize)
            if saved.content != bytes(content.size):  # see `grown`
                self._bytes[rows] = content
        else:
            for field, column in migrated(saved, self._row, self.records.dtype, self.key).items():
                self[field][rows] = column


def grown(array: np.ndarray) -> np.ndarray:
    """Twice as long. Rows take no memory until they are written, as most series' rows for links never are."""
    row = np.dtype((np.void, array.itemsize * math.prod(array.shape[1:])))
    larger = untouched(doubled(len(array)), row)
    content = array.view(np.uint8).reshape(len(array), row.itemsize)
    np.copyto(larger[: len(array)], content.view(row)[:, 0], where=content.max(axis=1) > 0)
    return larger.view(array.dtype).reshape(-1, *array.shape[1:])


def doubled(rows: int) -> int:
    return max(16, 2 * rows)


def untouched(length: int, dtype: np.dtype[Any]) -> np.ndarray:
    """Zeros that take memory a small page at a time. NumPy's own would come in pages of 2 MB."""
    return np.frombuffer(mmap.mmap(-1, length * dtype.itemsize, access=mmap.ACCESS_COPY), dtype)
