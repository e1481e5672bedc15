"""One model turn: what goes in, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mainspring.messages.message import Message
from mainspring.messages.runs import NO_RUN, RunInfo
from mainspring.messages.usage import Usage

Schema = dict[str, Any]


@dataclass(frozen=True, slots=True, eq=False)
class ToolSpec:
    """A tool as the model sees it. Compared by identity, so that it is a cheap cache key."""

    name: str
    description: str
    parameters: Schema
    read_only: bool = False


@dataclass(frozen=True, slots=True)
class ChatRequest:
    """What a model is sent in one turn."""

    messages: Sequence[Message]
    tools: tuple[ToolSpec, ...] = ()
    tool_choice: Literal["auto", "none", "required"] = "auto"
    output_schema: Schema | None = None  # a server that can do so holds the answer to it
    params: dict[str, Any] = field(default_factory=dict)  # laid over the provider's own
    run: RunInfo = NO_RUN
    can_be_cut: bool = False  # if it overflows, whoever asks will cut its history and ask again


@dataclass(frozen=True, slots=True)
class ChatResponse:
    """A model's reply to one request."""

    message: Message
    finish_reason: Literal["stop", "length"] = "stop"
    usage: Usage = field(default_factory=Usage)
    model: str | None = None
