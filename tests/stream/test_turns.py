"""Readings and a backlog of forecasts take turns on the engine."""

import threading
from queue import Queue
from types import SimpleNamespace

from sondecast.engine.settings import EngineSettings
from sondecast.storage.queue import DiskQueue
from sondecast.storage.snapshots import Snapshots
from sondecast.stream.journal_log import JournalLog
from sondecast.stream.losses import Losses
from sondecast.stream.worker import Worker
from tests.servers import wait_for


def test_all_that_comes_during_one_chunk_of_forecasts_is_judged_before_the_next(tmp_path):
    journal, commits, chunks = DiskQueue(tmp_path / "journal.db"), Queue(), threading.Semaphore(0)
    log = JournalLog(journal, Snapshots(tmp_path / "state.db"), EngineSettings(), Losses())
    log.partitions[0].position = journal.last + 1

    def commit(entries, *_):
        commits.put([entry.value for entry in entries])
        if not entries:
            chunks.acquire(timeout=60)

    behind, stopping = SimpleNamespace(behind=True), threading.Event()
    worker = Worker(SimpleNamespace(log=log, processor=behind, commit=commit, assign=lambda *_: 0, stopping=stopping))
    worker.start()
    try:
        assert commits.get(timeout=60) == []
        for count, value in enumerate((b"first", b"second", b"third"), 1):
            journal.append([value])
            wait_for(lambda count=count: len(worker._arrived) == count)
        chunks.release()
        assert [commits.get(timeout=60) for _ in range(2)] == [[b"first", b"second", b"third"], []]
    finally:
        stopping.set()
        chunks.release(100_000)
        worker.stop()
