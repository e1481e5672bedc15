"""Threads for blocking work. `ThreadPoolExecutor` costs as much for each piece as a commit does."""

import asyncio
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar, cast

from mainspring.support import Uncancellable

T = TypeVar("T")


class Workers:
    """As many as have been needed at once, up to `size`. Work that is given is never abandoned."""

    def __init__(self, size: int) -> None:
        self._size, self._busy = size, 0
        self._threads: list[threading.Thread] = []
        self._jobs: SimpleQueue[tuple[Callable[[], Any], asyncio.Future[Any]] | None] = (
            SimpleQueue()
        )

    def run(self, work: Callable[[], T]) -> asyncio.Future[T]:
        if len(self._threads) <= self._busy < self._size:
            self._threads.append(
                threading.Thread(target=self._serve, name="mainspring-sql", daemon=True)
            )
            self._threads[-1].start()
        done: asyncio.Future[T] = Uncancellable()
        self._busy += 1
        self._jobs.put((work, done))
        return done

    def close(self) -> None:
        """Blocks until all work is done."""
        for _ in self._threads:
            self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            self._perform(*job)
            del job

    def _perform(self, work: Callable[[], T], done: asyncio.Future[T]) -> None:
        settle: Callable[[Any], None]
        try:
            settle, outcome = done.set_result, cast(Any, work())
        except BaseException as error:  # asyncio cannot carry StopIteration
            is_stop = isinstance(error, StopIteration)
            settle, outcome = done.set_exception, RuntimeError(repr(error)) if is_stop else error
        done.get_loop().call_soon_threadsafe(self._finish, settle, outcome)

    def _finish(self, settle: Callable[[Any], None], outcome: object) -> None:
        self._busy -= 1
        settle(outcome)
