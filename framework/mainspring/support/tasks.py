"""Finishing work cleanly when the caller is being cancelled."""

import asyncio
import inspect
from collections.abc import Awaitable, Collection
from typing import Any, TypeVar

T = TypeVar("T")


class Uncancellable(asyncio.Future[T]):
    """A task that is cancelled while it awaits this waits on, and is cancelled afterwards."""

    def cancel(self, msg: object = None) -> bool:
        return False


async def uninterrupted(work: Awaitable[T]) -> T:
    """Wait for `work` to end; a cancellation that came meanwhile is raised afterwards."""
    task = asyncio.ensure_future(work)
    cancellation = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancellation = error
    result = task.result()
    if cancellation:
        raise cancellation
    return result


async def cancel_and_wait(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Leave none of `tasks` behind. Their results and errors are dropped."""
    for task in tasks:
        task.cancel()
    if tasks:
        await uninterrupted(asyncio.gather(*tasks, return_exceptions=True))


def cancellations() -> int:
    """Rises when this task is cancelled, even if the code that was running swallowed it."""
    task = asyncio.current_task()
    return task.cancelling() if task else 0


async def awaited(value: T | Awaitable[T]) -> T:
    """What user code returned, whether it is sync or async."""
    return await value if inspect.isawaitable(value) else value
