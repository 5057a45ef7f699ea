"""What the store holds: charts' histories, the audit trail, rejected messages, and CSV exports."""

import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

import pandas as pd
from fastapi import APIRouter, Depends, HTTPException, Query, Response

from sondecast.alarms.records import Transition
from sondecast.domain.clock import DAY, HOUR, SECOND, from_datetime, iso
from sondecast.engine.history import pages
from sondecast.web import exports, schemas, traces
from sondecast.web.context import Context, Here, reply

router = APIRouter(prefix="/api", tags=["History"])

LONGEST_SPAN = 366 * DAY
MOST_EXPORTED_TRANSITIONS = 200_000

Moment = Annotated[datetime | None, Query(description="RFC 3339. Without an offset it is UTC.")]
Lead = Annotated[int, Query(ge=0, le=1000, description="Earlier forecasts made this many steps ahead. 0 for none.")]
Limit = Annotated[int, Query(ge=1, le=10_000)]


class _Span(NamedTuple):
    start: int
    end: int


async def _station_span(
    here: Here,
    station: str,
    start: Moment = None,
    end: Moment = None,
    hours: Annotated[float, Query(gt=0, le=LONGEST_SPAN // HOUR, description="Before `end`, if no `start`.")] = 48,
) -> _Span:
    # Recordings are replayed too, so a station's "now" is its newest reading.
    last = _nanoseconds(end) if end else here.status(station).time
    span = _ordered(_nanoseconds(start) if start else last - round(hours * HOUR), last)
    if span.end - span.start > LONGEST_SPAN:
        raise HTTPException(422, f"Ask for at most {LONGEST_SPAN // DAY} days at a time.")
    return span


async def _audit_span(start: Moment = None, end: Moment = None) -> _Span:
    return _ordered(_nanoseconds(start) if start else 0, _nanoseconds(end) if end else time.time_ns() + DAY)


StationSpan = Annotated[_Span, Depends(_station_span)]
AuditSpan = Annotated[_Span, Depends(_audit_span)]


@router.get("/stations/{station}/history", response_model=schemas.StationHistory)
async def station_history(here: Here, station: str, span: StationSpan, lead: Lead = 0) -> Response:
    """Readings, indices and earlier forecasts, up to the station's newest reading unless `end` is given.

    Long series are thinned for drawing, and keep their extremes. The CSV exports hold every value.
    """
    store = here.backend.history

    def ask() -> Response:
        return reply(
            {
                "start": iso(span.start),
                "end": iso(span.end),
                "readings": traces.readings(pages(store.readings, station, *span), span.end / SECOND),
                "indices": traces.indices(pages(store.indices, station, *span), span.end / SECOND),
                "forecasts": traces.forecasts(store.forecasts(station, *span, lead)) if lead else {},
            }
        )

    return await here.query(ask)


@router.get("/stations/{station}/{table}.csv", response_class=exports.Csv)
async def export_station(
    here: Here, station: str, table: Literal["readings", "indices", "forecasts"], span: StationSpan, lead: Lead = 1
) -> Response:
    """Every stored value in the span. Readings have a column for each parameter and one for its flag."""
    store = here.backend.history
    tables: dict[str, Callable[[], Iterable[pd.DataFrame]]] = {
        "readings": lambda: map(exports.spread, pages(store.readings, station, *span)),
        "indices": lambda: pages(store.indices, station, *span),
        "forecasts": lambda: [store.forecasts(station, *span, lead).assign(lead=lead)],
    }
    return await here.query(lambda: exports.download(f"{station}-{table}", tables[table](), station))


@router.get("/transitions", response_model=list[schemas.Transition])
async def audit_trail(here: Here, span: AuditSpan, station: str | None = None, limit: Limit = 200) -> Response:
    """Each change of an alarm and each operator's action, the newest first."""
    return reply([schemas.Transition.model_validate(own) for own in await _transitions(here, station, span, limit)])


@router.get("/transitions.csv", response_class=exports.Csv)
async def export_audit_trail(here: Here, span: AuditSpan, station: str | None = None) -> Response:
    """The audit trail, the newest first."""
    found = await _transitions(here, station, span, MOST_EXPORTED_TRANSITIONS + 1)
    if len(found) > MOST_EXPORTED_TRANSITIONS:
        raise HTTPException(422, f"That is over {MOST_EXPORTED_TRANSITIONS} lines. Give a station, start or end.")
    return await here.query(lambda: exports.download("alarm-history", [exports.audit_trail(found)]))


@router.get("/rejects", response_model=list[schemas.Reject])
async def rejects(here: Here, limit: Limit = 200) -> Response:
    """Messages and values that were set aside, each with its reason, the newest first."""
    found = await here.query(lambda: here.backend.history.rejects(limit))
    return reply([schemas.Reject.model_validate(reject) for reject in found])


async def _transitions(here: Context, station: str | None, span: _Span, limit: int) -> list[Transition]:
    return await here.query(lambda: here.backend.history.transitions(station or None, *span, limit))


def _nanoseconds(moment: datetime) -> int:
    if not 1900 <= moment.year < 2200:
        raise HTTPException(422, f"{moment.isoformat()} is outside the years 1900 to 2199.")
    return from_datetime(moment if moment.tzinfo else moment.replace(tzinfo=UTC))


def _ordered(start: int, end: int) -> _Span:
    if start > end:
        raise HTTPException(422, f"start ({iso(start)}) is after end ({iso(end)}).")
    return _Span(start, end)
