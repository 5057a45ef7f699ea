"""Rejected messages by device and reason, so that one noisy logger hides no other."""

from sondecast.domain.clock import DAY
from sondecast.domain.readings import Reject, kind_of
from sondecast.engine.history import History
from sondecast.web.schemas import history as schemas

_SPAN = 7 * DAY
_AT_A_TIME, _MOST_PAGES = 5000, 20
_MOST_DEVICES, _MOST_FAULTS = 500, 10
_TICK = 1_000_000  # nanoseconds: the stores keep no order within a millisecond


def faulty_devices(store: History, now: int) -> schemas.Devices:
    found: dict[str, dict[str, tuple[Reject, int, int]]] = {}  # by device and kind: the latest, the first time, a count
    rejects, since = _newest(store, now - _SPAN, now + DAY)
    for reject in rejects:
        faults, kind = found.setdefault(reject.station or reject.source, {}), kind_of(reject.reason)
        latest, _, count = faults.get(kind, (reject, 0, 0))
        faults[kind] = latest, reject.received, count + reject.count
    devices = [
        schemas.Device(
            device=device,
            faults=[
                schemas.Fault(count=count, first=first, latest=schemas.Reject.model_validate(latest))
                for latest, first, count in list(faults.values())[:_MOST_FAULTS]
            ],
        )
        for device, faults in list(found.items())[:_MOST_DEVICES]
    ]
    return schemas.Devices(since=since, devices=devices)


def _newest(store: History, since: int, until: int) -> tuple[list[Reject], int]:
    """The rejects of a span, newest first, and the time back to which they were read."""
    rejects: list[Reject] = []
    for _ in range(_MOST_PAGES):
        page = store.rejects(_AT_A_TIME, until)
        if len(page) < _AT_A_TIME or page[-1].received < since:
            return rejects + [own for own in page if own.received >= since], since
        # A page may end part of the way through a millisecond, which is then read again with the next.
        start = page[-1].received - page[-1].received % _TICK
        whole = [own for own in page if own.received >= start + _TICK]
        rejects += whole or page
        until = start + _TICK - 1 if whole else start - 1
    return rejects, until
