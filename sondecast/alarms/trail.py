"""The alarms that the audit trail shows as open, for a station whose state was lost."""

from collections.abc import Iterable
from typing import cast

from sondecast.alarms.records import Alarm, Kind, Side, Transition


def open_alarms(trail: Iterable[Transition]) -> list[Alarm]:
    """`trail` is one station's, in order of time."""
    found: dict[str, Alarm] = {}
    for line in trail:
        if line.event == "comment":
            continue
        before = found.pop(line.key, None)
        if not line.key or line.state == "normal":
            continue
        acted, begins = line.event not in ("raised", "escalated", "cleared"), line.event == "raised" or before is None
        side: Side = "" if line.kind != "limit" else "low" if " below its limit " in line.message else "high"
        shelved_until = line.expected if line.event == "shelve" else before.shelved_until if before else None
        found[line.key] = Alarm(
            station=line.station,
            key=line.key,
            kind=cast(Kind, line.kind),
            subject=line.subject,
            priority=line.priority,
            state=line.state,
            active=before.active if acted and before else line.event != "cleared" and line.state != "returned",
            message=line.message,
            raised=line.time if begins or before is None else before.raised,
            group=line.group,
            value=line.value,
            parameters=(line.subject,) if line.kind in ("limit", "event", "sensor") else (),
            cleared=line.time if line.event == "cleared" else None,
            shelved_until=shelved_until if line.state == "shelved" else None,
            operator=line.operator,
            comment=line.comment,
            side=side,
            heard=line.time,
        )
    return list(found.values())
