"""The correction of forecasts by their links, for one batch of windows."""

import numpy as np
import torch
from torch import Tensor

from sondecast.domain.arrays import Ints
from sondecast.forecaster import channels, storms
from sondecast.forecaster.evidence import Past, gather
from sondecast.forecaster.network import Decoded
from sondecast.forecaster.response import Response
from sondecast.forecaster.windows import Context, Windows

_WIDTHS = (2, 4, 8)  # channels; series with nearly as many share a call, and the filtering of their links


class Correction:
    def __init__(self, response: Response, windows: Windows, context: Context) -> None:
        """`context` spans the model's window and horizon."""
        self._response, self._windows, self._context = response, windows, context
        self._identity = np.array([response.config.identity(name) for name in context.parameters])[context.parameter]
        self._case = windows.case
        self._rain, self._knee = storms.rain_of(context), storms.knees(windows.parameters)[windows.parameter]
        none = np.broadcast_to(np.float32(0), (len(windows.values), storms.TERMS, storms.TERMS))
        self._sums = none if windows.rain_sums is None else windows.rain_sums

    def correct(self, series: Ints, past: Past, decoded: Decoded, most_values: int) -> tuple[Ints, Tensor]:
        """The places among `series` of those that have links, and all the deciles, with theirs corrected."""
        windows, context, config = self._windows, self._context, self._response.config
        pairing = channels.pair(self._case[series], windows.parameters, windows.parameter[series], context)
        deciles, tokens = decoded.deciles.flatten(0, 1).clone(), decoded.tokens.flatten(0, 1)
        for part in pairing.parts(2 * most_values // config.length, _WIDTHS):
            own = series[part.series]
            recalled = storms.recall(self._sums[own], self._knee[own], self._rain[self._case[own]], config.horizon)
            evidence = gather(past.take(part.series), recalled, context.values, self._identity, part, config)
            rows = torch.from_numpy(part.series).to(deciles.device)
            deciles[rows] = self._response(evidence, tokens[rows], deciles[rows])
        return pairing.series, deciles.view_as(decoded.deciles)
