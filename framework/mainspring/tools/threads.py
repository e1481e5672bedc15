"""Threads for sync tools.

`ThreadPoolExecutor` will not do: a tool that hangs would keep its place in the pool, and the
interpreter would wait for it at exit.
"""

import asyncio
import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

IDLE_SECONDS = 30
MAX_ABANDONED = 1000

_Job = tuple[Future[Any], Callable[[], Any]]


class ThreadPool:
    """Callers hold one of `places` while they wait. An abandoned call holds only its thread."""

    def __init__(self, size: int) -> None:
        self.places = asyncio.Semaphore(size)
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._threads = threading.Semaphore(size + MAX_ABANDONED)

    async def run(self, work: Callable[[], T]) -> T:
        if not self._idle.acquire(blocking=False):
            if not self._threads.acquire(blocking=False):
                raise RuntimeError(f"{MAX_ABANDONED} timed-out tools still hold their threads")
            threading.Thread(target=self._serve, name="mainspring-tool", daemon=True).start()
        future: Future[T] = Future()
        context = contextvars.copy_context()
        self._jobs.put((future, lambda: context.run(work)))
        return await asyncio.wrap_future(future)

    def close(self) -> None:
        while self._idle.acquire(blocking=False):
            self._jobs.put(None)

    def _serve(self) -> None:
        while job := self._next_job():
            self._perform(*job)
        self._threads.release()

    def _next_job(self) -> _Job | None:
        while True:
            try:
                return self._jobs.get(timeout=IDLE_SECONDS)
            except queue.Empty:
                if self._idle.acquire(blocking=False):  # else a job is on its way to this thread
                    return None

    def _perform(self, future: Future[Any], work: Callable[[], Any]) -> None:
        if not future.set_running_or_notify_cancel():
            self._idle.release()
            return
        try:
            result = work()
        except BaseException as error:
            self._idle.release()
            # asyncio cannot carry StopIteration, and would take SystemExit as its own.
            ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
            future.set_exception(error if ordinary else RuntimeError(type(error).__name__))
        else:
            self._idle.release()
            future.set_result(result)
