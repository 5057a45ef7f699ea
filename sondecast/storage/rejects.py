"""What is kept of rejected messages, so that a flood of them cannot fill the store."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from sondecast.domain.clock import HOUR
from sondecast.domain.readings import Reject

MOST_OF_ONE, MOST_OF_ALL = 256 << 10, 16 << 20  # bytes an hour
_OVERHEAD = 100  # bytes for a row's time and indices
_LONGEST_REASON = 300


class RejectQuota:
    def __init__(self) -> None:
        self._hour = 0
        self._spent: Counter[tuple[str, str]] = Counter()  # by source and station
        self._total = 0
        self.unlisted = 0

    def admit(self, rejects: Iterable[Reject]) -> list[Reject]:
        """One for each message, with all its reasons. The last of an hour's quota says that it is the last."""
        kept = []
        for _, run in groupby(rejects, lambda one: (one.received, one.source, one.station, one.payload)):
            reject = _joined(list(run))
            if reject.received // HOUR > self._hour:
                self._hour, self._spent, self._total = reject.received // HOUR, Counter(), 0
            sender = reject.source, reject.station
            if self._is_spent(sender):
                self.unlisted += 1
                continue
            size = _OVERHEAD + len(reject.source) + len(reject.reason) + len(reject.fault) + len(reject.payload)
            self._spent[sender] += size
            self._total += size
            if self._is_spent(sender):
                reject = replace(reject, reason=f"{reject.reason} Further ones in this hour are only counted.")
            kept.append(reject)
        return kept

    def _is_spent(self, sender: tuple[str, str]) -> bool:
        return self._spent[sender] >= MOST_OF_ONE or self._total >= MOST_OF_ALL


def _joined(rejects: list[Reject]) -> Reject:
    reason, *others = dict.fromkeys(reject.reason for reject in rejects)
    while others and len(reason) + len(others[0]) < _LONGEST_REASON:
        reason += f" {others.pop(0)}"
    reason = f"{reason} And {len(others)} more." if others else reason
    return replace(rejects[0], reason=reason, count=sum(reject.count for reject in rejects))
