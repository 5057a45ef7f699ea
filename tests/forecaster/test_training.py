from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

from sondecast.api.stored import stored_with_links
from sondecast.api.train import gridded, train
from sondecast.cli import main
from sondecast.domain.clock import DAY, HOUR
from sondecast.domain.errors import SondecastError
from sondecast.domain.readings import Readings
from sondecast.domain.site import Site
from sondecast.engine.engine import Engine
from sondecast.engine.settings import EngineSettings
from sondecast.forecaster.config import ModelConfig
from sondecast.forecaster.model import Forecaster
from sondecast.forecaster.training import cases, fit
from sondecast.forecaster.training.corpus import DRIVER, OWN, UPSTREAM
from sondecast.forecaster.training.drawing import Drawing
from sondecast.forecaster.training.optimiser import Optimiser
from sondecast.forecaster.training.options import TrainingOptions
from sondecast.settings import Settings
from sondecast.storage.store import open_store
from tests.forecaster.stations import TINY, rained_on, recording, wave, windows_of


def test_training_from_nothing_learns_and_gives_an_honest_verdict(tmp_path):
    trained = train(recording(), tmp_path / "m", scratch=True, steps=40, learning_rate=0.02, synthetic=0, **TINY)
    assert trained.losses["new"] < 0.3 * trained.losses["last value"]
    assert trained.better is False
    assert "Keep the current one" in trained.verdict()
    assert [path.name for path in tmp_path.iterdir()] == ["m"]


def test_fine_tuning_that_only_harms_stops_early_and_keeps_the_start(tmp_path):
    trained = train(recording(), tmp_path / "m", steps=100, batch=32, learning_rate=0.5, patience=1)
    assert not trained.fine_tuned
    assert "unchanged" in trained.origin
    assert trained.trials[["stopped_at", "best_step"]].to_numpy().tolist() == [[10, 0]]
    assert trained.name == Forecaster.load().name


@pytest.mark.parametrize(("step", "window", "horizon"), [(4 * HOUR, 60, 5), (DAY, 30, 1), (HOUR, 48, 100)])
def test_any_step_window_and_horizon(tmp_path, step, window, horizon):
    shape = {"step": step, "window": window, "horizon": horizon}
    trained = train(recording(100), tmp_path / "m", steps=2, **shape, **TINY)
    deciles = Forecaster.load(trained.path).predict(windows_of({"do": wave(window)}))
    assert deciles.shape == (1, horizon, 9)
    assert np.isfinite(deciles).all()
    assert not trained.fine_tuned
    assert (trained.better is None) == (step != HOUR)


@pytest.mark.parametrize("horizon", [6, 120])
def test_fine_tuning_at_another_horizon_is_judged_over_all_of_it(tmp_path, horizon):
    trained = train(recording(60), tmp_path / "m", horizon=horizon, steps=1, batch=32, learning_rate=1e-9)
    assert Forecaster.load(trained.path).horizon == horizon
    assert trained.losses["new"] == pytest.approx(trained.losses["current"], rel=1e-3)
    assert trained.losses["new"] < 0.2 * trained.losses["last value"]
    test = cases.cut(gridded(recording(60), ModelConfig()), ModelConfig(horizon=horizon), 0.9, 1)
    assert trained.losses["last value"] == pytest.approx(test.score(test.last_value()))
    assert f"over {horizon} steps" in trained.verdict()


def test_fine_tuning_learns_a_sites_response_even_from_a_model_that_read_no_links(tmp_path):
    old = Path(__file__).parents[1] / "formats" / "model-1.safetensors"
    engine = EngineSettings(stations={"weir": Site(drivers=["weather"])})
    options = {"current": old, "steps": 30, "batch": 64, "learning_rate": 0.01, "synthetic": 0, "held_out": 0.4}
    driven, alone = (train(rained_on(150), tmp_path / "m", engine=each, **options) for each in (engine, None))
    assert driven.origin == "fine-tuned"
    assert driven.losses["new"] < 0.8 * alone.losses["new"]


def test_a_link_to_a_station_that_is_not_there_is_refused(tmp_path):
    engine = EngineSettings(stations={"weir": Site(drivers=["wether"])})
    with pytest.raises(SondecastError, match="weir is linked to wether, which is not among the readings"):
        train(rained_on(), tmp_path / "m", engine=engine)


def test_a_driver_may_have_a_file_of_its_own():
    engine, files = (
        EngineSettings(stations={"weir": Site(drivers=["weather"])}),
        dict(list(rained_on().groupby("station"))),
    )
    (track,) = gridded(files, ModelConfig(), engine)
    assert track.parameters == ("turbidity", "rain")
    np.testing.assert_array_equal(track.values[1], files["weather"]["rain"])


def test_brief_updates_learn_the_first_day_and_leave_the_response_to_links_alone(forecaster, monkeypatch):
    seen, update = [], Optimiser.update

    def watched(optimiser, batch, step):
        weights = [optimiser.network.encoder.weight_ih_l0, optimiser.network.response.lead.weight]
        before = [weight.clone() for weight in weights]
        update(optimiser, batch, step)
        seen.append((batch.target.shape[-1], *(not old.equal(new) for old, new in zip(before, weights, strict=True))))

    monkeypatch.setattr(Optimiser, "update", watched)
    config, engine = forecaster.config, EngineSettings(stations={"weir": Site(drivers=["weather"])})
    tracks, options = gridded(rained_on(), config, engine), TrainingOptions(steps=4, batch=32, synthetic=0)
    fit.fit(forecaster.network.reshaped(config), config, tracks, options, brief=2)
    assert seen == [(72, True, True), (24, True, False), (24, True, False), (72, True, True)]


def test_made_up_catchments_are_sound_and_show_no_upstream_future():
    config = ModelConfig()
    drawing = Drawing(gridded(recording(200), config), config, TrainingOptions(synthetic=0.9), 600, seed=0)
    drawn, recalled = next(iter(drawing))
    assert set(drawn.role) == {OWN, DRIVER, UPSTREAM}
    assert not np.isinf(drawn.values).any() and np.isfinite(recalled.response).all() and recalled.response.any()
    assert np.isnan(drawn.values[drawn.role == UPSTREAM, config.window :]).all()


def test_held_out_time_never_reaches_training():
    readings = recording()
    changed = readings.assign(do=readings["do"].where(readings.index < 0.8 * len(readings), readings["do"] + 1))
    first, second = (cases.earlier(gridded(frame, ModelConfig()), 0.8)[0] for frame in (readings, changed))
    np.testing.assert_array_equal(first.values, second.values)
    validation = cases.cut(gridded(readings, ModelConfig()), ModelConfig(), 0.8, 0.9)
    outcomes = (validation.windows.origin[:, None] + HOUR * np.arange(1, 73))[np.isfinite(validation.observed[::2])]
    assert outcomes.min() == first.time[-1] + HOUR
    assert outcomes.max() == readings["time"][int(0.9 * len(readings)) - 1].value


def test_an_interrupted_run_resumes_where_it_stopped(tmp_path, monkeypatch):
    update, steps = Optimiser.update, []

    def interrupted(self, batch, step):
        steps.append((step, len(self.parts["muon"].state) > 0))
        if len(steps) == 12:
            raise KeyboardInterrupt
        return update(self, batch, step)

    monkeypatch.setattr(Optimiser, "update", interrupted)
    settings = {"steps": 12, "synthetic": 0, "held_out": 0, **TINY}
    with pytest.raises(KeyboardInterrupt):
        train(recording(), tmp_path / "m", **settings)
    with pytest.raises(SondecastError, match="other data or settings"):
        train(recording(41), tmp_path / "m", resume=True, **settings)
    train(recording(), tmp_path / "m", resume=True, **settings)
    assert steps[12:] == [(10, True), (11, True)]


def test_a_search_keeps_the_best_and_l1_shrinks_the_grus(tmp_path):
    settings = {"steps": 10, "synthetic": 0, **TINY}
    searched = train(recording(), tmp_path / "a", search={"learning_rate": [1e-9, 0.02]}, **settings)
    assert searched.trials["validation_loss"].idxmin() == 1
    plain = Forecaster.load(searched.path).network.encoder.weight_hh_l0
    shrunk = train(recording(), tmp_path / "b", learning_rate=0.02, l1=0.01, held_out=0, **settings)
    assert Forecaster.load(shrunk.path).network.encoder.weight_hh_l0.abs().sum() < 0.95 * plain.abs().sum()


def test_tukey_removes_only_the_outliers():
    (track,) = gridded(recording(), ModelConfig())
    track.values[0, 100] = 30
    assert np.argwhere(np.isnan(fit.without_outliers(track).values)).tolist() == [[0, 100]]


def test_a_stray_date_and_a_dead_probe_cost_nothing():
    readings = recording().assign(turbidity=np.nan)
    readings.loc[0, "time"] = pd.Timestamp("2001-01-01", tz="UTC")
    (track,) = gridded(readings, ModelConfig())
    assert track.parameters == ("do", "ph")
    assert len(track.time) < 2 * len(readings)
    assert track.time[-1] == readings["time"].iloc[-1].value


@pytest.mark.parametrize(
    ("readings", "settings", "message"),
    [
        (recording(2), {}, "weir.*more history"),
        (recording().assign(do=8.0, ph=7.0), {}, "weir.*values that change"),
        (recording().assign(do=np.nan, ph=np.nan), {}, "no readings"),
        (recording(), {"stpes": 3}, "stpes: there is no such setting"),
        (recording(), {"heads": 5}, "multiple of 4 times heads"),
        (recording(), {"search": {"horizon": [1, 2]}}, "cannot be searched"),
    ],
)
def test_what_cannot_be_trained_is_explained(tmp_path, readings, settings, message):
    with pytest.raises(SondecastError, match=message):
        train(readings, tmp_path / "m", **settings)


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recording().to_csv("weir.csv", index=False)
    tiny = [f"--set={name}={value}" for name, value in TINY.items()]
    result = CliRunner().invoke(main, ["train", "weir.csv", "--out=m", "--step=4h", "--steps=2", "--tukey", *tiny])
    assert result.exit_code == 0, result.output
    assert Forecaster.load(tmp_path / "m").step == 4 * HOUR
    for wrong, message in {
        "--step=4": "such as 15min",
        "--set=x=1": "NAME=VALUE",
        "--out=weir.csv": "overwrite",
    }.items():
        assert message in CliRunner().invoke(main, ["train", "weir.csv", "--out=m", wrong]).output


def test_training_from_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    readings = Readings.from_frame(recording(10))
    with closing(open_store(None, tmp_path)) as store:
        store.connect()
        store.write([Engine(EngineSettings(), None).step(readings, int(readings.time[-1]))])
    command = ["train", "--store", "--data-dir=.", "--out=m", "--steps=1", "--set=batch=32"]
    assert "held-out cases" in CliRunner().invoke(main, [*command, "--only=weir"]).output
    assert "more history" in CliRunner().invoke(main, [*command, "--start=2025-01-09"]).output


def test_the_store_gives_a_stations_links_too_even_a_driver_with_no_instruments(tmp_path):
    table = rained_on(10)
    weather, weir = (table[table["station"] == name].dropna(axis=1) for name in ("weather", "weir"))
    readings = Readings.from_frame(pd.concat([weir, recording(10, "dam"), recording(10, "elsewhere")]))
    outputs = Engine(EngineSettings(), None).step(readings)
    outputs.expected = Readings.from_frame(weather)
    with closing(open_store(None, tmp_path)) as store:
        store.connect()
        store.write([outputs])
    links = {"weir": Site(upstream=["dam"]), "dam": Site(drivers=["weather"])}
    settings = Settings(data_dir=tmp_path, stations=links)
    dam, weir = gridded(stored_with_links(settings, ["weir"], None, None), ModelConfig(), settings.engine)
    assert [link.source for link in weir.links] == ["dam", "dam"]
    np.testing.assert_allclose(dam.values[dam.parameters.index("rain")], weather["rain"])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_training_on_the_gpu(tmp_path):
    trained = train(recording(), tmp_path / "m", steps=40, learning_rate=0.02, device="cuda", **TINY)
    assert trained.losses["new"] < trained.losses["last value"]
