"""A numbered queue of records on disk: the journal of inputs, and the spool of outputs."""

import threading
from collections.abc import Sequence
from pathlib import Path

from sondecast.storage.database import Database

JOURNAL = "journal.db"  # in the data directory

_SCHEMA = "CREATE TABLE record (number INTEGER PRIMARY KEY AUTOINCREMENT, content BLOB NOT NULL)"
_AFTER = "SELECT number, CAST(content AS BLOB) FROM record WHERE number > ? ORDER BY number"
_SPARE_PAGES = 16_384  # 64 MiB of freed space is kept for reuse; the rest goes back to the disk
_FREED_AT_ONCE = 4_096  # pages, since alarms wait meanwhile


class DiskQueue:
    """Numbers rise and are never reused. Another process may append too, but `size` then leaves its records out."""

    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA)
        self._appended = threading.Event()
        with self._database.transaction() as sql:
            self.size: int = sql.execute("SELECT coalesce(sum(length(content)), 0) FROM record").fetchone()[0]
            self.last: int = sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0]

    @property
    def trimmed(self) -> int:
        """The number up to which records are gone."""
        with self._database.transaction() as sql:
            return sql.execute("SELECT coalesce(min(number) - 1, ?) FROM record", (self.last,)).fetchone()[0]

    def append(self, records: Sequence[bytes]) -> None:
        """Returns once they are on disk."""
        with self._database.transaction() as sql:
            sql.executemany("INSERT INTO record (content) VALUES (?)", zip(records))
            (last,) = sql.execute("SELECT last_insert_rowid()").fetchone()
            sql.commit()
            self.last, self.size = max(self.last, last), self.size + sum(map(len, records))
        self._appended.set()

    def read(self, after: int, most_bytes: int, wait: float = 0) -> list[tuple[int, bytes]]:
        """The next records, until they pass `most_bytes`. Waits up to `wait` seconds for the first."""
        self._appended.clear()
        if wait and self.last <= after:
            self._appended.wait(wait)
        found = []
        with self._database.transaction() as sql:
            cursor = sql.execute(_AFTER, (after,))
            while most_bytes > 0 and (row := cursor.fetchone()):
                found.append(row)
                most_bytes -= len(row[1])
            cursor.close()
        return found

    def trim(self, through: int) -> None:
        with self._database.transaction() as sql:
            (freed,) = sql.execute("SELECT total(length(content)) FROM record WHERE number <= ?", (through,)).fetchone()
            sql.execute("DELETE FROM record WHERE number <= ?", (through,))
            sql.commit()
            self.size = max(self.size - int(freed), 0)
            if (surplus := sql.execute("PRAGMA freelist_count").fetchone()[0] - _SPARE_PAGES) > 0:
                sql.executescript(f"PRAGMA incremental_vacuum({min(surplus, _FREED_AT_ONCE)})")

    def close(self) -> None:
        self._database.close()
