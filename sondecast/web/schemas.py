"""The shapes of the API's requests and replies. Times are RFC 3339 in UTC, and NaN is sent as null."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from sondecast.alarms import records
from sondecast.domain.clock import iso
from sondecast.web.settings import Role

Time = Annotated[int, PlainSerializer(iso), WithJsonSchema({"type": "string", "format": "date-time"})]
Numbers = list[float | None]
UnixSeconds = Annotated[list[float], Field(description="Seconds since 1970, UTC.")]


class Reply(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Alarm(Reply):
    station: str
    key: str
    kind: records.Kind
    subject: str
    priority: records.Priority
    state: records.State
    active: bool
    message: str
    raised: Time
    group: str
    late: bool
    value: float | None
    parameters: tuple[str, ...]
    expected: Time | None
    cleared: Time | None
    shelved_until: Time | None
    operator: str
    comment: str


class Transition(Reply):
    id: str
    station: str
    time: Time
    key: str
    kind: str
    subject: str
    event: records.Event
    state: records.State
    priority: records.Priority
    message: str
    group: str
    value: float | None
    expected: Time | None
    operator: str
    comment: str


class Reject(Reply):
    received: Time
    source: str
    station: str
    reason: str
    payload: str


class Outlook(Reply):
    """The latest forecast of one parameter or index. Value k, from 1, is for `origin` plus k steps."""

    origin: Time
    step_seconds: float
    q10: Numbers
    q30: Numbers
    q50: Numbers
    q70: Numbers
    q90: Numbers
    peak_chance: float | None = Field(description="The highest chance, in any step, of being outside the limits.")
    breach_at: Time | None = Field(description="When a breach is expected.")


class Parameter(Reply):
    name: str
    label: str
    unit: str
    time: Time
    value: float | None
    flag: str
    low: float | None
    high: float | None
    no_forecast: str
    skill: float | None
    coverage: float | None
    outlook: Outlook | None


class Index(Reply):
    name: str
    label: str
    higher_is_better: bool
    limit_set: str
    alarm_at: float | None
    time: Time | None
    value: float | None
    grade: str
    worst: str
    inputs: tuple[str, ...]
    reason: str
    estimate: bool = Field(description="From a lab model, not from the index's formula.")
    unusual_inputs: bool
    beyond: tuple[str, ...] = Field(description="Inputs past their own limit, however good the index looks.")
    missing: tuple[str, ...] = Field(
        description="Inputs that have stopped or failed, without which it may look better."
    )
    low: float | None = Field(description="With `high`, an estimate's 80 % interval.")
    high: float | None
    outlook: Outlook | None = None


class StationSummary(Reply):
    station: str
    replay: bool
    time: Time = Field(description="Of the newest reading.")
    received: Time
    stale_at: Time = Field(description="From when the station counts as silent.")
    profile: str
    maintenance_until: Time | None
    wqi: float | None
    grade: str
    estimate: bool
    beyond: tuple[str, ...]
    missing: tuple[str, ...]
    priority: records.Priority | None = Field(description="Of the most urgent alarm that is not set aside.")
    state: records.State | None
    alarm_count: int


class Station(StationSummary):
    model: str | None
    parameters: list[Parameter]
    indices: list[Index]
    alarms: list[Alarm]


class Overview(Reply):
    total: int
    stations: list[Station]


class AlarmList(Reply):
    total: int
    alarms: list[Alarm]


class ForecastRow(Reply):
    station: str
    parameter: str
    time: Time
    q10: float | None
    q20: float | None
    q30: float | None
    q40: float | None
    q50: float | None
    q60: float | None
    q70: float | None
    q80: float | None
    q90: float | None
    chance: float | None = Field(description="Of being outside the limits.")


class Explanation(Reply):
    ranks: list[int] = Field(description="Of the Tucker decomposition: parameter, delay, time.")
    error: float | None = Field(description="Its relative reconstruction error.")
    drew_on: dict[str, dict[str, float | None]] = Field(description="Each parameter's share of attention.")


class Points(Reply):
    time: UnixSeconds
    value: Numbers


class Trace(Points):
    """Usable values, with a null in each gap. Flagged values are also listed apart."""

    suspect: Points
    fail: Points


class EarlierForecast(Reply):
    time: UnixSeconds
    q10: Numbers
    q50: Numbers
    q90: Numbers


class StationHistory(Reply):
    start: Time
    end: Time
    readings: dict[str, Trace]
    indices: dict[str, Points]
    forecasts: dict[str, EarlierForecast]


class Health(Reply):
    ready: bool
    problems: dict[str, str]
    last_message: Time | None
    counters: dict[str, int]
    gauges: dict[str, float | None]


class Tally(Reply):
    """Of live stations: replays are left out."""

    high: int
    medium: int
    low: int
    unacknowledged: int
    set_aside: int
    most_urgent: Alarm | None = Field(description="Of those that await acknowledgement.")


class Live(Reply):
    now: float = Field(description="The server's clock, in seconds since 1970.")
    version: int
    alarm_version: int
    stations: int
    alarms: Tally
    health: Health


class Session(Reply):
    name: str | None = Field(description="Null where there is no sign-in.")
    role: Role
    longest_shelving_minutes: float
    longest_maintenance_minutes: float


class SignIn(BaseModel):
    name: str = Field(max_length=128)
    password: str = Field(max_length=1024)


class CommandRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    station: str = Field(max_length=256)
    action: records.Action
    key: str = Field("", max_length=256, description="The alarm's key. Maintenance takes none.")
    comment: str = Field("", max_length=1000)
    minutes: float | None = Field(None, gt=0, description="How long shelving or maintenance lasts.")
    operator: str = Field("", max_length=128, description="Your name. Used only where there is no sign-in.")


class Accepted(Reply):
    station: str
    action: records.Action
    key: str
    time: Time
    operator: str
    until: Time | None


AlarmView = Literal["all", "standing", "unacknowledged", "set_aside", "replays"]
