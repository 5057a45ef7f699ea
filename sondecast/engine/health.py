"""How the pipeline itself is doing."""

import logging
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

log = logging.getLogger(__name__)

PASSING_SECONDS = 3600


@dataclass(frozen=True)
class Health:
    ready: bool  # subscribed, and recovered from the last snapshot
    problems: dict[str, str] = field(default_factory=dict)  # a sentence for operators by part, such as `store`
    last_message: int | None = None
    counters: dict[str, int] = field(default_factory=dict)  # since start: readings, duplicates, rejected …
    gauges: dict[str, float] = field(default_factory=dict)  # spool_bytes, lag_records …
    recovered: bool = True  # the board holds every station and alarm, though the broker may be away


class Passing:
    """Problems that are over at once, such as a loss. Each stands for a while, so that it is seen and notified."""

    def __init__(self) -> None:
        self._reports: dict[str, tuple[float, str]] = {}

    def report(self, part: str, sentence: str, seconds: float = PASSING_SECONDS) -> None:
        if part not in self.problems():
            log.warning("%s", sentence)
        self._reports[part] = time.monotonic() + seconds, sentence

    def problems(self) -> dict[str, str]:
        return {part: sentence for part, (until, sentence) in self._reports.copy().items() if time.monotonic() < until}


def combined(parts: Iterable[Health]) -> Health:
    """Counters and gauges add up, but for those in seconds, of which the longest counts."""
    ready, recovered, last_message = True, True, 0
    problems: dict[str, str] = {}
    counters: Counter[str] = Counter()
    gauges: dict[str, float] = {}
    for part in parts:
        ready, last_message = ready and part.ready, max(last_message, part.last_message or 0)
        recovered &= part.recovered
        problems |= part.problems
        counters.update(part.counters)
        for name, value in part.gauges.items():
            gauges[name] = max(gauges.get(name, 0), value) if name.endswith("_seconds") else gauges.get(name, 0) + value
    return Health(ready, problems, last_message or None, dict(counters), gauges, recovered)
