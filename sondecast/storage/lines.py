"""Outputs as InfluxDB line protocol, built a column at a time. Every number that may hold a fraction is a float."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sondecast.alarms.records import Transition, key_of
from sondecast.domain.arrays import Ints
from sondecast.domain.flags import GOOD
from sondecast.domain.readings import Readings, Reject
from sondecast.engine.outputs import DECILE_NAMES, Forecasts, IndexValues, Outputs
from sondecast.storage.store import fingerprint

_FORECAST_ROWS = 180  # under 2 MB of lines
_KEY_ESCAPES = str.maketrans({",": r"\,", " ": r"\ ", "=": r"\="})
_TEXT_ESCAPES = str.maketrans({"\\": r"\\", '"': r"\""})


def lines_of(outputs: Sequence[Outputs], deciles: Sequence[int]) -> Iterator[pa.StringArray]:
    """Alarms first and forecasts last. Each line ends with a newline."""
    texts = [
        line for each in outputs for line in (*map(_transition, each.transitions), *map(reject_line, each.rejects))
    ]
    yield pa.array(texts, pa.string())
    for each in outputs:
        readings, flagged = each.readings, each.flags != GOOD
        yield from map(_index, each.indices)
        if flagged.any():
            marked = readings.keep(flagged).take(np.unique(readings.row[flagged]))
            yield _samples("flag", marked, _join(_numbers(each.flags[flagged]), "i"))
        if len(readings):  # last, so that a reading which is found stored has its flags and indices too
            yield _samples("reading", readings, _numbers(readings.value))
    # InfluxDB spends more on each series and field in a request than on each value. A backlog of several hours
    # therefore goes station by station, which takes it a third of the time.
    for forecasts in Forecasts.by_station([part for each in outputs for part in each.forecasts], _FORECAST_ROWS):
        yield _forecast(forecasts, deciles)


def reject_line(reject: Reject) -> str:
    # Rejects from one message share a time, and points that share a time and tags overwrite each other.
    time = reject.received - reject.received % 1_000_000 + fingerprint(reject) % 1_000_000
    return _line("reject", {}, vars(reject), time)


def read_text(stored: str | None) -> str:
    """Undo `_text`."""
    return json.loads(f'"{stored or ""}"')


def _text(text: str) -> str:
    """JSON's escapes stand for control characters, which the servers' parsers do not treat alike."""
    return f'"{json.dumps(text, ensure_ascii=False)[1:-1].translate(_TEXT_ESCAPES)}"'


def _key(name: str) -> str:
    return name.translate(_KEY_ESCAPES)


def _numbers(values: np.ndarray) -> pa.StringArray:
    return pc.cast(pa.array(values), pa.string())


def _pick(choices: Iterable[str], codes: Ints) -> pa.StringArray:
    return pa.array(list(choices), pa.string()).take(codes)


def _join(*parts: pa.StringArray | str) -> pa.StringArray:
    return pc.binary_join_element_wise(*parts, "")


def _listed(fields: pa.StringArray, offsets: Ints) -> pa.StringArray:
    return pc.binary_join(pa.ListArray.from_arrays(offsets.astype(np.int32), fields), ",")


def _heads(measurement: str, stations: Sequence[str], station: Ints) -> pa.StringArray:
    return _pick((f"{measurement},station={_key(name)} " for name in stations), station)


def _samples(measurement: str, readings: Readings, values: pa.StringArray) -> pa.StringArray:
    fields = _join(_pick((f"{_key(name)}=" for name in readings.parameters), readings.parameter), values)
    heads = _heads(measurement, readings.stations, readings.station)
    return _join(heads, _listed(fields, readings.offsets), " ", _numbers(readings.time), "\n")


def _index(values: IndexValues) -> pa.StringArray:
    input_lists, listed = values.input_lists()
    return _join(
        _heads(f"wqi,index={_key(values.name)}", values.stations, values.station),
        "value=",
        _numbers(values.value),
        _pick((f",class={_text(name)}" for name in values.classes), values.grade),
        _pick(("", *(f",worst={_text(name)}" for name in values.inputs)), values.worst + 1),
        _pick((f",inputs={_text(names)}" for names in input_lists), listed),
        *(part for name, extra in values.extras.items() for part in (f",{name}=", _numbers(extra))),
        f",limit_set={_text(values.limit_set)} ",
        _numbers(values.time),
        "\n",
    )


def _forecast(forecasts: Forecasts, deciles: Sequence[int]) -> pa.StringArray:
    """A line for each station, origin and lead, in order of lead."""
    rows, horizon, _ = forecasts.quantiles.shape
    chosen = [level // 10 - 1 for level in deciles]
    names = (*(DECILE_NAMES[column] for column in chosen), "chance")
    chance = forecasts.chance.round(3)[:, :, None]
    values = np.concatenate([forecasts.quantiles[:, :, chosen], chance], axis=2).transpose(1, 0, 2).ravel()
    keys = np.tile((forecasts.parameter[:, None] * len(names) + np.arange(len(names))).ravel(), horizon)
    known = np.isfinite(values)
    choices = (f"{_key(parameter)}_{name}=" for parameter in forecasts.parameters for name in names)
    fields = _join(_pick(choices, keys[known]), _numbers(values[known]))

    first = forecasts.offsets[:-1]
    starts = np.append((np.arange(horizon)[:, None] * rows + first).ravel() * len(names), len(values))
    lead = np.repeat(np.arange(horizon), len(first))
    return _join(
        _pick((f"forecast,lead={number + 1}" for number in range(horizon)), lead),
        _heads("", forecasts.stations, np.tile(forecasts.station[first], horizon)),
        _listed(fields, np.concatenate([[0], np.cumsum(known)])[starts]),
        f",model={_text(forecasts.model)} ",
        _numbers(np.tile(forecasts.origin[first], horizon) + (lead + 1) * forecasts.step),
        "\n",
    )


def _transition(transition: Transition) -> str:
    fields = dict(vars(transition))
    tags = {name: fields.pop(name) for name in ("event", "kind", "station", "subject")}
    # Points that share a time and tags overwrite each other, and `limit:ph:was-low` has the tags of `limit:ph`.
    variant = transition.key.removeprefix(key_of(transition.kind, transition.subject))
    time = fields.pop("time") + zlib.crc32(variant.encode()) % 997
    value = None if transition.value is None or not np.isfinite(transition.value) else float(transition.value)
    return _line("alarm", tags, fields | {"value": value}, time)


def _line(measurement: str, tags: Mapping[str, str], fields: Mapping[str, str | float | None], time: int) -> str:
    def written(value: str | float) -> str:
        return _text(value) if isinstance(value, str) else repr(value) if isinstance(value, float) else f"{value}i"

    head = ",".join([measurement, *(f"{name}={_key(value)}" for name, value in tags.items() if value)])
    return (
        f"{head} {','.join(f'{name}={written(value)}' for name, value in fields.items() if value is not None)} {time}\n"
    )
