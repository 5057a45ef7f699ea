"""The stations whose saved state was damaged, until the log brings what the store knows of them."""

import logging
from collections.abc import Iterable
from itertools import islice

from sondecast.engine.health import Passing

log = logging.getLogger(__name__)

_MOST_NAMED = 5


class Losses:
    """No snapshot is taken meanwhile, so that a restart finds the same damage and does not pass over it."""

    def __init__(self) -> None:
        self.stations: set[str] = set()
        self.everything = False  # and it is not yet known which stations there were
        self._mended: set[str] = set()
        self._intact: set[str] = set()
        self._told = Passing()

    def __bool__(self) -> bool:
        return self.everything or bool(self.stations)

    def add(self, station: str, cause: object) -> None:
        log.warning("The saved state of %r is damaged: %s. It will be rebuilt from the store.", station, cause)
        self.stations.add(station)

    def add_everything(self, but: Iterable[str] = ()) -> None:
        log.warning("The saved state of stations is missing. It will be rebuilt from the store.")
        self.everything, self._intact = True, set(but)

    def name_all(self, stations: Iterable[str]) -> None:
        self.stations |= set(stations) - self._mended - self._intact
        self.everything = False

    def mend(self, station: str) -> None:
        self.stations.discard(station)
        self._mended.add(station)
        self._told.report(
            "state", f"The saved state of {_named(self._mended)} was damaged, and was rebuilt from the store."
        )

    def problems(self) -> dict[str, str]:
        if not self:
            return self._told.problems()
        whose = "the stations" if self.everything else _named(self.stations.copy())
        return {
            "state": f"The saved state of {whose} is damaged. New readings are judged, but earlier alarms and "
            "forecasts are missing until it is rebuilt from the store."
        }


def _named(stations: set[str]) -> str:
    more = len(stations) - _MOST_NAMED
    return ", ".join(islice(stations, _MOST_NAMED)) + (f" and {more:,} more" if more > 0 else "")
