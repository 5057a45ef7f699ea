"""`sondecast run` as a utility has it: with a broker, a receiver, and readings of the present."""

import json
import time

from sondecast.domain.clock import MINUTE, SECOND, to_datetime
from tests.field.bench import water
from tests.servers import wait_for
from tests.services import send


class Plant:
    """`sondecast run` with a broker and a webhook of its own."""

    def __init__(self, folder, broker, hook, service):
        self.folder, self.broker, self.hook, self._service = folder, broker, hook, service
        self.now = time.time_ns() // SECOND * SECOND
        self._told = []

    def start(self, settings="", *options):
        self.folder.mkdir(exist_ok=True)
        receiver = f'[notify]\nsettle = 1\n[notify.receivers.duty]\nurl = "json://{self.hook.address}"\n'
        (self.folder / "sondecast.toml").write_text(f"{settings}\n{receiver}")
        self.run = self._service("run", "--mqtt", self.broker.url, *options, folder=self.folder).wait_ready()
        return self

    def past(self, count, until=0, every=15 * MINUTE, **instead):
        """Samples of which the last is `until` from the test's start."""
        times = [self.now + until - number * every for number in reversed(range(count))]
        return [(moment, water(moment, **instead)) for moment in times]

    def send(self, station, rows, packed=True):
        """Returns once the engine has taken them."""
        objects = [{"time": to_datetime(moment).isoformat(), **values} for moment, values in rows]
        payloads = [objects] if packed else objects
        send(self.broker, [(f"water/{station}/readings", json.dumps(payload)) for payload in payloads])
        self.settle()

    def settle(self):
        """Wait for all that was published so far to be on the board."""
        mark = time.time_ns() // 1000 % 10**9
        send(self.broker, [("water/mark/readings", json.dumps({"level": mark}))])
        wait_for(lambda: [own["value"] for own in self.station("mark").get("parameters", [])] == [mark])

    def station(self, name):
        return self.run.get(f"/api/stations/{name}") or {}

    def alarms(self, station):
        return {alarm["key"]: alarm for alarm in self.station(station).get("alarms", [])}

    def act(self, station, action, key="", **more):
        self.run.post("/api/commands", {"station": station, "action": action, "key": key, "operator": "ana", **more})
        self.settle()

    def trail(self, station):
        return self.run.get(f"/api/transitions?station={station}")[::-1]

    def problems(self):
        return self.run.get("/api/health")["problems"]

    def told(self, text=""):
        """The lines so far, of all notifications, that hold this text."""
        while not self.hook.got.empty():
            self._told += self.hook.got.get()["message"].splitlines()
        return [line for line in self._told if text in line]
