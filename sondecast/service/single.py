"""`run`: the whole pipeline in one process."""

import secrets
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from sondecast.domain.errors import SondecastError
from sondecast.engine.board import Board
from sondecast.ingest.service import Ingest
from sondecast.service.console import open_console
from sondecast.service.host import Host
from sondecast.service.models import ModelKeeper, build_engine
from sondecast.service.rebuilding import Rebuilder
from sondecast.settings import Settings
from sondecast.storage.database import set_aside_if_damaged
from sondecast.storage.queue import JOURNAL, DiskQueue
from sondecast.storage.snapshots import Snapshots
from sondecast.storage.spool import Spool
from sondecast.storage.store import open_store
from sondecast.stream.local import LocalStream
from sondecast.stream.processor import Processor
from sondecast.stream.records import Arrival, Record, encode


def run(host: Host, settings: Settings, on_ready: Callable[[], object] = lambda: None) -> None:
    folder = settings.data_dir
    if not host.claim(folder / "run.lock"):
        raise SondecastError(f"Another sondecast is running in {folder}. Stop it, or choose another --data-dir.")
    damage = {name: set_aside_if_damaged(folder / name) for name in (JOURNAL, "state.db")}
    store, journal, board = open_store(settings.influx, folder), DiskQueue(folder / JOURNAL), Board()

    def append(*records: Record) -> None:
        journal.append([encode(record) for record in records])

    def explain(station: str) -> dict[str, Any] | None:
        with suppress(TimeoutError):
            return processor.call(lambda engine: engine.explain(station), 3)
        return None

    spool = Spool(folder / "spool.db", store, settings.store)
    ingest = Ingest(settings.ingest, settings.mqtt, lambda *taken: append(Arrival(*taken)), _client_id(folder), folder)
    processor = Processor(build_engine(settings), spool, board.post, lambda: ingest.health().ready)
    if damage[JOURNAL]:
        processor.passing.report("log_damage", f"{damage[JOURNAL]} Readings and commands in it may be lost.")
    if damage["state.db"]:
        processor.losses.add_everything()
    stream = LocalStream(processor, journal, host.enter_context(closing(Snapshots(folder / "state.db"))))
    url = open_console(host, settings, board, store, lambda commands: append(*commands), explain)
    host.run(spool)
    host.run(stream)
    host.run(Rebuilder(processor, store, lambda: spool.drain(2), append))
    host.run(ModelKeeper(settings, processor, store, append))
    host.run(ingest)
    print(f"The page is at {url}", flush=True)
    host.wait(on_ready)


def _client_id(folder: Path) -> str:
    """The broker keeps messages for this id while the process is away. A second installation must not take them."""
    path = folder / "client-id"
    if not path.exists() or not path.read_text().strip():
        path.write_text(f"sondecast-{secrets.token_hex(6)}\n")
    return path.read_text().strip()
