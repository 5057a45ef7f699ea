"""Simple forecasts and measures of variation, read off a scaled window. Time is the last axis, in whole cycles.

A `path` is the window less its last value, `swing` (..., day, cycle) is the path less its moving daily mean, and the
`anomaly` is the recent path less its daily cycle.
"""

import torch
from torch import Tensor

from sondecast.forecaster.config import RECENT_CYCLES
from sondecast.forecaster.ordering import ordered
from sondecast.forecaster.scaling import soften, squash

TIDAL_DAY = 1.035
_TREND_STEPS = (4, 10, 28)


def by_day(values: Tensor, cycle: int) -> Tensor:
    return values.unflatten(-1, (-1, cycle))


def by_lead(day: Tensor, leads: int) -> Tensor:
    """A day's course (..., cycle), repeated over so many leads."""
    return torch.cat([day] * -(-leads // day.shape[-1]), -1)[..., :leads]


def usual_change(filled: Tensor, seen: Tensor, cycle: int) -> Tensor:
    """(..., 1) the mean absolute change over a quarter of a day and over a day, with recent days counting most."""
    span = 10 * cycle
    weight = seen[..., -span:] * torch.linspace(-3, 0, span, device=seen.device).exp()
    short, long = ((filled[..., -span:] - filled[..., -span - lag : -lag]).abs_() for lag in (-(-cycle // 4), cycle))
    return ((short + long) * weight).sum(-1, keepdim=True) / (2 * weight.sum(-1, keepdim=True) + 1e-6) + 0.01


def profiles(swing: Tensor, seen: Tensor) -> Tensor:
    """(..., 4, cycle) the daily cycle: over a few days, a week and the window, and with odd days played down."""
    age = torch.arange(swing.shape[-2] - 1, -1, -1, device=swing.device)
    memory = torch.stack([(-age / days).exp() for days in (2, 6, 30)])
    seen = seen + 0.05
    means = memory @ (swing * seen) / (memory @ seen)
    trust = seen * memory[1, :, None].sqrt() / ((swing - means[..., 1:2, :]).abs_() + 0.1)
    return torch.cat([means, (swing * trust).sum(-2, keepdim=True) / trust.sum(-2, keepdim=True)], -2)


def earlier_days(path: Tensor, cycle: int) -> Tensor:
    """(..., 5, cycle) the course from this hour: yesterday, the day before, a tidal day ago, and on this weekday."""

    def course(lag: int) -> Tensor:
        start = path.shape[-1] - lag
        return path[..., start : start + cycle] - path[..., start - 1 : start]

    days = [course(round(cycle * back)) for back in (1, 2, TIDAL_DAY, 7)]
    return torch.stack([*days, (course(14 * cycle) + course(21 * cycle)) / 2], -2)


def levels(anomaly: Tensor, cycle: int) -> Tensor:
    """(..., 4) recent means, to which the series might return."""
    return torch.stack([anomaly[..., -steps:].mean(-1) for steps in (2, max(3, cycle // 4), cycle, 7 * cycle)], -1)


def trends(filled: Tensor, leads: int, cycle: int) -> tuple[Tensor, Tensor]:
    """Straight lines through the last few steps, carried on (..., 3, lead), and how straight and steep (..., 6).

    They are straight in physical units, about the daily cycle of the days before a trend could have bent it.
    """
    values = filled[..., -RECENT_CYCLES * cycle :].clamp(-15, 15).sinh()
    earlier = by_day(values, cycle)[..., :-4, :]
    profile = earlier.mean(-2)
    anomaly = (by_day(values, cycle) - profile[..., None, :]).flatten(-2)
    usual = anomaly[..., : -4 * cycle].diff(dim=-1).abs().mean(-1, keepdim=True)
    lines, measures = [], []
    for steps in _TREND_STEPS:
        time = torch.arange(steps, device=filled.device) - (steps - 1) / 2
        recent = anomaly[..., -steps:] - anomaly[..., -steps:].mean(-1, keepdim=True)
        slope = (recent * time).sum(-1, keepdim=True) / time.square().sum()
        rise, misfit = slope.abs() * steps, (recent - slope * time).abs().mean(-1, keepdim=True)
        lines.append(slope * torch.arange(1, leads + 1, device=filled.device))
        measures += [(rise / (other + 0.003 * rise + 0.003) + 1).log() / 2 - 1 for other in (misfit, usual)]
    base = values[..., -1:] + by_lead(profile - profile[..., -1:], leads)
    return squash(base[..., None, :] + torch.stack(lines, -2)) - filled[..., -1:, None], torch.cat(measures, -1)


def distributions(path: Tensor, anomaly: Tensor, cycle: int) -> tuple[Tensor, Tensor, Tensor]:
    """Medians (..., 3), skews and widths (..., 3, 4) of recent values, anomalies, and the anomalies' changes."""
    count, lag = 4 * cycle, -(-cycle // 3)
    moves = (anomaly[..., lag:] - anomaly[..., :-lag])[..., -3 * count :: 3]
    rising = ordered(torch.stack([path[..., -count:], anomaly[..., -count:], moves], -2))
    places = [int(count * level) for level in (0.1, 0.2, 0.3, 0.4)]
    median = rising[..., count // 2 - 1 : count // 2 + 1].mean(-1, keepdim=True)
    below = soften(median - rising[..., places])
    above = soften(rising[..., [count - 1 - place for place in places]] - median)
    return median[..., 0], (above - below) / 2, (above + below) / 2


def scatter(swing: Tensor, change: Tensor, profile: Tensor) -> Tensor:
    """(..., 3, cycle) by hour: the misfit of the daily cycle, that of the course from this hour, and the changes."""
    misfit = swing[..., -RECENT_CYCLES:, :] - profile
    drift = misfit[..., 1:, :] - misfit[..., :-1, -1:]
    sizes = [misfit, drift, by_day(change, swing.shape[-1])[..., -RECENT_CYCLES:, :]]
    return torch.stack([size.abs().mean(-2) for size in sizes], -2)


def roughness(change: Tensor, anomaly: Tensor, seen: Tensor, cycle: int) -> Tensor:
    """(..., 21) sizes of change and the shares of flat and observed steps, over spans from hours to weeks."""
    size = change[..., -anomaly.shape[-1] :].abs()
    surprise = anomaly.diff(dim=-1).abs_()
    spans = (3, max(4, cycle // 2), cycle, 3 * cycle, RECENT_CYCLES * cycle)
    sizes = [part[..., -span:].mean(-1) for part in (size, surprise, size.clamp(max=0.2)) for span in spans]
    flat = (1 - 100 * size).clamp_(min=0)
    shares = [part[..., -span:].mean(-1) for part in (flat, seen) for span in (1, cycle, 2 * RECENT_CYCLES * cycle)]
    return torch.cat([(torch.stack(sizes, -1) + 0.01).log() + 1.5, torch.stack(shares, -1)], -1)


def close_up(path: Tensor, anomaly: Tensor, cycle: int) -> Tensor:
    """The last day, and the last half day's changes and surprises, each at its own scale."""
    half = cycle // 2 + 2
    parts = [path[..., -cycle:], path[..., -half:].diff(dim=-1), anomaly[..., -half:].diff(dim=-1)]
    return torch.cat([squash(part / (part.abs().mean(-1, keepdim=True) + 0.01)) for part in parts], -1)
