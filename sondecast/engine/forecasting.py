"""From closed steps to calibrated forecasts and the alarms that they raise."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np

from sondecast.alarms.breach import BreachAlarms
from sondecast.alarms.limit import oxygen_roles
from sondecast.alarms.records import Change
from sondecast.domain.arrays import Floats, Ints, Records
from sondecast.domain.names import MAIN_INDEX
from sondecast.domain.probes import is_weather
from sondecast.domain.site import Site
from sondecast.engine import calibration, rainfall, steadying, trust
from sondecast.engine.board import StationForecast
from sondecast.engine.bounds import rounded_off, series_bounds
from sondecast.engine.contexts import context_of
from sondecast.engine.deciles import chance_outside
from sondecast.engine.grid import Closed
from sondecast.engine.index_methods import IndexMethods
from sondecast.engine.outlook import estimate_outlook, index_outlook
from sondecast.engine.outputs import Forecasts
from sondecast.forecaster.windows import REFUSALS, TOO_LITTLE_HISTORY, Windows, refusals
from sondecast.state.fleet import Fleet
from sondecast.state.schema import Byte, Row

if TYPE_CHECKING:
    from sondecast.forecaster.model import Forecaster

log = logging.getLogger(__name__)

_MODEL_FAILED = len(REFUSALS)
_REASONS = (*REFUSALS, "The model failed on this window. The log says why.")
_NAME = "forecast"
# Of the blocks that are declared only when there is a model.
STATE_NAMES = (_NAME, calibration.STATE_NAME, rainfall.STATE_NAME, steadying.STATE_NAME, trust.STATE_NAME)


class _Issue(Row):
    origin: int
    model: Annotated[bytes, "S64"]


class _Latest(Row):
    quantiles: Annotated[Floats, "f4", "horizon", 9]
    chance: Annotated[Floats, "f4", "horizon"]
    made: bool
    refusal: Byte


class _Entries(NamedTuple):
    """One series from one origin each."""

    case: Ints
    series: Ints
    observed: Floats  # the mean of the step that has just closed
    quantiles: Floats  # (entry, lead, 9), NaN where there is no forecast
    refusal: Ints


class Forecasting:
    def __init__(
        self,
        fleet: Fleet,
        forecaster: Forecaster,
        methods: IndexMethods,
        breaches: BreachAlarms,
        counters: Counter[str],
    ) -> None:
        self._fleet, self.forecaster = fleet, forecaster
        self._methods, self._breaches, self._counters = methods, breaches, counters
        self.failure = ""  # of the latest call to the model
        step, horizon = forecaster.step, forecaster.horizon
        self._calibration = calibration.Calibration(fleet, step, horizon)
        self._steadying = steadying.Steadying(fleet, step, horizon)
        self._rainfall, self._trust = rainfall.Rainfall(fleet, step), trust.Trust(fleet, step, horizon)
        self._issues = fleet.per_station(_NAME, _Issue, step=step, horizon=horizon)
        self._latest = fleet.frozen(_NAME, _Latest, step=step, horizon=horizon)
        self._bounds, self._roles = series_bounds(fleet), oxygen_roles(fleet)

    def discard(self) -> None:
        for part in (self._calibration, self._rainfall, self._steadying, self._trust):
            part.discard()
        self._fleet.discard(self._issues, self._latest)

    def relink(self, station: int, before: Site) -> None:
        """What was learned of other links, such as a wrong gauge, says nothing of the station's new ones."""
        now, series = self._fleet.sites[station], list(self._fleet.series_of[station].values())
        if {*now.upstream, *now.drivers} != {*before.upstream, *before.drivers}:
            self._trust.forget(series)
        if set(now.drivers) != set(before.drivers):
            self._rainfall.forget(series)

    def issue(self, closed: Closed, out: list[Forecasts], judged: bool = True) -> list[Change]:
        """A change's row is its case."""
        measured = self._predict(closed)
        self._calibration.apply(measured.series, closed.origin[measured.case], measured.observed, measured.quantiles)
        entries, chance = self._completed(closed, measured)
        self._keep(closed, entries, chance, out)
        return self._judge(closed, entries, chance) if judged else []

    def reconsider(self, closed: Closed, judged: Sequence[int]) -> list[Change]:
        """Work the chances and the index's forecast out again, without the model. `judged` series alarm at once."""
        before = self._latest.take(closed.series.tolist())
        quantiles = np.where(before["made"][:, None, None], before["quantiles"], np.float32(np.nan))
        refusal = np.where(before["made"], 0, TOO_LITTLE_HISTORY).astype("u1")
        closed = closed._replace(origin=self._issues["origin"][closed.station])
        entries, chance = self._completed(
            closed, _Entries(closed.case, closed.series, closed.newest, quantiles, refusal)
        )
        latest, derived = np.zeros(len(chance), self._latest.dtype), self._bounds["derived"][entries.series]
        latest[:] = self._latest.take(entries.series.tolist())
        latest["chance"] = chance
        for name, column in (("quantiles", entries.quantiles), ("made", entries.refusal == 0)):
            latest[name][derived] = column[derived]
        self._replace_latest(entries.case, entries.series, latest)
        chosen = np.isin(entries.series, judged)
        self._breaches.hasten(entries.series[chosen])
        return self._judge(closed, _Entries._make(column[chosen] for column in entries), chance[chosen])

    def _completed(self, closed: Closed, measured: _Entries) -> tuple[_Entries, Floats]:
        """With the indices' forecasts, and (entry, lead) the chance of being outside the limits."""
        entries = _Entries(*map(np.concatenate, zip(measured, *self._derive(closed, measured), strict=True)))
        order = np.argsort(entries.case, kind="stable")
        case, series, observed, quantiles, _ = entries = _Entries._make(column[order] for column in entries)
        chance = chance_outside(quantiles, series, self._bounds.rows)
        has_oxygen = np.isin(case, case[self._roles["oxygen"][series] & ~np.isnan(observed)])
        chance[self._roles["stands_in"][series] & has_oxygen] = np.nan
        return entries, chance

    def _keep(self, closed: Closed, entries: _Entries, chance: Floats, out: list[Forecasts]) -> None:
        case, series, _, quantiles, refusal = entries
        made, origin, forecaster = refusal == 0, closed.origin[case], self.forecaster
        if made.any():
            stations, station = self._fleet.encode_stations(closed.station[case[made]])
            parameters, parameter = self._fleet.encode_parameters(series[made])
            rows = (station, parameter, origin[made], quantiles[made], chance[made])
            out.append(Forecasts(forecaster.name, forecaster.step, stations, parameters, *rows))
            self._counters["forecasts"] += len(np.unique(case[made]))

        last = len(series) - 1 - np.sort(np.unique(series[::-1], return_index=True)[1])[::-1]
        latest, issued = np.zeros(len(last), self._latest.dtype), self._issues
        for name, column in (("quantiles", quantiles), ("chance", chance), ("made", made), ("refusal", refusal)):
            latest[name] = column[last]
        if closed.context:  # a linked station's snapshot has little room to spare
            linked = np.diff(closed.context.offsets)[case[last]] > 0
            resolution = self._bounds["resolution"][series[last][linked]]
            latest["quantiles"][linked] = rounded_off(latest["quantiles"][linked], resolution)
        self._replace_latest(case[last], series[last], latest)
        issued["origin"][closed.station], issued["model"][closed.station] = closed.origin, forecaster.name.encode()

    def _replace_latest(self, case: Ints, series: Ints, latest: Records) -> None:
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(case)) + 1).tolist(), len(case)]):
            self._latest.put(series[start:end].tolist(), latest[start:end])

    def _judge(self, closed: Closed, entries: _Entries, chance: Floats) -> list[Change]:
        case, series, observed, quantiles, _ = entries
        origin, forecaster = closed.origin[case], self.forecaster
        alarmed = closed.alarmed.astype(np.bool_)[case]
        for entry in np.flatnonzero(alarmed).tolist():
            alarmed[entry] = self._fleet.parameter_of(series[entry]) in closed.alarmed[case[entry]]
        if closed.context:
            chance = rainfall.allow_for_timing(chance, case, closed.context, forecaster.horizon)
        median = quantiles[:, :, 4]
        return self._breaches.judge(case, series, origin, forecaster.step, chance, median, observed, alarmed)

    def has_issued(self, station: int) -> bool:
        return bool(self._issues["origin"][station])

    def latest(self, station: int) -> StationForecast:
        origin, model = self._issues.records[station].item()
        own = self._fleet.series_of[station]
        is_made = self._latest.take(list(own.values()))["made"].tolist()
        made = {name: own[name] for name in compress(own, is_made) if not is_weather(name)}
        latest = self._latest.take(list(made.values()))
        return StationForecast(
            station=self._fleet.names[station],
            model=model.decode(errors="replace"),
            origin=origin,
            step=self.forecaster.step,
            parameters=tuple(made),
            quantiles=latest["quantiles"],
            chance=latest["chance"],
        )

    def reasons(self, series: list[int]) -> list[str]:
        """Why each has no forecast; empty where it has one."""
        latest = self._latest.take(series)
        codes = zip(latest["made"].tolist(), latest["refusal"].tolist(), strict=True)
        return ["" if made else _REASONS[refusal or TOO_LITTLE_HISTORY] for made, refusal in codes]

    def standing(self, series: list[int]) -> list[tuple[str, float | None, float | None]]:
        """For each series: why it has no forecast, its skill, and its band's coverage."""
        scores = self._calibration.scores(series)
        return [(reason, *own) for reason, own in zip(self.reasons(series), scores, strict=True)]

    def explain(self, closed: Closed) -> dict[str, Any] | None:
        """For a single case."""
        ready = refusals(closed.values, self.forecaster.step) == 0
        if not ready.any():
            return None
        windows, series = self._windows(closed, ready), closed.series[ready]
        (found,) = self.forecaster.explain(windows)
        shares = [dict(zip(found.parameters, row, strict=True)) for row in found.shares.tolist()]
        drew_on = dict(zip(found.parameters, shares, strict=True))
        moves = self.forecaster.moved_by(windows._replace(rain_sums=self._rainfall.sums(series)))
        gains, rows = self._trust.gains(series), list(enumerate(found.parameters)) if moves else []
        return {
            "ranks": list(found.ranks),
            "error": float(found.error),
            "drew_on": drew_on,
            "moved": {
                name: {source: (gains[row] * own[row]).tolist() for source, own in moves.items()} for row, name in rows
            },
            "trust": {name: float(gains[row].mean()) for row, name in rows},
        }

    def _windows(self, closed: Closed, chosen: np.ndarray) -> Windows:
        cases, counts = np.unique(closed.case[chosen], return_counts=True)
        parameters, parameter = self._fleet.encode_parameters(closed.series[chosen])
        offsets = np.concatenate([[0], np.cumsum(counts)])
        context = closed.context and context_of(closed.context, cases)
        return Windows(closed.values[chosen], offsets, parameters, parameter, closed.origin[cases], context)

    def _predict(self, closed: Closed) -> _Entries:
        refusal = refusals(closed.values, self.forecaster.step)
        ready = refusal == 0
        quantiles = np.full((len(ready), self.forecaster.horizon, 9), np.nan, np.float32)
        if ready.any():
            self.failure = ""
            try:
                quantiles[ready] = self._deciles(closed, ready)
            except Exception as error:  # readings must still be checked, stored and alarmed on
                log.exception("The model %s failed", self.forecaster.name)
                self.failure = f"The model failed, so forecasts are missing: {error}"
            failed = ready & ~np.isfinite(quantiles).all(axis=(1, 2))
            if failed.any():
                refusal[failed], quantiles[failed] = _MODEL_FAILED, np.nan
                self.failure = self.failure or "The model gave no number for some stations."
                self._counters["model_failures"] += 1
        return _Entries(closed.case, closed.series, closed.newest, quantiles, refusal)

    def _deciles(self, closed: Closed, ready: np.ndarray) -> Floats:
        windows, series = self._windows(closed, ready), closed.series[ready]
        origin = closed.origin[closed.case][ready]
        if windows.context is None:
            deciles = self.forecaster.predict(windows)
            return np.add(deciles, self._steadying.shifts(series, origin, deciles), out=deciles)
        windows = windows._replace(rain_sums=self._rainfall.learn(series, windows))
        deciles, linked, corrected = self.forecaster.predict_apart(windows)
        # Only the station's own past is steadied. News of rain or from upstream counts in full at once.
        shifts, observed = self._steadying.shifts(series, origin, deciles), closed.newest[ready][linked]
        deciles += shifts
        corrected += shifts[linked]
        deciles[linked] = self._trust.blend(series[linked], origin[linked], observed, deciles[linked], corrected)
        return deciles

    def _derive(self, closed: Closed, measured: _Entries) -> list[_Entries]:
        """The forecasts of each station's main index and estimate."""
        derived = []
        for methods, cases in self._methods.split(closed.station):
            for method in methods:
                if method.index.window or not (method.model or method is methods[0]) or not method.inputs:
                    continue
                name = method.name if method.model else MAIN_INDEX
                series = np.array([self._fleet.series(station, name) for station in closed.station[cases].tolist()])
                own, series = cases[series >= 0], series[series >= 0]
                entries = closed.entries(self._fleet, method.inputs)[own]
                entries[measured.refusal[entries] != 0] = -1
                stations = np.array([self._fleet.names[station] for station in closed.station[own]], object)
                origin = closed.origin[own]
                now = np.where(entries >= 0, closed.newest[entries], np.nan).astype(np.float64)
                observed = method.evaluate(now, stations, origin)[0].value.astype(np.float32)
                if method.model:
                    times = origin[:, None] + self.forecaster.step * np.arange(1, self.forecaster.horizon + 1)
                    quantiles = estimate_outlook(method, measured.quantiles, entries, stations, times)
                else:
                    quantiles = index_outlook(method, measured.quantiles, entries)
                absent = ~np.isfinite(quantiles).all(axis=(1, 2))
                quantiles[absent] = np.nan
                if not method.model:  # no laboratory result arrives live to score an estimate by
                    self._calibration.apply(series, origin, observed, quantiles)
                derived.append(_Entries(own, series, observed, quantiles, (absent * TOO_LITTLE_HISTORY).astype("u1")))
        return derived
