"""Breaches that are brief, repeated, late or seen by another probe."""

import pytest

from sondecast.domain.clock import DAY, HOUR, MINUTE, SECOND
from sondecast.domain.flags import FAIL
from sondecast.domain.site import Site
from tests.field.bench import Station, water


@pytest.mark.parametrize(("every", "samples"), [(HOUR, 1), (4 * HOUR, 1), (DAY, 1), (15 * MINUTE, 2)])
def test_a_brief_gross_breach_alarms(every, samples):
    station = Station(every).live(50).live(samples, ph=3, do=1, ec=5000).live(10)
    for name in ("ph", "do", "ec"):
        assert (station.alarms[f"limit:{name}"].state, station.alarms[f"limit:{name}"].priority) == ("returned", "high")


def test_one_daily_sample_alarms_if_it_is_clear_of_the_limit():
    assert not Station(DAY).live(9).live(1, ph=5.95).raised("limit:ph")
    assert Station(DAY).live(9).live(1, ph=5.6).raised("limit:ph")


@pytest.mark.parametrize(
    ("every", "on", "off", "ph", "pulses"),
    [
        (15 * MINUTE, 2, 2, 3, 1),
        (15 * MINUTE, 1, 1, 3, 2),
        (15 * MINUTE, 1, 3, 3, 3),
        (MINUTE, 1, 59, 3, 3),
        (HOUR, 1, 1, 5.5, 6),
    ],
)
def test_pulses_raise_one_alarm_within_a_few(every, on, off, ph, pulses):
    station = Station(every).live(100)
    for _ in range(pulses):
        station.live(on, ph=ph).live(off)
    assert station.raised("limit:ph")
    for _ in range(24):
        station.live(on, ph=ph).live(off)
    assert len(station.raised("limit:ph")) == 1


def test_low_is_another_alarm_than_high():
    station = Station().live(50).live(4, ph=9.4).act("acknowledge", "limit:ph").live(1, ph=5.2)
    alarm = station.alarms["limit:ph"]
    assert (alarm.state, alarm.message) == ("unacknowledged", "pH is below its limit of 6: 5.2")
    assert [line.event for line in station.trail("limit:ph")] == ["raised", "acknowledge", "cleared", "raised"]


def test_a_breach_that_nobody_saw_stays_listed_beside_a_lesser_one():
    station = Station().live(50).live(4, ph=3).live(40).live(4, ph=9.4)
    assert station.alarms["limit:ph:was-low"].message == "pH was below its limit of 6: 3 at worst"
    assert station.alarms["limit:ph"].active
    assert "limit:ph:was-low" not in station.act("acknowledge", "limit:ph:was-low").alarms


def test_a_probe_that_swings_across_both_limits_does_not_chatter():
    station = Station(MINUTE).live(50)
    for _ in range(100):
        station.live(1, ph=3).live(1, ph=11)
    assert 1 <= len(station.raised("limit:ph")) <= 2


def test_a_standing_alarm_gives_the_present_and_the_worst_value():
    station = Station().live(50).live(3, ph=5.5).live(1, ph=5.1).live(1, ph=5.7)
    assert station.alarms["limit:ph"].message == "pH is below its limit of 6: 5.7 (5.1 at worst)"
    assert (
        station.live(1, ph=6.05).alarms["limit:ph"].message
        == "pH was below its limit of 6, and is now 6.05 (5.1 at worst)"
    )


def test_a_relapse_and_an_escalation_that_was_not_seen_need_acknowledging():
    station = Station().live(50).live(4, ph=5.5)
    seen = station.alarms["limit:ph"]
    station.live(2, ph=3).act("acknowledge", "limit:ph", raised=seen.raised, priority=seen.priority)
    assert station.alarms["limit:ph"].state == "unacknowledged"
    assert station.act("acknowledge", "limit:ph").live(30, ph=5.5).alarms["limit:ph"].state == "acknowledged"
    assert station.live(2, ph=3).alarms["limit:ph"].state == "unacknowledged"


@pytest.mark.parametrize(("age", "listed"), [(0, True), (36 * HOUR, True), (3 * DAY, False)])
def test_a_breach_inside_an_upload_is_listed_unless_it_is_history(age, listed):
    station = Station().live(50)
    station.upload(station.take(4) + station.take(12, ph=3) + station.take(32), station.now + age)
    assert ("limit:ph" in station.alarms) == listed and station.raised("limit:ph")


def test_a_resent_buffer_raises_nothing_again():
    station = Station(MINUTE)
    rows = station.take(100) + station.take(30, ph=3) + station.take(200) + station.take(30, ph=3) + station.take(200)
    station.upload(rows, station.now)
    station.act("acknowledge", "limit:ph").upload(rows + station.take(5), station.now)
    assert not [alarm for alarm in station.status.alarms if alarm.kind in ("limit", "clock")]


def test_a_late_breach_is_listed_beside_one_that_was_acknowledged():
    station = Station().live(50)
    held = station.take(8, ph=3)
    station.live(20).live(4, ph=5.5).act("acknowledge", "limit:ph").upload(held, station.now)
    assert (station.alarms["limit:ph"].state, station.alarms["limit:ph:was-low"].state) == ("acknowledged", "returned")
    assert len(station.raised("limit:ph:was-low")) == 1


@pytest.mark.parametrize("every", [MINUTE, 15 * MINUTE, 4 * HOUR])
def test_no_oxygen_alarms_as_soon_as_hardly_any(every):
    times = [Station(every).live(50).live(4, do=value).raised("limit:do")[0].time for value in (0, 0.1)]
    assert times[0] == times[1]
    assert not Station(every).live(50).live(4, do=0, ph=0, ec=0).raised("limit:do")


@pytest.mark.parametrize("ph", [3, 5.5])
def test_an_upload_sent_newest_first_alarms_within_it(ph):
    station = Station().live(50).live(1)
    for number, row in enumerate(reversed(station.take(3) + station.take(3, ph=ph))):
        station.upload([row], station.now + number * SECOND)
    assert station.alarms["limit:ph"].active and "clock" not in station.alarms


def test_saturation_has_a_limit_where_there_is_no_oxygen_in_mg():
    alone = Station().live(30, do=None, do_sat=95).live(3, do=None, do_sat=5)
    assert alone.alarms["limit:do_sat"].priority == "high" and "do_sat" in alone.status.indices[0].beyond
    under_ice = Station().live(30, do=7, do_sat=50)
    assert not under_ice.raised("limit:do_sat") and under_ice.status.parameters[-1].low is None


def test_a_second_probe_has_the_limits_of_the_first_unless_given_its_own():
    station = Station().live(30, ph2=7.5).live(2, ph2=3)
    assert station.alarms["limit:ph2"].message == "pH (ph2) is below its limit of 6: 3"
    own = Station(defaults=Site(limits={"ph": {"low": 6}, "ph2": {"low": 2}})).live(30, ph2=7.5).live(4, ph2=3, ph=3)
    assert "limit:ph" in own.alarms and "limit:ph2" not in own.alarms


def test_oxygen_in_per_cent_stays_in_doubt_until_the_probe_is_seen_to():
    station = Station().live(20, do=95).act("acknowledge", "sensor:do")
    for value in range(90, 19, -5):
        station.live(2, do=value)
    alarm = station.live(100, do=20).alarms["sensor:do"]
    assert (alarm.state, alarm.priority) == ("unacknowledged", "high") and "per cent" in alarm.message
    assert {flag for _, _, flag in station.stored("do")} == {FAIL} and station.status.indices[0].missing == ("do",)
    station.act("start_maintenance", until=station.now).live(40)
    assert not station.alarms["sensor:do"].active and not station.status.indices[0].missing


def test_a_glitch_of_an_oxygen_probe_leaves_no_doubt():
    assert Station().live(50).live(5, do=109.8).live(10).stored("do")[-1][2] != FAIL


def test_an_index_that_loses_an_input_says_so_and_keeps_its_alarm():
    station = Station(defaults=Site(index={"alarm_at": {"weighted": 60}})).live(30).live(8, do=3)
    index = station.live(96, do=None).status.indices[0]
    assert index.value < 60 and index.missing == ("do",) and station.alarms["wqi:weighted"].active
    assert not station.live(8).alarms["wqi:weighted"].active


def test_a_forecast_alarm_stands_until_the_limit_alarm_and_not_beside_it(forecaster):
    station = Station(forecaster=forecaster)
    standing = []
    for number in range(560):
        station.live(1, do=max(5 + (520 - number) * 0.0125, 4.8) + water(station.now)["turbidity"] / 50 - 0.16)
        standing.append({key for key, alarm in station.alarms.items() if alarm.active} & {"forecast:do", "limit:do"})
    first = standing.index({"forecast:do"})
    assert all(len(keys) == 1 for keys in standing[first:]) and standing[-1] == {"limit:do"}
    for number in range(22):  # back inside the limit, and held by the deadband
        station.live(1, do=5.12 - number * 0.005)
    assert station.alarms["limit:do"].active and len(station.raised("forecast:do")) == 1


def test_names_that_are_no_longer_used_make_room():
    station = Station().live(1, **{f"junk{number}": 1 for number in range(60)}).live(1, benzene=1)
    assert not station.stored("benzene") and "benzene" in station.alarms["data:parameters"].message
    assert station.live(3, ammonia_n=9).alarms["limit:ammonia_n"].active  # it has a limit, so it does not wait
    station.now += 30 * DAY
    assert len(station.live(3, benzene=1).restart().live(3, benzene=2).stored("benzene")) == 6


@pytest.mark.parametrize(
    ("name", "change", "word"), [("ec", 250, "risen"), ("ph", -0.9, "fallen"), ("do", -3.5, "fallen")]
)
def test_pollution_that_builds_over_two_days_is_an_event(name, change, word):
    station = Station().live(10 * 96)
    for number in range(192):
        station.live(1, **{name: water(station.now)[name] + change * number / 192})
    (line,) = (line for line in station.raised() if line.kind == "event")
    assert (
        (line.subject, line.key) == (name, f"event:{name}:slow")
        and word in line.message
        and "usual range" in line.message
    )
    assert not station.live(24).alarms[line.key].active


@pytest.mark.parametrize("dated", [True, False])
def test_a_long_upload_is_one_upload(dated):
    station = Station()
    for day in range(8):
        rows = station.take(48)
        for number, (time, values) in enumerate(rows):
            arrival = station.now + number * SECOND
            station.upload([(time if dated else arrival, values)], arrival)
        assert day < 3 or not station.engine.due(station.now + 12 * HOUR)
    assert station.engine.due(station.now + 37 * HOUR) == ["weir"]
