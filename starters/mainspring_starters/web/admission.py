"""The work in progress: bounded in number, and given a bounded time to finish at shutdown."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from fastapi import HTTPException

from mainspring.support import cancel_and_wait

T = TypeVar("T")


class Admission:
    def __init__(self, *, limit: int, grace: float) -> None:
        self._limit, self._grace = limit, grace
        self._tasks: set[asyncio.Task[Any]] = set()
        self._draining = False

    def check_open(self) -> None:
        if self._draining:
            raise HTTPException(503, "The server is shutting down.", {"Retry-After": "1"})

    def start(self, work: Callable[[], Coroutine[Any, Any, T]]) -> asyncio.Task[T]:
        """There is no queue: work that cannot start now is refused."""
        self.check_open()
        if len(self._tasks) >= self._limit:
            detail = f"{self._limit} runs are in progress, which is web.max_runs."
            raise HTTPException(429, detail, {"Retry-After": "1"})
        task = asyncio.create_task(work())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def run(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        task = self.start(work)
        try:
            await asyncio.wait([task])
        finally:
            await cancel_and_wait([task])
        if task.cancelled():
            raise shut_down_first()
        return task.result()

    async def drain(self) -> None:
        """Take no more work. What outlasts the grace period is cancelled, and so saved."""
        self._draining = True
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._grace)
        await cancel_and_wait(list(self._tasks))

    def cancel(self) -> None:
        for task in self._tasks:
            if not task.cancelling():
                task.cancel()


def shut_down_first() -> HTTPException:
    return HTTPException(504, "The server shut down first, and the work was cancelled.")
