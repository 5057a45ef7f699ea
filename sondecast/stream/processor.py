"""What each record of the log does to the engine."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from sondecast.alarms.notices import LinkNotice
from sondecast.alarms.records import Command
from sondecast.domain.clock import SECOND
from sondecast.domain.flags import UNKNOWN
from sondecast.domain.links import Link, Relay, Relayed
from sondecast.domain.readings import Readings, Reject
from sondecast.domain.setup import Setup
from sondecast.engine.engine import Engine
from sondecast.engine.grid import CHUNK
from sondecast.engine.health import Health, Passing
from sondecast.engine.outputs import Outputs
from sondecast.engine.renaming import Handover
from sondecast.engine.restatement import LinkRestatement, Outdated, Restatement, Revision
from sondecast.state.heap import release_free_pages
from sondecast.stream.diversion import Diversion, Unjudged
from sondecast.stream.in_force import InForce
from sondecast.stream.losses import Losses
from sondecast.stream.records import (
    LOG,
    Arrival,
    Backfill,
    Expected,
    LastKnown,
    Reconfiguration,
    Record,
    Reinstatement,
    Tick,
)

log = logging.getLogger(__name__)

MOST_WAITING = 80_000  # series that may wait for their forecast: 10,000 stations' worth, in about 200 MB
_FORECAST_EVERY = 0.25  # seconds; a few waiting forecasts cost much less together than apart
_RELEASE_EVERY = 10_000  # series forecast; taking the pages again costs about a hundredth of their time


class Processor:
    def __init__(self, engine: Engine, partition_of: Callable[[str], int], losses: Losses) -> None:
        self.engine, self.in_force, self.losses = engine, InForce(engine.settings, partition_of), losses
        engine.register.filed, self._diversion = self.in_force.filed, Diversion(engine.register)
        self.passing = Passing()
        self.new_links: set[Link] = set()  # until the store has been asked for their sources' past
        self._failure, self._lag, self._forecast_at = "", 0.0, time.monotonic()
        self._since_release = 0

    def apply(self, records: Sequence[Record]) -> list[Outputs]:
        """Each run of arrivals and relays is one step of the engine."""
        outputs = []
        for rows, run in groupby(records, lambda record: isinstance(record, Arrival | Relay)):
            parts = self._diversion.sort(run)  # each only when those before it have been applied
            if rows:
                parts = iter(kept := list(parts))
                outputs.append(self._guarded(*_merged(kept)))
            outputs += [self._guarded(part, None) for part in parts if not isinstance(part, Arrival | Relay)]
        return outputs

    def outgoing(self) -> list[Record]:
        """What is to go into the log for stations under new names. Each is given once."""
        handovers, forwarded = self.engine.administration.handovers, self._diversion.forwarded
        records = [*handovers, *forwarded]
        del handovers[:], forwarded[:]
        return records

    @property
    def behind(self) -> bool:
        """Whether there are forecasts to go on with, even if no record comes."""
        return self.engine.waiting >= CHUNK

    def forecast(self, everything: bool) -> list[Outputs]:
        """Make some of the waiting forecasts, or all."""
        if not self.engine.waiting or not (
            everything or self.behind or time.monotonic() - self._forecast_at > _FORECAST_EVERY
        ):
            return []
        waiting, outputs = self.engine.waiting, self.engine.catch_up(everything)
        self._forecast_at = time.monotonic()
        self._since_release += waiting - self.engine.waiting
        if self._since_release >= _RELEASE_EVERY:
            self._since_release = 0
            release_free_pages()
        return [outputs]

    def stations_in(self, partition: int) -> list[str]:
        return [name for name in self.engine.fleet.names if self.in_force.partition_of(name) == partition]

    def health(self, idle: bool) -> Health:
        forecasting = self.engine.forecasting
        problems = {"engine": self._failure, "model": forecasting.failure if forecasting else ""}
        problems |= self.losses.problems() | self.passing.problems()
        gauges = {"lag_seconds": 0.0 if idle else round(self._lag, 3), "forecasts_waiting": self.engine.waiting}
        standing = {part: text for part, text in problems.items() if text}
        return Health(True, standing, None, dict(self.engine.counters), gauges)

    def _guarded(self, record: Record | Unjudged, relayed: Relayed | None) -> Outputs:
        try:
            return self._apply(record, relayed)
        except Exception as error:  # a restart would meet the same record, and leave the control room blind
            log.exception("The engine failed on a record")
            self._failure = f"The engine failed on a record, whose readings were stored unjudged: {error!r}"
            outputs = Outputs.empty()
            if isinstance(record, Arrival):
                outputs = Outputs(record.readings, np.full(len(record.readings.value), UNKNOWN, np.uint8))
                outputs.rejects += record.rejects
            outputs.rejects.append(Reject(time.time_ns(), "engine", self._failure))
            return outputs

    def _apply(self, record: Record | Unjudged, relayed: Relayed | None) -> Outputs:
        engine = self.engine
        match record:
            case Arrival(readings, rejects):
                outputs = engine.step(readings, relayed=relayed)
                outputs.rejects += rejects
                engine.counters["rejected"] += len(rejects)
                self._report_losses(rejects)
                self._lag = (time.time_ns() - int(readings.received[-1])) / SECOND if len(readings) else self._lag
                return outputs
            case Expected(readings):
                return replace(Outputs.empty(), expected=readings)
            case LinkNotice():
                return engine.notice(record)
            case Backfill(readings, now):
                return engine.recovery.prime(readings, now)
            case LastKnown(readings):
                engine.recovery.introduce(readings)
                return Outputs.empty()
            case Reconfiguration():
                self.in_force.take(record)
                ahead = set(record.reflected) & engine.fleet.slots.keys()
                for name in ahead:
                    engine.fleet.settle(engine.fleet.slots[name])
                engine.register.touched |= ahead
                stations = [name for name in self.stations_in(record.partition) if name not in ahead]
                outputs = engine.reconfigure(stations, record.now)
                self.new_links.update(engine.unheard())
                return outputs
            case Reinstatement():
                return self._reinstate(record)
            case Handover():
                return self._relinked(record.station, engine.administration.take_over(record))
            case Unjudged(readings):
                return self._keep(readings)
            case Tick(stations, now):
                return engine.tick(stations, now)
            case Outdated():
                engine.correcting.outdate(record)
                return Outputs.empty()
            case Revision():
                return engine.correcting.revised(record)
            case Restatement():
                return engine.correcting.restate(record)
            case LinkRestatement():
                return engine.correcting.restate_link(record)
            case Command(action="set_links" | "reset" | "restore"):
                return self._relinked(record.station, engine.command(record))
            case Command():
                return engine.command(record)
        raise TypeError("a relay comes with an arrival")

    def _reinstate(self, record: Reinstatement) -> Outputs:
        engine, station, parts = self.engine, record.station, [Outputs.empty()]
        self.losses.mend(station)
        if record.setup:
            setup = Setup.model_validate_json(record.setup)
            parts.append(engine.administration.reinstate(station, setup, record.now))
        if station not in engine.register.absent:
            parts.append(engine.recovery.reinstate(station, record.trail, record.newest, record.now))
        return Outputs.concat(parts)

    def _relinked(self, station: str, outputs: Outputs) -> Outputs:
        """Its copies may be new, or have a gap."""
        if station not in self.engine.register.absent:
            self.new_links.update(self.engine.fleet.site_of(station).links_of(station))
        return outputs

    def _keep(self, readings: Readings) -> Outputs:
        for name in readings.stations:
            if (status := self.engine.status(name)) and status.retired and status.time <= status.retired:
                advice = "They are stored, and not judged. Restore it, or switch its device off."
                self.passing.report("retired", f"{name} is retired, yet has sent readings. {advice}")
        return self.engine.administration.retiring.keep(readings)

    def _report_losses(self, rejects: Sequence[Reject]) -> None:
        admission = self.engine.admission
        if any(reject.source == LOG for reject in rejects):
            self.passing.report("log_damage", "A record of the log is damaged, so some readings or a command are lost.")
        if admission.turned_away:
            most = self.engine.fleet.most_stations
            sentence = (
                f"{admission.turned_away} is not judged: there are {most:,} stations already. Raise most_stations."
            )
            self.passing.report("stations", sentence)
            admission.turned_away = ""


def _merged(run: Iterable[Record | Unjudged]) -> tuple[Arrival, Relayed | None]:
    parts = [part for part in run if isinstance(part, Arrival | Relay)]
    own, relayed = Relayed.among([part.readings if isinstance(part, Arrival) else part for part in parts])
    return Arrival(own, [reject for part in parts if isinstance(part, Arrival) for reject in part.rejects]), relayed
