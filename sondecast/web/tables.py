"""A station's charts as tables."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sondecast.engine.board import StationForecast
from sondecast.engine.history import History, pages
from sondecast.engine.outputs import DECILE_NAMES, Forecasts

_CHART_COLUMNS = ["kind", "name", "time", "value", "flag", "class", "lead", *DECILE_NAMES]


def forecasts(
    store: History, station: str, start: int, end: int, lead: int, latest: StationForecast | None
) -> pd.DataFrame:
    """Those made `lead` steps before each time of the span, and then the latest if the span reaches its origin."""
    earlier = store.forecasts(station, start, end, lead).assign(lead=lead)
    if latest is None or not latest.parameters or end < latest.origin:
        return earlier
    rows = np.arange(len(latest.parameters))
    columns = rows * 0, rows, np.full(len(rows), latest.origin), latest.quantiles, latest.chance
    ahead = Forecasts(latest.model, latest.step, (station,), latest.parameters, *columns).to_frame()[list(earlier)]
    return pd.concat([earlier, ahead], ignore_index=True).drop_duplicates(["time", "parameter", "lead"])


def chart(
    store: History, station: str, start: int, end: int, lead: int, latest: StationForecast | None
) -> Iterator[pd.DataFrame]:
    """A row for each reading, index value and forecast that the charts draw."""
    for page in pages(store.readings, station, start, end):
        yield page.rename(columns={"parameter": "name"}).assign(kind="reading").reindex(columns=_CHART_COLUMNS)
    for page in pages(store.indices, station, start, end):
        yield page.rename(columns={"index": "name"}).assign(kind="index").reindex(columns=_CHART_COLUMNS)
    made = forecasts(store, station, start, end, lead, latest)
    yield made.rename(columns={"parameter": "name"}).assign(kind="forecast").reindex(columns=_CHART_COLUMNS)
