import json
from pathlib import Path

import numpy as np
import pytest
import safetensors
import safetensors.torch
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sondecast.domain.errors import SondecastError
from sondecast.domain.parameters import PARAMETERS, parameter
from sondecast.forecaster import model, modelfile
from sondecast.forecaster.model import BUNDLED, Forecaster
from tests.forecaster.stations import assert_sensible, linked, wave, windows_of


@pytest.fixture(scope="module")
def forecaster():
    return Forecaster.load(device="cpu")


def river(seed=0):
    station = {name: wave(seed=seed + i, noise=0.2) for i, name in enumerate(("water_temp", "ph", "do", "my probe"))}
    station["ph"][600:612] = station["do"][-3:] = np.nan
    return station


@pytest.mark.parametrize("period", [24, 12.42, 7.3])
def test_it_follows_daily_tidal_and_plant_cycles(forecaster, period):
    series = wave(744, period)
    deciles = forecaster.predict(windows_of({"do": series[:672]}))[0]
    assert np.abs(deciles[:, 4] - series[672:]).mean() < 0.12
    assert (deciles[:24, -1] - deciles[:24, 0]).mean() < 0.5


@pytest.mark.parametrize("seen", [slice(-30, None), slice(3, None, 4), slice(None, -20)])
def test_a_young_station_a_slow_analyser_and_an_outage_beat_the_last_value(forecaster, seen):
    series, window = wave(744), np.full(672, np.nan)
    window[seen] = series[:672][seen]
    median = forecaster.predict(windows_of({"do": window}))[0, :, 4]
    assert np.abs(median - series[672:]).mean() < 0.8 * np.abs(series[:672][seen][-1] - series[672:]).mean()


@pytest.mark.parametrize(("name", "value"), [("ph", 7), ("ph", 14), ("do", 0), ("ec", 54_321), ("other", 0)])
def test_a_flat_line_stays_flat_within_a_band(forecaster, name, value):
    windows = windows_of({name: np.full(672, value)})
    deciles = forecaster.predict(windows)
    assert_sensible(deciles, windows)
    assert np.abs(deciles - value).max() <= 2 * parameter(name).resolution + 1e-6


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(1, 8))
def test_any_window_gets_a_sensible_forecast(forecaster, seed, count):
    random, case = np.random.default_rng(seed), {}
    for name in random.choice([*PARAMETERS, "x", "y"], count, replace=False):
        known = parameter(name)
        series = random.standard_cauchy(672) * 10.0 ** random.integers(-30, 30) * (random.random(672) < random.random())
        series = (series + random.choice([0, 7, 1e4])).clip(max(known.floor, -1e38), min(known.ceiling, 1e38))
        series[random.random(672) < random.choice([0, 0.3, 0.97, 1])] = random.choice([np.nan, np.inf])
        case[str(name)] = series.clip(max=1e5) if known.ceiling == np.inf and known.resolution else series
    windows = windows_of(case)
    before = windows.values.copy()
    assert_sensible(forecaster.predict(windows), windows)
    np.testing.assert_array_equal(windows.values, before)


def test_a_case_depends_on_neither_its_company_nor_its_order(forecaster, monkeypatch):
    alone = forecaster.predict(windows_of(river()))
    crowd = windows_of({f"p{i}": wave(seed=i) for i in range(64)}, river(9), river(20), dict(reversed(river().items())))
    np.testing.assert_allclose(forecaster.predict(crowd)[-4:][::-1], alone, atol=1e-3)
    monkeypatch.setattr(forecaster, "_chunk", 1)
    np.testing.assert_allclose(forecaster.predict(crowd)[-4:][::-1], alone, atol=1e-3)


def test_weights_of_this_format_keep_their_meaning(forecaster):
    """Users' models rest on today's features. A change that moves these numbers needs a new format version."""
    expected = [[8.232, 8.597, 8.917], [7.462, 7.727, 7.996], [6.743, 7.006, 7.286], [7.397, 7.709, 8.002]]
    np.testing.assert_allclose(forecaster.predict(windows_of(river()))[:, 11, ::4], expected, atol=0.004)


def test_a_model_of_format_1_forecasts_as_its_release_did():
    old = Forecaster.load(Path(__file__).parents[1] / "formats" / "model-1.safetensors", "cpu")
    windows = windows_of(river())
    expected = np.load(Path(__file__).parents[1] / "formats" / "model-1-forecast.npy")
    np.testing.assert_allclose(old.predict(windows), expected, atol=1e-3)
    np.testing.assert_array_equal(old.predict(linked(windows, {("sky", "rain"): wave(744)})), old.predict(windows))


@pytest.mark.parametrize("hours", [6, 24, 60])
@pytest.mark.parametrize("daily", [0, 0.3])
def test_a_steady_trend_is_carried_on(forecaster, hours, daily):
    series = wave(744, size=daily, noise=0.02) - 2 * (np.arange(744) - 671 + hours).clip(0) / hours
    lead = hours // 2
    fall = series[671] - forecaster.predict(windows_of({"do": series[:672]}))[0, lead - 1, 4]
    assert fall == pytest.approx(series[671] - series[671 + lead], abs=0.25)


def test_no_cases(forecaster):
    empty = windows_of(river())
    empty = empty._replace(values=empty.values[:0], offsets=np.zeros(1, int), parameter=empty.parameter[:0])
    assert forecaster.predict(empty).shape == (0, 72, 9)


@pytest.mark.parametrize("period", [24, 12.42])
def test_filling_keeps_the_readings_and_follows_the_cycle(forecaster, period):
    series = wave(period=period)
    gapped = series.copy()
    gapped[100:112] = gapped[500:512] = np.nan
    filled, lost = forecaster.fill(windows_of({"do": gapped}))[0], np.isnan(gapped)
    np.testing.assert_array_equal(filled[~lost], series[~lost])
    assert np.abs(filled - series)[lost].mean() < 0.2


def test_an_explanation_follows_the_order_of_the_series(forecaster):
    forward, backward = forecaster.explain(windows_of(river(), dict(reversed(river().items()))))
    assert forward.parameters == tuple(river()) == backward.parameters[::-1]
    np.testing.assert_allclose(forward.shares.sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(forward.shares, backward.shares[::-1, ::-1], atol=1e-4)
    assert all(1 <= rank <= cap for rank, cap in zip(forward.ranks, forecaster.config.ranks, strict=True))
    assert 0 < forward.error <= forecaster.config.tolerance


def test_running_out_of_memory_shrinks_the_chunks(monkeypatch):
    monkeypatch.setattr(model, "_CPU_CHUNK", 672 * 4)
    forecaster = Forecaster.load(device="cpu")
    windows = windows_of(river(), river(5), river(10))
    expected, prepare = forecaster.predict(windows), model.prepare

    def cramped(values, *rest):
        if len(values) > 1:
            raise torch.OutOfMemoryError
        return prepare(values, *rest)

    monkeypatch.setattr(model, "prepare", cramped)
    forecaster._chunk = 672 * 100
    np.testing.assert_allclose(forecaster.predict(windows), expected, atol=1e-3)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_the_gpu_agrees_with_the_cpu(forecaster):
    windows = windows_of(*(river(seed) for seed in range(50)))
    np.testing.assert_allclose(Forecaster.load(device="cuda").predict(windows), forecaster.predict(windows), atol=0.02)


def test_a_saved_model_keeps_its_name_and_its_forecasts(forecaster, tmp_path):
    modelfile.write(forecaster.network, tmp_path / "copy")
    copy, windows = Forecaster.load(tmp_path / "copy", "cpu"), windows_of(river())
    assert copy.name == forecaster.name
    np.testing.assert_array_equal(copy.predict(windows), forecaster.predict(windows))
    assert BUNDLED.stat().st_size < 10e6


def newer_format():
    with safetensors.safe_open(BUNDLED, "pt") as file:
        ((key, header),) = file.metadata().items()
    return safetensors.torch.save({}, {key: json.dumps(json.loads(header) | {"format": 99})})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"", "not a whole forecast model"),
        (lambda: b"station,time,ph\n", "not a whole forecast model"),
        (lambda: BUNDLED.read_bytes()[:-100], "not a whole forecast model"),
        (lambda: safetensors.torch.save({"weight": torch.ones(2)}), "not a whole forecast model"),
        (lambda: BUNDLED.read_bytes()[:-100] + bytes(100), "damaged"),
        (newer_format, "Upgrade sondecast"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "wrong").write_bytes(content())
    with pytest.raises(SondecastError, match=message) as refusal:
        Forecaster.load(tmp_path / "wrong")
    assert str(tmp_path / "wrong") in str(refusal.value)


@pytest.mark.parametrize(("value", "message"), [(np.nan, "not numbers"), (60_000, "no usable forecast")])
def test_a_diverged_model_is_refused(tmp_path, value, message):
    network, _ = modelfile.read(BUNDLED)
    network.decile_head.bias.data.fill_(value)
    modelfile.write(network, tmp_path / "diverged")
    with pytest.raises(SondecastError, match=message):
        Forecaster.load(tmp_path / "diverged")


def test_a_missing_file_or_device_is_named(tmp_path):
    with pytest.raises(SondecastError, match="no model file"):
        Forecaster.load(tmp_path / "absent")
    with pytest.raises(SondecastError, match="cuda:99"):
        Forecaster.load(device="cuda:99")
