"""Messages that a provider rejects, such as an image, or text that trips its filter.

One would fail every later request too, so it is withheld. It stays stored as it was.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mainspring.messages.errors import ContentFilterError, ContextOverflowError, ModelError
from mainspring.messages.message import Message

_WITHHELD = "[This is left out, because the provider rejected it.]"
_NO_IMAGES = "[An image or file is left out here, because the provider rejected it.]"
_CLOSED = "The request above is closed: do no more for it unless the user asks again."
STOPPED = f"[This run was stopped before it finished. {_CLOSED}]"
FAILED = f"[This run failed before it finished. {_CLOSED}]"


def is_rejection(error: BaseException) -> bool:
    """Whether the request itself may be the cause, and not the account or an outage."""
    kinds = (ModelError, ContentFilterError, ContextOverflowError)
    return isinstance(error, ModelError) and type(error) in kinds and not error.retryable


class Withholding:
    """Positions count through a conversation, and on through the run's own messages."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self.replacements: dict[int, Message] = {}
        self._on_trial: list[int] = []
        for position, message in enumerate(messages):
            for back in message.withholds:
                if (earlier := position - back) >= 0:
                    self.replacements[earlier] = _withheld(messages[earlier])

    def try_suspects(self, messages: Sequence[Message], earlier: range) -> Iterator[None]:
        """Withholds more of the `earlier` runs' messages at each step, and yields for another try.

        First go images and whatever no reply has followed, then the last reply's calls, which the
        provider wrote but has never been sent.
        """
        unanswered, before = _unanswered(messages), len(self.replacements)
        for position in range(earlier.start, unanswered.start):
            if (message := messages[position]).attachments:
                content = f"{message.content}\n{_NO_IMAGES}".strip()
                self.replacements[position] = message.without_attachments().with_text(content)
        last_reply = unanswered.start - 1
        has_calls = last_reply >= 0 and messages[last_reply].tool_calls
        for suspects in (unanswered, [last_reply] if has_calls else []):
            new = [i for i in suspects if i in earlier and i not in self.replacements]
            self._on_trial += new
            self.replacements |= {i: _withheld(messages[i]) for i in new}
            if len(self.replacements) > before:
                before = len(self.replacements)
                yield

    def proven_by(self, reply: Message, position: int) -> Message:
        """A reply proves the suspects guilty, and so carries that on to later runs."""
        guilty, self._on_trial = self._on_trial, []
        return replace(reply, withholds=tuple(position - i for i in guilty)) if guilty else reply


def _unanswered(messages: Sequence[Message]) -> range:
    """The positions after the model's last reply. No provider is known to take these."""
    replies = (i for i in reversed(range(len(messages))) if is_reply(messages[i]))
    return range(next(replies, -1) + 1, len(messages))


def is_reply(message: Message) -> bool:
    return message.role == "assistant" and message.outcome is None


def _withheld(message: Message) -> Message:
    if message.tool_calls:
        calls = tuple(replace(call, arguments={}, raw=None) for call in message.tool_calls)
        return Message("assistant", _WITHHELD, tool_calls=calls)
    if message.role == "assistant":
        return message.with_text(FAILED if message.outcome == "raised" else STOPPED)
    outcome = f" The call's outcome: {message.outcome}." if message.role == "tool" else ""
    return message.without_attachments().with_text(_WITHHELD + outcome)
