"""Keeping an application open: in one task, and for blocking callers in one thread."""

import asyncio
import os
import threading
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from mainspring.messages.errors import MainspringError
from mainspring.support.tasks import cancel_and_wait, uninterrupted

T = TypeVar("T")


class OwnerTask:
    """Enters and leaves a context manager in one task, whichever tasks start and stop it.

    Task groups and cancel scopes inside beans insist on that.
    """

    def __init__(self, manager: Callable[[], AbstractAsyncContextManager[object]]) -> None:
        self._ready = asyncio.Event()
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._hold(manager))
        self._task.add_done_callback(lambda _: self._ready.set())

    async def started(self) -> None:
        try:
            await self._ready.wait()
        except BaseException:
            await cancel_and_wait([self._task])
            raise
        if self._task.done():
            self._task.result()

    async def stop(self) -> None:
        self._stopping.set()
        await uninterrupted(self._task)

    async def _hold(self, manager: Callable[[], AbstractAsyncContextManager[object]]) -> None:
        async with manager():
            self._ready.set()
            await self._stopping.wait()


class HomeLoop:
    """The event loop that an application was opened on. Its beans' connections belong there."""

    def __init__(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._process = os.getpid()

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._process

    def check_is_current(self) -> None:
        if self._current() not in (None, self.loop):
            raise MainspringError(
                "The application is open on another event loop. Open it with `async with` here, "
                "or pass the work to `app.wait_for(...)`."
            )

    def check_may_block(self) -> None:
        if self._current() is self.loop:
            raise MainspringError(
                "A blocking call here would stall the event loop. Await the async form, "
                "such as `await app.agent.run(...)`."
            )

    def _current(self) -> asyncio.AbstractEventLoop | None:
        if self.is_forked:
            raise MainspringError(
                "The application was opened before this process forked, and its event loop and "
                "connections stayed behind. Open it in each worker, as in gunicorn's `post_fork`."
            )
        try:
            return asyncio.get_running_loop()
        except RuntimeError:
            return None


class LoopThread:
    """An event loop of its own, so that blocking calls also work where a loop is running."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self.loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._serve, name="mainspring", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.loop.call_soon_threadsafe(self.loop.stop)
        self._thread.join()

    def _serve(self) -> None:
        with self._runner:
            self.loop.run_forever()


def run_blocking(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # Ctrl-C must not leave the work running
