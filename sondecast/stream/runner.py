"""A Faust app on a thread of its own, with the engine's work kept off its event loop."""

import asyncio
import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from sondecast.engine.health import Health
from sondecast.stream.processor import Processor, Stopping

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")


class Runner(ABC):
    """If its work fails, `failure` is set and it ends. The process must then exit, and recover from the log."""

    def __init__(self, processor: Processor) -> None:
        self.processor = processor
        self.failure: BaseException | None = None
        self._ready = False
        self._leaving = threading.Event()
        self._executor = ThreadPoolExecutor(1, "engine")
        self._thread = threading.Thread(target=self._main, name="faust", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self, timeout: float = 12) -> None:
        """Finish what is at hand and take a snapshot, if that can be done in time."""
        self._leaving.set()
        self._thread.join(timeout / 2)
        self.processor.stopping.set()
        self._thread.join(timeout / 2)

    def health(self) -> Health:
        return replace(self.processor.health(self._ready and self._thread.is_alive()), recovered=self._ready)

    @abstractmethod
    async def _run(self) -> None: ...

    async def _on_engine(self, function: Callable[..., _Result], *arguments: Any) -> _Result:
        return await asyncio.get_running_loop().run_in_executor(self._executor, function, *arguments)

    def _main(self) -> None:
        try:
            asyncio.run(self._run())
        except Stopping:
            log.warning("Stopped with outputs unwritten. The next start makes them again from the log.")
        except BaseException as error:
            self.failure = error
