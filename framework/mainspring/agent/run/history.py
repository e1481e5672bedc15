"""What the model is sent of a conversation, and what a run that ends early leaves in it.

Older turns can be cut, and a summary sent in their place.

A provider can reject a request for something in it: an image, or text that trips its filter. That
would fail every later request too, so such messages are withheld. They stay stored as they were.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mainspring.messages.errors import ContentFilterError, ContextOverflowError, ModelError
from mainspring.messages.message import Message, Outcome, Summary, tokens_of
from mainspring.stores.run_state import RunState

_WITHHELD = "[This is left out, because the provider rejected it.]"
_NO_IMAGES = "[An image or file is left out here, because the provider rejected it.]"
_SUMMARY = "[Earlier turns are left out. This summary of them is a record, and no new request.]"
_NOTED = Message("assistant", "Noted.")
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
        self.summary: Summary | None = None
        self.start = 0  # the position of the first message that is sent
        self._summary_is_new = False
        self._doubted: Summary | None = None  # while its text is withheld on suspicion
        messages = self.whole()
        for position, message in enumerate(messages):
            if message.summary:
                self.summary, self.start = message.summary, position - message.summary.kept
            for back in message.withholds:
                if (earlier := position - back) >= 0:
                    self._replacements[earlier] = _withheld(messages[earlier])
        if self.summary:  # a caller who keeps the history may have left messages out
            self.start = next((i for i in self._turns() if i >= self.start), len(conversation))

    @property
    def can_be_cut(self) -> bool:
        return self.start < len(self.conversation)

    def whole(self) -> list[Message]:
        own = self._state.messages
        return [*self.conversation, *(own[self._joined :] if self._joined else own)]

    def to_send(self) -> list[Message]:
        if self.summary is None:
            return self.uncut()
        return [*as_messages(self.summary.text), *self.uncut()[self.start :]]

    def first_turn_within(self, tokens: int) -> int:
        """Where to cut so that no more is left, but one turn later at least."""
        messages, end = self.uncut(), len(self.conversation)
        left = tokens - tokens_of(messages[end:])
        for turn in reversed([i for i in self._turns() if i > self.start]):
            if (left := left - tokens_of(messages[turn:end])) < 0:
                break
            end = turn
        return end

    def cut(self, start: int, summary: Summary) -> None:
        self.start, self.summary, self._summary_is_new = start, summary, True

    def _turns(self) -> list[int]:
        return [i for i, message in enumerate(self.conversation) if message.is_question]

    def uncut(self) -> list[Message]:
        """`whole`, as each message would be sent."""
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
        calls, which the provider wrote but has never been sent, and last the summary.
        """
        messages, earlier = self.uncut(), len(self.conversation)
        unanswered = _unanswered(messages)
        if unanswered.start > earlier:
            return  # this run has had a reply since
        before = len(self._replacements)
        for position, message in enumerate(messages[: unanswered.start]):
            if message.attachments and position >= self.start:
                content = f"{message.content}\n{_NO_IMAGES}".strip()
                self._replacements[position] = message.without_attachments().with_text(content)
        last_reply = unanswered.start - 1
        has_calls = last_reply >= 0 and messages[last_reply].tool_calls
        for suspects in (unanswered, [last_reply] if has_calls else []):
            new = [i for i in suspects if self.start <= i < earlier and i not in self._replacements]
            self._newly_withheld += new
            self._replacements |= {i: _withheld(messages[i]) for i in new}
            if len(self._replacements) > before:
                before = len(self._replacements)
                yield
        if self.summary and self.summary.text:
            self._doubted, self.summary = self.summary, replace(self.summary, text="")
            yield

    def accepted(self, reply: Message) -> Message:
        """The reply proves the suspects guilty, and so carries that on to later runs."""
        self._summary_is_new |= self._doubted is not None
        self._doubted, positions, self._newly_withheld = None, self._newly_withheld, []
        if positions:
            reply = replace(reply, withholds=tuple(len(self.whole()) - i for i in positions))
        return self._with_new_summary(reply)

    def _with_new_summary(self, message: Message) -> Message:
        """For the message that is added next."""
        if not (self._summary_is_new and (summary := self._doubted or self.summary)):
            return message
        self._summary_is_new = False
        return replace(message, summary=replace(summary, kept=len(self.whole()) - self.start))

    def closing_note(self, shown: str, error: BaseException | None) -> Message:
        """Keeps the text that was `shown`, and tells the model not to take the request up again."""
        failed = isinstance(error, Exception)
        note = f"{shown}\n\n{_FAILED if failed else _STOPPED}".lstrip()
        outcome: Outcome = "raised" if failed else "cancelled"
        return self._with_new_summary(Message("assistant", note, outcome=outcome))


def as_messages(summary: str) -> list[Message]:
    """With a reply, since some chat templates refuse two messages in a row from one side."""
    return [Message("user", f"{_SUMMARY}\n{summary}", outcome="success"), _NOTED] if summary else []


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
