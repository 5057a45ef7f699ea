import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sondecast.api.simulate import simulate
from sondecast.domain.errors import SondecastError
from sondecast.domain.readings import Readings
from sondecast.engine.engine import Engine
from sondecast.engine.settings import EngineSettings
from sondecast.simulator.scenario import IncidentKind, Scenario
from sondecast.simulator.simulation import overlay, synthesise
from tests.simulator.helpers import START, scenario

HOUR = pd.Timedelta(hours=1)
DAY_TWO = {"stations": "weir", "start": "1d", "duration": "1d"}
EVERYTHING = [{"kind": kind, "duration": "5h", "every": "13h"} for kind in IncidentKind.__args__]


def disturbed(incident, water="river"):
    """The weir's readings with the incident and without, while it lasts."""
    stations = [{"name": name, "water": water} for name in ("weir", "ford")]
    (got, truth), calm = simulate(scenario(incident, stations=stations)), simulate(scenario(stations=stations)).readings
    [row] = truth.itertuples()
    assert (row.station, row.kind, row.start, row.end) == (
        "weir",
        incident["kind"],
        START + 24 * HOUR,
        START + 48 * HOUR,
    )
    inside = (calm["station"] == "weir") & calm["time"].between(row.start, row.end, inclusive="left")
    pd.testing.assert_frame_equal(got[~inside], calm[~inside])
    changed = (got != calm).any()
    assert set(changed.index[changed]) == set(row.parameters.split())
    return got[inside].iloc[:, 2:], calm[inside].iloc[:, 2:]


def test_a_spill_passes_a_limit_and_recedes():
    got, calm = disturbed({"kind": "spill", **DAY_TWO})
    assert got["ammonia_n"].max() > 2
    assert got["ammonia_n"].iloc[-1] == pytest.approx(calm["ammonia_n"].iloc[-1], abs=0.02)


def test_a_storm_brings_silt_before_the_flow_peaks_and_dilutes():
    got, calm = disturbed({"kind": "storm", **DAY_TWO}, "stream")
    ratio = got / calm
    assert ratio["turbidity"].idxmax() < ratio["discharge"].idxmax() < ratio["ec"].idxmin()
    assert ratio["turbidity"].max() > 5
    assert ratio["ec"].min() < 0.75


def test_a_bloom_widens_the_daily_swing_of_oxygen():
    got, calm = disturbed({"kind": "bloom", **DAY_TWO, "rise": "1h", "fall": "1h"}, "lake")
    assert got["do"].max() > calm["do"].max() + 2
    assert got["do"].min() < calm["do"].min() - 2
    assert (got["chl_a"] / calm["chl_a"]).max() > 8


def test_a_sag_halves_the_oxygen():
    got, calm = disturbed({"kind": "sag", **DAY_TWO}, "reservoir")
    assert (got["do"] / calm["do"]).min() == pytest.approx(0.5, abs=0.01)


def test_drift_grows_evenly():
    got, calm = disturbed({"kind": "drift", **DAY_TWO, "add": {"ph": -0.96}})
    np.testing.assert_allclose(got["ph"] - calm["ph"], -0.01 * np.arange(96), atol=0.006)


def test_fouling_gathers_pace():
    got, calm = disturbed({"kind": "fouling", **DAY_TWO, "parameters": ["turbidity"]})
    excess = (got["turbidity"] - calm["turbidity"]).to_numpy().reshape(3, -1).mean(axis=1)
    assert 0 < 2 * excess[0] < excess[1] < excess[2] / 2


def test_a_stuck_probe_repeats_its_first_reading_or_a_code():
    got, calm = disturbed({"kind": "stuck", **DAY_TWO, "parameters": ["do", "ph"]})
    assert set(got["do"]) == {calm["do"].iloc[0]}
    assert set(disturbed({"kind": "stuck", **DAY_TWO, "parameters": "ph", "value": -9999})[0]["ph"]) == {-9999}


def test_an_outage_delivers_its_backlog_in_order_when_it_ends():
    arrived = Readings.concat(list(synthesise(scenario({"kind": "outage", **DAY_TWO}), 0, chunk_rows=30).batches))
    late = arrived.received > arrived.time
    assert (len(arrived), late.sum()) == (2 * 4 * 96, 96)
    assert set(arrived.received[late]) == {(START + 48 * HOUR).value}
    assert (np.diff(arrived.received) >= 0).all()
    assert arrived.to_frame().groupby("station")["time"].is_monotonic_increasing.all()


def test_an_outage_without_a_backlog_loses_readings_and_duplicates_repeat_them():
    lost = simulate(scenario({"kind": "outage", **DAY_TWO, "backlog": False})).readings
    assert lost["station"].value_counts().to_dict() == {"ford": 384, "weir": 288}
    doubled = simulate(scenario({"kind": "duplicates", **DAY_TWO})).readings
    assert doubled.duplicated().sum() == 96
    pd.testing.assert_frame_equal(doubled.drop_duplicates(ignore_index=True), simulate(scenario()).readings)


def test_a_bad_clock_is_offset_or_starts_again_from_1970():
    true = simulate(scenario()).readings["time"]
    ahead = simulate(scenario({"kind": "bad_clock", **DAY_TWO, "offset": "3h"})).readings["time"]
    assert (ahead - true).value_counts().to_dict() == {0 * HOUR: 672, 3 * HOUR: 96}
    reset = simulate(scenario({"kind": "bad_clock", **DAY_TWO})).readings["time"]
    assert list(reset[reset != true]) == list(pd.date_range("1970-01-01", periods=96, freq="15min", tz="UTC"))


def test_random_incidents_come_once_a_period_at_a_share_of_the_stations():
    spill = {"kind": "spill", "stations": "river-*", "share": 0.25, "every": "1d", "duration": "2h"}
    truth = simulate(scenario(spill, stations=[{"count": 40}, {"water": "lake"}])).truth
    assert truth["station"].str.startswith("river").all()
    assert truth.groupby(["station", truth["start"].dt.day]).size().tolist() == [1] * 40
    assert truth["start"].nunique() > 30


@settings(max_examples=4)
@given(seed=st.integers(0, 99), chunk_rows=st.integers(5, 40))
def test_chunking_changes_nothing(seed, chunk_rows):
    plan = scenario(*EVERYTHING, seed=seed, duration="30h", interval="1h")
    recording = simulate(scenario(duration="30h", interval="1h")).readings
    laid_over = Scenario(seed=seed, incidents=EVERYTHING)
    for run in (lambda rows: synthesise(plan, 0, chunk_rows=rows), lambda rows: overlay(laid_over, recording, rows)):
        whole, cut = run(10**6), run(chunk_rows)
        frames = [Readings.concat(list(each.batches)).to_frame().sort_index(axis=1) for each in (whole, cut)]
        pd.testing.assert_frame_equal(*frames)
        pd.testing.assert_frame_equal(whole.incidents.truth(), cut.incidents.truth())


def test_a_spill_over_a_recording_is_exact_and_leaves_its_faults_alone():
    recording = pd.DataFrame(
        {
            "station": "weir",
            "time": pd.date_range(START, periods=6, freq="h"),
            "ec": [400.123, 400, -9999, np.nan, 7999, 400.456],
            "do": 10.0,
            "do_sat": 90.0,
            "battery": 12.6,
        }
    )
    spill = {"kind": "spill", "start": "1h", "duration": "4h", "rise": 0, "fall": 0}
    got, truth = simulate(Scenario(incidents=[{**spill, "scale": {"ec": 1.25}, "add": {"do": -5}}]), recording)
    np.testing.assert_array_equal(got["ec"], [400.123, 500, -9999, np.nan, 7999, 400.456])
    assert got["do_sat"].tolist() == [90, 45, 45, 45, 45, 90]
    assert set(got["battery"]) == {12.6}
    assert truth["parameters"].tolist() == ["do do_sat ec"]
    assert recording["do"].eq(10).all()


@pytest.mark.parametrize(("keys", "culprit"), [({"stations": "wier"}, "'wier'"), ({"add": {"pH": 1}}, "'pH'")])
def test_an_incident_that_would_touch_nothing_is_refused(keys, culprit):
    with pytest.raises(SondecastError, match=f"Incident #1 .* names {culprit}"):
        simulate(scenario({"kind": "spill", **DAY_TWO, **keys}))


def alarms_of(*incidents):
    """Those that an engine raises at the weir, and its readings as they arrived."""
    arrived = Readings.concat(list(synthesise(scenario(*incidents), 0).batches))
    trail = Engine(EngineSettings(), None).step(arrived).transitions
    own = arrived.take(np.flatnonzero(np.array(arrived.stations)[arrived.station] == "weir"))
    return {line.key for line in trail if line.station == "weir" and line.event == "raised"}, own


def test_a_logger_uploads_newest_first_with_a_spill_inside():
    uploads = {"kind": "uploads", **DAY_TWO, "period": "12h", "spacing": "1s", "newest_first": True}
    spill = {"kind": "spill", "stations": "weir", "start": "26h", "duration": "3h", "add": {"ph": -4.5}}
    raised, arrived = alarms_of(uploads, spill)
    upload = slice(96, 96 + 48)
    assert arrived.received[96] == (START + 36 * HOUR).value
    assert arrived.time[upload].tolist().count((START + 24 * HOUR).value) == 1
    assert np.count_nonzero(np.diff(arrived.time[upload]) == -(HOUR / 4).value) >= 45
    assert "limit:ph" in raised or "limit:ph:was-low" in raised


@pytest.mark.parametrize(
    ("incident", "key"),
    [
        ({"kind": "bad_clock", "restart": "2020-01-01"}, "clock"),
        ({"kind": "bad_clock", "offset": "-1h"}, "clock"),
        ({"kind": "service"}, "limit:ph"),
        ({"kind": "per_cent"}, "sensor:do"),
    ],
)
def test_faults_of_the_logger_and_its_keeper_reach_the_alarms(incident, key):
    assert key in alarms_of(incident | DAY_TWO)[0] and key not in alarms_of()[0]
