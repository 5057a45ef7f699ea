"""The alarm manual's rules, over seeded mixtures of sampling rates, uploads, orders, clocks and restarts."""

import random

import pytest

from sondecast.domain.clock import DAY, HOUR, MINUTE, SECOND
from sondecast.domain.flags import FAIL
from tests.field.bench import T0, Station

RATES = [10 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, 30 * MINUTE, HOUR, 4 * HOUR, DAY]
GROSS = [
    ("ph", 3.0, "below"),
    ("ph", 11.0, "above"),
    ("do", 1.0, "below"),
    ("do", 0.0, "below"),
    ("ec", 5000.0, "above"),
]
CLOCKS = [11 * MINUTE, 3 * HOUR, 73 * 365 * DAY, -HOUR, -DAY, -7 * 365 * DAY, -T0]
AWAITING = ("unacknowledged", "returned")


class Link:
    """How a station's samples reach the engine."""

    def __init__(self, chance, station, orders=("oldest first", "newest first", "shuffled")):
        self.chance, self.station = chance, station
        self.size = min(chance.choice([1, 1, 4, 48, 150]), max(12 * HOUR // station.every, 1))
        self.packed, self.order = chance.random() < 0.4, chance.choice(orders)
        self.spacing = min(chance.choice([SECOND // 100, SECOND]), station.every // 200)

    def __repr__(self):
        return f"every {self.station.every / SECOND} s, {self.size} at a time, packed {self.packed}, {self.order}"

    def send(self, rows, clock=0):
        for start in range(0, len(rows), self.size):
            upload = [(time + clock, values) for time, values in rows[start : start + self.size]]
            arrival = upload[-1][0] - clock + SECOND
            if self.packed:
                self.station.upload(upload, arrival)
            else:
                if self.order != "oldest first":
                    upload.reverse() if self.order == "newest first" else self.chance.shuffle(upload)
                for number, row in enumerate(upload):
                    self.station.upload([row], arrival + number * self.spacing)
            if self.chance.random() < 0.03:
                self.station.restart()


def awaiting(station, name, side):
    own = (alarm for alarm in station.status.alarms if (alarm.kind, alarm.subject) == ("limit", name))
    return [alarm for alarm in own if alarm.state in AWAITING and side in alarm.message]


@pytest.mark.parametrize("seed", range(150))
def test_bad_water_is_never_silent(seed):
    chance = random.Random(seed)
    station = Station(chance.choice(RATES))
    link, (name, value, side) = Link(chance, station), chance.choice(GROSS)
    clock = chance.choice([0] * len(CLOCKS) + CLOCKS)
    link.send(station.take(chance.randrange(30, 80)))
    assert not [line for line in station.raised() if line.kind in ("limit", "clock")], link

    length = chance.choice([0, 0, 1, 10]) + (1 if station.every >= 30 * MINUTE else 2)
    rows = (
        station.take(chance.randrange(12)) + station.take(length, **{name: value}) + station.take(chance.randrange(40))
    )
    link.send(rows, clock)
    assert [alarm.priority for alarm in awaiting(station, name, side)][-1:] == ["high"], (link, clock)
    if not clock:
        assert not station.raised("clock"), link
        assert {time for time, _ in rows} <= {time for time, _, _ in station.stored(name)}
    elif abs(clock) > DAY:
        assert station.raised("clock") and len(station.stored(name)) > len(rows), link


@pytest.mark.parametrize("seed", range(100))
def test_an_alarm_says_what_is_true_now_and_an_acknowledgement_covers_no_more(seed):
    chance = random.Random(seed)
    station = Station(chance.choice(RATES))
    link, clock = Link(chance, station, ["oldest first", "newest first"]), chance.choice([0, 0, 0, 3 * HOUR])
    link.order = "oldest first" if clock else link.order
    link.send(station.take(30), clock)
    last = None
    for ph in (chance.choice([9.4, 11.0, 5.2, 3.0]) for _ in range(4)):
        link.send(station.take(8, ph=ph), clock)
        alarm, side, is_grave = station.alarms["limit:ph"], "above" if ph > 7 else "below", ph in (3, 11)
        assert alarm.active and f"is {side}" in alarm.message and alarm.value == ph, link
        is_new = last is None or side != last[0]
        if is_new or (is_grave and last[1] != "high"):
            assert alarm.state == "unacknowledged", link
        elif not is_grave:
            assert alarm.state == "acknowledged", link
        assert alarm.priority == "high" or not is_grave
        last = side, alarm.priority
        station.act("acknowledge", "limit:ph")


@pytest.mark.parametrize("seed", range(60))
def test_maintenance_leaves_no_trace_whenever_its_readings_come(seed):
    def run(with_buffers):
        chance = random.Random(seed)
        station = Station(chance.choice(RATES[:6]))
        link = Link(chance, station, ["oldest first"])
        link.size, link.packed, clock = (link.size, True, 0) if seed % 4 else (1, True, 3 * HOUR)
        link.send(station.take(60), clock)
        before, length = station.take(chance.randrange(3)), chance.randrange(1, 8)
        station.act("start_maintenance", until=station.now + DAY)
        serviced = station.take(length, ph=4.2, turbidity=310, ec=12_880, do=0)
        end, is_late = station.now - station.every // 2, chance.random() < 0.5 and not clock
        if is_late:
            station.act("end_maintenance", time=end)
        link.send(before, clock)
        for row in serviced * with_buffers:
            station.upload([(row[0] + clock, row[1])], end + SECOND if is_late else row[0] + SECOND)
        if not is_late:
            station.act("end_maintenance", time=end)
        link.send(station.take(20) + station.take(5, ph=3) + station.take(10), clock)
        return station, length

    (station, length), (twin, _) = run(True), run(False)
    assert [flag for _, value, flag in station.stored("ph") if value == 4.2] == [FAIL] * length
    told = [
        [
            (line.key, line.event, line.time, line.message)
            for line in own.trail()
            if line.kind not in ("silence", "clock")
        ]
        for own in (station, twin)
    ]
    assert told[0] == told[1] and len(station.raised("limit:ph")) == 1
    indices = [
        [value for each in own.outputs for index in each.indices for value in index.value] for own in (station, twin)
    ]
    assert indices[0] == indices[1]
    assert station.engine.grid.peek(0).values.tobytes() == twin.engine.grid.peek(0).values.tobytes()
