"""Present alarms, and what operators may do about them."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, HTTPException, Query, Response

from sondecast.alarms.records import Alarm, Command
from sondecast.domain.clock import MINUTE
from sondecast.engine.board import StationStatus
from sondecast.web import schemas
from sondecast.web.context import Caller, Here, reply
from sondecast.web.routes.stations import Offset, Search
from sondecast.web.urgency import AWAITING, SET_ASIDE, is_replay

router = APIRouter(prefix="/api", tags=["Alarms"])

_VIEWS: dict[schemas.AlarmView, Callable[[Alarm], bool]] = {
    "all": lambda alarm: True,
    "standing": lambda alarm: alarm.state not in SET_ASIDE and not is_replay(alarm.station),
    "unacknowledged": lambda alarm: alarm.state in AWAITING and not is_replay(alarm.station),
    "set_aside": lambda alarm: alarm.state in SET_ASIDE and not is_replay(alarm.station),
    "replays": lambda alarm: is_replay(alarm.station),
}
_APPLIES_TO = {
    "acknowledge": AWAITING,
    "shelve": AWAITING | {"acknowledged", "shelved"},
    "unshelve": {"shelved"},
}


@router.get("/alarms", response_model=schemas.AlarmList)
async def list_alarms(
    here: Here,
    view: schemas.AlarmView = "all",
    q: Search = "",
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1000,
) -> Response:
    """Alarms that are not normal, the most urgent first."""
    alarms = list(filter(_VIEWS[view], here.digest.alarms()))
    for word in q.casefold().split():
        alarms = [own for own in alarms if word in f"{own.station} {own.key} {own.priority} {own.message}".casefold()]
    return reply(schemas.AlarmList.model_validate({"total": len(alarms), "alarms": alarms[offset : offset + limit]}))


@router.post("/commands", status_code=202, response_model=schemas.Accepted)
async def command(here: Here, caller: Caller, asked: schemas.CommandRequest) -> Response:
    """Acknowledge, shelve or unshelve an alarm, or start or end maintenance. For operators only.

    The reply comes once the command is safely recorded. Its effect shows a moment later.
    """
    if caller.role != "operator":
        raise HTTPException(403, f"{caller.name} is a viewer, and only operators may act.")
    seen = _check_state(asked, here.status(asked.station))
    longest = {"shelve": here.settings.longest_shelving, "start_maintenance": here.settings.longest_maintenance}
    now = time.time_ns()
    accepted = Command(
        station=asked.station,
        action=asked.action,
        time=now,
        operator=caller.name or asked.operator.strip() or "local",
        key=asked.key,
        comment=asked.comment.strip(),
        until=_end(asked, now, longest.get(asked.action)),
        raised=seen.raised if seen else None,
        priority=seen.priority if seen else None,
    )
    await to_thread.run_sync(here.backend.submit, accepted, abandon_on_cancel=True)
    return reply(schemas.Accepted.model_validate(accepted), 202)


def _check_state(asked: schemas.CommandRequest, status: StationStatus) -> Alarm | None:
    """Returns the alarm that the command is about."""
    if asked.action not in _APPLIES_TO:
        if asked.key:
            raise HTTPException(422, "Maintenance covers a whole station. Leave key out.")
        if asked.action == "end_maintenance" and status.maintenance_until is None:
            raise HTTPException(409, f"{status.station} is not in maintenance.")
        return None
    alarm = next((alarm for alarm in status.alarms if alarm.key == asked.key), None)
    if alarm is None:
        raise HTTPException(404, f"{status.station} has no alarm {asked.key!r}. It may have just cleared.")
    if alarm.state not in _APPLIES_TO[asked.action]:
        state = alarm.state.replace("_", " ")
        raise HTTPException(409, f"Cannot {asked.action} {alarm.key} at {status.station}: it is {state}.")
    return alarm


def _end(asked: schemas.CommandRequest, now: int, longest: timedelta | None) -> int | None:
    if longest is None:
        if asked.minutes is not None:
            raise HTTPException(422, f"{asked.action} does not last for a time. Leave minutes out.")
        return None
    most = longest / timedelta(minutes=1)
    if asked.minutes is None or asked.minutes > most:
        raise HTTPException(422, f"{asked.action} must have an end. Give minutes, at most {most:g}.")
    return now + round(asked.minutes * MINUTE)
