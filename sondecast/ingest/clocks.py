"""Which pass of autumn's repeated hour a station's local time means."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from sondecast.domain.clock import HOUR, MINUTE, RESET_SPANS
from sondecast.ingest.memory import Recent

SLACK = 10 * MINUTE  # between a good clock and the time of arrival
AFTER_RESETS = RESET_SPANS[-1][1]


@dataclass(slots=True)
class Timed:
    """Values on their way to being a reading. `time` is None when they have none that can be used."""

    time: int | None
    values: dict[str, float]
    stored: bool = False
    later: int | None = None  # in the repeated hour, the other instant that may be meant
    relative: bool = False  # counted back from arrival

    @property
    def is_reset(self) -> bool:
        """Whether its time is one that an unset clock gives."""
        return self.time is not None and any(start <= self.time < end for start, end in RESET_SPANS)


class Clocks:
    def __init__(self) -> None:
        self.last: Recent[str, Timed] = Recent()

    def settle(self, station: str, rows: Sequence[Timed], received: int) -> bool:
        """Choose an instant for each row in the repeated hour. False if one had to be taken as the earlier unproven."""
        runs = [(repeated, list(run)) for repeated, run in groupby(rows, lambda row: row.later is not None)]
        certain = [row.time for row in rows if row.later is None and row.time is not None]
        certain = certain and [certain[0], min(certain), max(certain)]  # all that the runs below look at
        settled = True
        for place, (repeated, run) in enumerate(runs):
            if not repeated:
                continue
            if _newest_first(certain, run, follows=place > 0):
                run.reverse()
            turn = next((i for i, pair in enumerate(pairwise(run), 1) if _steps_back(*pair)), None)
            if turn is None:
                second = self._is_second_pass(station, run, certain, received)
                settled &= second is not None
                turn = 0 if second else len(run)
            for row in run[turn:]:
                row.time = row.later
        return settled

    def _is_second_pass(self, station: str, run: list[Timed], certain: list[int], received: int) -> bool | None:
        start, end, later_start, later_end = (t or 0 for t in (run[0].time, run[-1].time, run[0].later, run[-1].later))
        if end <= received + SLACK < later_end:
            return False
        before, after = any(time < start for time in certain), any(time > later_end for time in certain)
        if before != after:
            return after
        if abs(received - later_end) <= SLACK:
            return True
        last = self.last.get(station) or Timed(None, {})
        time = last.time or 0
        if start - HOUR <= time < later_start:
            return _steps_back(last, run[0])
        return True if later_start <= time < later_start + HOUR else None


def _steps_back(previous: Timed, row: Timed) -> bool:
    if row.time == previous.time:
        return not row.values.keys().isdisjoint(previous.values)
    return (row.time or 0) < (previous.time or 0)


def _newest_first(certain: list[int], run: list[Timed], follows: bool) -> bool:
    if certain:
        return (certain[0] > (run[0].time or 0)) == follows
    return len(run) > 2 and 2 * sum(_steps_back(*pair) for pair in pairwise(run)) > len(run) - 1
