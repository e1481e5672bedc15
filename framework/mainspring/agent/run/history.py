"""What the model is sent of a conversation, and what a run that ends early leaves in it.

A provider can reject a request for something in it: an image, or text that trips its filter. That
would fail every later request too, so such messages are withheld. They stay stored as they were.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mainspring.messages.errors import ContentFilterError, ContextOverflowError, ModelError
from mainspring.messages.message import Message, Outcome
from mainspring.stores.run_state import RunState

_WITHHELD = "[This is left out, because the provider rejected it.]"
_NO_IMAGES = "[An image or file is left out here, because the provider rejected it.]"
_CLOSED = "The request above is closed: do no more for it unless the user asks again."
_STOPPED = f"[This run was stopped before it finished. {_CLOSED}]"
_FAILED = f"[This run failed before it finished. {_CLOSED}]"


def is_rejection(error: BaseException) -> bool:
    """Whether the request itself may be the cause, and not the account or an outage."""
    kinds = (ModelError, ContentFilterError, ContextOverflowError)
    return isinstance(error, ModelError) and type(error) in kinds and not error.retryable


class History:
    def __init__(self, conversation: Sequence[Message], state: RunState) -> None:
        self.conversation = conversation
        self._state, self._joined = state, state.joined
        self._replacements: dict[int, Message] = {}  # by position in `whole()`
        self._newly_withheld: list[int] = []
        messages = self.whole()
        for position, message in enumerate(messages):
            for back in message.withholds:
                if (earlier := position - back) >= 0:
                    self._replacements[earlier] = _withheld(messages[earlier])

    def whole(self) -> list[Message]:
        own = self._state.messages
        return [*self.conversation, *(own[self._joined :] if self._joined else own)]

    def to_send(self) -> list[Message]:
        messages = self.whole()
        for position, replacement in self._replacements.items():
            messages[position] = replacement
        if context := self._state.context:  # for this run alone: it does not join the conversation
            question = messages[at := len(self.conversation)]
            messages[at] = question.with_text(f"{context}\n\n{question.content}")
        return messages

    def withhold_suspects(self) -> Iterator[None]:
        """After a rejection, withholds more at each step, and yields for another try.

        First go earlier runs' images and whatever no reply has followed, then the last reply's
        calls, which the provider wrote but has never been sent.
        """
        messages, earlier = self.to_send(), len(self.conversation)
        unanswered = _unanswered(messages)
        if unanswered.start > earlier:
            return  # this run has had a reply since
        before = len(self._replacements)
        for position, message in enumerate(messages[: unanswered.start]):
            if message.attachments:
                content = f"{message.content}\n{_NO_IMAGES}".strip()
                self._replacements[position] = message.without_attachments().with_text(content)
        last_reply = unanswered.start - 1
        has_calls = last_reply >= 0 and messages[last_reply].tool_calls
        for suspects in (unanswered, [last_reply] if has_calls else []):
            new = [i for i in suspects if i < earlier and i not in self._replacements]
            self._newly_withheld += new
            self._replacements |= {i: _withheld(messages[i]) for i in new}
            if len(self._replacements) > before:
                before = len(self._replacements)
                yield

    def accepted(self, reply: Message) -> Message:
        """The reply proves the suspects guilty, and so carries that on to later runs."""
        if not self._newly_withheld:
            return reply
        positions, self._newly_withheld = self._newly_withheld, []
        return replace(reply, withholds=tuple(len(self.whole()) - i for i in positions))

    def closing_note(self, shown: str, error: BaseException | None) -> Message:
        """Keeps the text that was `shown`, and tells the model not to take the request up again."""
        failed = isinstance(error, Exception)
        note = f"{shown}\n\n{_FAILED if failed else _STOPPED}".lstrip()
        outcome: Outcome = "raised" if failed else "cancelled"
        return Message("assistant", note, outcome=outcome)


def _unanswered(messages: Sequence[Message]) -> range:
    """The positions after the model's last reply. No provider is known to take these."""
    replies = (i for i in reversed(range(len(messages))) if _is_reply(messages[i]))
    return range(next(replies, -1) + 1, len(messages))


def _is_reply(message: Message) -> bool:
    return message.role == "assistant" and message.outcome is None


def _withheld(message: Message) -> Message:
    if message.tool_calls:
        calls = tuple(replace(call, arguments={}, raw=None) for call in message.tool_calls)
        return Message("assistant", _WITHHELD, tool_calls=calls)
    if message.role == "assistant":
        return message.with_text(_FAILED if message.outcome == "raised" else _STOPPED)
    outcome = f" The call's outcome: {message.outcome}." if message.role == "tool" else ""
    return message.without_attachments().with_text(_WITHHELD + outcome)
