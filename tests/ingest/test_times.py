import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sondecast.api.decode import decode
from sondecast.domain.clock import DAY, HOUR, MINUTE, SECOND, from_datetime, iso, to_datetime
from tests.ingest.tools import T0, Bench, kinds, reasons, rows

BERLIN = {"timezone": "Europe/Berlin"}
FIRST_PASS = from_datetime(datetime(2026, 10, 25, 0, 30, tzinfo=UTC))
REPEATED = {"time": "2026-10-25T02:30:00", "ph": 7}


def times(decoded):
    return [reading.time for reading in decoded.readings]


def on_berlin_clock(time):
    return to_datetime(time).astimezone(ZoneInfo("Europe/Berlin")).strftime("%Y-%m-%d %H:%M:%S")


@pytest.mark.parametrize(
    "stamp",
    [
        *("2026-03-10T08:00:00Z", "2026-03-10t09:00:00+01:00", "2026/03/10 08:00:00 UTC", "20260310T080000Z"),
        *(T0 // 10**9, T0 // 10**6, T0 // 10**3, T0, str(T0), str(T0 // 10**9), T0 / 10**9),
    ],
)
def test_ways_of_writing_one_time(stamp):
    assert rows(Bench().send({"time": stamp, "ph": 7})) == [("weir", 0, {"ph": 7})]


@pytest.mark.parametrize("stamp", ["yesterday", "10/03/2026 08:00", "", True, [1], 10**30, "9999-01-01T00:00:00Z"])
def test_an_unreadable_time_costs_only_its_own_reading(stamp):
    decoded = Bench().send([{"time": stamp, "ph": 7}, {"time": iso(T0), "ph": 8}])
    assert rows(decoded) == [("weir", 0, {"ph": 8})]
    assert "The time" in reasons(decoded)


def test_nanoseconds_survive_every_format():
    exact = T0 + 350_000_001
    assert times(Bench().send({"time": exact, "ph": 7})) == [exact]
    assert times(Bench().send({"time": "2026-03-10T08:00:00.350000001Z", "ph": 7})) == [exact]
    assert times(Bench("influx").send(f"w,station=weir ph=7 {exact}")) == [exact]
    assert times(Bench().send('{"time": 1773129600.35, "ph": 7}')) == [exact - 1]


def test_seconds_where_milliseconds_belong_are_read_with_a_warning():
    decoded = Bench("thingsboard", station="weir").send({"ts": T0 // SECOND, "values": {"ph": 7}})
    assert (times(decoded), kinds(decoded)) == ([T0], ["unit"])


def test_a_configured_unit_and_layout_win():
    assert times(Bench(time_unit="ms").send({"time": 5 * 10**10, "ph": 7})) == [5 * 10**16]
    assert times(Bench(time_format="%d.%m.%Y %H:%M", **BERLIN).send({"time": "10.03.2026 09:00", "ph": 7})) == [T0]
    assert times(Bench(time_format="%Y%m%d%H%M%S").send({"time": 20260310080000, "ph": 7})) == [T0]


def test_a_station_s_zone_beats_its_source_s_and_that_the_default():
    settings = {"timezone": "Asia/Shanghai", "timezones": {"weir": "-07:00"}}
    local = {"time": "2026-03-10 08:00", "ph": 7}
    assert times(Bench(settings=settings, **BERLIN).send(local)) == [T0 + 7 * HOUR]
    assert times(Bench(settings=settings, **BERLIN).send(local, "water/b/readings")) == [T0 - HOUR]
    assert times(Bench(settings=settings).send(local, "water/b/readings")) == [T0 - 8 * HOUR]
    assert times(Bench("dragino", settings, station="weir").send(local)) == [T0]


def test_a_missing_zone_is_never_assumed_silently():
    assert kinds(Bench().send({"time": "2026-03-10 08:00", "ph": 7})) == []  # it agrees with the time of arrival
    assert kinds(Bench().send({"time": "2026-03-10 03:00", "ph": 7})) == ["zone"]
    tasmota = Bench("tasmota").send({"Time": "2026-03-10T03:00:00", "pH": {"pH": 7}}, "tele/a/SENSOR")
    assert (times(tasmota), kinds(tasmota)) == ([T0], ["zone"])


def test_the_repeated_hour_is_settled_by_arrival():
    bench = Bench(**BERLIN)
    sent = [bench.send(REPEATED, received=FIRST_PASS + delay) for delay in (SECOND, 9 * SECOND, HOUR)]
    assert [(times(decoded), kinds(decoded)) for decoded in sent] == [([FIRST_PASS], [])] * 2 + [
        ([FIRST_PASS + HOUR], [])
    ]
    assert times(Bench(**BERLIN).send(REPEATED, received=FIRST_PASS + HOUR)) == [FIRST_PASS + HOUR]


def test_the_repeated_hour_is_settled_by_order_or_flagged():
    bench, late = Bench(**BERLIN), FIRST_PASS + 9 * DAY
    first = bench.send(REPEATED, received=late)
    assert (times(first), kinds(first)) == ([FIRST_PASS], ["hour"])
    assert times(bench.send({"time": REPEATED["time"], "do": 9}, received=late)) == [FIRST_PASS]
    assert times(bench.send({**REPEATED, "do": 8}, received=late)) == [FIRST_PASS + HOUR]


@given(st.integers(1, 12), st.sampled_from([5, 15, 20]), st.booleans(), st.booleans())
def test_a_night_s_readings_keep_their_times_however_they_are_packed(each, minutes, live, newest_first):
    truth = list(range(FIRST_PASS - 2 * HOUR, FIRST_PASS + 3 * HOUR, minutes * MINUTE))
    bench, got = Bench(**BERLIN), {}
    for start in range(0, len(truth), each):
        part = truth[start : start + each]
        message = [{"time": on_berlin_clock(time), "n": truth.index(time)} for time in part]
        decoded = bench.send(message[:: -1 if newest_first else 1], received=part[-1] + (SECOND if live else 9 * DAY))
        got |= {reading.values["n"]: reading.time for reading in decoded.readings}
    assert got == dict(enumerate(truth))


def test_overlapping_histories_agree_through_the_repeated_hour():
    bench = Bench(**BERLIN)
    for now in range(FIRST_PASS - HOUR, FIRST_PASS + 4 * HOUR, 15 * MINUTE):
        window = list(range(now - 2 * HOUR, now + 1, 15 * MINUTE))
        assert times(bench.send([{"time": on_berlin_clock(time), "ph": 7} for time in window], received=now)) == window


@pytest.mark.parametrize("day", ["1970/01/01", "1970/07/01", "1980/01/06", "2000/01/01"])
def test_a_reset_clock_is_passed_on_but_an_empty_slot_of_its_history_is_not(day):
    history = {"1": [6, f"{day} 00:45:00"], "2": [0, f"{day} 00:00:00"], "3": [5, "2026/03/10 07:00:00"]}
    message = {"IMEI": "1", "PH": 7, "time": f"{day} 01:00:00", **history}
    decoded = Bench("dragino").send(message)
    assert ([values["ph"] for _, _, values in rows(decoded)], len(decoded.rejects)) == ([6, 7, 5], 1)
    assert times(Bench("dragino").send(message, retained=True)) == [T0 - HOUR]
    assert times(Bench("dragino").send(message | {"time": "2026/03/10 08:00:00"})) == [T0 - HOUR, T0]


@pytest.mark.parametrize("stamp", [0, 9_000_000, "1970-01-01T00:05:00Z", "2000-01-01T00:00:09Z", "2099-01-01T00:00Z"])
def test_decode_shows_where_the_engine_puts_the_reading_of_a_wrong_clock(stamp):
    trial = decode("water/weir/readings", json.dumps({"time": stamp, "ph": 7}))
    (reading,) = trial.decoded.readings
    assert (reading.time, reading.values) == (reading.received, {"ph": 7})
    assert "clock is" in trial.remarks()[-1]


@pytest.mark.parametrize("start", ["1965-06-01", "1969-12-30", "1970-03-01", "1980-01-01", "1999-12-30", "2000-01-01"])
@pytest.mark.parametrize("each", [1, 10])
def test_recordings_of_any_year_keep_their_times_even_when_replayed_twice(start, each):
    first = from_datetime(datetime.fromisoformat(start + "T00:00Z"))
    bench, truth = Bench(), [first + n * DAY for n in range(10)]
    parts = [[{"time": iso(time), "ph": 7} for time in truth[at : at + each]] for at in range(0, 10, each)]
    assert [time for part in parts * 2 for time in times(bench.send(part))] == truth * 2


def test_a_future_time_is_passed_on_and_changes_nothing_after_it():
    bench = Bench()
    stamps = [iso(T0), "2099-01-01T00:00:00Z", iso(T0 + 900 * SECOND)]
    assert [iso(time) for stamp in stamps for time in times(bench.send({"time": stamp, "ph": 7}))] == stamps


def test_a_history_is_sorted_and_never_stamped_with_one_arrival():
    assert times(Bench().send([{"time": iso(T0 - n * HOUR), "ph": 7} for n in (1, 0, 2)])) == [
        T0 - 2 * HOUR,
        T0 - HOUR,
        T0,
    ]
    decoded = Bench().send([{"ph": 6}, {"ph": 7}, {"do": 8}])
    assert (rows(decoded), len(decoded.rejects)) == ([("weir", 0, {"ph": 7, "do": 8})], 1)


def test_retained_messages_count_only_with_a_time_of_their_own():
    assert times(Bench().send({"time": iso(T0 - DAY), "ph": 7}, retained=True)) == [T0 - DAY]
    for decoded in (
        Bench().send({"ph": 7}, retained=True),
        Bench("senml").send([{"n": "a:ph", "t": -5, "v": 7}], retained=True),
    ):
        assert (decoded.readings, decoded.rejects, decoded.counts["retained"]) == ([], [], 1)
