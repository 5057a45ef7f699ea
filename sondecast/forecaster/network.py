"""GRU encoder over days, attention across parameters, GRU decoder over the horizon, and dense heads."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad, silu, softplus

from sondecast.forecaster.attention import Block, zeroed
from sondecast.forecaster.config import DECILES, MEDIAN, STRIDES, ModelConfig
from sondecast.forecaster.features import Features, prepare
from sondecast.forecaster.patterns import by_lead
from sondecast.forecaster.response import Response

_RECALLED = 2  # mixtures of recent days, which serve as two more guesses
_LEAD_CONTEXT, _LEAD_WIDTH = 16, 32  # small, since these are paid for at every lead
_WILDEST_GUESS = 5  # usual changes, after the zoom
_MOST_ZOOM = 4  # as a logarithm
# Each head's output is multiplied by one of these, so that one learning rate suits them all and an untrained
# network starts near the last value, with a band of about one usual change.
_ZOOM_GAIN, _GUESS_GAIN, _SHIFT_GAIN, _GAP_GAIN, _SAMPLE_GAIN, _GAP_BIAS = 0.5, 0.25, 0.5, 0.3, 0.4, -0.7


class Decoded(NamedTuple):
    """What a network makes of series laid out as (row, slot), each from its station's own past."""

    deciles: Tensor  # (row, slot, horizon, 9)
    attention: Tensor = torch.empty(0)  # (row, slot, slot)
    tokens: Tensor = torch.empty(0)  # (row, slot, width)


class Network(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        width, gru_width, stride = config.width, config.gru_width, config.stride
        example = prepare(torch.zeros(1, 1, config.window), torch.zeros(1, 1), config).features
        self.guesses = example.guesses.shape[2] + _RECALLED
        per_lead = self.guesses + example.scatter.shape[2]

        self.encoder = nn.GRU(4 * config.cycle, gru_width)
        self.summarise = nn.Linear(gru_width + self._summary(example).shape[-1], width)
        # Per parameter: a constant, and the weights of the series' sign and of its two physical measures.
        self.identity = nn.Embedding(len(config.parameters) + 1, 4 * width)
        nn.init.zeros_(self.identity.weight)
        self.blocks = nn.ModuleList(Block(width, config.heads) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(width)
        self.recall = nn.Linear(width, _RECALLED * gru_width)
        self.zoom_head = zeroed(nn.Linear(width, 1))
        self.start = nn.Linear(width, (1 + STRIDES) * gru_width)
        self.read_leads = nn.Linear(stride * per_lead, gru_width)
        self.decoder = nn.GRU(gru_width, gru_width)
        self.weigh_head = zeroed(nn.Linear(2 * gru_width, stride * self.guesses))
        self.context = nn.Linear(2 * gru_width, stride * _LEAD_CONTEXT)
        self.lead = nn.Linear(_LEAD_CONTEXT + per_lead + 1, _LEAD_WIDTH)
        self.decile_head = zeroed(nn.Linear(_LEAD_WIDTH + _LEAD_CONTEXT, len(DECILES) + example.widths.shape[2]))
        self.response = Response(config) if config.links else None
        # Sums the gaps between deciles outwards from the median, which keeps them in order.
        side = torch.ones(MEDIAN, MEDIAN)
        self.outwards: Tensor
        self.register_buffer("outwards", torch.block_diag(-side.tril(), torch.zeros(1, 1), side.triu()), False)

    def reshaped(self, config: ModelConfig) -> "Network":
        """With these weights, for a `config` that takes them. A response to links that this lacks starts untrained."""
        network = Network(config).to(self.outwards.device)
        network.load_state_dict(self.state_dict(), strict=config.links == self.config.links)
        return network

    def forward(self, features: Features, identity: Tensor, case: Tensor) -> Decoded:
        """Series attend to those in their row that have the same `case`."""
        days = torch.cat([features.days, features.seen - 1], -1).flatten(0, 1)
        memory = self.encoder(days.transpose(0, 1))[0]
        tokens = self.summarise(torch.cat([memory[-1].unflatten(0, case.shape), self._summary(features)], -1))
        sign = features.state[..., -1:]
        known = torch.cat([torch.ones_like(sign), sign, features.units * (identity > 0)[..., None]], -1)
        tokens = tokens + (self.identity(identity).unflatten(-1, (4, -1)) * known[..., None]).sum(-2)

        attention = []
        for block in self.blocks:
            tokens, shares = block(tokens, case[..., None] == case[:, None])
            attention.append(shares)
        tokens = self.norm(tokens)
        deciles = self._decode(tokens.flatten(0, 1), memory, features)
        return Decoded(deciles.unflatten(0, case.shape), torch.stack(attention).mean(0), tokens)

    def _summary(self, features: Features) -> Tensor:
        """All that is known of a series but its earlier days. Smooth courses are thinned out."""
        leads = self.config.first_leads
        parts = [
            features.days[:, :, -1],
            features.seen[:, :, -1] - 1,
            features.fitted[..., :leads:2],
            features.guesses[..., leads - 1],
            features.state,
            features.texture,
            features.skews,
            features.widths,
            features.scatter[..., :leads:8],
        ]
        return torch.cat([part.flatten(2) for part in parts], -1)

    def _decode(self, tokens: Tensor, memory: Tensor, features: Features) -> Tensor:
        """The median is a weighted sum of simple forecasts and of recalled days, plus a free correction."""
        reach, stride = features.repeats.shape[-1], self.config.stride  # training may ask for the first leads alone
        strides = self.config.strides_over(reach)
        query = self.recall(tokens).unflatten(-1, (_RECALLED, -1))
        likeness = query @ memory.permute(1, 2, 0) * query.shape[-1] ** -0.5
        recalled = by_lead(likeness.softmax(-1) @ features.shapes.flatten(0, 1), reach)
        # The decoder works at a scale of the network's choosing, so a calm spell after a storm is seen in detail.
        zoom = (_ZOOM_GAIN * self.zoom_head(tokens).float()).clamp(-_MOST_ZOOM, _MOST_ZOOM)[..., None]
        guesses = torch.cat([features.guesses.flatten(0, 1), recalled], 1) * zoom.exp()
        guesses = guesses * (guesses / _WILDEST_GUESS).square().add_(1).rsqrt_()
        leads = torch.cat([guesses, features.scatter.flatten(0, 1) + zoom], 1)
        leads = pad(leads, (0, strides * stride - reach)).mT.contiguous()

        # Strides past the first few take their cue from the one at the same time of day.
        start = self.start(tokens).unflatten(-1, (1 + STRIDES, -1))
        cues = start[:, 1:].repeat(1, -(-strides // STRIDES), 1)[:, :strides]
        inputs = cues + self.read_leads(leads.view(len(leads), strides, -1))
        states = self.decoder(inputs.transpose(0, 1), start[:, 0].tanh().float()[None].contiguous())[0]
        states = torch.cat([states.transpose(0, 1), inputs], -1)
        weights = self.weigh_head(states).view(len(leads), -1, self.guesses)
        median = _GUESS_GAIN * (weights.float() * leads[..., : self.guesses]).sum(-1, keepdim=True)
        context = self.context(states).view(len(leads), -1, _LEAD_CONTEXT)
        hidden = silu(_of_parts(self.lead, context, leads, median), inplace=True)
        raw = _of_parts(self.decile_head, hidden, context).float()

        # The band is part free, and part a mixture of the spreads that the series has lately shown.
        sizes = softplus(raw + _GAP_BIAS)
        gaps, borrowed = sizes[..., : len(DECILES)], sizes[..., len(DECILES) :]
        skews, widths = features.skews.flatten(0, 1), features.widths.flatten(0, 1)
        samples = torch.cat([skews - widths, torch.zeros_like(skews[..., :1]), (skews + widths).flip(-1)], -1)
        with torch.autocast("cpu", enabled=False):
            free = median + _SHIFT_GAIN * raw[..., MEDIAN, None] + gaps @ (_GAP_GAIN * self.outwards)
            return (free * (-zoom).exp() + borrowed @ (_SAMPLE_GAIN * samples))[:, : min(self.config.horizon, reach)]


def _of_parts(layer: nn.Linear, *parts: Tensor) -> Tensor:
    """The layer on these joined along their last axis, without the cost of joining them at every lead."""
    first, *rest = zip(parts, layer.weight.split([part.shape[-1] for part in parts], 1), strict=True)
    total = linear(*first, layer.bias)
    for part, weight in rest:
        total.view(-1, layer.out_features).addmm_(part.flatten(0, -2).to(total.dtype), weight.T.to(total.dtype))
    return total
