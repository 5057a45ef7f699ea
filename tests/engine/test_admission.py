"""Duplicates, late readings, future clocks and the limits on stations and parameters."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from sondecast.domain.clock import DAY, HOUR, MINUTE
from sondecast.domain.readings import Reading, Readings
from sondecast.engine.engine import Engine
from sondecast.engine.settings import EngineSettings

T0 = 1_773_129_600 * 10**9


def batch(*samples, station="weir", received=T0 + 30 * DAY):
    return Readings.of([Reading(station, time, received, {"level": value}) for time, value in samples])


def engine(**settings):
    return Engine(EngineSettings(**settings), None)


def test_the_first_value_for_a_time_stands():
    judge = engine()
    outputs = judge.step(batch((T0, 7.1), (T0, 7.1), (T0, 7.4)))
    assert outputs.readings.value.tolist() == [7.1]
    assert (judge.counters["duplicates"], judge.counters["conflicts"]) == (1, 1)
    assert "level=7.4" in outputs.rejects[0].payload


def test_a_future_reading_takes_its_arrival_and_does_not_move_the_clock():
    judge, stored = engine(), []
    for minute, stamp in enumerate((T0, T0 + 73 * 365 * DAY, T0 + 2 * MINUTE)):
        stored.append(judge.step(batch((stamp, minute), received=T0 + minute * MINUTE)))
    assert [outputs.readings.time[0] for outputs in stored] == [T0, T0 + MINUTE, T0 + 2 * MINUTE]
    assert stored[1].rejects[0].payload == "2099-02-20T08:00:00Z level=1.0" and judge.counters["late"] == 0


def test_parameters_that_arrive_one_by_one_give_an_index():
    parts = [
        Reading("pond", T0 + wait, T0 + wait, values) for wait, values in ((0, {"ph": 7.0}), (MINUTE, {"do": 5.0}))
    ]
    (index,) = engine().step(Readings.of(parts)).indices
    assert index.time.tolist() == [T0 + MINUTE]
    assert np.isclose(index.value[0], 100 * (1 / 5) / (1 / 5 + 1 / 9))


@given(st.lists(st.integers(1, 400), min_size=1, max_size=300))
def test_any_order_and_any_repeats_give_the_same_grid(quarters):
    samples = [(T0 + quarter * 15 * MINUTE, np.sin(quarter / 30)) for quarter in quarters]
    disordered, ordered = engine(), engine()
    stored = disordered.step(batch(*samples)).readings
    ordered.step(batch(*sorted(set(samples))))
    assert set(stored.time.tolist()) == {time for time, _ in samples}
    for each in (disordered, ordered):
        each.step(batch((T0 + 101 * HOUR, 0.0)))
    np.testing.assert_allclose(disordered.grid.peek(0).values, ordered.grid.peek(0).values, atol=1e-6)


def test_too_many_stations_or_parameters_are_refused_by_name():
    judge = engine(most_stations=1)
    wide = Reading("weir", T0, T0, {f"p{number}": 1.0 for number in range(70)})
    outputs = judge.step(Readings.of([wide, Reading("other", T0, T0, {"ph": 7.0})]))
    assert outputs.readings.stations == ("weir",) and len(outputs.readings.value) == 64
    assert [(one.station, one.reason.split(".")[0]) for one in outputs.rejects] == [
        ("weir", "A station may have 64 parameters"),
        ("other", "There are 1 stations already"),
    ]
