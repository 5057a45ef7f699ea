import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sondecast.forecaster import channels, storms
from sondecast.forecaster.channels import Kind
from sondecast.forecaster.model import Forecaster
from tests.forecaster.stations import assert_sensible, linked, muddied, showers, wave, windows_of

WINDOW, HORIZON = 672, 72


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster.load(device="cpu")


def stormy(seed=0, coming=25.0, steps=WINDOW):
    """Rain, with a storm 20 hours after the origin, and a river that answers it."""
    rain = showers(steps + HORIZON, seed)
    rain[steps - 60 :] = 0
    rain[steps + 20 : steps + 23] = coming / 3
    return rain, muddied(rain, seed)


def wander(steps, seed):
    return 4000 + 8 * pd.Series(np.random.default_rng(seed).normal(size=steps)).ewm(span=12).mean().cumsum().to_numpy()


def test_which_links_bear_on_which_series():
    none = np.zeros(WINDOW + HORIZON)
    upstream = {("dam", name): none for name in ("ec", "ph", "discharge")}
    windows = linked(windows_of({"ec": none}, {"ec": none, "do": none}), {}, {("sky", "rain"): none} | upstream)
    pairing = channels.pair(np.array([0, 1, 1]), windows.parameters, windows.parameter, windows.context)
    assert pairing.series.tolist() == [1, 2]
    rain = [(0, Kind.RAIN), (0, Kind.WASH_OFF), (0, Kind.RUN_OFF)]
    ec, do = ([(row, kind) for row, kind in own if row >= 0] for own in np.dstack([pairing.row, pairing.kind]))
    assert ec == [*rain, (1, Kind.NEAR), (1, Kind.FAR), (3, Kind.SMOOTH)]
    assert do == [*rain, (3, Kind.SMOOTH)]


def test_threads_that_take_a_chunk_each_give_the_same_forecasts(forecaster, monkeypatch):
    rivers = [stormy(seed) for seed in range(12)]
    past = windows_of(*({"turbidity": turbidity[:WINDOW]} for _, turbidity in rivers))
    windows, threads = linked(past, *({("sky", "rain"): rain} for rain, _ in rivers)), torch.get_num_threads()
    monkeypatch.setattr(forecaster, "_chunk", 2 * WINDOW)
    in_turn = forecaster.predict(windows)
    torch.set_num_threads(3)
    with forecaster.side_by_side():
        assert forecaster.batch > 2 and torch.get_num_threads() == 1
        np.testing.assert_allclose(forecaster.predict(windows), in_turn, rtol=1e-4)
    assert (forecaster.batch, torch.get_num_threads()) == (2, 3)
    torch.set_num_threads(threads)


def test_the_rain_is_the_mean_of_the_gauges_that_know_it():
    first, second = np.array([1, np.nan, np.nan, 4]), np.array([3, 2, np.nan, np.inf])
    cases = {("sky", "rain"): first, ("dam", "ph"): first, ("dam", "rain"): second}, {}, {("sky", "rain"): first}
    rain = storms.rain_of(linked(windows_of(*[{"ph": wave()}] * 3), *cases).context)[:, :4]
    np.testing.assert_array_equal(rain, [[2, 2, np.nan, 4], [np.nan] * 4, first])


def test_an_expected_storm_raises_and_widens_the_forecast_from_when_it_falls(forecaster):
    rain, turbidity = stormy()
    past = windows_of({"turbidity": turbidity[:WINDOW]})
    wet, dry = (forecaster.predict(linked(past, {("sky", "rain"): each}))[0] for each in (rain, stormy(coming=0)[0]))
    peak = turbidity[WINDOW:].argmax()
    assert abs(wet[:, 4].argmax() - peak) <= 3
    assert 0.5 < wet[peak, 4] / turbidity[WINDOW + peak] < 1.5
    assert np.ptp(wet[peak]) > 5 * np.ptp(dry[peak])
    np.testing.assert_allclose(wet[:12, 4], dry[:12, 4], rtol=0.15)


@pytest.mark.parametrize(("travel", "share"), [(3, 0.85), (10, 0.5), (24, 0.4)])
def test_a_travel_time_is_read_from_the_window(forecaster, travel, share):
    errors = np.zeros(2)
    for seed in range(8):
        above = wander(WINDOW + HORIZON + travel, seed)
        below = above[:-travel] + np.random.default_rng(seed).normal(0, 0.3, WINDOW + HORIZON)
        past = windows_of({"ec": below[:WINDOW]})
        both = (past, linked(past, {("dam", "ec"): above[travel : travel + WINDOW]}))
        errors += [np.abs(forecaster.predict(each)[0, :travel, 4] - below[WINDOW:][:travel]).mean() for each in both]
    assert errors[1] < share * errors[0]


def test_months_of_storms_are_recalled_after_a_dry_window(forecaster):
    steps = 6 * WINDOW
    rain = stormy(steps=steps)[0]
    rain[steps - WINDOW : steps] = 0
    peaks = []
    for gain in (0.1, 3):
        turbidity, knee = muddied(rain, gain=gain), storms.knees(["turbidity"])
        sums = storms.products(turbidity[None], knee, rain[None], np.arange(steps)).sum(1)
        past = windows_of({"turbidity": turbidity[steps - WINDOW : steps]})._replace(rain_sums=sums)
        median = forecaster.predict(linked(past, {("sky", "rain"): rain[-WINDOW - HORIZON :]}))[0, :, 4]
        peaks.append(median.max() / turbidity[steps:].max())
    assert 0.3 < min(peaks) <= max(peaks) < 2


def test_links_change_no_other_case_and_their_order_nothing(forecaster):
    rain, turbidity = stormy()
    own = {"turbidity": turbidity[:WINDOW], "ec": wander(WINDOW, 0)}
    links = {("sky", "rain"): rain, ("sky", "air_temp"): wave(WINDOW + HORIZON), ("dam", "ec"): wander(WINDOW, 1)}
    single = forecaster.predict(linked(windows_of(own), links))
    crowd = linked(windows_of(own, own, own), {}, dict(reversed(links.items())), {("sky", "wind"): wave(744)})
    together = forecaster.predict(crowd)
    np.testing.assert_allclose(together[:2], forecaster.predict(windows_of(own)), rtol=1e-3)
    np.testing.assert_allclose(together[2:4], single, rtol=2e-3)


def test_a_link_of_which_nothing_is_known_changes_nothing(forecaster):
    past, silent = windows_of({"do": wave()}), np.full(WINDOW + HORIZON, np.nan)
    np.testing.assert_array_equal(forecaster.predict(linked(past, {("sky", "rain"): silent})), forecaster.predict(past))


def test_among_many_drivers_the_one_that_matters_is_kept(forecaster):
    steps = WINDOW + HORIZON
    drivers = {("sky", f"pump {number}"): wander(steps, number) for number in range(30)}
    level = drivers["sky", "pump 27"] + np.random.default_rng(0).normal(0, 0.3, steps)
    past = windows_of({"level": level[:WINDOW]})
    alone, driven = (forecaster.predict(each)[0, :, 4] - level[WINDOW:] for each in (past, linked(past, drivers)))
    assert np.abs(driven).mean() < 0.4 * np.abs(alone).mean()


def test_weights_of_this_format_keep_their_meaning(forecaster):
    """Users' models rest on today's channels and evidence. A change that moves these needs a new format version."""
    rain, turbidity = stormy()
    links = {("sky", "rain"): rain, ("dam", "turbidity"): turbidity[5 : WINDOW + 5]}
    deciles = forecaster.predict(linked(windows_of({"turbidity": turbidity[:WINDOW]}), links))
    np.testing.assert_allclose(deciles[0, [2, 27], ::4], [[7.18, 7.7, 8.43], [35.37, 91.8, 393.43]], rtol=0.005)


def test_what_each_station_moved(forecaster):
    rain, turbidity = stormy()
    links = {("sky", "rain"): rain, ("dam", "ph"): wave()}
    moved = forecaster.moved_by(linked(windows_of({"turbidity": turbidity[:WINDOW]}), links))
    assert moved["sky"].max() > 0.4 * turbidity[WINDOW:].max()
    np.testing.assert_allclose(moved["dam"], 0, atol=0.01)
    assert forecaster.moved_by(windows_of({"ph": wave()})) == {}


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000))
def test_any_links_give_a_sensible_forecast(forecaster, seed):
    random, links = np.random.default_rng(seed), {}
    for link in [("sky", "rain"), ("sky", "solar"), ("sky", "x"), ("dam", "do"), ("dam", "discharge")]:
        series = random.standard_cauchy(744) * 10.0 ** random.integers(-30, 30) * (random.random(744) < random.random())
        series[random.random(744) < random.choice([0, 0.3, 0.99])] = random.choice([np.nan, np.inf])
        links[link] = series.clip(-1e38, 1e38)
    windows = linked(windows_of({"do": wave(seed=seed), "ph": np.full(WINDOW, 7.0)}), links)
    before = windows.context.values.copy()
    assert_sensible(forecaster.predict(windows), windows)
    np.testing.assert_array_equal(windows.context.values, before)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_gpu_agrees_with_the_cpu(forecaster):
    rains, rivers = zip(*(stormy(seed) for seed in range(50)), strict=True)
    past = windows_of(*({"turbidity": river[:WINDOW]} for river in rivers))
    windows = linked(past, *({("sky", "rain"): rain, ("dam", "turbidity"): rivers[0][:WINDOW]} for rain in rains))
    np.testing.assert_allclose(Forecaster.load(device="cuda").predict(windows), forecaster.predict(windows), rtol=0.02)
