"""One model turn: what goes in, what comes out, and who can wrap it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from mainspring.core.events import Delta
from mainspring.core.injection import matched_by
from mainspring.core.messages import Message, Usage
from mainspring.core.runs import NO_RUN, RunInfo
from mainspring.core.schema import Schema


@dataclass(frozen=True, slots=True, eq=False)
class ToolSpec:
    """A tool as the model sees it. Compared by identity, so that it is a cheap cache key."""

    name: str
    description: str
    parameters: Schema
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class ChatRequest:
    messages: Sequence[Message]
    tools: tuple[ToolSpec, ...] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    output_schema: Schema | None = None  # a server that can do so holds the answer to it
    params: dict[str, Any] = field(default_factory=dict)  # laid over the provider's own
    run: RunInfo = NO_RUN


@dataclass(frozen=True, slots=True)
class ChatResponse:
    message: Message
    finish_reason: Literal["stop", "length"] = "stop"
    usage: Usage = field(default_factory=Usage)
    model: str | None = None


OnDelta = Callable[[Delta], Awaitable[None]]
CallNext = Callable[[ChatRequest], Awaitable[ChatResponse]]


class ChatClient(Protocol):
    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        """Take one turn, streamed if `on_delta` is given. A failure is a `ModelError`."""


@matched_by("method names")  # a guard rail must not be skipped over a parameter's name
class Advisor(Protocol):
    """Wraps every model turn. An optional `order` attribute places it: lower is outer."""

    async def advise(self, request: ChatRequest, call_next: CallNext) -> ChatResponse: ...
