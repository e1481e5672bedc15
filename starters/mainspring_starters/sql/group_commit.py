"""One transaction, and one wait for the disk, for all the changes that are ready."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable

from mainspring import StoreError
from mainspring.support import Uncancellable
from mainspring_starters.sql.changes import Batch, Blocked, Change, Refused, batch_of

LONGEST_DELAY = 0.02  # for a change that nobody waits for
MAX_CHANGES = 500

_Waiting = list[tuple[Change, asyncio.Future[None]]]


class GroupCommit:
    """Changes land in order, but for one that is blocked. One's failure is not another's."""

    def __init__(self, commit: Callable[[Batch], Awaitable[None]], timeout: float) -> None:
        self._commit, self._timeout = commit, timeout
        self._retrying = asyncio.Lock()  # so that blocked changes take one connection between them
        self._waiting: _Waiting = []
        self._task: asyncio.Task[None] | None = None
        self._apart: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None
        self._last: asyncio.Future[None] | None = None

    def queue(self, change: Change) -> Callable[[], asyncio.Future[None]]:
        """It goes with the next commit. Call what this returns to have that now, and await it."""
        done: asyncio.Future[None] = Uncancellable()
        self._last = done
        self._waiting.append((change, done))
        if self._timer is None:
            self._timer = done.get_loop().call_later(LONGEST_DELAY, self._on_time)

        def hurry() -> asyncio.Future[None]:
            if not done.done():
                self._start()
            return done

        return hurry

    async def flush(self) -> None:
        """Wait until the last change that has been queued has landed or failed."""
        if self._last and not self._last.done():
            self._start()
            await asyncio.wait([self._last])

    def _on_time(self) -> None:
        self._timer = None
        self._start()

    def _start(self) -> None:
        if self._waiting and (self._task is None or self._task.done()):
            self._task = asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting[:MAX_CHANGES], self._waiting[MAX_CHANGES:]
            await self._land(group)

    async def _land_apart(self, group: _Waiting, deadline: float | None) -> None:
        deadline = deadline or time.monotonic() + self._timeout
        await asyncio.sleep(LONGEST_DELAY)
        async with self._retrying:
            await self._land(group, deadline)

    async def _land(self, group: _Waiting, deadline: float | None = None) -> None:
        try:
            await self._commit(batch_of(change for change, _ in group))
        except Refused as refusal:
            if len(group) > 1:
                await self._land(group[: len(group) // 2])
                await self._land(group[len(group) // 2 :])
            elif isinstance(refusal, Blocked) and time.monotonic() < (deadline or math.inf):
                self._apart.add(task := asyncio.create_task(self._land_apart(group, deadline)))
                task.add_done_callback(self._apart.discard)
            else:
                group[0][1].set_exception(refusal)
        except (Exception, asyncio.CancelledError) as error:
            for _, done in group:
                done.set_exception(_own_copy(error))
        else:
            for _, done in group:
                done.set_result(None)


def _own_copy(error: BaseException) -> Exception:
    """Each run attaches its own result to its error."""
    return StoreError(
        str(error) if isinstance(error, StoreError) else f"A commit failed: {error!r}"
    )
