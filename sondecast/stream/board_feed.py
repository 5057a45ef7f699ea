"""Which stations' statuses and forecasts go to the board, and when."""

import time
from collections.abc import Callable, Iterable
from itertools import islice

from sondecast.engine.board import Posting
from sondecast.engine.engine import Engine

_TIME_SHARE = 0.04  # for renewing statuses that hold no news of alarms
_NEW_SHARE = 0.5  # while the next in turn is not on the board at all

Post = Callable[[list[Posting]], None]


class BoardFeed:
    def __init__(self, engine: Engine, post: Post) -> None:
        self._engine, self._post = engine, post
        self.urgent: set[str] = set()  # with news of alarms
        self.forecast: set[str] = set()  # with a new forecast
        self._changed: dict[str, None] = {}  # in order of waiting
        self._posted_at = time.monotonic()
        self.introduced: set[str] = set()  # whose settings it has

    def changed(self, stations: Iterable[str]) -> None:
        self._changed.update(dict.fromkeys(stations))

    def post_settings(self) -> None:
        """Also during a replay, whose warnings must follow the links of their time."""
        engine = self._engine
        if touched := {name for name in engine.register.touched if name in engine.fleet.slots}:
            engine.register.touched = set()
            self.urgent |= touched
            self.introduced |= touched
            self._post([engine.settings_of(name) for name in touched])

    def post(self, everything: bool = False) -> None:
        """Alarms and forecasts go at once, and other changes in turn as time allows."""
        engine, began = self._engine, time.monotonic()
        share = _TIME_SHARE if self.introduced.issuperset(islice(self._changed, 1)) else _NEW_SHARE
        allowed = min((began - self._posted_at) * share, 0.05)
        statuses = [engine.status(name) for name in self.urgent | self.forecast]
        forecasts = [engine.forecast(name) for name in self.forecast]
        if everything or allowed > 0.005:
            for name in list(self._changed):
                if not everything and time.monotonic() - began > allowed:
                    break
                del self._changed[name]
                statuses.append(engine.status(name))
            self._posted_at = time.monotonic()
        self.urgent, self.forecast = set(), set()
        new = {status.station for status in statuses if status} - self.introduced
        self.introduced |= new
        if entries := [entry for entry in (*map(engine.settings_of, new), *forecasts, *statuses) if entry]:
            self._post(entries)
