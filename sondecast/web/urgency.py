"""What an operator should look at first."""

from sondecast.alarms.records import PRIORITIES, Alarm
from sondecast.domain.replays import REPLAY_PREFIX
from sondecast.engine.board import StationStatus
from sondecast.web.search import natural

AWAITING = frozenset({"unacknowledged", "returned"})
SET_ASIDE = frozenset({"shelved", "out_of_service"})

_STATE_ORDER = {"unacknowledged": 0, "acknowledged": 1, "returned": 2}
_CALM = len(_STATE_ORDER)


def is_replay(station: str) -> bool:
    return station.startswith(REPLAY_PREFIX)


def alarm_order(alarm: Alarm) -> tuple[bool, int, int, int]:
    """Live before replayed; unacknowledged, acknowledged, over, set aside; then by priority; the newest first."""
    state = _STATE_ORDER.get(alarm.state, _CALM)
    return is_replay(alarm.station), state, -PRIORITIES.index(alarm.priority), -alarm.raised


def leading_alarm(status: StationStatus) -> Alarm | None:
    return min((alarm for alarm in status.alarms if alarm.state not in SET_ASIDE), key=alarm_order, default=None)


def station_order(status: StationStatus, now: int) -> tuple[bool, int, int, bool, str]:
    alarm = leading_alarm(status) if status.alarms else None
    state, priority = alarm_order(alarm)[1:3] if alarm else (_CALM, 0)
    return is_replay(status.station), state, priority, status.stale_at > now, natural(status.station)
