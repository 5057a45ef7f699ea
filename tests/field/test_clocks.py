"""Wrong clocks are found and named, and backlogs and recordings are not taken for them."""

import numpy as np
import pytest

from sondecast.domain.clock import DAY, HOUR, MINUTE, SECOND
from sondecast.domain.flags import SUSPECT
from tests.field.bench import T0, Station, water

YEAR = 365 * DAY


@pytest.mark.parametrize("every", [10 * SECOND, MINUTE, 15 * MINUTE])
@pytest.mark.parametrize(
    ("clock", "wording"),
    [
        (-6 * YEAR, "6 years slow"),
        (-26 * YEAR, "26 years slow"),
        (-HOUR, "60 minutes slow"),
        (11 * MINUTE, "11 minutes fast"),
    ],
)
def test_the_water_is_judged_and_an_alarm_names_the_clock(every, clock, wording):
    station = Station(every).live(400).restart().live(8, clock).live(3, clock, ph=3)
    assert station.alarms["limit:ph"].active and wording in station.alarms["clock"].message
    time, _, flag = station.stored("ph")[-1]
    assert abs(time - (station.now - every)) <= SECOND and flag >= SUSPECT and station.status.time == time
    station.live(30)
    assert not station.alarms["clock"].active and len(station.raised("clock")) == 1
    assert station.stored("ph")[-1][0] == station.now - every


@pytest.mark.parametrize("clock", [15 * MINUTE, -T0, -T0 + 946_684_800 * SECOND, -6 * YEAR])
def test_a_clock_that_was_never_right(clock):
    station = Station().live(4, clock).live(2, clock, ph=3).live(8, clock)
    assert station.alarms["clock"].active and station.alarms["limit:ph"].state == "returned"
    assert len(station.stored("ph")) == 14


@pytest.mark.parametrize("stamp", [0, T0 + 49 * 15 * MINUTE])
def test_a_clock_that_has_stopped(stamp):
    station = Station().live(50)
    for time, _ in station.take(4):
        station.upload([(stamp, {"ph": 3.0})], time)
    assert station.alarms["clock"].active and station.alarms["limit:ph"].active


def test_an_upload_keeps_its_spacing_and_is_stored_once_if_delivered_twice():
    station = Station().live(50)
    for _ in range(4):
        rows = [(time - 7 * YEAR, values) for time, values in station.take(8)]
        station.upload(rows, station.now - station.every)
    station.upload(rows, station.now)
    assert set(np.diff([time for time, _, _ in station.stored("ph")])) == {15 * MINUTE}
    assert len(station.stored("ph")) == 82


@pytest.mark.parametrize("clock", [-HOUR, -6 * YEAR, 11 * MINUTE])
@pytest.mark.parametrize("packed", [True, False])
def test_however_fast_the_readings_come(clock, packed):
    station = Station()
    station.upload(station.take(50), station.now - station.every)
    now = station.now - station.every
    rows = [(now + clock + number * 15 * MINUTE, water(number, ph=3)) for number in range(4)]
    for number, upload in enumerate([rows] if packed else [[row] for row in rows], 1):
        station.upload(upload, now + number * SECOND // 100)
    assert station.alarms["limit:ph"].active and station.alarms["clock"].active


def test_a_backlog_that_follows_the_current_reading_keeps_its_times():
    station = Station().live(50)
    backlog = station.take(200)
    station.live(1)
    for number, row in enumerate(backlog):
        station.upload([row], station.now + number * SECOND)
    assert not station.raised("clock") and len({time for time, _, _ in station.stored("ph")}) == 251


def test_an_analyser_that_reports_late_beside_a_sonde_has_no_wrong_clock():
    station = Station(HOUR)
    for _ in range(20):
        station.live(1)
        for minutes in (5, 20, 35, 50):
            arrival = station.now - HOUR + minutes * MINUTE
            station.upload([(arrival - 2 * HOUR, {"tp": 0.1})], arrival)
    assert not station.raised("clock")


@pytest.mark.parametrize("start", [T0 - 6 * YEAR, 946_684_800 * SECOND])
@pytest.mark.parametrize("was_live", [True, False])
def test_a_recording_keeps_its_times_even_when_replayed_twice(start, was_live):
    station = Station().live(50 * was_live)
    times = [start + number * 15 * MINUTE for number in range(2000)]
    for number, first in enumerate(list(range(0, 2000, 490)) * 2):
        station.upload([(time, water(time)) for time in times[first : first + 490]], station.now + number * SECOND)
    assert not station.raised("clock")
    assert {time for time, _, _ in station.stored("ph") if time < T0} == set(times)
    assert len({time for time, _, _ in station.stored("ph")}) == 2000 + 50 * was_live
