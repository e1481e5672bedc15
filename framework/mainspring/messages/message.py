"""History, in one form for every provider.

An assistant message with calls is followed at once by one tool message for each, in order.
"""

import base64
import mimetypes
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

Role = Literal["system", "user", "assistant", "tool"]

# Why a call gave no result.
FailureReason = Literal["raised", "timeout", "cancelled", "invalid", "unknown_tool", "denied"]

# "unknown": the tool began, and nobody can say whether it had its effect.
Outcome = Literal["success", "unknown"] | FailureReason


def new_id(kind: str) -> str:
    return f"{kind}_{os.urandom(12).hex()}"


@dataclass(frozen=True, slots=True)
class Image:
    """A picture in a question or a tool's result: a `data:` URL, or one the provider fetches."""

    url: str

    @classmethod
    def from_bytes(cls, data: bytes, media_type: str) -> Self:
        return cls(f"data:{media_type};base64,{base64.b64encode(data).decode()}")

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        media_type = mimetypes.guess_type(path)[0] or ""
        if not media_type.startswith("image/"):
            raise ValueError(f"{path} is not named like an image. Use Image.from_bytes().")
        return cls.from_bytes(Path(path).read_bytes(), media_type)


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool. One that has an `error` never runs."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call"))  # ours: unique, the idempotency key
    provider_id: str | None = None  # theirs: can repeat from turn to turn
    raw: str | None = None  # the text that could not be read
    error: str | None = None
    provider_fields: dict[str, Any] | None = None  # such as Gemini's thought signature


@dataclass(frozen=True, slots=True)
class EndedCall:
    """A call together with what came of it."""

    call: ToolCall
    outcome: Outcome
    result: str

    @property
    def may_have_acted(self) -> bool:
        return self.outcome in ("success", "unknown")


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    content: str = ""
    images: tuple[Image, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    outcome: Outcome | None = None  # a tool's; on other roles, it marks the loop's own notes

    # These go back only to the provider that wrote the message.
    provider: str | None = None
    reasoning: dict[str, Any] | None = None  # by the name of the field that it came in
    transcript: str | None = None  # a prompted model's reply, as it wrote it

    # The loop's own records, which no provider sees.
    delegated: tuple[EndedCall, ...] = ()  # the calls of the sub-agent that gave this result
    stand_ins: tuple[str, ...] = ()  # masks and escapes that this result has in place of real text
    withholds: tuple[int, ...] = ()  # earlier messages that were rejected, by how far back they are


def calls_in(messages: Iterable[Message]) -> Iterator[ToolCall]:
    """Sub-agents' calls included."""
    for message in messages:
        yield from message.tool_calls
        yield from (ended.call for ended in message.delegated)


def ended_calls(messages: Iterable[Message]) -> Iterator[EndedCall]:
    """Sub-agents' calls included."""
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        if message.tool_calls:
            calls = {call.id: call for call in message.tool_calls}
        elif message.outcome and (call := calls.get(message.tool_call_id)):
            yield from message.delegated
            yield EndedCall(call, message.outcome, message.content)


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # part of input_tokens
    reasoning_tokens: int = 0  # part of output_tokens
    cost: float = 0.0

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.reasoning_tokens + other.reasoning_tokens,
            self.cost + other.cost,
        )
