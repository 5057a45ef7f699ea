"""Robust scaling of each series by its own window, and the way back."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from sondecast.forecaster.ordering import nanmedian

LARGEST = 1e30  # sums of a window of these still fit float32


def squash(values: Tensor) -> Tensor:
    """asinh, from functions that torch vectorises on every CPU."""
    if values.requires_grad:
        return values.asinh()
    size = values.abs().clamp_(max=1e15)
    return (size * size).add_(1).sqrt_().add_(size).log_().copysign_(values)


def soften(values: Tensor) -> Tensor:
    """Leave ordinary values as they are, and rein in the wild ones."""
    return squash(values / 4).mul_(4)


class Scaling(NamedTuple):
    """Nearly linear over a series' usual range, and logarithmic in its spikes. Fields are (..., 1)."""

    centre: Tensor
    spread: Tensor

    @classmethod
    def fit(cls, values: Tensor, resolution: Tensor) -> Self:
        """From `values` (..., time), NaN where missing, and each probe's `resolution` (...)."""
        centre = nanmedian(values).nan_to_num()
        deviation = (values - centre).abs().nanmean(-1, keepdim=True).nan_to_num()
        return cls(centre, 2 * deviation + 0.1 * resolution[..., None] + 1e-5 * centre.abs() + 1e-12)

    def apply(self, values: Tensor) -> Tensor:
        return squash((values - self.centre) / self.spread)

    def invert(self, scaled: Tensor) -> Tensor:
        return (self.centre + self.spread * torch.sinh(scaled.clamp(-15, 15))).clamp(-LARGEST, LARGEST)
