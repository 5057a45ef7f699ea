"""The Faust agent, on a thread of its own. The engine has another, so that it never holds up Faust's event loop."""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import faust

from sondecast.engine.engine import Engine
from sondecast.engine.health import Health
from sondecast.forecaster.model import Forecaster
from sondecast.stream.log import Checkpoint, Entry
from sondecast.stream.pipeline import Pipeline, Stopping

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")

_BATCH_ENTRIES = 1024
_BATCH_BYTES = 500_000  # about 5,000 readings
_LINGER = 0.05  # seconds; a step costs much the same for one reading as for five hundred
_STALLED = 120  # seconds without a commit, which otherwise come many times a second


class Worker:
    """If its work fails, `failure` is set and it ends. The process must then exit, and recover from the log."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.failure: BaseException | None = None
        self._assigned, self._leaving = False, threading.Event()
        self._arrived: deque[Entry] = deque()  # from the log, and not yet judged
        self._worked_at = time.monotonic()
        self._executor = ThreadPoolExecutor(1, "engine")
        self._thread = threading.Thread(target=self._main, name="faust", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float = 12) -> None:
        """Finish what is at hand and take a checkpoint, if that can be done in time."""
        self._leaving.set()
        self._thread.join(timeout / 3)
        self.pipeline.stopping.set()
        self._thread.join(timeout * 2 / 3)

    def health(self) -> Health:
        own = self.pipeline.health()
        stalled = time.monotonic() - self._worked_at if own.recovered else 0.0
        problems = {"stalled": "The engine has stalled, so no readings are judged."} if stalled > _STALLED else {}
        return replace(
            own,
            ready=own.ready and self._thread.is_alive(),
            problems=own.problems | problems,
            gauges=own.gauges | {"stalled_seconds": round(stalled, 3)},
        )

    def call(self, function: Callable[[Engine], _Result]) -> Future[_Result]:
        """Run a function on the engine's thread, between two commits."""
        return self._executor.submit(function, self.pipeline.processor.engine)

    def use(self, forecaster: Forecaster) -> None:
        self._executor.submit(self._unless_failed, self.pipeline.use, forecaster).result()

    async def _run(self) -> None:
        pipeline, opening = self.pipeline, asyncio.create_task(self.pipeline.log.open())
        while not (opening.done() or self._leaving.is_set()):
            await asyncio.sleep(_LINGER)
        if not opening.done():
            return
        app, channel = opening.result()

        @app.agent(channel)
        async def judge(stream: faust.StreamT[Entry]) -> None:
            async for entries in stream.take(_BATCH_ENTRIES, within=_LINGER):
                # They gather while the engine is busy, so that none waits for more than one chunk of forecasts.
                self._arrived.extend(entries)
                judged = self._on_engine(self._commit_arrived)
                if sum(len(entry.value) for entry in self._arrived.copy()) >= _BATCH_BYTES:
                    await judged

        app.finalize()
        serving = asyncio.create_task(pipeline.log.serve(judge, self._assign))
        try:
            # Forecasts, ticks and checkpoints fall due while no entry comes.
            while not (self.failure or serving.done() or self._has_left()):
                if self._assigned:
                    await self._on_engine(pipeline.commit, [])
                await asyncio.sleep(0 if pipeline.processor.behind else _LINGER)
            if serving.done():
                serving.result()
            elif self._assigned:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._last_checkpoint(), 6)
        finally:
            serving.cancel()
            await asyncio.wait([serving])

    def _has_left(self) -> bool:
        return self._leaving.is_set() and (self.pipeline.stopping.is_set() or not self.pipeline.log.lag())

    async def _assign(self, assigned: set[int], new: dict[int, Checkpoint]) -> None:
        await self._on_engine(self.pipeline.assign, assigned, new)
        self._assigned = True

    async def _last_checkpoint(self) -> None:
        for last in (False, True):  # the first waits for one that is under way
            await self._on_engine(self.pipeline.commit, [], True, last)
            while self.pipeline.log.saving:
                await asyncio.sleep(_LINGER)

    def _commit_arrived(self) -> None:
        for batch in _batches([self._arrived.popleft() for _ in range(len(self._arrived))]):
            self.pipeline.commit(batch)

    def _on_engine(self, work: Callable[..., None], *arguments: Any) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._executor.submit(self._unless_failed, work, *arguments))

    def _unless_failed(self, work: Callable[..., None], *arguments: Any) -> None:
        """Nothing follows a failure. Faust would restart the agent, and carry on from half a step."""
        try:
            if not self.failure:
                work(*arguments)
                self._worked_at = time.monotonic()
        except Exception as error:
            self.failure = error

    def _main(self) -> None:
        try:
            asyncio.run(self._run())
        except BaseException as error:
            self.failure = error
        if isinstance(self.failure, Stopping):
            log.warning("Stopped with outputs unwritten. The next start makes them again from the log.")


def _batches(entries: Sequence[Entry]) -> Iterator[Sequence[Entry]]:
    start = size = 0
    for end, entry in enumerate(entries, 1):
        size += len(entry.value)
        if size >= _BATCH_BYTES or end == len(entries):
            yield entries[start:end]
            start, size = end, 0
