"""Stations whose saved state is damaged get it back from the store, while their new readings are already judged."""

import logging
import threading
import time
from collections.abc import Callable, Iterator

from sondecast.domain.clock import DAY
from sondecast.domain.errors import SondecastError
from sondecast.domain.readings import Readings
from sondecast.engine.gridding import step_means
from sondecast.engine.history import History
from sondecast.storage.tables import usable_readings
from sondecast.stream.processor import Processor
from sondecast.stream.records import Introduction, Primer, Record, Reinstatement

log = logging.getLogger(__name__)

_LOOK_EVERY = 1.0
_MOST_LINES = 2000  # of a station's audit trail


class Rebuilder:
    def __init__(
        self, processor: Processor, history: History, stored: Callable[[], bool], log: Callable[[Record], None]
    ) -> None:
        """`stored()` waits a moment for the store to have the outputs so far, and says whether it does."""
        self._processor, self._history, self._stored, self._log = processor, history, stored, log
        self._sent: set[str] = set()
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="rebuild", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def _run(self) -> None:
        while not self._stopping.wait(_LOOK_EVERY):
            try:
                self._rebuild()
            except SondecastError as error:
                log.warning("The lost state is not rebuilt yet. %s", error)
                self._stopping.wait(10)

    def _is_settled(self) -> bool:
        """Whether the log has been replayed, and the store has what that gave."""
        return self._processor.call(lambda _: True, None) and self._stored()

    def _rebuild(self) -> None:
        losses, engine = self._processor.losses, self._processor.engine
        self._sent &= losses.stations
        if not losses or not self._is_settled():
            return
        if losses.everything:
            names = self._history.stations()
            self._processor.call(lambda _: losses.name_all(names), None)
        for station in sorted(losses.stations.copy() - self._sent):
            if self._stopping.is_set():
                return
            now, newest = time.time_ns(), self._history.newest(station)
            if newest is not None:
                for record in recalled(self._history, station, newest, engine.grid.step, engine.grid.window):
                    self._log(record)
            trail = self._history.transitions(station, 0, now + DAY, _MOST_LINES)
            trail.sort(key=lambda line: (line.time, line.event == "raised"))
            self._log(Reinstatement(station, trail, newest, now))
            self._sent.add(station)


def recalled(history: History, station: str, newest: int, step: int, window: int) -> Iterator[Record]:
    """The records that fill a station's window from the store, up to its `newest` reading."""
    table = usable_readings(history, station, newest - step * window, newest)
    if len(table):
        yield Primer(Readings.from_frame(step_means(table, step)), newest)
        yield Introduction(Readings.from_frame(table.tail(1)))
