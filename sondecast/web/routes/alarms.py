"""Present alarms."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Response

from sondecast.alarms.records import Alarm
from sondecast.web.context import Known, reply
from sondecast.web.routes.parameters import Offset, Search
from sondecast.web.schemas.alarms import AlarmList, AlarmView
from sondecast.web.search import matches
from sondecast.web.urgency import AWAITING, SET_ASIDE, is_replay

router = APIRouter(prefix="/api", tags=["Alarms"])

_VIEWS: dict[AlarmView, Callable[[Alarm], bool]] = {
    "all": lambda alarm: True,
    "standing": lambda alarm: alarm.state not in SET_ASIDE and not is_replay(alarm.station),
    "unacknowledged": lambda alarm: alarm.state in AWAITING and not is_replay(alarm.station),
    "set_aside": lambda alarm: alarm.state in SET_ASIDE and not is_replay(alarm.station),
    "replays": lambda alarm: is_replay(alarm.station),
}


@router.get("/alarms", response_model=AlarmList)
async def list_alarms(
    here: Known,
    view: Annotated[AlarmView, Query(description="`standing` leaves out replays and what is set aside.")] = "all",
    q: Search = "",
    offset: Offset = 0,
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most to give.")] = 1000,
) -> Response:
    """Alarms that are not normal, the most urgent first."""
    alarms = list(filter(_VIEWS[view], here.digest.alarms()))
    if q:
        alarms = [
            own
            for own in alarms
            if matches(q, own.station, own.kind, own.subject, own.priority, own.message, f"{own.kind}:{own.subject}")
        ]
    serviced = [own for own in here.digest.in_maintenance() if matches(q, own.station)] if view == "set_aside" else []
    shown = {"total": len(alarms), "alarms": alarms[offset : offset + limit], "maintenance": serviced}
    return reply(AlarmList.model_validate(shown))
