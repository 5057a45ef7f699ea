"""Steps that have closed, and whose forecasts are still to be made."""

from collections import deque

from sondecast.engine.grid import CHUNK, Closed
from sondecast.state.block import untouched


class Waiting:
    def __init__(self) -> None:
        self._parts: deque[Closed] = deque()
        self.series = 0  # with those of their contexts

    def holds(self, station: int) -> bool:
        return any(station in closed.station for closed in self._parts)

    def put(self, closed: Closed) -> None:
        if self.series >= CHUNK:  # a backlog's windows would leave holes all over the heap, which never shrinks
            apart = untouched(closed.values.size, closed.values.dtype).reshape(closed.values.shape)
            apart[:] = closed.values
            closed = closed._replace(values=apart)
        self._parts.append(closed)
        self.series += _size(closed)

    def take(self, most: int) -> Closed:
        """The oldest, as many as have at most this many series."""
        parts = [self._parts.popleft()]
        size = len(parts[0].series)
        while self._parts and size + len(self._parts[0].series) <= most:
            parts.append(self._parts.popleft())
            size += len(parts[-1].series)
        self.series -= sum(map(_size, parts))
        return Closed.concat(parts)


def _size(closed: Closed) -> int:
    return len(closed.series) + (len(closed.context.values) if closed.context else 0)
