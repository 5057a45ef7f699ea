"""Columns of cells, as Arrow arrays: text that is trimmed and null where empty, or typed as the source had it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sondecast.domain.arrays import Bools, Ints
from sondecast.domain.errors import SondecastError
from sondecast.files.formats import PLAIN, Format

Cells: TypeAlias = pa.ChunkedArray
Grid = list[Cells]  # every row of a file, titles and headers included

MOST_COLUMNS, MOST_CELLS, MOST_HEADERS = 2000, 500_000_000, 5000


class Texts(NamedTuple):
    """Distinct texts in order of appearance, and each row's place among them. An empty cell is ""."""

    texts: list[str]
    codes: Ints


def check_size(rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    if columns > MOST_COLUMNS or rows * columns > most_cells:
        size = f"{columns:,} columns, and the most is {MOST_COLUMNS:,} columns or {most_cells:,} cells"
        raise SondecastError(f"It has {rows:,} rows and {size}. Split it, or clear any far, stray cell.")


def check_parts(count: int) -> None:
    if count > MOST_HEADERS:
        raise SondecastError(f"Its header appears more than {MOST_HEADERS:,} times. Split the file.")


def grid_of(rows: Sequence[Sequence[str | None]]) -> Grid:
    check_size(len(rows), max(map(len, rows), default=0), MOST_CELLS // 10)
    return [trimmed(pa.chunked_array([pa.array(column, pa.string())])) for column in zip_longest(*rows)]


def trimmed(cells: Cells) -> Cells:
    return pa.chunked_array([_trimmed(chunk) for chunk in cells.chunks], cells.type)


def _trimmed(chunk: pa.Array) -> pa.Array:
    """Few cells start or end with a space, and looking costs far less than trimming."""
    _, offsets, data = chunk.buffers()
    starts = np.frombuffer(offsets or b"", "i4" if chunk.type == pa.string() else "i8")
    starts, letters = starts[chunk.offset : chunk.offset + len(chunk) + 1], np.frombuffer(data or b"", np.int8)
    if _has_space(letters) and _has_space(letters.take([starts, starts - 1], mode="clip")):
        chunk = pc.utf8_trim(chunk, " \t\r\n\0\xa0\u2007\u202f\u3000\u200b\ufeff")
    elif np.count_nonzero(starts[1:] == starts[:-1]) == chunk.null_count:
        return chunk
    return pc.if_else(pc.equal(pc.binary_length(chunk), 0), None, chunk)


def _has_space(letters: Ints) -> bool:
    """As signed bytes, spaces, controls and all beyond ASCII are below "!"."""
    return bool(letters.min(initial=ord("!")) < ord("!"))


def rows_of(grid: Grid, start: int, count: int) -> list[list[str]]:
    columns = (as_text(cells[start : start + count]).fill_null("").to_pylist() for cells in grid)
    return list(map(list, zip(*columns, strict=True)))


def spelt(number: str) -> str:
    """A number that a workbook or JSON holds as one, written so that its point cannot be taken for a thousands mark."""
    return number + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", number) else number


def is_text(cells: Cells) -> bool:
    return cells.type in (pa.string(), pa.large_string())


def as_text(cells: Cells) -> Cells:
    return cells if is_text(cells) else cells.cast(pa.string())


def sample(cells: Cells, count: int = 200) -> list[str]:
    """The first few that are filled, as text."""
    first = cells[: 50 * count].drop_null()
    return list(as_text((first if len(first) else cells.drop_null())[:count]).to_pylist())


def distinct(cells: Cells) -> Texts:
    encoded = pc.dictionary_encode(as_text(cells), null_encoding="encode").combine_chunks()
    return Texts(encoded.dictionary.fill_null("").to_pylist(), encoded.indices.to_numpy())


def flags(booleans: Cells) -> Bools:
    return np.array(booleans.fill_null(False).to_numpy(zero_copy_only=False), np.bool_)


@dataclass(frozen=True)
class Sheet:
    """The rows under one header, before their meaning is known."""

    labels: list[str]
    units: list[str]  # from a row of units; "" where there is none
    cells: list[Cells]
    rows: Ints  # each row's number in the file, from 1
    format: Format = PLAIN
    preamble: str = ""  # what stands above the header, with tabs between cells
    names: Mapping[str, str] = field(default_factory=dict)  # label -> what the preamble calls that column
    codes: tuple[float, ...] = ()  # that the preamble gives for no value
    spaced: bool = False  # only spaces part its cells, so an empty one shifts the rest
    marks: str = ""  # the decimal marks to expect where no cell of text shows which
    typed: bool = False  # from Parquet or a frame, in which every row is data
    frame: pd.DataFrame | None = None  # the caller's own

    @classmethod
    def of(cls, labels: list[str], cells: list[Cells], **more: Any) -> Self:
        rows = np.arange(1, len(cells[0]) + 1 if cells else 0)
        return cls([label.strip() for label in labels], [""] * len(labels), cells, rows, **more)

    def __len__(self) -> int:
        return len(self.rows)

    def name(self, column: int) -> str:
        return self.names.get(self.labels[column]) or self.labels[column]

    def heading(self, column: int) -> str:
        """The label, with its unit if that stood apart."""
        return f"{self.labels[column]} ({unit})" if (unit := self.units[column]) else self.labels[column]

    def keep(self, rows: Bools) -> Self:
        if rows.all():
            return self
        return replace(self, cells=[cells.filter(rows) for cells in self.cells], rows=self.rows[rows])
