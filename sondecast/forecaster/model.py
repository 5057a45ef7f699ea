"""The forecaster: windows in physical units in, deciles out."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from sondecast.domain.arrays import Bools, Floats, Ints
from sondecast.domain.errors import SondecastError
from sondecast.domain.probes import probe
from sondecast.forecaster import modelfile
from sondecast.forecaster.config import DECILES, MEDIAN, ModelConfig
from sondecast.forecaster.correction import Correction
from sondecast.forecaster.features import Prepared, complete, prepare
from sondecast.forecaster.network import Decoded, Network
from sondecast.forecaster.windows import Windows

BUNDLED = Path(__file__).with_name("bundled.safetensors")
_CPU_CHUNK, _GPU_CHUNK = 400_000, 24_000_000  # values at a time; a CPU is quickest on what fits its cache
_MOST_THREADS, _CHUNKS_EACH = 8, 4  # more threads would wait for the interpreter; a few chunks each even out their work


class Explanation(NamedTuple):
    """What one case's forecast rested on."""

    parameters: tuple[str, ...]  # in the order of the case's series
    ranks: tuple[int, ...]  # of the parameter, delay and time modes; empty for a model without Tucker
    error: float  # of the decomposition, relative; above the model's tolerance where a cap held a rank down
    shares: Floats  # (series, series) of its attention that each row gave to each column


class _Chunk(NamedTuple):
    """Cases of equal size, on the device. All but `cases` lead with (case, parameter)."""

    cases: Ints
    series: Ints
    values: Tensor
    identity: Tensor
    bounds: Tensor  # (3,) floor, ceiling and resolution


class Forecaster:
    def __init__(self, network: nn.Module, config: ModelConfig, name: str = "unsaved") -> None:
        self.network, self.config, self.name = network, config, name
        self.step, self.window, self.horizon = config.step, config.window, config.horizon
        self.device = next(network.parameters()).device
        self._chunk = _CPU_CHUNK if self.device.type == "cpu" else _GPU_CHUNK
        self._map: Callable[..., Iterator[Any]] = map
        self._chunks = 1  # in a batch

    @classmethod
    def load(cls, path: Path | None = None, device: str = "auto") -> Self:
        """The model in `path`, or the bundled one. It is tried on a made-up station before it is returned."""
        path = Path(path or BUNDLED)
        network, name = modelfile.read(path)
        forecaster = cls(network.to(choose_device(device)).eval(), network.config, name)
        waves = np.sin(np.arange(forecaster.window) / np.array([[4], [9]])).astype(np.float32)
        trial = forecaster.predict(Windows(waves, np.array([0, 2]), ("a", "b"), np.arange(2), np.zeros(1, np.int64)))
        if not np.abs(trial).max() < 1e4:
            raise SondecastError(f"The model {path} gives no usable forecast. Train it again, or use the bundled one.")
        return forecaster

    @property
    def batch(self) -> int:
        """How many series it best takes at once."""
        return self._chunk // self.config.length * self._chunks

    @contextmanager
    def side_by_side(self) -> Iterator[None]:
        """For long runs on a CPU: each of torch's threads takes whole chunks, as operations this small divide badly."""
        threads = torch.get_num_threads()
        with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
            if self.device.type == "cpu" and threads > 1:
                self._map, self._chunks = pool.map, _CHUNKS_EACH * min(threads, _MOST_THREADS)
                torch.set_num_threads(1)
            try:
                yield
            finally:
                self._map, self._chunks = map, 1
                torch.set_num_threads(threads)

    def predict(self, windows: Windows) -> Floats:
        """(series, horizon, 9) float32 deciles: sorted, physically possible, and a resolution or more apart."""
        deciles, linked, corrected = self.predict_apart(windows)
        deciles[linked] = corrected
        return deciles

    def predict_apart(self, windows: Windows) -> tuple[Floats, Bools, Floats]:
        """Each series' deciles from its station's own past, which series have links, and their deciles with those."""
        alone = np.empty((len(windows.values), self.horizon, len(DECILES)), np.float32)
        corrected, linked = np.empty_like(alone), np.zeros(len(alone), np.bool_)
        correction = self._correction(windows)

        def work(chunk: _Chunk) -> None:
            prepared, decoded = self._run(chunk)
            alone[chunk.series] = _constrain(prepared.decode(decoded.deciles), chunk.bounds).cpu().numpy()
            if correction:
                places, deciles = correction.correct(chunk.series.ravel(), prepared.past, decoded, self._chunk)
                series = chunk.series.ravel()[places]
                corrected[series] = _constrain(prepared.decode(deciles), chunk.bounds).flatten(0, 1)[places].cpu()
                linked[series] = np.isfinite(corrected[series]).all(axis=(1, 2))

        self._each_chunk(windows, work)
        return alone, linked, corrected[linked]

    def moved_by(self, windows: Windows) -> dict[str, Floats]:
        """For each linked station: (series, horizon) the median, less the median without that station."""
        context = windows.context
        if context is None or self._correction(windows) is None:
            return {}
        median = self.predict(windows)[..., MEDIAN]
        others = {context.sources[code]: context.keep(context.source != code) for code in np.unique(context.source)}
        return {
            name: median - self.predict(windows._replace(context=rest))[..., MEDIAN] for name, rest in others.items()
        }

    def fill(self, windows: Windows) -> Floats:
        """(series, window) the values, with their gaps filled by the method that fills the network's input."""
        filled = np.array(windows.values[:, -self.window :], np.float32)

        def work(chunk: _Chunk) -> None:
            floor, ceiling, resolution = chunk.bounds.unbind(-1)
            scaled, _, scaling = complete(chunk.values, resolution, self.config, self.config.length)
            guessed = scaling.invert(scaled[..., -filled.shape[1] :]).clamp(floor[..., None], ceiling[..., None])
            filled[chunk.series] = chunk.values.where(chunk.values.isfinite(), guessed).cpu().numpy()

        self._each_chunk(windows, work)
        return filled

    def explain(self, windows: Windows) -> list[Explanation]:
        explained = [Explanation((), (), 0.0, np.zeros((0, 0)))] * len(windows.origin)

        def work(chunk: _Chunk) -> None:
            prepared, (_, attention, _) = self._run(chunk)
            tucker = prepared.decomposition
            for row, shares in enumerate(attention.cpu().numpy()):
                order = np.argsort(chunk.series[row])
                names = tuple(windows.parameters[code] for code in windows.parameter[chunk.series[row, order]])
                ranks, error = (tuple(tucker.ranks[row].tolist()), float(tucker.error[row])) if tucker else ((), 0.0)
                explained[chunk.cases[row]] = Explanation(names, ranks, error, shares[np.ix_(order, order)])

        self._each_chunk(windows, work)
        return explained

    def _run(self, chunk: _Chunk) -> tuple[Prepared, Decoded]:
        prepared = prepare(chunk.values, chunk.bounds[..., 2], self.config)
        return prepared, self.network(prepared.features, chunk.identity, torch.zeros_like(chunk.identity))

    def _correction(self, windows: Windows) -> Correction | None:
        response = self.network.response if isinstance(self.network, Network) else None
        context = windows.context_over(self.window, self.horizon) if response else None
        return Correction(response, windows, context) if response and context and len(context.values) else None

    def _each_chunk(self, windows: Windows, work: Callable[[_Chunk], None]) -> None:
        """When a GPU runs out of memory, start again with smaller chunks, and at last on the CPU."""
        known = [(each.floor, each.ceiling, each.resolution) for each in map(probe, windows.parameters)]
        fields = (
            windows.values[:, -self.window :].astype(np.float32, copy=False),
            np.array([self.config.identity(name) for name in windows.parameters], np.int64)[windows.parameter],
            np.array(known, np.float32)[windows.parameter],
        )

        def work_on(group: tuple[Ints, Ints]) -> None:
            with torch.inference_mode():
                work(_Chunk(*group, *(torch.from_numpy(field[group[1]]).to(self.device) for field in fields)))

        while True:
            try:
                list(self._map(work_on, windows.groups(self._chunk // self.config.length)))
                return
            except torch.OutOfMemoryError:
                if self._chunk > _CPU_CHUNK:
                    self._chunk = max(self._chunk // 4, _CPU_CHUNK)
                elif self.device.type != "cpu":
                    self.device = torch.device("cpu")
                    self.network.to(self.device)
                else:
                    raise


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, _, number = name.partition(":")
    if name == "cpu" or (kind == "cuda" and (number or "0") in map(str, range(torch.cuda.device_count()))):
        return torch.device(name)
    raise SondecastError(f"There is no device {name!r} here. Choose auto, cpu, or cuda where PyTorch sees a GPU.")


def _constrain(deciles: Tensor, bounds: Tensor) -> Tensor:
    """Hold `deciles` (..., horizon, 9) within what is possible, and widen their band to a probe's resolution."""
    floor, ceiling, resolution = bounds[..., None, None].unbind(-3)
    deciles = deciles.clamp(floor, ceiling)
    for lower, upper in pairwise(deciles.unbind(-1)):
        upper.clamp_(min=lower)
    lowest, median, highest = deciles[..., :1], deciles[..., MEDIAN, None], deciles[..., -1:]
    width = 1.01 * resolution + 5e-7 * median.abs()  # enough to survive rounding to float32
    shortfall = (width - (highest - lowest)).clamp_(min=0)
    lowest.copy_(torch.minimum(lowest - shortfall / 2, ceiling - width).clamp_(min=floor))
    highest.copy_(torch.maximum(highest, lowest + width).clamp_(max=ceiling))
    return deciles
