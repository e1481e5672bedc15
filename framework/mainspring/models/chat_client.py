"""What every model, and every wrapper around one, looks like."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from mainspring.messages.events import Delta
from mainspring.messages.turn import ChatRequest, ChatResponse

OnDelta = Callable[[Delta], Awaitable[None]]


class ChatClient(Protocol):
    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        """Take one turn, streamed if `on_delta` is given. A failure is a `ModelError`."""
