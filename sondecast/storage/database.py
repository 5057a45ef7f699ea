"""A versioned SQLite file that several threads share."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock

from sondecast.domain.errors import SondecastError
from sondecast.engine.history import StoreUnavailable

log = logging.getLogger(__name__)


def set_aside_if_damaged(path: Path) -> str:
    """Rename a file that SQLite finds damaged, so that a new one takes its place. Returns a sentence if it did."""
    if not path.exists():
        return ""
    try:
        with closing(sqlite3.connect(path, timeout=30)) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() == ("ok",):
                return ""
    except sqlite3.OperationalError:  # locked, or not permitted: opening it will say so
        return ""
    except sqlite3.DatabaseError as error:
        log.debug("%s: %s", path, error)
    aside = f"{path.name}.damaged-{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"
    for suffix in ("", "-wal", "-shm"):
        if (part := path.with_name(path.name + suffix)).exists():
            part.rename(path.with_name(aside + suffix))
    return f"{path.name} was damaged, and is set aside as {aside}."


class Database:
    """`migrations[n]` is the script that takes the file from format `n` to `n + 1`."""

    def __init__(self, path: Path, *migrations: str) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = threading.Lock()
        try:
            self._connection = sqlite3.connect(path, timeout=30, check_same_thread=False)
            if (version := self._version()) > len(migrations):
                raise SondecastError(f"{path} has format {version}, from a later release. Upgrade sondecast.")
            # Roles that start together may all find it new.
            with FileLock(f"{path}.lock") if version < len(migrations) else nullcontext():
                self._prepare(migrations)
        except sqlite3.DatabaseError as error:
            raise SondecastError(f"Cannot open {path}: {error}.") from error

    def _version(self) -> int:
        return self._connection.execute("PRAGMA user_version").fetchone()[0]

    def _prepare(self, migrations: tuple[str, ...]) -> None:
        if not (version := self._version()):
            self._connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        self._connection.execute("PRAGMA secure_delete = FAST")  # some builds would write zeros over all that goes
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 67108864;"
        )
        for reached, script in enumerate(migrations[version:], version + 1):
            self._connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {reached}; COMMIT;")

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """On disk when the block ends. A full or failing disk raises `StoreUnavailable`."""
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(f"Cannot use {self.path}: {error}.") from error

    def close(self) -> None:
        with self._lock:
            self._connection.close()
