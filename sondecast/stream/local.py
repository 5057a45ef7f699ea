"""The stream inside one process: a journal on disk, read through a Faust channel."""

import asyncio
import time
from collections.abc import AsyncIterable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol

import faust

from sondecast.domain.errors import SondecastError
from sondecast.engine.health import Health
from sondecast.stream.processor import Processor
from sondecast.stream.records import decode, encode
from sondecast.stream.runner import Runner

_BATCH_BYTES = 500_000  # about 5,000 readings
_LINGER = 0.05  # seconds; a step costs much the same for one reading as for five hundred

_Entries = list[tuple[int, bytes]]


class Journal(Protocol):
    last: int

    @property
    def trimmed(self) -> int: ...

    def append(self, records: Sequence[bytes]) -> None: ...

    def read(self, after: int, most_bytes: int, wait: float = 0) -> _Entries: ...

    def trim(self, through: int) -> None: ...


class SnapshotFile(Protocol):
    @property
    def position(self) -> int: ...

    @property
    def sites(self) -> bytes | None: ...

    @property
    def is_whole(self) -> bool: ...

    def __iter__(self) -> Iterator[tuple[str, bytes]]: ...

    def save(self, position: int, sites: bytes | None, changed: Iterable[tuple[str, bytes]]) -> None: ...


class LocalStream(Runner):
    def __init__(self, processor: Processor, journal: Journal, snapshots: SnapshotFile) -> None:
        super().__init__(processor)
        self._journal, self._snapshots = journal, snapshots
        self._position = snapshots.position
        if self._position > journal.last:  # the journal was deleted, and its numbers start again
            self._position = 0
            snapshots.save(0, snapshots.sites, [])
        # What the journal holds is judged by the settings of its own time, and only what comes now by the present ones.
        processor.in_force.restore(0, snapshots.sites)
        journal.append([encode(processor.in_force.proposal(0))])
        self._recovered_at = journal.last

    def health(self) -> Health:
        own = super().health()
        return replace(own, gauges={**own.gauges, "lag_records": max(self._journal.last - self._position, 0)})

    async def _run(self) -> None:
        app = faust.App("sondecast", web_enabled=False)
        channel: Any = app.channel()
        results: asyncio.Queue[Exception | None] = asyncio.Queue()

        @app.agent(channel)
        async def judge(batches: AsyncIterable[_Entries]) -> None:
            async for entries in batches:
                try:
                    await self._on_engine(self._step, entries)
                    results.put_nowait(None)
                except Exception as error:  # Faust would restart the agent and carry on without this batch
                    results.put_nowait(error)

        app.finalize()
        app.flow_control.resume()
        await judge.start()
        await self._on_engine(self._restore)
        try:
            while (entries := await self._on_engine(self._next)) or not self._leaving.is_set():
                await channel.put(entries)
                if error := await results.get():
                    raise error
                if self.processor.stopping.is_set():
                    break
            await self._on_engine(self._checkpoint)
        finally:
            await judge.stop()

    def _restore(self) -> None:
        for station, snapshot in self._snapshots:
            self.processor.restore(station, snapshot)
        if self._journal.trimmed > self._position:
            self.processor.losses.add_everything()
        elif not self._snapshots.is_whole:
            self.processor.losses.add_everything(but=self.processor.engine.fleet.names)

    def _next(self) -> _Entries:
        if self._ready and not self.processor.behind and not self._leaving.is_set():
            entries = self._journal.read(self._position, _BATCH_BYTES, wait=0.2)
            if not entries or sum(len(content) for _, content in entries) >= _BATCH_BYTES:
                return entries
            time.sleep(_LINGER)
        return self._journal.read(self._position, _BATCH_BYTES)

    def _step(self, entries: _Entries) -> None:
        processor = self.processor
        processor.feed([decode(content) for _, content in entries], live=self._ready)
        self._position = entries[-1][0] if entries else self._position
        if not self._ready and (not entries or self._position >= self._recovered_at):
            processor.post(everything=True)
            self._ready = True
        if self._ready and (tick := processor.upkeep()):
            with suppress(SondecastError):  # a full disk is reported elsewhere, and the tick comes again
                self._journal.append([encode(tick)])
        processor.catch_up()
        if processor.snapshot_due:
            self._checkpoint()

    def _checkpoint(self) -> None:
        """Outputs are on disk first, then the snapshots with their position, and only then is the journal cut."""

        def keep(snapshots: Iterable[tuple[str, bytes]]) -> None:
            self._snapshots.save(self._position, self.processor.in_force.dump(0), snapshots)
            self._journal.trim(self._position)

        self.processor.save(keep)
