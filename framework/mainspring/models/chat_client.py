"""What every model, and every wrapper around one, looks like."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar, overload

from mainspring.context.beans.registry import inherited_only
from mainspring.messages.events import Delta
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.answers import answer_of

T = TypeVar("T")

OnDelta = Callable[[Delta], Awaitable[None]]


class ChatClient(Protocol):
    """A model. A subclass writes `call`, and gets `ask`."""

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        """Take one turn, streamed if `on_delta` is given. A failure is a `ModelError`."""

    @overload
    async def ask(self, question: str, *, system: str = "") -> str: ...
    @overload
    async def ask(self, question: str, *, output: type[T], system: str = "") -> T: ...
    @overload
    async def ask(self, question: str, *, output: object, system: str = "") -> Any: ...
    @inherited_only
    async def ask(self, question: str, *, output: object = None, system: str = "") -> Any:
        """One question, with no tools or memory. An unusable answer is asked for again."""
        return await answer_of(self.call, question, output, system)
