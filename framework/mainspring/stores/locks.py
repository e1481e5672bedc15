"""Named locks within one process."""

import asyncio
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from weakref import WeakValueDictionary

from mainspring.stores.contracts import busy


class Locks:
    """Callers get a lock in the order in which they asked."""

    def __init__(self) -> None:
        self._in_use: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def held(self, key: str, timeout: float) -> AbstractAsyncContextManager[None]:
        """Raises `busy(key)` after waiting for `timeout` seconds."""
        return _Holding(self._in_use, key, timeout)


@dataclass(slots=True)
class _Holding:
    in_use: WeakValueDictionary[str, asyncio.Lock]
    key: str
    timeout: float
    lock: asyncio.Lock | None = None

    async def __aenter__(self) -> None:
        if (lock := self.in_use.get(self.key)) is None:
            lock = self.in_use[self.key] = asyncio.Lock()
            await lock.acquire()
        else:
            try:
                async with asyncio.timeout(self.timeout):
                    await lock.acquire()
            except TimeoutError:
                raise busy(self.key) from None
        self.lock = lock

    async def __aexit__(self, *error: object) -> None:
        lock, self.lock = self.lock, None
        if lock:
            lock.release()
