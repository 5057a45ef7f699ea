"""Forecasts in InfluxDB, which pays for each series and field in a request far more than for their bytes.

`curve` has every decile and lead, packed into one text for each parameter. `forecast` and `outlook` repeat as plain
numbers the little that people query and draw: the band at a few leads, and the latest band over the whole horizon.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sondecast.domain.arrays import Bools, Floats, Ints
from sondecast.domain.names import ESTIMATE_SUFFIX, MAIN_INDEX
from sondecast.domain.parameters import PARAMETERS
from sondecast.engine.outputs import DECILE_NAMES, Forecasts
from sondecast.storage.line_protocol import heads, join, key, listed, numbers, pick, text

PLAIN_LEADS = (1, 6, 24)  # and the last
_BAND = {name: DECILE_NAMES.index(name) for name in ("q10", "q50", "q90")}
_NEAR, _FAR_EVERY = 12, 3  # `outlook` has each of the first steps, and then every third: half the cost of them all
_PACKED = "_curve"
_ROWS = 600  # series at a time: about 5 MB of lines


def forecast_lines(parts: Sequence[Forecasts], for_version_3: bool) -> Iterator[pa.StringArray]:
    """3.x gets no `outlook`: it does not say which of two writes to a point wins, and makes a file for each time.

    Its tables have 500 columns at most, so there `forecast` takes only names of which there is a fixed number.
    """
    # A backlog of several hours goes station by station, which takes InfluxDB a third of the time.
    for forecasts in Forecasts.by_station(parts, _ROWS):
        plain = forecasts
        if for_version_3:
            plain = forecasts.take(np.array([_is_known(name) for name in plain.parameters])[plain.parameter])
        else:
            yield _outlook(forecasts)
        if len(plain.origin):
            yield _plain(plain)
        yield _curves(forecasts)  # last, so that a curve which is found stored has its plain numbers too


def curve_rows(points: pd.DataFrame, lead: int) -> Iterator[tuple[Any, ...]]:
    """The time forecast for, the parameter and its deciles, from points of `curve`."""
    for field in (name for name in points.columns if name.endswith(_PACKED)):
        for origin, step, packed in points[["time", "step", field]].dropna().to_numpy().tolist():
            curve = np.frombuffer(b64decode(packed), "<f4").reshape(-1, len(DECILE_NAMES) + 1)
            if 1 <= lead <= len(curve):
                yield origin + lead * step, field.removesuffix(_PACKED), *curve[lead - 1, :-1].tolist()


def plain_rows(points: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
    """The same from points of `forecast`, which before there were curves held every lead and decile."""
    for name in (column.removesuffix("_q50") for column in points.columns if column.endswith("_q50")):
        known = points.dropna(subset=f"{name}_q50")
        own = known.reindex(columns=["time", *(f"{name}_{decile}" for decile in DECILE_NAMES)]).astype(object)
        yield from ((moment, name, *deciles) for moment, *deciles in own.to_numpy().tolist())


def _is_known(name: str) -> bool:
    return name in PARAMETERS or name == MAIN_INDEX or name.endswith(ESTIMATE_SUFFIX)


def _curves(forecasts: Forecasts) -> pa.StringArray:
    values = np.concatenate([forecasts.quantiles, forecasts.chance[:, :, None]], axis=2).astype("<f4")
    packed = pa.array([b64encode(curve) for curve in values], pa.string())
    names = pick((f'{key(name)}{_PACKED}="' for name in forecasts.parameters), forecasts.parameter)
    first = forecasts.offsets[:-1]
    return join(
        heads("curve", forecasts.stations, forecasts.station[first]),
        listed(join(names, packed, '"'), forecasts.offsets),
        f",model={text(forecasts.model)},step={forecasts.step}i ",
        numbers(forecasts.origin[first]),
        "\n",
    )


def _plain(forecasts: Forecasts) -> pa.StringArray:
    horizon = forecasts.chance.shape[1]
    leads = np.unique(np.minimum([*PLAIN_LEADS, horizon], horizon))
    columns = _band(forecasts, leads) | {"chance": forecasts.chance[:, leads - 1].round(3)}
    measurements = [f"forecast,lead={lead}" for lead in leads]
    written = np.ones((len(forecasts.offsets) - 1, len(leads)), np.bool_)
    return _by_lead(forecasts, leads, written, measurements, columns, f",model={text(forecasts.model)}")


def _outlook(forecasts: Forecasts) -> pa.StringArray:
    """Each station's last forecast, which overwrites the one before it."""
    last = np.zeros(len(forecasts.stations), np.int64)
    last[forecasts.station] = forecasts.origin
    forecasts = forecasts.take(forecasts.origin == last[forecasts.station])
    leads = np.arange(1, forecasts.chance.shape[1] + 1)
    # Counted from 1970 and not from the origin, so that the next forecast overwrites the same times.
    steps = forecasts.origin[forecasts.offsets[:-1], None] // forecasts.step + leads
    written = (leads <= _NEAR) | (steps % _FAR_EVERY == 0)
    return _by_lead(forecasts, leads, written, ["outlook"] * len(leads), _band(forecasts, leads))


def _band(forecasts: Forecasts, leads: Ints) -> dict[str, Floats]:
    return {name: forecasts.quantiles[:, leads - 1, decile] for name, decile in _BAND.items()}


def _by_lead(
    forecasts: Forecasts,
    leads: Ints,
    written: Bools,
    measurements: Sequence[str],
    columns: dict[str, Floats],
    more: str = "",
) -> pa.StringArray:
    """Lines at the times forecast for. `written` is by station and origin, and lead; each column by row and lead."""
    first, sizes = forecasts.offsets[:-1], np.diff(forecasts.offsets)
    # Lines go station by station, so that a request names few series.
    issue, lead = np.nonzero(written)
    ends = np.cumsum(sizes[issue])
    row = np.arange(ends[-1]) + np.repeat(first[issue] + sizes[issue] - ends, sizes[issue])
    values = np.stack(list(columns.values()), axis=2)[row, np.repeat(lead, sizes[issue])].ravel()
    keys = (forecasts.parameter[row, None] * len(columns) + np.arange(len(columns))).ravel()
    known = np.isfinite(values)
    choices = (f"{key(parameter)}_{name}=" for parameter in forecasts.parameters for name in columns)
    fields = join(pick(choices, keys[known]), numbers(values[known]))
    return join(
        pick(measurements, lead),
        heads("", forecasts.stations, forecasts.station[first][issue]),
        listed(fields, np.append(0, np.cumsum(known)[ends * len(columns) - 1])),
        f"{more} ",
        numbers(forecasts.origin[first][issue] + leads[lead] * forecasts.step),
        "\n",
    )
