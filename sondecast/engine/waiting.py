"""Steps that have closed, and whose forecasts are still to be made."""

from collections import deque

from sondecast.engine.grid import CHUNK, Closed


class Waiting:
    def __init__(self) -> None:
        self._parts: deque[Closed] = deque()
        self.series = 0

    def holds(self, station: int) -> bool:
        return any(station in closed.station for closed in self._parts)

    def put(self, closed: Closed) -> None:
        self._parts.append(closed)
        self.series += len(closed.series)

    def take(self) -> Closed:
        """The oldest, as many as fill a chunk."""
        parts = [self._parts.popleft()]
        size = len(parts[0].series)
        while self._parts and size + len(self._parts[0].series) <= CHUNK:
            parts.append(self._parts.popleft())
            size += len(parts[-1].series)
        self.series -= size
        return Closed.concat(parts)
