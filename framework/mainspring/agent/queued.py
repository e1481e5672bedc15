"""Listeners' records that are committed together with their run's next save."""

from collections import deque
from collections.abc import Awaitable, Callable, Generator
from contextlib import suppress
from typing import Any
from weakref import WeakMethod

from mainspring.messages.errors import MainspringError
from mainspring.messages.events import ToolEvent
from mainspring.tools.call_context import RequiredListenerError


class Queued:
    """What a hook returns for a record that it has queued in the database which has the run.

    The run waits for it only after its own next save, so that the two can be one transaction.
    """

    def __init__(self, wait: Callable[[], Awaitable[None]]) -> None:
        self._wait = wait

    def __await__(self) -> Generator[Any, None, None]:
        return self._wait().__await__()


class QueuedRecords:
    """Those of one run. They are of calls' starts and ends, which a save always follows."""

    def __init__(self, save: Callable[[], Awaitable[None]]) -> None:
        self._save = WeakMethod(save)  # or a run would be freed only by the garbage collector
        self._waiting: deque[tuple[ToolEvent, Queued, Callable[[Exception], None]]] = deque()
        self._refusals: dict[str, RequiredListenerError] = {}

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(
        self, event: ToolEvent, record: Queued, on_failure: Callable[[Exception], None]
    ) -> None:
        self._waiting.append((event, record, on_failure))

    async def land_now(self) -> None:
        if save := self._save():
            with suppress(MainspringError):  # the run's next save will raise it again
                await save()

    async def wait(self) -> None:
        while self._waiting:
            event, record, on_failure = self._waiting[0]
            try:
                await record
            except Exception as error:
                try:
                    on_failure(error)
                except RequiredListenerError as refusal:
                    self._refusals[event.call.id] = refusal
            self._waiting.popleft()  # only now: after a cancellation, the next save waits again

    def check_start(self, call_id: str) -> None:
        if call_id in self._refusals:
            raise self._refusals.pop(call_id)
