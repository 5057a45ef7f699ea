"""The InfluxDB store."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import fields
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sondecast.alarms.records import Transition
from sondecast.domain.flags import GOOD
from sondecast.domain.readings import Reject
from sondecast.engine.outputs import DECILE_NAMES, Outputs
from sondecast.storage.frames import FORECAST_COLUMNS, INDEX_COLUMNS, READING_COLUMNS, timed_frame
from sondecast.storage.influx_server import InfluxServer, Refused, quoted
from sondecast.storage.lines import lines_of, read_text, reject_line
from sondecast.storage.settings import InfluxSettings

log = logging.getLogger(__name__)

_REQUEST_BYTES = 2_000_000  # 3.x takes 10 MB and 1.x 25, but a busy 1.x gives up on a request after 10 s
_BAD_LINES = (400, 413, 422)
_EARLIEST, _LATEST = -(2**63) + 2, 2**63 - 2
_TAGS = ("event", "kind", "station", "subject")


class InfluxStore:
    def __init__(self, settings: InfluxSettings) -> None:
        self._server = InfluxServer(settings)
        self._prepared = False
        self._writing: Sequence[Outputs] | None = None
        self._done = 0  # of its requests

    def connect(self) -> str:
        return f"InfluxDB {self._server.prepare()} at {self._server.settings.url}"

    def ping(self) -> None:
        self._server.ping()

    def write(self, outputs: Sequence[Outputs]) -> None:
        if not self._prepared:
            with suppress(Refused):  # a user who may only write cannot list or create databases
                self._server.prepare()
        self._prepared = False  # until this write succeeds: the database may have been dropped
        # A server that times out now and then would never get through a large write that began anew each time.
        if outputs is not self._writing:
            self._writing, self._done = outputs, 0
        for lines in islice(_requests(lines_of(outputs, self._server.settings.stored_deciles)), self._done, None):
            _, offsets, text = lines.buffers()
            self._send(memoryview(text), np.frombuffer(offsets, np.int32, len(lines) + 1))
            self._done += 1
        self._prepared, self._writing = True, None

    def _send(self, text: memoryview, starts: np.ndarray) -> None:
        """Halve a refused request until the line at fault is alone, and keep that line as a reject."""
        lines = bytes(text[starts[0] : starts[-1]])
        try:
            self._server.write(lines)
        except Refused as refusal:
            if refusal.status not in _BAD_LINES:
                raise
            if "retention policy" in refusal.reason and "partial write" in refusal.reason:
                log.warning("%s", refusal)  # the rest were kept, and these are older than the database is to hold
            elif len(starts) > 2:
                self._send(text, starts[: len(starts) // 2 + 1])
                self._send(text, starts[len(starts) // 2 :])
            else:
                # If this is refused too, the fault is the server's: the error goes up, and all is tried again.
                reject = Reject(time.time_ns(), "influxdb", refusal.reason, lines.decode()[:20_000])
                self._server.write(reject_line(reject).encode())
                with suppress(Refused):  # the server may have recovered between those two requests
                    self._server.write(lines)

    def prune(self, table: str, before: int) -> None:
        for measurement in (table, "flag") if table == "reading" else (table,):
            if len(self._server.query(f'SELECT * FROM "{measurement}" WHERE time < {before} LIMIT 1')):
                self._server.query(f'DELETE FROM "{measurement}" WHERE time < {before}')

    def stations(self) -> list[str]:
        found = self._server.query(f"SHOW TAG VALUES FROM reading WITH KEY = station WHERE time > {_EARLIEST}")
        return sorted(found["value"]) if len(found) else []

    def newest(self, station: str) -> int | None:
        found = self._select("* FROM reading", _EARLIEST, _LATEST, 1, newest_first=True, station=station)
        return int(found["time"].iloc[0]) if len(found) else None

    def readings(self, station: str, start: int, end: int, limit: int | None = None) -> pd.DataFrame:
        wide = self._select("* FROM reading", start, end, limit, station=station)
        flags = self._select("* FROM flag", start, wide["time"].iloc[-1], station=station) if len(wide) else wide
        merged = _long(wide, "value").merge(_long(flags, "flag"), how="left", on=["time", "parameter"])
        return timed_frame(merged.fillna({"flag": GOOD}), READING_COLUMNS)

    def forecasts(self, station: str, start: int, end: int, lead: int) -> pd.DataFrame:
        wide = self._select("* FROM forecast", start, end, station=station, lead=str(lead))
        rows = []
        for name in (column.removesuffix("_q50") for column in wide.columns if column.endswith("_q50")):
            known = wide.dropna(subset=f"{name}_q50")
            own = known.reindex(columns=["time", *(f"{name}_{decile}" for decile in DECILE_NAMES)]).astype(object)
            rows += [(moment, name, *deciles) for moment, *deciles in own.to_numpy().tolist()]
        return timed_frame(rows, FORECAST_COLUMNS)

    def indices(self, station: str, start: int, end: int, limit: int | None = None) -> pd.DataFrame:
        found = self._select('"index", value, class, worst FROM wqi', start, end, limit, station=station)
        if len(found):
            for column in ("class", "worst"):
                found[column] = pd.Categorical(found[column].fillna("")).rename_categories(read_text)
        return timed_frame(found, INDEX_COLUMNS)

    def transitions(self, station: str | None, start: int, end: int, limit: int) -> list[Transition]:
        found = self._select("* FROM alarm", start, end, limit, newest_first=True, station=station)
        return [Transition(**_fields(Transition, row, _TAGS)) for row in found.to_dict("records")]

    def rejects(self, limit: int, until: int = _LATEST) -> list[Reject]:
        found = self._select("* FROM reject", _EARLIEST, until, limit, newest_first=True)
        return [Reject(**_fields(Reject, row, ())) for row in found.to_dict("records")]

    def close(self) -> None:
        self._server.close()

    def _select(
        self,
        columns: str,
        start: int,
        end: int,
        limit: int | None = None,
        *,
        newest_first: bool = False,
        **tags: str | None,
    ) -> pd.DataFrame:
        """A server with `max-row-limit` cuts its answer short, so it is asked again from the last time that it gave."""
        whose = "".join(f"{tag} = {quoted(value)} AND " for tag, value in tags.items() if value is not None)
        order = "DESC" if newest_first else "ASC"
        parts: list[pd.DataFrame] = []
        while True:
            span = f"time >= {max(start, _EARLIEST):d} AND time <= {min(end, _LATEST):d}"
            most = f" LIMIT {limit - sum(map(len, parts)):d}" if limit else ""
            part = self._server.query(f"SELECT {columns} WHERE {whose}{span} ORDER BY time {order}{most}")
            if not part.attrs["partial"]:
                return pd.concat([*parts, part], ignore_index=True) if parts else part
            last = part["time"].iloc[-1]
            if last == part["time"].iloc[0]:
                raise Refused(self._server.settings.url, 200, "more rows share one time than its max-row-limit allows")
            parts.append(part[part["time"] != last])
            start, end = (start, last) if newest_first else (last, end)


def _requests(parts: Iterable[pa.StringArray]) -> Iterator[pa.StringArray]:
    """The same lines, with small parts joined and large ones cut."""
    held: list[pa.StringArray] = []
    size = 0
    for part in filter(len, parts):
        rows = -(-len(part) * _REQUEST_BYTES // part.nbytes)
        for piece in (part[first : first + rows] for first in range(0, len(part), rows)):
            if held and size + piece.nbytes > _REQUEST_BYTES:
                yield pa.concat_arrays(held)
                held, size = [], 0
            held.append(piece)
            size += piece.nbytes
    if held:
        yield pa.concat_arrays(held)


def _long(wide: pd.DataFrame, name: str) -> pd.DataFrame:
    parameters = np.array([column for column in wide if column not in ("time", "station")], object)
    values = wide[parameters].to_numpy(np.float64, na_value=np.nan)
    row, column = np.nonzero(~np.isnan(values))
    moments = wide["time"].to_numpy(np.int64)[row] if len(wide) else row
    return pd.DataFrame({"time": moments, "parameter": pd.array(parameters[column], "str"), name: values[row, column]})


def _fields(kind: type, row: dict[Any, Any], tags: Sequence[str]) -> dict[str, Any]:
    found = {}
    for field in fields(kind):
        value: Any = row.get(field.name) or 1 if field.name == "count" else row.get(field.name)
        numeric = field.name in ("time", "received", "value", "expected", "count")
        found[field.name] = value if numeric else (value or "") if field.name in tags else read_text(value)
    return found
