"""Asks the store every few seconds whether it is there, so that an outage shows even while nothing is written."""

import threading

from sondecast.domain.errors import SondecastError
from sondecast.engine.health import Health
from sondecast.storage.store import Store

_EVERY = 1.5


class StoreWatch:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.problem = ""
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._run, name="store-watch", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def health(self) -> Health:
        return Health(True, {"store": self.problem} if self.problem else {})

    def _run(self) -> None:
        while not self._stopping.wait(0.5 if self.problem else _EVERY):
            try:
                self._store.ping()
            except SondecastError as error:
                self.problem = str(error)
            else:
                self.problem = ""
