import numpy as np
import pytest

from sondecast.alarms.records import WATER_KINDS
from sondecast.domain.limits import Limit
from sondecast.domain.site import Site
from tests.alarms.bench import changes_of, river, story, table


@pytest.mark.parametrize(("every", "on", "off"), [("1s", 2, 3), ("15min", 2, 3), ("1h", 1, 1), ("4h", 0, 1)])
def test_a_breach_alarms_within_three_samples_and_clears(every, on, off):
    frame = river(every=every)
    frame.loc[300:319, "do"] /= 2.5
    assert story(changes_of(frame, "limit")) == [(300 + on, "limit", "do", True), (320 + off, "limit", "do", False)]


def test_a_station_that_starts_in_breach_alarms():
    (change,) = changes_of(table(ph=[4.5, 4.5, 4.5]))
    assert (change.priority, change.message) == ("high", "pH is below its limit of 6: 4.5")


def test_a_breach_that_turns_grave_escalates_once():
    changes = changes_of(table(do=[4.5] * 4 + [2.0] * 8), "limit")
    assert [(change.row, change.priority) for change in changes] == [(2, "medium"), (5, "high")]


def test_a_value_at_its_limit_passes_though_stored_as_float32():
    assert not changes_of(table(tp=np.full(8, 0.2, np.float32)))


def test_lone_spikes_raise_nothing():
    frame = river()
    frame.loc[[200, 300], "ph"] = 12.5
    assert not changes_of(frame)


def test_the_deadband_holds_an_alarm_but_not_for_ever():
    frame = table(do=[4.0] * 3 + [5.05, 5.06] * 20)
    assert [change.row for change in changes_of(frame, "limit")] == [2, 2 + 24]
    no_deadband = Site(limits={"do": Limit(low=5, deadband=0)})
    assert [change.row for change in changes_of(frame, "limit", site=no_deadband)] == [2, 6]


@pytest.mark.parametrize("every", ["1s", "1min", "15min"])
def test_noise_about_a_limit_does_not_chatter(every):
    frame = table(every, do=np.random.default_rng(1).normal(5.2, 0.5, 3000))
    raised = frame["time"][[change.row for change in changes_of(frame, "limit") if change.active]]
    assert len(raised) >= 1
    assert not (raised.diff(2) < "10min").any()
    assert len(raised) <= 3 + 2 * (frame["time"].max() - frame["time"].min()).days


@pytest.mark.parametrize("value", [-9999, 0, 99])
def test_a_broken_probe_raises_a_sensor_alarm_and_no_water_alarm(value):
    frame = river()
    frame.loc[300:339, "ph"] = value
    changes = changes_of(frame)
    assert [(change.kind, change.active) for change in changes] == [("sensor", True), ("sensor", False)]
    assert changes[0].row == 302
    assert changes[1].row < 350


def test_a_stuck_probe_raises_a_sensor_alarm_and_no_water_alarm_when_freed():
    frame = river()
    frame.loc[312:360, "do"] = frame.loc[312, "do"]
    changes = changes_of(frame)
    assert [(change.kind, change.active) for change in changes] == [("sensor", True), ("sensor", False)]
    assert "stuck" in changes[0].message


def test_a_flat_line_does_not_starve_a_limit_alarm():
    assert story(changes_of(table(do=[3.0] * 100), "limit")) == [(2, "limit", "do", True)]


def test_a_probe_that_fails_on_and_off_is_one_alarm():
    frame = river()
    frame.loc[300:500:2, "ec"] = -9999
    assert [(change.kind, change.active) for change in changes_of(frame)] == [("sensor", True), ("sensor", False)]


def test_a_probe_that_stops_reporting_raises_a_sensor_alarm_until_it_returns():
    frame = river()
    frame.loc[300:399, "do"] = np.nan
    changes = changes_of(frame)
    assert story(changes) == [(306, "sensor", "do", True), (403, "sensor", "do", False)]
    assert changes[0].message == "Dissolved oxygen probe has stopped reporting"


def test_a_removed_probe_takes_its_alarms_with_it_after_a_week():
    frame = river(1200)
    frame.loc[290:, "do"] = 3
    frame.loc[300:, "do"] = np.nan
    last = {change.kind: change for change in changes_of(frame)}
    assert not any(change.active for change in last.values())
    assert last["limit"].row == last["sensor"].row == 306 + 7 * 96
    assert last["event"].row == 306


def test_slow_analysers_and_station_outages_are_not_absences():
    frame = river(1000).assign(tp=lambda frame: (0.1 + frame["do"] / 1000).where(frame.index % 16 == 0))
    changes = changes_of(frame.drop(range(400, 600)), "sensor", *WATER_KINDS)
    assert not changes


def test_scraps_between_error_codes_are_no_breach_but_steady_values_are():
    scraps, steady = river(), river()
    scraps.loc[300:399, "ec"] = np.resize([2900, 4400, 1700, 6100, 5200], 100)
    steady.loc[300:399, "ec"] += 2000
    for frame in (scraps, steady):
        frame.loc[300:399:2, "ec"] = 7999
    assert not changes_of(scraps, *WATER_KINDS)
    assert changes_of(steady, "limit")[0].row == 305


def test_a_steep_ramp_is_water_but_jumping_to_and_fro_is_the_probe():
    ramp, wild = river(), river()
    ramp.loc[300:, "ec"] += 150 * np.minimum(np.arange(300), 15)
    wild.loc[300:340, "ec"] += np.resize([300, -250], 41)
    assert not changes_of(ramp, "sensor")
    assert changes_of(wild, "sensor")[0].message == "Specific conductance probe is erratic"
