"""A run's events as an async iterator. Leaving it cancels the run."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable

from mainspring.agent.run.job import Sink
from mainspring.messages.events import Event, ReasoningDelta, TextDelta, TurnFinished, TurnStarted
from mainspring.support.tasks import cancel_and_wait

MAX_BUFFERED = 256


class EventStream:
    """Starts the run when first iterated. Ends with `RunFinished`, or raises the run's error."""

    def __init__(self, start: Callable[[Sink], Awaitable[object]]) -> None:
        self._events = _events(start)

    async def __aiter__(self) -> AsyncGenerator[Event, None]:
        # Only the `async for` holds this generator, so `break` closes even a stream that is kept.
        try:
            async for event in self._events:
                yield event
        finally:
            await self._events.aclose()

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def aclose(self) -> None:
        await self._events.aclose()


class _Channel:
    def __init__(self) -> None:
        self.events: deque[Event] = deque()
        self.filled = asyncio.Event()
        self.drained = asyncio.Event()

    async def send(self, event: Event) -> None:
        self.events.append(event)
        self.filled.set()
        # The run neither asks the model nor acts on a reply until the consumer has asked for more.
        if isinstance(event, TurnStarted | TurnFinished) or (
            len(self.events) > MAX_BUFFERED and isinstance(event, TextDelta | ReasoningDelta)
        ):
            self.drained.clear()
            await self.drained.wait()


async def _events(start: Callable[[Sink], Awaitable[object]]) -> AsyncGenerator[Event, None]:
    channel = _Channel()

    async def produce() -> None:
        await start(channel.send)

    task = asyncio.create_task(produce())
    task.add_done_callback(lambda _: channel.filled.set())
    try:
        while not task.done() or channel.events:
            await channel.filled.wait()
            while channel.events:
                yield channel.events.popleft()
            channel.filled.clear()
            channel.drained.set()
        task.result()
    finally:
        if not task.done():
            await cancel_and_wait([task])
        elif not task.cancelled():
            task.exception()  # a consumer that left early has no use for it
