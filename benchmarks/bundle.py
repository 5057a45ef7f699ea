"""Train the bundled model from nothing, on the training networks and catchments with their links.

python benchmarks/bundle.py ../shared/data sondecast/forecaster/bundled.safetensors
"""

import argparse
from pathlib import Path

import torch
from _forecasting import linked_tracks

from sondecast.forecaster import modelfile
from sondecast.forecaster.config import ModelConfig
from sondecast.forecaster.model import Forecaster, choose_device
from sondecast.forecaster.network import Network
from sondecast.forecaster.training.fit import fit
from sondecast.forecaster.training.options import TrainingOptions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--steps", type=int, default=12_000)
    parser.add_argument("--batch", type=int, default=512)
    parser.add_argument("--rate", type=float, default=0.004, help="the highest learning rate")
    parser.add_argument("--seed", type=int, default=0, help="give a new one with --start, or it draws the same cases")
    parser.add_argument("--brief", type=int, default=0, help="updates of the first day alone, for each whole one")
    parser.add_argument("--start", type=Path, help="a model to go on from")
    arguments, config = parser.parse_args(), ModelConfig()
    # A river that is in both folders is taken with its weather.
    files = {
        path.stem: path
        for folder in ("train", "catchments/train")
        for path in arguments.data.glob(f"{folder}/*.parquet")
    }
    options = TrainingOptions(
        steps=arguments.steps, batch=arguments.batch, learning_rate=arguments.rate, seed=arguments.seed
    )
    torch.manual_seed(options.seed)
    network = Forecaster.load(arguments.start).network.train() if arguments.start else Network(config)
    tracks = linked_tracks(sorted(files.values()), config)
    network = network.to(choose_device("auto"))
    modelfile.write(fit(network, config, tracks, options, show=True, brief=arguments.brief)[0], arguments.out)


if __name__ == "__main__":
    main()
