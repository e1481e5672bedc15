"""A reply being put together, whichever API it comes from."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from mainspring.messages.errors import ContentFilterError, ModelError, ModelUnavailableError
from mainspring.messages.events import Delta, ReasoningDelta, TextDelta, ToolAnnounced
from mainspring.messages.message import Message
from mainspring.messages.parts import Part, Text, ToolCall, new_id
from mainspring.messages.turn import ChatResponse
from mainspring.messages.usage import Usage
from mainspring.models.provider import Provider
from mainspring.support.text import MAX_REPLY_CHARS, from_json

# Any reason that is not listed means that the reply was abandoned.
_WHOLE = {"", "stop", "tool_calls", "function_call", "tool_call", "tool_use", "stop_sequence"}
_WHOLE |= {"end", "end_turn", "eos", "eos_token", "complete", "completed", "normal", "null"}
_CUT = ("length", "max_tokens", "max_output_tokens", "model_length")
_FILTERED = ("content_filter", "safety", "recitation", "sensitive", "refusal")


@dataclass(slots=True)
class CallDraft:
    """A call whose arguments are still arriving."""

    name: str = ""
    provider_id: str | None = None
    fragments: list[str] = field(default_factory=list)
    fields: dict[str, Any] | None = None
    id: str = field(default_factory=lambda: new_id("call"))
    depth: int = 0  # braces open, counted without regard to strings: a hint for when to parse
    failed_parses: int = 0

    def add(self, arguments: Any) -> None:
        text = (
            arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
        )
        self.fragments.append(text)
        self.depth += text.count("{") - text.count("}")

    def is_whole(self) -> bool:
        """Tries a bounded number of times, to keep the cost linear."""
        if not (self.name and self.fragments) or self.depth or self.failed_parses > 3:
            return False
        if not self.fragments[-1].rstrip().endswith("}"):
            return False
        whole = self.call().error is None
        self.failed_parses += not whole
        return whole

    def call(self) -> ToolCall:
        raw = "".join(self.fragments)
        try:
            arguments, error = _arguments(raw), None
        except ValueError as invalid:
            arguments, error = {}, f"The arguments are not a valid JSON object: {invalid}."
        shown = raw if error else None
        return ToolCall(self.name, arguments, self.id, self.provider_id, shown, error, self.fields)


def _arguments(raw: str) -> dict[str, Any]:
    value = from_json(raw) if raw.strip() else None
    if isinstance(value, str):  # encoded twice
        value = from_json(value) if value.strip() else None
    if not isinstance(value, dict | None):
        raise ValueError(f"found {type(value).__name__}")
    return value or {}


class Reply(ABC):
    """Subclasses read one API's payloads into these fields."""

    def __init__(self, provider: Provider) -> None:
        self.provider = provider
        self.text: list[str] = []
        self.thoughts: list[str] = []
        self.refusal: list[str] = []
        self.drafts: list[CallDraft] = []
        self.finish_reason: str | None = None
        self.ended = False
        self.usage = Usage()
        self.model: str | None = None
        self._sent_text = self._sent_thoughts = self._sent_calls = self._size = 0

    @abstractmethod
    def read_whole(self, body: Any) -> None: ...

    @abstractmethod
    def read_event(self, payload: Any) -> None: ...

    @abstractmethod
    def parts(self, text: list[Text], calls: list[ToolCall]) -> list[Part]:
        """These and the reasoning, in the order in which the provider needs them back."""

    def progress(self) -> int:
        """Changes when the model has written something, which a keep-alive has not."""
        return len(self.text) + len(self.thoughts) + sum(len(d.fragments) for d in self.drafts)

    def new_deltas(self) -> list[Delta]:
        """What has arrived since the last time, with adjacent text joined."""
        deltas: list[Delta] = []
        if len(self.thoughts) > self._sent_thoughts:
            deltas.append(ReasoningDelta("".join(self.thoughts[self._sent_thoughts :])))
            self._sent_thoughts = len(self.thoughts)
        if len(self.text) > self._sent_text:
            deltas.append(TextDelta(text := "".join(self.text[self._sent_text :])))
            self._sent_text = len(self.text)
            self._count(len(text))
        while self._sent_calls < len(self.drafts) and self.drafts[self._sent_calls].is_whole():
            deltas.append(ToolAnnounced(self.drafts[self._sent_calls].call()))
            self._sent_calls += 1
        return deltas

    def response(self) -> ChatResponse:
        name, reason = self.provider.name, (self.finish_reason or "").partition(":")[0].lower()
        if reason in _FILTERED or self.refusal:
            why = "".join(self.refusal)[:500] or "its content filter stopped the reply."
            raise ContentFilterError(f"{name} refused: {why}")
        if reason not in _WHOLE and reason not in _CUT:
            raise ModelUnavailableError(f"{name}: the reply was abandoned ({reason[:80]!r}).")
        if not (reason or self.ended):
            raise ModelUnavailableError(f"{name}: the reply stopped before it was whole.")
        calls = [d.call() for d in self.drafts if d.name or any(d.fragments)]
        if reason == "tool_calls" and not calls and not self.text:
            raise ModelUnavailableError(f"{name}: the reply promised calls, but held none.")
        content = "".join(self.text)
        self._count(len(content) - self._size)
        parts = self.parts([Text(content)] if content else [], calls)
        message = Message("assistant", parts=parts, provider=name)
        usage, prices = self.usage, self.provider.prices
        if prices:
            usage += Usage(cost=prices.of(usage))
        return ChatResponse(message, "length" if reason in _CUT else "stop", usage, self.model)

    def _count(self, characters: int) -> None:
        self._size += characters
        if self._size > MAX_REPLY_CHARS:
            raise ModelError(
                f"{self.provider.name}: the reply passed {MAX_REPLY_CHARS:,} characters."
            )
