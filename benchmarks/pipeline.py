"""The whole pipeline under load, with mosquitto and InfluxDB on the same machine.

Run as `python -m benchmarks.pipeline latency|fleet|soak|crowd|replay`.
"""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import click
import numpy as np
import pandas as pd

from benchmarks.fleet import fleet, single_messages, traffic, with_weather
from benchmarks.rig import Rig, median
from tests.servers import wait_for

STATIONS = np.arange(1000)


@click.group()
def main():
    pass


def watch_alarms(run, seen, done):
    """Note when each station's pH alarm first shows, asking as the page does."""
    version = -1
    while not done:
        if (latest := run.get(f"/api/live?after={version}")["alarm_version"]) != version:
            version, alarms = latest, run.get("/api/alarms?q=limit:ph&limit=1000")["alarms"]
            for alarm in alarms:
                seen.setdefault(alarm["station"], time.monotonic())


def alarm_delays(rate, seconds, seed):
    minutes, random = max(rate * seconds // len(STATIONS), 30), np.random.default_rng(seed)
    table, breaches = fleet(STATIONS, np.arange(1, minutes + 1)).assign(decides=False), 300
    for station in random.choice(STATIONS, breaches, replace=False):
        rows = np.arange(random.integers(10, minutes - 5), minutes) * len(STATIONS) + station
        table.loc[rows, "ph"] = 5.8 + np.arange(len(rows)) % 3 * 0.01  # a grave breach has a shorter on-delay
        table.loc[rows[2], "decides"] = True
    table = with_weather(table)
    due = table["station"][table.pop("decides").eq(True)]
    messages, seen, done = single_messages(table), {}, []
    with Rig() as rig, ThreadPoolExecutor() as pool:
        run = rig.start(len(STATIONS))
        watching = pool.submit(watch_alarms, run, seen, done)
        try:
            began = rig.send(messages, rate)
            wait_for(lambda: len(seen) == breaches or watching.done(), 300, "every alarm")
        finally:
            done.append(True)
        watching.result()
    return [seen[station] - began - (row - row % 10) / rate for row, station in due.items()]  # they go ten at a time


@main.command()
@click.option("--rate", default=8000, help="Readings a second.")
@click.option("--seconds", default=25)
@click.option("--runs", default=3)
def latency(rate, seconds, runs):
    """From when the reading that completes an alarm's on-delay is due to be sent, to the alarm in the page's answer."""
    delays = np.array([alarm_delays(rate, seconds, seed) for seed in range(runs)])
    assert delays.min() > 0, "An alarm came before the reading that was taken to decide it."
    half, most, every = (median(own, ".2f") for own in np.percentile(delays, [50, 99, 100], axis=1))
    print(f"{delays.shape[1]} alarms at {rate:,} readings/s, in seconds: half {half}, 99 % {most}, all {every}")


def close_hour(rig, numbers, hour):
    """Seconds until all is stored, and until the alarm of a station that breaks a limit just after; and CPU seconds."""
    heard = rig.run.metric("readings_total")
    rig.send(traffic(numbers, [60 * hour - 30]))
    rig.settle(readings=heard + len(numbers))
    messages, forecasts = traffic(numbers, [60 * hour]), hour * len(numbers)
    messages += single_messages(fleet([hour], 60 * hour + np.arange(1, 4)).assign(ph=[5.8, 5.81, 5.8]))
    before, began = rig.cpu(), rig.send(messages)
    sent = time.monotonic()
    wait_for(lambda: "limit:ph" in [own["key"] for own in rig.run.get(f"/api/stations/s{hour:05}")["alarms"]])
    alarmed = time.monotonic() - sent
    # A scrape of the metrics goes through every station, so five a second would take a tenth of the process's time.
    wait_for(lambda: rig.run.get("/api/health")["counters"].get("forecasts", 0) >= forecasts, 1200, every=0.2)
    rig.settle(forecasts=forecasts)
    figures = {"forecast and stored": time.monotonic() - began, "a limit alarm behind them": alarmed}
    assert rig.forecasts_from(60 * hour) == len(numbers)
    return figures | {f"CPU in {name}": used for name, used in (rig.cpu() - before).items()}


@main.command("fleet")
@click.option("--stations", default=10_000)
@click.option("--runs", default=3, help="Hours, one after another.")
def fleet_(stations, runs):
    """Every station closes the same hour. Then a stop, a start, and a kill."""
    with Rig() as rig:
        run = rig.start(stations)
        hours = pd.DataFrame([close_hour(rig, np.arange(stations), hour + 1) for hour in range(runs)])
        for name, seconds in hours.items():
            print(f"{stations:,} stations, {name}: {median(seconds, '.1f')} s")
        print(f"peak memory: {rig.memory('VmHWM'):,.0f} MB", flush=True)
        rig.assert_linked()
        for minute, end in ((60 * runs + 60, run.stop), (60 * runs + 120, run.kill)):
            end()
            began = time.monotonic()
            run.start().wait_ready()
            rig.send(single_messages(fleet([0], [minute])))
            wait_for(lambda minute=minute: rig.forecasts_from(minute), 300, every=0.5)
            print(f"after {end.__name__}: a new forecast was stored {time.monotonic() - began:.1f} s from the start")
        print(f"snapshots: {(run.data_dir / 'state.db').stat().st_size / stations / 1000:.0f} kB a station")


@main.command()
@click.option("--minutes", default=30)
@click.option("--rate", default=8000, help="Readings a second. Fewer are sent while the pipeline is behind.")
def soak(minutes, rate):
    """Memory under a steady load."""
    each, sent = max(rate * 10 // len(STATIONS), 1), 0
    with Rig() as rig:
        run = rig.start(len(STATIONS))
        began, told = time.monotonic(), 0
        while (minute := int(time.monotonic() - began) // 60) < minutes:
            wait_for(lambda sent=sent: run.metric("readings_total") >= (sent - each) * len(STATIONS), 600, every=0.5)
            rig.send(traffic(STATIONS, np.arange(sent + 1, (sent := sent + each) + 1)), rate)
            if minute >= told:
                told, reached = minute + 1, run.metric("readings_total") / (time.monotonic() - began)
                print(f"minute {told}: {rig.memory():,.0f} MB; {reached:,.0f} readings/s so far", flush=True)
        rig.settle(readings=sent * len(STATIONS))
        print(f"{sent * len(STATIONS):,} readings; peak memory {rig.memory('VmHWM'):,.0f} MB")


@main.command()
@click.option("--stations", default=100_000)
@click.option("--parameters", default=5)
def crowd(stations, parameters):
    """Memory once each of many new stations has sent one message."""
    with Rig() as rig:
        run = rig.start(0)
        began = rig.send(single_messages(fleet(np.arange(stations), [1]).iloc[:, : 2 + parameters]))
        rig.settle(readings=stations)
        print(f"judged and stored after {time.monotonic() - began:.0f} s; {rig.memory():,.0f} MB", flush=True)
        wait_for(lambda: run.metric("live_stations") == stations, 3600, every=2)
        print(f"all on the page after {time.monotonic() - began:.0f} s; peak memory {rig.memory('VmHWM'):,.0f} MB")
        print(f"CPU seconds: {rig.cpu().round().to_dict()}", flush=True)


@main.command()
@click.argument("file", type=click.Path(exists=True, resolve_path=True))
def replay(file):
    """A Parquet recording at full speed, through a broker with default settings."""
    table = pd.read_parquet(file)
    with Rig(broker_settings="") as rig:
        rig.start(0)
        before, began = rig.cpu(), time.monotonic()
        command = [sys.executable, "-m", "sondecast", "replay", file, "--mqtt", rig.broker.url, "--speed", "max"]
        subprocess.run(command, check=True, capture_output=True)
        values = table.set_index("station").drop(columns="time")
        rig.settle(readings=values.notna().any(axis=1).sum())
        print(f"{len(table):,} rows in {time.monotonic() - began:.0f} s; CPU: {(rig.cpu() - before).round().to_dict()}")
        print(rig.run.get("/api/health")["counters"])
        stored = pd.DataFrame(rig.influx.query("SELECT count(*) FROM reading GROUP BY station")).set_index("station")
        assert (
            stored[[f"count_{name}" for name in values]].fillna(0).to_numpy() == values.groupby("station").count()
        ).all(axis=None)
        for field, measurement in (("ph_q50", "forecast"), ("value", "wqi"), ("state", "alarm")):
            rows = rig.influx.query(f"SELECT count({field}) FROM {measurement} GROUP BY station")
            print(measurement, {row["station"]: row["count"] for row in rows})


if __name__ == "__main__":
    main()
