"""Each station's latest snapshot, with the journal position that they all reflect."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from sondecast.storage.database import Database

_SCHEMA = """
CREATE TABLE snapshot (station TEXT PRIMARY KEY, content BLOB NOT NULL);
CREATE TABLE position (number INTEGER NOT NULL);
INSERT INTO position VALUES (0)
"""
_WITH_SITES = """
ALTER TABLE position ADD COLUMN sites BLOB;
ALTER TABLE position ADD COLUMN stations INTEGER;
UPDATE position SET stations = (SELECT count(*) FROM snapshot)
"""


class Snapshots:
    def __init__(self, path: Path) -> None:
        self._database = Database(path, _SCHEMA, _WITH_SITES)

    @property
    def position(self) -> int:
        with self._database.transaction() as sql:
            return sql.execute("SELECT coalesce(max(number), 0) FROM position").fetchone()[0]

    @property
    def sites(self) -> bytes | None:
        """The settings that were in force at that position."""
        with self._database.transaction() as sql:
            return sql.execute("SELECT max(CAST(sites AS BLOB)) FROM position").fetchone()[0]

    @property
    def is_whole(self) -> bool:
        """Whether it has as many stations as when it was last saved."""
        with self._database.transaction() as sql:
            return not sql.execute("SELECT max(stations) > (SELECT count(*) FROM snapshot) FROM position").fetchone()[0]

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        query = "SELECT rowid, station, CAST(content AS BLOB) FROM snapshot WHERE rowid > ? ORDER BY rowid LIMIT 100"
        rows = [(0, "", b"")]
        while rows:
            with self._database.transaction() as sql:
                rows = sql.execute(query, rows[-1][:1]).fetchall()
            yield from (row[1:] for row in rows)

    def save(self, position: int, sites: bytes | None, changed: Iterable[tuple[str, bytes]]) -> None:
        """All or nothing."""
        with self._database.transaction() as sql:
            sql.executemany("INSERT OR REPLACE INTO snapshot VALUES (?, ?)", changed)
            sql.execute("DELETE FROM position")
            sql.execute("INSERT INTO position VALUES (?, ?, (SELECT count(*) FROM snapshot))", (position, sites))

    def close(self) -> None:
        self._database.close()
