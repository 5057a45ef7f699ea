"""The server's CPU time for each route, at 5 and 5,000 stations, and an alarm's delay from the board to the screen.

Run as `python -m benchmarks.web`. One station in ten has an alarm. The store answers from memory, so the history
routes show the page's own cost. "Changed" is the first request after every station has posted and an alarm has moved.
"""

import json
import statistics
import time
from dataclasses import replace
from functools import cache
from http.client import HTTPConnection

import click

from sondecast.alarms.records import Transition
from sondecast.domain.clock import MINUTE
from sondecast.domain.readings import Reject
from tests.servers import find_program
from tests.web.scene import Scene, alarm

STATION = "/api/stations/site-0"
ROUTES = [
    "/healthz",
    "/api/health",
    "/api/session",
    "/api/live",
    "/api/overview",
    "/api/overview?q=site-3",
    "/api/stations?limit=50",
    "/api/stations",
    "/api/alarms?limit=100",
    STATION,
    f"{STATION}/forecast",
    f"{STATION}/index-forecast",
    f"{STATION}/explanation",
    f"{STATION}/history?lead=6",
    f"{STATION}/history?lead=6&hours=720",
    f"{STATION}/readings.csv",
    "/api/transitions",
    "/api/transitions.csv",
    "/api/rejects",
    "/api/faults",
    "/api/commands",
    "/metrics",
]
COMMAND = json.dumps({"station": "site-0", "action": "shelve", "key": "limit:ph", "minutes": 5})
WATCH = """() => new Promise((seen) => new MutationObserver((_, observer) => {
    if (!document.querySelector("#strip").textContent.includes(window.wanted)) return;
    observer.disconnect();
    requestAnimationFrame(() => seen(Date.now() / 1000));
}).observe(document.querySelector("#strip"), {subtree: true, childList: true, characterData: true}))"""


def fleet(size):
    scene = Scene()
    for number in range(size):
        name = f"site-{number}"
        scene.add(name, *([] if number % 10 else [alarm(name, priority="low")]))
    store = scene.store
    store.interval = MINUTE
    store.readings, store.indices, store.forecasts = map(cache, (store.readings, store.indices, store.forecasts))
    store.trail = [Transition("1", "site-0", time.time_ns(), "k", "limit", "", "raised", "normal", "low", "pH")] * 200
    store.rejected = [Reject(time.time_ns(), "water/a/readings", "Not JSON.", "{")] * 200
    return scene


def server_milliseconds(connection, route):
    """This thread is the client, and every other is the server's."""
    began = time.process_time() - time.thread_time()
    body = COMMAND if route == "/api/commands" else None
    headers = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}
    connection.request("POST" if body else "GET", route, body, headers)
    response = connection.getresponse()
    size = len(response.read())
    assert response.status < 300, route
    return (time.process_time() - time.thread_time() - began) * 1000, size


def time_routes(scene, url):
    connection = HTTPConnection(url.removeprefix("http://"))
    for route in ROUTES:
        changed = []
        for _ in range(5):
            scene.board.post([replace(status) for status in scene.board.stations.values()])
            scene.board.alarm_version += 1
            changed.append(server_milliseconds(connection, route)[0])
        steady, sizes = zip(*(server_milliseconds(connection, route) for _ in range(9)), strict=True)
        print(f"{route:52}{statistics.median(steady):9.1f}{statistics.median(changed):9.1f}{sizes[0] / 1000:9.1f}")


def time_page(scene, url):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_program("chromium")).new_page()
        page.goto(url)
        page.wait_for_selector(".tile")
        delays = []
        for number in range(20):
            page.evaluate(f"window.wanted = 'alarm {number}.'; window.seen = ({WATCH})(); 0")
            time.sleep(0.2 + number * 0.037)
            posted = time.time()
            scene.add("site-1", alarm("site-1", message=f"alarm {number}."))
            delays.append((page.evaluate("window.seen") - posted) * 1000)
        print(f"Board to screen: median {statistics.median(delays):.0f} ms, worst of 20 {max(delays):.0f} ms")
        began, statuses = time.process_time() - time.thread_time(), list(scene.board.stations.values())
        for _ in range(10):
            scene.board.post([replace(status) for status in statuses])
            time.sleep(1)
        share = (time.process_time() - time.thread_time() - began) / 10
        print(f"An open overview, with every station posting each second: {share:.1%} of a core")


@click.command()
@click.option("--browser/--no-browser", default=True, help="Also time the page in Chromium.")
def main(browser):
    for size in (5, 5000):
        scene = fleet(size)
        print(f"\n{f'{size} stations':52}{'ms':>9}{'changed':>9}{'kB':>9}")
        with scene.served() as server:
            time_routes(scene, server.url)
            if browser:
                time_page(scene, server.url)


if __name__ == "__main__":
    main()
