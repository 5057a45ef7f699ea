"""What is particular to InfluxDB: its refusals and its sign-in."""

from contextlib import closing, suppress
from dataclasses import replace

import pandas as pd
import pytest
import requests

from sondecast.domain.clock import HOUR
from sondecast.domain.readings import Readings, Reject
from sondecast.engine.engine import Engine
from sondecast.engine.history import StoreUnavailable
from sondecast.engine.settings import EngineSettings
from sondecast.storage.influx import InfluxStore
from sondecast.storage.settings import InfluxSettings
from tests.faults.proxy import Proxy
from tests.servers import Influx, free_port
from tests.services import river


@pytest.fixture
def outputs():
    return [Engine(EngineSettings(), None).step(Readings.from_frame(river(days=1)))]


def test_a_refused_line_is_kept_as_a_reject_and_blocks_nothing(influx, outputs):
    store = InfluxStore(InfluxSettings(url=influx.url))
    store.connect()
    table = river(days=1).assign(odd=None)
    table.loc[40, "odd"] = 1.5
    moment = table["time"][0].value
    requests.post(f"{influx.url}/write?db=sondecast", f'reading,station=x odd="text" {moment}').raise_for_status()
    store.write([Engine(EngineSettings(), None).step(Readings.from_frame(table.astype({"odd": float})))])
    assert influx.query("SELECT count(ph) FROM reading")[0]["count"] == 95
    (reject,) = store.rejects(5)
    assert "conflict" in reject.reason and "odd=1.5" in reject.payload


def test_a_request_that_is_too_large_is_halved(start_server, outputs):
    server = start_server(Influx, "max-body-size = 2000")
    InfluxStore(InfluxSettings(url=server.url)).write(outputs)
    assert server.query("SELECT count(ph) FROM reading")[0]["count"] == 96
    assert not server.query("SELECT * FROM reject")


def test_a_password_is_used_and_never_shown(start_server, outputs):
    server = start_server(Influx, "auth-enabled = true")
    requests.post(f"{server.url}/query", {"q": "CREATE USER boss WITH PASSWORD 's3/cret' WITH ALL PRIVILEGES"})
    with pytest.raises(StoreUnavailable, match=r"401.*password") as refusal:
        InfluxStore(InfluxSettings(url=server.url.replace("//", "//boss:wr0ng@"))).write(outputs)
    assert "wr0ng" not in str(refusal.value)
    store = InfluxStore(InfluxSettings(url=server.url.replace("//", "//boss:s3/cret@")))
    store.write(outputs)
    assert store.stations() == ["weir"]


def test_a_dropped_database_is_created_again(influx, outputs):
    store = InfluxStore(InfluxSettings(url=influx.url))
    store.write(outputs)
    requests.post(f"{influx.url}/query", {"q": "DROP DATABASE sondecast"})
    with pytest.raises(StoreUnavailable, match="404"):
        store.write(outputs)
    store.write(outputs)
    assert store.stations() == ["weir"]


def test_an_absent_server_is_named(outputs):
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(StoreUnavailable, match=f"Cannot reach InfluxDB at {url}.*refused"):
        InfluxStore(InfluxSettings(url=url)).write(outputs)


def test_a_backlog_in_many_parts_is_stored_whole_with_the_chosen_deciles(influx, forecaster):
    engine, table = Engine(EngineSettings(), forecaster), river([f"s{number}" for number in range(12)], days=1.5)
    outputs = [engine.step(Readings.from_frame(table[first : first + 100])) for first in range(0, len(table), 100)]
    store = InfluxStore(InfluxSettings(url=influx.url, deciles="band"))
    store.write(outputs)
    made = pd.concat(part.to_frame() for each in outputs for part in each.forecasts).query("parameter == 'do'")
    (counts,) = influx.query("SELECT count(/^do_q/) FROM forecast")
    assert counts == {"time": 0} | {f"count_do_q{level}": len(made) for level in (10, 50, 90)}
    stored = store.forecasts("s7", 0, 2**62, 3).query("parameter == 'do'")
    assert stored["q90"].tolist() == pytest.approx(made.query("station == 's7' and lead == 3")["q90"].tolist())
    assert stored["q20"].isna().all()


def test_a_long_write_gets_through_a_server_that_keeps_timing_out(influx, outputs, monkeypatch):
    monkeypatch.setattr("sondecast.storage.influx._REQUEST_BYTES", 1500)
    with Proxy(influx.url) as proxy:
        proxy.flaky, store = True, InfluxStore(InfluxSettings(url=proxy.url))
        with pytest.raises(StoreUnavailable, match=r"answered 500: made to fail\.$"):
            store.write(outputs)
        for _ in range(20):
            with suppress(StoreUnavailable):
                store.write(outputs)
                break
    assert proxy.faults_served > 3
    assert influx.query("SELECT count(ph) FROM reading")[0]["count"] == len(influx.query("SELECT value FROM wqi")) == 96


def test_a_server_that_cuts_its_answers_short_gives_the_same_history(start_server):
    spikes = river(days=1).assign(station="a")
    spikes = pd.concat([spikes, spikes.assign(station="b", time=spikes["time"] + pd.Timedelta("1s"))])
    spikes.loc[spikes["time"].dt.hour % 4 == 0, "ph"] = 3
    outputs = Engine(EngineSettings(), None).step(Readings.from_frame(spikes))
    rejects = [Reject(number * HOUR, "udp", "Not JSON.") for number in range(50)]
    answers = []
    for limit in (0, 4):
        server = start_server(Influx, f"max-row-limit = {limit}")
        with closing(InfluxStore(InfluxSettings(url=server.url))) as store:
            store.connect()
            store.write([replace(outputs, rejects=rejects)])
            tables = store.readings("a", 0, 2**62), store.indices("a", 0, 2**62)
            lists = store.transitions(None, 0, 2**62, 1000), store.transitions("b", 0, 2**62, 5), store.rejects(45)
            answers.append([*(table.to_dict("records") for table in tables), *lists])
    for whole, pieced in zip(*answers, strict=True):
        assert len(whole) > 4 and sorted(map(str, pieced)) == sorted(map(str, whole))


@pytest.mark.parametrize("name", ["' OR station != '", "\\' OR station =~ /./ --", "a\\", "a\nb", "a\rb", "a\0b"])
def test_a_name_stays_text_in_a_query(influx, outputs, name):
    with closing(InfluxStore(InfluxSettings(url=influx.url))) as store:
        store.connect()
        store.write(outputs)
        assert store.newest(outputs[0].readings.stations[0]) and store.newest(name) is None
