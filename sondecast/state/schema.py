"""Typed, versioned rows of state, and how rows that an earlier release saved become this release's."""

import json
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol, Self, TypeVar, get_args, get_type_hints

import numpy as np

from sondecast.domain.errors import SondecastError

Byte = Annotated[int, "u1"]
Count16 = Annotated[int, "u2"]
Int32 = Annotated[int, "i4"]
Float32 = Annotated[float, "f4"]

Columns = dict[str, np.ndarray]  # by field, each with an entry for every row
Migration = Callable[[Columns], Columns]

_PLAIN = {int: "i8", float: "f8", bool: "?"}


class Row:
    """A subclass's annotations are the fields of a NumPy record. For state, all zeros means "nothing seen yet".

    An array is `Annotated[Floats, "f4", *shape]`. A size in the shape is a number, or the name of one that is given
    when the block is declared. A field that is added starts as zero in old snapshots. Any other change needs one more
    entry in `migrations`, which raises the row's version.
    """

    migrations: ClassVar[tuple[Migration, ...]] = ()


_Row_co = TypeVar("_Row_co", bound=Row, covariant=True)


class Rows(Protocol[_Row_co]):
    """A structured array, as a compiled loop sees it."""

    def __getitem__(self, row: int, /) -> _Row_co: ...


class UnknownState(SondecastError):
    def __init__(self, what: str) -> None:
        super().__init__(f"The saved state has {what}, which this sondecast cannot read. Upgrade sondecast.")


class Saved(NamedTuple):
    """Some rows of one block, as a snapshot holds them."""

    layout: str
    content: bytes
    version: int = 1

    @classmethod
    def of(cls, columns: Columns) -> Self:
        dtype = np.dtype([(name, column.dtype, column.shape[1:]) for name, column in columns.items()])
        return cls(layout_of(dtype), np.rec.fromarrays(list(columns.values()), dtype).tobytes())

    def columns(self) -> Columns:
        records = np.frombuffer(self.content, _dtype_in(self.layout))
        return {name: records[name] for name in records.dtype.names or ()}


def renamed(**new_names: str) -> Migration:
    return lambda columns: {new_names.get(name, name): column for name, column in columns.items()}


def dtype_of(row: type[Row], sizes: dict[str, Any]) -> np.dtype[Any]:
    fields = []
    for name, hint in get_type_hints(row, include_extras=True).items():
        if name != "migrations":
            base, *shape = (_PLAIN[hint],) if hint in _PLAIN else get_args(hint)[1:]
            fields.append((name, base, tuple(sizes[size] if isinstance(size, str) else size for size in shape)))
    return np.dtype(fields, align=True)


def migrated(saved: Saved, row: type[Row], dtype: np.dtype[Any], block: str) -> Columns:
    """The saved fields as `dtype` has them. Raises `UnknownState` rather than lose one."""
    if saved.version > len(row.migrations) + 1:
        raise UnknownState(f"version {saved.version} of {block!r}")
    columns = saved.columns()
    for migrate in row.migrations[saved.version - 1 :]:
        columns = migrate(columns)
    for name, column in columns.items():
        known = name in (dtype.names or ())
        if not known or column.shape[1:] != dtype[name].shape or not np.can_cast(column.dtype, dtype[name].base):
            raise UnknownState(f"{'another kind of' if known else 'a'} field {name!r} in {block!r}")
    return columns


def layout_of(dtype: np.dtype[Any]) -> str:
    places = (dtype.fields or {}).items()
    fields = [(name, field.base.str, field.shape, offset) for name, (field, offset, *_) in places]
    return json.dumps([fields, dtype.itemsize], separators=(",", ":"))


@cache
def _dtype_in(layout: str) -> np.dtype[Any]:
    fields, itemsize = json.loads(layout)
    names, bases, shapes, offsets = zip(*fields, strict=True)
    formats = [(base, tuple(shape)) for base, shape in zip(bases, shapes, strict=True)]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": itemsize})
