import numpy as np
import pandas as pd
import pytest

from sondecast.domain.clock import HOUR
from sondecast.domain.limits import Limit
from sondecast.engine.outputs import Forecasts
from sondecast.evaluation.alarm_scores import alarm_load, score_warnings
from sondecast.evaluation.observed import Observed
from sondecast.evaluation.scorecard import Scorecard

T0 = pd.Timestamp("2026-03-10T00:00:00Z")


def ramp(hours):
    """Oxygen whose value is the number of its hour."""
    observed = Observed(["weir"], ["do"], HOUR)
    observed.add(np.zeros(len(hours), int), T0.value + np.array(hours) * HOUR, np.array(hours, float))
    observed.close()
    return observed


def test_a_step_ends_at_its_stamp_and_gaps_fall_back_to_the_last_value():
    observed = Observed(["weir", "ford"], ["do"], HOUR)
    observed.add(np.array([0, 0]), T0.value + np.array([1, HOUR]), np.array([2.0, 4.0]))
    observed.add(np.array([0, 0]), T0.value + np.array([HOUR // 2, HOUR + 1]), np.array([6.0, 9.0]))
    observed.close()
    times = T0.value + np.arange(4) * HOUR
    np.testing.assert_equal(observed.at(0, times), [np.nan, 4, 9, np.nan])
    np.testing.assert_equal(observed.last_value(0, times), [np.nan, 4, 9, 9])
    assert np.isnan(observed.last_value(1, times)).all()


def test_yesterday_never_reads_past_the_origin():
    origin = np.array([T0.value + 50 * HOUR])
    assert ramp(range(100)).yesterday(0, origin, np.array([1, 24, 25]) * HOUR).tolist() == [27, 50, 27]


def test_scores_of_a_forecast_whose_errors_are_known():
    card = Scorecard(ramp([hour for hour in range(60) if hour != 45]), lambda *_: Limit(high=50))
    for hours in (np.arange(30, 40), np.arange(40, 60)):
        truth = hours[:, None] + np.array([1, 2])
        quantiles = (truth[..., None] + 0.5 + np.linspace(-1, 1, 9)).astype(np.float32)
        zeros, chance = np.zeros(len(hours), int), np.where(truth > 50, 0.75, 0).astype(np.float32)
        card.add(Forecasts("test", HOUR, ("weir",), ("do",), zeros, zeros, T0.value + hours * HOUR, quantiles, chance))
    scores = card.scores()
    second = scores.by_lead.query("lead == 2").set_index("model")
    assert second["cases"].tolist() == [27] * 3
    assert second["MAE"].tolist() == pytest.approx([0.5, 2 + 1 / 27, 24])
    assert second.loc["sondecast", "coverage"] == 1
    assert second.loc["yesterday", "pinball"] == 12
    assert scores.deciles["below"].tolist() == [0, 0, 0.5, 1, 1, 1, 1, 1, 1]
    assert scores.chances[["chance", "breached", "brier"]].to_numpy().tolist() == [[0, 0, 0], [0.75, 1, 0.0625]]
    assert (scores.bands["q50"] - scores.bands["observed"]).dropna().eq(0.5).all()


def alarms_of(*rows):
    alarms = pd.DataFrame(rows, columns=["kind", "subject", "raised", "cleared"]).assign(station="weir")
    for name in ("raised", "cleared"):
        alarms[name] = T0 + pd.to_timedelta(alarms[name].astype(float), "h")
    return alarms.sort_values("raised", ignore_index=True)


def test_overlapping_water_alarms_stand_once_and_a_third_raise_in_an_hour_chatters():
    alarms = alarms_of(
        ("limit", "do", 0, 12),
        ("event", "do", 2, 3),
        ("wqi", "weighted", 6, 18),
        *(("sensor", "ph", 20 + k / 4, 20.1 + k / 4) for k in range(3)),
        ("event", "do", 42, None),
    )
    readings = pd.DataFrame({"station": ["weir", "weir", "ford"], "time": T0 + pd.to_timedelta([0, 48, 5], "h")})
    load = alarm_load(alarms, readings).set_index("station")
    assert load.loc["weir"].tolist() == pytest.approx([2, 7, 3.5, 1, 0.5])
    assert load.loc["ford", "alarms"] == 0


def test_forecast_alarms_are_scored_against_the_breaches_of_their_own_parameter():
    alarms = alarms_of(
        ("forecast", "do", 0, 7),
        ("limit", "do", 7, 9),
        ("forecast", "do", 20, 25),
        ("limit", "ph", 22, 23),
        ("limit", "do", 26, 41),
        ("forecast", "wqi", 50, 53),
        ("wqi", "weighted", 53, 60),
        ("wqi", "ccme", 54, 60),
        ("forecast", "ph", 70, None),
    )
    assert score_warnings(alarms, lambda _: "weighted").summary() == pytest.approx(
        {
            "breaches": 4,
            "warned": 2,
            "hit_rate": 0.5,
            "warning_hours": 5,
            "forecast_alarms": 3,
            "false_alarm_ratio": 1 / 3,
        }
    )
