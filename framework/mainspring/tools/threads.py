"""Threads for sync tools.

`ThreadPoolExecutor` will not do: a tool that hangs would keep its place in the pool, and the
interpreter would wait for it at exit. All counting happens on the event loop, so there is no lock.
"""

import asyncio
import contextvars
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

MAX_ABANDONED = 1000


class ThreadPool:
    """Callers hold one of `places` while they wait. An abandoned call holds only its thread."""

    def __init__(self, size: int) -> None:
        self.places = asyncio.Semaphore(size)
        self._max_threads = size + MAX_ABANDONED
        self._threads = self._busy = 0
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.close = weakref.finalize(self, self._jobs.put, None)

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        if not self.close.alive:
            raise RuntimeError("The application is closed")
        if self._busy == self._threads:
            self._add_thread()
        self._busy += 1
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        self._jobs.put(partial(contextvars.copy_context().run, self._perform, work, future))
        return future

    def _add_thread(self) -> None:
        if self._threads == self._max_threads:
            raise RuntimeError(f"{MAX_ABANDONED} timed-out tools still hold their threads")
        threading.Thread(
            target=_serve, args=[self._jobs], name="mainspring-tool", daemon=True
        ).start()
        self._threads += 1

    def _perform(self, work: Callable[[], Any], future: asyncio.Future[Any]) -> None:
        try:
            settle = partial(future.set_result, None if future.cancelled() else work())
        except BaseException as error:
            # asyncio cannot carry StopIteration, and would take SystemExit as its own.
            ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
            settle = partial(
                future.set_exception, error if ordinary else RuntimeError(type(error).__name__)
            )
        with suppress(RuntimeError):  # an abandoned call can outlast the loop
            future.get_loop().call_soon_threadsafe(self._finish, future, settle)

    def _finish(self, future: asyncio.Future[Any], settle: Callable[[], None]) -> None:
        self._busy -= 1
        if not future.cancelled():
            settle()


def _serve(jobs: SimpleQueue[Callable[[], None] | None]) -> None:
    while job := jobs.get():
        job()
        del job  # or an idle thread would keep the last call's values, and the pool
    jobs.put(None)
