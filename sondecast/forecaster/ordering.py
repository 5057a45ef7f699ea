"""Order statistics of short rows."""

import numpy as np
import torch
from torch import Tensor


def ordered(values: Tensor) -> Tensor:
    """Along the last axis, with NaN last. On a CPU, NumPy sorts ten times as fast as torch."""
    return torch.from_numpy(np.sort(values.numpy())) if values.is_cpu else values.sort(-1).values


def nanmedian(values: Tensor) -> Tensor:
    """(..., 1) the lower of the middle values."""
    count = values.shape[-1] - values.isnan().sum(-1, keepdim=True)
    return ordered(values).gather(-1, (count - 1).clamp_(min=0) // 2)
