"""History, in one form for every provider.

An assistant message with calls is followed at once by one tool message for each, in order.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice
from typing import Any, Literal

from mainspring.messages.parts import File, Image, Part, Reasoning, Text, ToolCall
from mainspring.messages.tokens import tokens_in_parts

Role = Literal["system", "user", "assistant", "tool"]

# Why a call gave no result.
FailureReason = Literal["raised", "timeout", "cancelled", "invalid", "unknown_tool", "denied"]

# "unknown": the tool began, and nobody can say whether it had its effect.
Outcome = Literal["success", "unknown"] | FailureReason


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
class Summary:
    """What a model is sent in place of a conversation's older turns. A later message carries it."""

    text: str
    kept: int  # how many of the messages before its carrier are still sent
    unread: int = 0  # how many before those it does not cover, since it could not be rewritten
    # What the rules for writes and secrets need of the older turns.
    in_doubt: tuple[EndedCall, ...] = ()
    with_secrets: tuple[ToolCall, ...] = ()
    stand_ins: tuple[str, ...] = ()


class _Views:
    """A message's parts by their kind, worked out once: each request reads them again."""

    __slots__ = ("_tokens", "attachments", "content", "reasoning", "tool_calls")

    content: str
    attachments: tuple[Image | File, ...]
    tool_calls: tuple[ToolCall, ...]
    reasoning: tuple[Reasoning, ...]
    _tokens: int  # only once asked for


@dataclass(frozen=True, slots=True, init=False)
class Message(_Views):
    """One entry of history: its `parts`, in order. A call's result is a message of role "tool".

    `content` is its text, and `images`, `attachments` and `tool_calls` are its parts of those
    kinds. Given to the constructor, they take the place of those among `parts`.
    """

    role: Role
    parts: tuple[Part, ...]
    tool_call_id: str | None = None
    outcome: Outcome | None = None  # a tool's; on other roles, it marks the loop's own notes
    provider: str | None = None  # who wrote it, and alone gets its reasoning and transcript back
    transcript: str | None = None  # a prompted model's reply, as it wrote it

    # The loop's own records, which no provider sees.
    delegated: tuple[EndedCall, ...] = ()  # the calls of the sub-agent that gave this result
    stand_ins: tuple[str, ...] = ()  # masks and escapes that this result has in place of real text
    withholds: tuple[int, ...] = ()  # earlier messages that were rejected, by how far back they are
    summary: Summary | None = None  # made just before this message

    def __init__(
        self,
        role: Role,
        content: str | None = None,
        images: Iterable[Image] | None = None,
        tool_calls: Iterable[ToolCall] | None = None,
        tool_call_id: str | None = None,
        outcome: Outcome | None = None,
        *,
        parts: Iterable[Part] = (),
        provider: str | None = None,
        transcript: str | None = None,
        delegated: tuple[EndedCall, ...] = (),
        stand_ins: tuple[str, ...] = (),
        withholds: tuple[int, ...] = (),
        summary: Summary | None = None,
    ) -> None:
        ordered = tuple(parts)
        if content is not None:
            ordered = _swapped(ordered, Text, (Text(content),) if content else ())
        if images is not None:
            ordered = _swapped(ordered, Image, tuple(images))
        if tool_calls is not None:
            ordered = _swapped(ordered, ToolCall, tuple(tool_calls))
        _set(self, "role", role)
        _set(self, "parts", ordered)
        _set(self, "tool_call_id", tool_call_id)
        _set(self, "outcome", outcome)
        _set(self, "provider", provider)
        _set(self, "transcript", transcript)
        _set(self, "delegated", delegated)
        _set(self, "stand_ins", stand_ins)
        _set(self, "withholds", withholds)
        _set(self, "summary", summary)
        self.__post_init__()

    def __post_init__(self) -> None:
        text, attachments, calls, reasoning = [], [], [], []
        for part in self.parts:
            if isinstance(part, Text) and isinstance(part.text, str):
                text.append(part.text)
            elif isinstance(part, ToolCall):
                calls.append(part)
            elif isinstance(part, Image | File):
                attachments.append(part)
            elif isinstance(part, Reasoning):
                reasoning.append(part)
            else:
                raise TypeError("A message holds Text, Reasoning, Image, File and ToolCall parts.")
        _set(self, "content", "".join(text))
        _set(self, "attachments", tuple(attachments))
        _set(self, "tool_calls", tuple(calls))
        _set(self, "reasoning", tuple(reasoning))

    def __reduce__(self) -> tuple[Any, ...]:
        """Copies go through the constructor, which works out the views."""
        return partial(
            Message, **{each.name: getattr(self, each.name) for each in fields(self)}
        ), ()

    @property
    def images(self) -> tuple[Image, ...]:
        return tuple(part for part in self.attachments if isinstance(part, Image))

    @property
    def tokens(self) -> int:
        """An estimate, for any model."""
        try:
            return self._tokens
        except AttributeError:
            _set(self, "_tokens", tokens_in_parts(self.parts))
            return self._tokens

    @property
    def is_question(self) -> bool:
        """Whether a turn begins with it. The loop's own notes begin none."""
        return self.role == "user" and self.outcome is None

    def with_text(self, text: str) -> "Message":
        """A copy with this text in place of its own."""
        if text == self.content:
            return self
        parts = _swapped(self.parts, Text, (Text(text),) if text else ())
        return replace(self, parts=parts, transcript=None)  # which would bring the old text back

    def with_calls(self, calls: Iterable[ToolCall]) -> "Message":
        """A copy with these calls in place of its own."""
        return replace(self, parts=_swapped(self.parts, ToolCall, tuple(calls)))

    def without_attachments(self) -> "Message":
        return replace(self, parts=_swapped(_swapped(self.parts, Image, ()), File, ()))


_set = object.__setattr__
_USUAL_ORDER = {Reasoning: 0, Text: 1, Image: 2, File: 2, ToolCall: 3}


def _swapped(parts: tuple[Part, ...], kind: type, new: tuple[Part, ...]) -> tuple[Part, ...]:
    """The new parts go where the old ones were, or else where their kind usually stands."""
    if not parts:
        return new
    old = [position for position, part in enumerate(parts) if isinstance(part, kind)]
    if len(old) == len(new):
        replacements = dict(zip(old, new, strict=True))
        return tuple(replacements.get(position, part) for position, part in enumerate(parts))
    later = (
        i for i, part in enumerate(parts) if _USUAL_ORDER.get(type(part), 0) > _USUAL_ORDER[kind]
    )
    at = old[0] if old else next(later, len(parts))
    return (*parts[:at], *new, *(part for part in parts[at:] if not isinstance(part, kind)))


def tokens_of(messages: Iterable[Message]) -> int:
    return sum([message.tokens for message in messages])


def calls_in(messages: Iterable[Message]) -> Iterator[ToolCall]:
    """Sub-agents' calls included."""
    for message in messages:
        yield from message.tool_calls
        yield from (ended.call for ended in message.delegated)
        yield from message.summary.with_secrets if message.summary else ()


def since_last_cut(newest_first: Iterable[Message]) -> list[Message]:
    """The messages that no summary covers, the oldest first. It reads no more than those."""
    found, older = [], iter(newest_first)
    for message in older:
        found.append(message)
        if message.summary:
            found += islice(older, message.summary.kept + message.summary.unread)
            break
    return found[::-1]


def ended_calls(messages: Iterable[Message]) -> Iterator[EndedCall]:
    """Sub-agents' calls included."""
    calls: dict[str | None, ToolCall] = {}
    for message in messages:
        if message.tool_calls:
            calls = {call.id: call for call in message.tool_calls}
        elif message.outcome and (call := calls.get(message.tool_call_id)):
            yield from message.delegated
            yield EndedCall(call, message.outcome, message.content)
