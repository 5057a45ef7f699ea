"""What a linked station's model is given, and what its neighbours cannot do to it."""

import gc

import numpy as np
import pandas as pd
import pytest

from sondecast.alarms.records import Command
from sondecast.domain.clock import HOUR
from sondecast.domain.flags import FAIL, GOOD
from sondecast.domain.links import Carries
from sondecast.domain.readings import Readings
from sondecast.domain.site import Site, Sites
from sondecast.engine.expected import MOST_EXPECTED
from sondecast.engine.gridding import grid_means
from sondecast.state.fleet import MOST_PARAMETERS
from tests.engine.catchment import STATIONS, Log, Spy, at, catchment, span, where
from tests.results import Results


@pytest.fixture
def table():
    return catchment(3)


@pytest.fixture
def spy():
    return Spy()


def hourly(table, station, parameter, how="mean"):
    own = table[table["station"] == station]
    return own.groupby(-((at(0) - own["time"].astype("int64")) // HOUR))[parameter].agg(how)


def same_contexts(ours, theirs):
    assert ours.keys() == theirs.keys()
    for case, rows in theirs.items():
        assert list(ours[case]) == list(rows)
        np.testing.assert_array_equal(np.array(list(ours[case].values())), np.array(list(rows.values())))


def test_the_model_gets_upstream_means_and_summed_rain_up_to_the_origin(table, spy):
    Log(spy).send(table)
    assert {source for source, _ in spy.contexts[("bridge",), at(60)]} == {"bridge", "weather"}
    for source, name, how in (("dam", "ec", "mean"), ("weather", "air_temp", "mean"), ("weather", "rain", "sum")):
        seen = spy.seen(60, source, name).dropna()
        assert seen.index.tolist() == list(range(1, 61))
        np.testing.assert_allclose(seen, hourly(table, source, name, how)[:60], rtol=1e-3)


@pytest.fixture(scope="module")
def disorderly():
    """A log with late and repeated rows, a spike, outages on both sides of a link, and a forecast every five hours."""
    random, table, log = np.random.default_rng(2), catchment(3, "30min"), Log()
    table.loc[where(table, "dam", 30), "ec"] = 900
    table = table[~where(table, "dam", 40.2, 45) & ~where(table, "intake", 50.7, 58)]
    table = pd.concat([table, table.sample(30, random_state=1)])
    arrival = table["time"] + pd.to_timedelta(np.where(random.random(len(table)) < 0.05, 2.2, 0), "h")
    records = []
    for hour in range(0, 75, 5):
        records.append(log.issue(hour, "rain", {hour + lead / 2: random.random() for lead in range(1, 40)}))
        due = arrival.astype("int64").between(at(hour), at(hour + 5), "right").to_numpy()
        records += log.records(table[due].iloc[np.argsort(arrival[due].to_numpy(), kind="stable")])
    whole = Spy()
    return records, whole, Log(whole).feed(records)


@pytest.mark.parametrize(
    ("parts", "waiting", "restarts"), [(3, 0, False), (400, 0, False), (20, 90, False), (9, 0, True)]
)
def test_batches_deferral_and_restarts_change_no_context(disorderly, spy, parts, waiting, restarts):
    records, whole, undisturbed = disorderly
    log = Log(spy, most_waiting=waiting)
    edges = np.sort(np.random.default_rng(parts).integers(0, len(records), parts)).tolist()
    for start, end in zip([0, *edges], [*edges, None], strict=True):
        log.feed(records[start:end])
        if restarts:
            log.restart()
    log.note(log.engine.catch_up(everything=True))
    assert len(whole.contexts) > 80
    same_contexts(spy.contexts, whole.contexts)
    Results.of(log.outputs).assert_same(Results.of(undisturbed.outputs))


@pytest.mark.parametrize("share", [0.45, 0.6, 0.85])
def test_no_context_holds_a_later_record(disorderly, spy, share):
    records, whole, _ = disorderly
    Log(spy).feed(records[: int(share * len(records))])
    assert spy.contexts
    same_contexts(spy.contexts, {case: whole.contexts[case] for case in spy.contexts})


def test_a_station_that_must_make_room_keeps_its_context_in_step(table, spy):
    extra = pd.DataFrame(1.0, table.index[where(table, "bridge", 30, 72)], [f"x{n}" for n in range(MOST_PARAMETERS)])
    plain, alone = Spy(), {"bridge": STATIONS["bridge"]}
    Log(plain, alone).send(table)
    crowded = Log(spy, alone).send(table.join(extra))
    assert any(line.key == "data:parameters" for line in crowded.trail)
    same_contexts(spy.contexts, plain.contexts)


def test_a_source_that_is_ahead_shows_nothing_after_the_origin(table, spy):
    Log(spy).send(table[table["station"] == "dam"]).send(table[table["station"] == "bridge"])
    assert spy.seen(50, "dam", "ec").dropna().index.tolist() == list(range(1, 51))


def test_a_late_source_is_missing_until_it_comes(table, spy):
    late = where(table, "dam", 40.1, 50)
    Log(spy).send(span(table[~late], 0, 52)).send(table[late]).send(span(table, 52, 54))
    assert spy.seen(52, "dam", "ec").loc[41:50].isna().all()
    assert spy.seen(52, "weather", "rain").loc[1:52].notna().all()
    np.testing.assert_allclose(spy.seen(53, "dam", "ec").loc[1:53], hourly(table, "dam", "ec")[:53], rtol=1e-3)


@pytest.mark.parametrize("every", ["15min", "1h"])
@pytest.mark.parametrize("wrong", [-9999, 7999, 0, -40, 300_000, 2500])
def test_codes_impossible_values_and_spikes_never_reach_the_model(spy, every, wrong):
    table = catchment(3, every)
    table.loc[where(table, "dam", 50), "ec"] = wrong
    Log(spy).send(table)
    for origin in (50, 51, 60):
        assert spy.seen(origin, "dam", "ec").dropna().between(420, 480).all()


@pytest.mark.parametrize("every", ["15min", "1h"])
def test_a_lesser_spike_is_taken_out_by_the_next_sample(spy, every):
    table = catchment(3, every)
    table.loc[where(table, "dam", 50), "ec"] += 80
    Log(spy).send(table)
    assert not spy.seen(51, "dam", "ec")[50] > hourly(catchment(3, every), "dam", "ec")[50] + 2


def test_a_leap_that_lasts_is_believed_from_its_first_sample(spy):
    table = catchment(3, "1h")
    table.loc[where(table, "dam", 50, 55), "turbidity"] += 300
    Log(spy).send(table)
    assert (spy.seen(51, "dam", "turbidity").loc[50:51] > 300).all()


def test_a_redelivered_shower_falls_once(table, spy):
    table.loc[where(table, "weather", 49.1, 50), "rain"] = 5
    Log(spy).send(span(table, 0, 50)).send(table[where(table, "weather", 49, 50)]).send(span(table, 50, 51))
    assert spy.seen(51, "weather", "rain")[50] == 20


def test_a_source_with_a_reset_clock_is_placed_by_its_arrival(table, spy):
    log = Log(spy).send(span(table, 0, 48))
    for record in log.records(span(table, 48, 52)):
        rows = getattr(record, "readings", record)
        if rows.stations[0].endswith("dam"):
            rows.time[:] = rows.received - at(48) + 10**12
        log.feed([record])
    np.testing.assert_allclose(spy.seen(52, "dam", "ec").loc[49:52], hourly(table, "dam", "ec")[48:52], rtol=1e-3)


def test_a_source_in_maintenance_is_left_out(table, spy):
    log = Log(spy).send(span(table, 0, 48))
    log.note(log.engine.command(Command("dam", "start_maintenance", at(48.1), "ana", until=at(60))))
    log.send(span(table, 48, 51))
    log.note(log.engine.command(Command("dam", "end_maintenance", at(51.1), "ana")))
    log.send(span(table, 51, 54))
    assert spy.seen(54, "dam", "ec").loc[48:52].isna().tolist() == [False, True, True, True, False]


def test_a_later_issue_replaces_only_the_times_that_it_names(table, spy):
    log = Log(spy).send(span(table, 0, 48))
    log.feed([log.issue(48, "rain", {49 + quarter / 4: 1 for quarter in range(1, 9)} | {53: -9999, 62: 7})])
    log.send(span(table, 48, 49)).feed([log.issue(49, "rain", {50.5: 3, 52: 2})] * 2).send(span(table, 49, 50))
    assert spy.seen(49, "weather", "rain").loc[50:].dropna().to_dict() == {50: 4, 51: 4}
    assert spy.seen(50, "weather", "rain").loc[51:].dropna().to_dict() == {51: 6, 52: 2, 62: 7}
    assert spy.seen(50, "weather", "rain")[50] == pytest.approx(hourly(table, "weather", "rain", "sum")[50], rel=1e-3)


def test_what_was_last_expected_stands_in_for_a_driver_with_no_readings(table, spy):
    log = Log(spy)
    for hour in range(0, 72, 6):
        log.feed([log.issue(hour, "air_temp", {hour + lead / 2: hour / 6 for lead in range(1, 48)})])
        log.send(span(table[table["station"] != "weather"], hour, hour + 6))
    assert spy.seen(70, "weather", "air_temp").dropna().to_dict() == {h: min((h - 1) // 6, 11) for h in range(1, 83)}
    assert log.engine.status("weather") is None
    assert log.engine.unheard() == []


def test_too_many_expected_values_keep_the_nearest_and_outlast_a_silent_dependant(table, spy):
    log, water = Log(spy), table[table["station"] != "weather"]
    log.send(span(water, 0, 30))
    for hour in range(30, 70, 8):
        times = hour + np.arange(2 * MOST_EXPECTED, 0, -1) / 32
        log.feed([log.issue(hour, "rain", dict.fromkeys(times, 0.25))])
    log.send(span(water, 69, 70))
    assert spy.seen(70, "weather", "rain").loc[31:].tolist() == [8] * 52


def test_context_is_never_the_dependants_own(table):
    table.loc[where(table, "dam", 60, 66), "ph"] = 3
    log = Log(Spy(), {"bridge": Site(drivers=["dam", "weather"])}).send(span(table[table["station"] != "bridge"], 0, 9))
    assert log.engine.status("bridge") is None
    table = span(table[~where(table, "bridge", 50.1, 72)], 9, 72)
    log.send(table).note(log.engine.tick(log.engine.due(at(72)), at(72)))
    status = log.engine.status("bridge")
    assert [own.name for own in status.parameters] == ["water_temp", "ph", "ec", "turbidity"]
    assert (status.received, [alarm.key for alarm in status.alarms]) == (at(50), ["silence"])
    assert sum(len(outputs.readings) for outputs in log.outputs[1:]) == len(table)


def test_the_status_says_which_links_are_heard(table):
    log = Log(Spy()).send(span(table[table["station"] != "weather"], 0, 5))
    dam, weather = log.engine.status("bridge").links
    assert (dam.source, dam.upstream, dam.heard, dam.travel) == ("dam", True, at(5), None)
    assert at(5) < dam.stale_at < at(6) and "ec" in dam.parameters
    assert (weather.upstream, weather.parameters, weather.heard) == (False, (), None)
    assert [(link.station, link.source) for link in log.engine.unheard()] == [(name, "weather") for name in STATIONS]
    log.feed([log.issue(5, "rain", {9: 1})])
    assert log.engine.status("bridge").links[1].expected_until == at(9)


def test_a_link_that_is_removed_is_dropped_and_one_that_is_added_can_be_primed(table, spy):
    log = Log(spy).send(span(table, 0, 40))
    changed = Sites(stations={"bridge": Site(upstream=["intake"])})
    log.engine.fleet.site_of = changed.site_of
    log.engine.reconfigure(STATIONS, at(40))
    means = Readings.from_frame(grid_means(span(table, 0, 40), HOUR))
    log.feed([changed.links.fan_out(means, Carries.MEANS)]).send(span(table, 40, 42))
    assert {source for source, _ in spy.contexts[("intake",), at(42)]} == {"intake"}
    assert spy.seen(42, "intake", "ec", ("intake",)).count() == 40
    log.engine.fleet.site_of = log.settings.site_of
    log.engine.reconfigure(STATIONS, at(42))
    assert [link.parameters for link in log.engine.status("bridge").links] == [(), ()]


def test_a_model_with_another_grid_keeps_what_is_expected(table, spy):
    log = Log(Spy()).send(span(table, 0, 30))
    log.feed([log.issue(30, "rain", {62: 3})])
    spy.window, spy.horizon = 48, 6
    log.engine.use(spy)
    log.send(span(table, 30, 60)).restart()
    assert spy.seen(60, "weather", "rain")[62] == 3


def test_explaining_gives_the_same_context_and_changes_nothing(table, forecaster, monkeypatch):
    given = []
    for name in ("predict_apart", "explain"):
        real = getattr(forecaster, name)
        monkeypatch.setattr(forecaster, name, lambda windows, real=real: given.append(windows) or real(windows))
    log = Log(forecaster, {"bridge": STATIONS["bridge"]})
    log.feed([log.issue(0, "rain", dict.fromkeys(range(1, 60), 1))])
    log.send(span(table, 0, 29.9)).send(table[where(table, "weather", 30) | where(table, "bridge", 30)])
    before, issued = log.engine.recovery.snapshot("bridge"), len(given)
    assert log.engine.explain("bridge")["drew_on"]
    np.testing.assert_array_equal(given[issued].context.values, given[issued - 1].context.values)
    assert given[issued].context.values.shape == (6, forecaster.window + forecaster.horizon)
    assert log.engine.recovery.snapshot("bridge") == before
    assert log.engine.explain("weather") is None


def test_the_weather_is_shown_and_neither_forecast_nor_alarmed_on():
    weather = catchment(34).query("station == 'weather'")[["station", "time", "air_temp"]]
    hour = (weather["time"].astype("int64") - at(0)) / HOUR
    storm = hour.between(800, 801)
    weather = weather.assign(
        rain=np.where(hour < 48, np.arange(len(hour)) % 2 * 0.1, storm * 35.0),
        solar=np.maximum(800 * np.sin(2 * np.pi * hour / 24), 0).round() * ~storm,
        wind=storm * 25.0,
        air_temp=weather["air_temp"] - 4 * (hour >= 800),
    )
    log = Log(Spy(), {}).feed([Readings.from_frame(weather)])
    (outputs,) = log.outputs
    assert not outputs.transitions and not outputs.forecasts
    flags = outputs.readings.spread(outputs.flags, FAIL)
    assert (flags[:, 1:] == GOOD).all() and (flags != FAIL).all()
    assert [own.name for own in log.engine.status("weather").parameters] == ["air_temp", "rain", "solar", "wind"]


def test_a_limit_that_was_set_on_the_weather_holds(table):
    table.loc[where(table, "weather", 30, 31), "rain"] = 30
    log = Log(stations={"weather": Site(limits={"rain": {"high": 20}})}).send(table)
    assert [line.key for line in log.trail if line.event == "raised"] == ["limit:rain"]


def test_an_event_on_the_weather_from_an_earlier_release_ends_with_the_start(table, monkeypatch):
    table.loc[where(table, "weather", 60, 72), "solar"] = 500
    table.loc[where(table, "weather", 0.1, 59.9), "solar"] = 5
    with monkeypatch.context() as earlier:
        earlier.setattr("sondecast.alarms.event.is_weather", lambda _: False)
        log = Log(stations={}).send(span(table, 0, 61))
    log.restart()
    assert [line.key for line in log.engine.reconfigure(["weather"], at(61)).transitions] == ["event:solar"]


def test_rain_is_summed_alike_live_and_from_a_file(table):
    table.loc[where(table, "weather", 10.1, 11), "rain"] = np.nan
    table.loc[where(table, "weather", 20), "rain"] = -1
    live = Log().send(table).engine
    own = live.fleet.slots["weather"]
    rain = live.grid.peek(own).values[list(live.fleet.series_of[own]).index("rain"), -72:]
    np.testing.assert_allclose(rain, grid_means(table, HOUR).query("station == 'weather'")["rain"], rtol=1e-5)
    assert np.isnan(rain[10]) and np.nansum(rain) == pytest.approx(table["rain"].clip(0).sum())


def test_a_linked_stations_snapshot_stays_under_100_kb():
    random, table = np.random.default_rng(0), catchment(32)
    is_weather, log = (
        table["station"] == "weather",
        Log(None, {"intake": Site(upstream=["dam", "bridge"], drivers=["weather"])}),
    )
    for name, level in {"do": 9, "nitrate_n": 2, "chl_a": 6, "stage": 1.2, "solar": 300, "wind": 4}.items():
        table[name] = (level * random.lognormal(0, 0.05, len(table))).round(3)
        table.loc[is_weather != (name in ("solar", "wind")), name] = np.nan

    class Large(Spy):
        window, horizon = 672, 72

        def predict(self, windows):
            spread = np.sort(random.lognormal(0, 0.05, (len(windows.values), self.horizon, 9)))
            return np.nanmean(windows.values, axis=1)[:, None, None] * spread

    log.engine.use(Large())
    log.send(table)
    for name in ("rain", "air_temp", "solar", "wind"):
        log.feed([log.issue(768, name, {768 + lead: round(random.random() * 20, 1) for lead in range(1, 169)})])
    assert len(log.engine.status("intake").parameters) == 8
    assert len(log.engine.recovery.snapshot("intake")) < 100_000


def test_a_snapshot_leaves_nothing_for_the_garbage_collector(table, spy):
    """It runs seldom, and a checkpoint of a fleet would hold a copy of each linked station until then."""
    log = Log(spy)
    log.send(table)
    log.engine.recovery.snapshot("intake")
    gc.collect()
    log.engine.recovery.snapshot("intake")
    assert gc.collect() == 0
