"""What one receiver is owed, from what it was last told, the present alarms and the time. No I/O."""

from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from sondecast.alarms.records import EARLIER, PRIORITIES, Alarm, Priority
from sondecast.domain.clock import SECOND, nanoseconds
from sondecast.domain.replays import REPLAY_PREFIX
from sondecast.notify.settings import Receiver

Reason = Literal["raised", "escalated", "reminder", "acknowledged", "cleared"]
Key = tuple[str, str]  # station and alarm key

PIPELINE = ""  # the "station" of the pipeline's own problems
CALLS: tuple[Reason, ...] = ("raised", "escalated", "reminder")
_REST_OF_UPLOAD = 5 * SECOND  # what a backlog shows to be over waits this long for more of the same


class Matter(NamedTuple):
    """An alarm, or a problem of the pipeline, as far as notifying goes."""

    station: str
    key: str
    kind: str
    group: str
    priority: Priority
    state: str
    active: bool
    message: str
    raised: int
    settles: bool = False  # it must last a while before anyone is told
    expected: int | None = None
    operator: str = ""
    comment: str = ""

    @classmethod
    def of_alarm(cls, alarm: Alarm) -> "Matter":
        return cls(*(getattr(alarm, "late" if name == "settles" else name) for name in cls._fields))

    @classmethod
    def of_problem(cls, part: str, sentence: str) -> "Matter":
        return cls(PIPELINE, part, "pipeline", part, "high", "unacknowledged", True, sentence, 0, settles=True)


class Notice(NamedTuple):
    reason: Reason
    matter: Matter


class Delivery(NamedTuple):
    time: int
    notice: Notice


@dataclass
class Ledger:
    """One receiver's memory."""

    seen: dict[Key, tuple[int, int]] = field(default_factory=dict)  # which raising, and when it was first seen
    told: dict[Key, Delivery] = field(default_factory=dict)

    def observe(self, matters: Mapping[Key, Matter], now: int, only: str | None = None) -> bool:
        """Start the clock of what is new, and forget what is finished with. True if anything changed.

        With `only`, what is remembered of other stations is left alone.
        """
        for (station, key), matter in matters.items():  # one that has made way under another key was told under its own
            own = station, key.partition(EARLIER)[0]
            if own[1] != key and (last := self.told.get(own)) and last.notice.matter.raised == matter.raised:
                self.told[station, key] = Delivery(
                    last.time, Notice(last.notice.reason, last.notice.matter._replace(key=key))
                )
                del self.told[own]
        seen = {key: times for key, times in self.seen.items() if only not in (None, key[0])} | {
            key: before if (before := self.seen.get(key)) and before[0] == matter.raised else (matter.raised, now)
            for key, matter in matters.items()
            if not _set_aside(matter)
        }
        told = {
            key: last
            for key, last in self.told.items()
            if key in seen or (key not in matters and last.notice.matter.active)
        }
        changed = (seen, told) != (self.seen, self.told)
        self.seen, self.told = seen, told
        return changed

    def record(self, notices: Iterable[Notice], now: int) -> None:
        for notice in notices:
            self.told[notice.matter.station, notice.matter.key] = Delivery(now, notice)


def concerns(receiver: Receiver, matter: Matter) -> bool:
    if matter.station == PIPELINE:
        return receiver.problems
    return (
        not matter.station.startswith(REPLAY_PREFIX)
        and matter.kind in receiver.kinds
        and PRIORITIES.index(matter.priority) >= PRIORITIES.index(receiver.min_priority)
        and any(name == matter.station or fnmatchcase(matter.station, name) for name in receiver.stations)
    )


def owed(
    receiver: Receiver, ledger: Ledger, matters: Mapping[Key, Matter], known: Container[str], settle: int, now: int
) -> list[Notice]:
    """Call `ledger.observe` first. Only the `known` stations can be said to have cleared."""
    after, repeat = nanoseconds(receiver.after), nanoseconds(receiver.repeat)
    notices = []
    for key, matter in matters.items():
        if _set_aside(matter):
            continue
        since, last = ledger.seen[key][1], ledger.told.get(key)
        if last and not _returned_anew(matter, last.notice.matter):
            reason = _follow_up(matter, last, repeat, now)
        else:
            reason = _first(matter, now - since, after, settle)
            if reason is None and last and last.notice.matter.active and not matter.active:
                reason = "cleared"
        if reason:
            notices.append(Notice(reason, matter))
    for key, last in ledger.told.items():
        if key not in matters and (key[0] == PIPELINE or key[0] in known):
            notices.append(Notice("cleared", last.notice.matter._replace(state="normal", active=False)))
    return notices


def wanted(receiver: Receiver, notice: Notice) -> bool:
    """An unwanted notice is recorded all the same, or the alarm's next return would not look new."""
    return receiver.updates or notice.reason in CALLS


def _returned_anew(matter: Matter, told: Matter) -> bool:
    reopened = (told.state, matter.state) == ("acknowledged", "unacknowledged") and matter.priority == told.priority
    return matter.raised != told.raised or (matter.active and not told.active) or reopened


def _first(matter: Matter, waited: int, after: int, settle: int) -> Reason | None:
    if matter.state == "unacknowledged":
        return "raised" if waited >= max(after, settle if matter.settles else 0) else None
    if matter.state != "returned":
        return None
    # It came and went before it could be told. That is news all the same, but no matter for escalation if it was brief.
    if matter.settles:
        return "raised" if waited >= max(after, min(settle, _REST_OF_UPLOAD)) else None
    return None if after else "raised"


def _follow_up(matter: Matter, last: Delivery, repeat: int, now: int) -> Reason | None:
    told = last.notice.matter
    if not matter.active:
        return "cleared" if told.active else None
    if matter.state == "acknowledged":
        return "acknowledged" if told.state != "acknowledged" else None
    if PRIORITIES.index(matter.priority) > PRIORITIES.index(told.priority):
        return "escalated"
    # Nobody can acknowledge a problem of the pipeline, so a reminder of it could never be stopped.
    return "reminder" if repeat and now - last.time >= repeat and matter.station != PIPELINE else None


def _set_aside(matter: Matter) -> bool:
    return matter.state in ("shelved", "out_of_service")
