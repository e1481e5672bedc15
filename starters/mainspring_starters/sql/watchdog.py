"""A time limit for blocking work on a socket.

libpq has none: it waits for ever on a server that keeps the connection open and does not answer.
"""

import selectors
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class Watchdog:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._deadlines: dict[socket.socket, float] = {}
        self._guard = threading.Lock()
        self._stopped = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._patrol, name="mainspring-sql-watchdog", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    @contextmanager
    def watching(self, descriptor: int) -> Iterator[None]:
        """Shuts the socket down if the block overruns, and reports that as a `TimeoutError`."""
        # A duplicate, since the driver may close its own and the number be given out again.
        with socket.socket(fileno=socket.dup(descriptor)) as duplicate:
            deadline = self._deadlines[duplicate] = time.monotonic() + self._timeout
            try:
                yield
            except Exception:
                if time.monotonic() > deadline:
                    raise TimeoutError from None
                raise
            finally:
                with self._guard:
                    del self._deadlines[duplicate]

    def _patrol(self) -> None:
        while not self._stopped.wait(self._timeout / 10):
            with self._guard:
                for watched, deadline in self._deadlines.copy().items():
                    if time.monotonic() > deadline:
                        with suppress(OSError):
                            watched.shutdown(socket.SHUT_RDWR)


def is_readable(descriptor: int) -> bool:
    with _Selector() as selector:
        selector.register(descriptor, selectors.EVENT_READ)
        return bool(selector.select(0))
