"""The training loop: updates, a running average of the weights, early stopping and checkpoints."""

import hashlib
from copy import deepcopy
from pathlib import Path
from typing import TypeVar

import numpy as np
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn
from tqdm import tqdm

from sondecast.domain.errors import SondecastError
from sondecast.forecaster.config import ModelConfig
from sondecast.forecaster.model import Forecaster
from sondecast.forecaster.training.cases import Cases
from sondecast.forecaster.training.checkpoint import Checkpoint, Progress
from sondecast.forecaster.training.corpus import Track
from sondecast.forecaster.training.examples import Examples
from sondecast.forecaster.training.optimiser import Optimiser
from sondecast.forecaster.training.options import TrainingOptions

_CHECKS = 20  # in a whole run

_Network = TypeVar("_Network", bound=nn.Module)


def fit(
    network: _Network,
    config: ModelConfig,
    tracks: list[Track],
    options: TrainingOptions,
    validation: Cases | None = None,
    checkpoint: Path | None = None,
    show: bool = False,
    brief: int = 0,
) -> tuple[_Network, Progress]:
    """The averaged weights that did best on `validation`, the starting ones included; without it, the last.

    The run goes on from `checkpoint` if that file exists, and writes it at every check. For each whole update, `brief`
    more learn only the first leads, without links, at under half the cost.
    """
    tracks = [without_outliers(track) for track in tracks] if options.tukey else tracks
    require_history(tracks, config)
    optimiser = Optimiser(network, options)
    average, best = deepcopy(network).eval(), deepcopy(network).eval()
    store = None
    if checkpoint:
        networks = nn.ModuleDict({"latest": network, "average": average, "best": best})
        store = Checkpoint(checkpoint, _fingerprint(network, config, tracks, options), networks, optimiser.parts)
    progress = store.restore() if store and store.path.exists() else Progress()

    def check() -> None:
        loss = validation.score(Forecaster(average, config).predict(validation.windows)) if validation else np.inf
        progress.checks_since_best += 1
        if loss < progress.best_loss or not validation:
            progress.best_step, progress.best_loss, progress.checks_since_best = progress.step, loss, 0
            best.load_state_dict(average.state_dict())
        if store:
            store.save(progress)

    if not progress.step:
        check()
    sources = [iter(Examples(tracks, config, options, optimiser.device, seed=progress.step))]
    if brief:
        first = config.model_copy(update={"horizon": min(config.horizon, config.first_leads), "links": False})
        sources += brief * [iter(Examples(tracks, first, options, optimiser.device, seed=progress.step + 1))]
    interval, memory = max(10, options.steps // _CHECKS), max(1, options.steps / 50)
    with tqdm(total=options.steps, initial=progress.step, desc="Training", unit="step", disable=not show) as bar:
        while progress.step < options.steps and not 0 < options.patience <= progress.checks_since_best:
            optimiser.update(next(sources[progress.step % len(sources)]), progress.step)
            progress.step += 1
            follow = get_ema_multi_avg_fn(1 - 1 / min(memory, progress.step))
            follow(list(average.parameters()), list(network.parameters()), None)
            if progress.step % interval == 0 or progress.step == options.steps:
                check()
                if validation:
                    bar.set_postfix(validation_loss=f"{progress.best_loss:.4f}")
            bar.update()
    return best, progress


def without_outliers(track: Track) -> Track:
    """Tukey's fences, for each series on its own."""
    values = track.values.copy()
    for row in values[: track.own]:
        if np.isfinite(row).any():
            low, high = np.nanquantile(row, [0.25, 0.75])
            row[(row < low - 1.5 * (high - low)) | (row > high + 1.5 * (high - low))] = np.nan
    return track._replace(values=values)


def require_history(tracks: list[Track], config: ModelConfig) -> None:
    if not tracks:
        raise SondecastError("There are no readings to train on. Check the files, or the stations and dates asked for.")
    needed = 2 * (config.cycle + min(config.horizon, config.first_leads))
    if not any(
        len(t.origins(config)) >= needed and np.isfinite(t.alone().daily_change(config.cycle)).any() for t in tracks
    ):
        longest = max(tracks, key=lambda track: len(track.origins(config)))
        raise SondecastError(
            f"No station has enough to train on. The longest, {longest.station}, has {len(longest.origins(config))} "
            f"usable steps before its held-out time; training needs {needed}, with values that change from day to "
            "day. Supply more history, or choose a step that suits the readings."
        )


def _fingerprint(start: nn.Module, config: ModelConfig, tracks: list[Track], options: TrainingOptions) -> str:
    digest = hashlib.sha256((config.model_dump_json() + options.model_dump_json()).encode())
    for array in [track.values for track in tracks] + [weight.cpu().numpy() for weight in start.state_dict().values()]:
        digest.update(array.tobytes())
    return digest.hexdigest()
