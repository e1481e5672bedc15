"""What the model is sent of a conversation, and what a run that ends early leaves in it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mainspring.agent.run.withholding import FAILED, STOPPED, Withholding, is_reply
from mainspring.messages.message import Message, Outcome, Summary, tokens_of
from mainspring.stores.run_state import RunState

_SUMMARY = "[Earlier turns are left out. This summary of them is a record, and no new request.]"
_NOTED = Message("assistant", "Noted.")


class History:
    """Positions count through `whole()`. Those before `start` are cut, and `summary` has them."""

    def __init__(self, conversation: Sequence[Message], state: RunState) -> None:
        self.conversation = conversation
        self._state, self._joined = state, state.joined
        self._withholding = Withholding(messages := self.whole())
        self.summary: Summary | None = None
        self.start = 0
        self._summary_is_new = self._summary_is_withheld = False
        for position, message in enumerate(messages):
            if message.summary:
                self.summary, self.start = message.summary, position - message.summary.kept
        if self.summary:  # a caller who keeps the history may have left messages out
            self.start = next((i for i in self._turns() if i >= self.start), len(conversation))

    @property
    def can_be_cut(self) -> bool:
        return self.start < len(self.conversation)

    def whole(self) -> list[Message]:
        own = self._state.messages
        return [*self.conversation, *(own[self._joined :] if self._joined else own)]

    def uncut(self) -> list[Message]:
        """`whole`, as each message would be sent."""
        messages = self.whole()
        for position, replacement in self._withholding.replacements.items():
            messages[position] = replacement
        if context := self._state.context:  # for this run alone: it does not join the conversation
            question = messages[at := len(self.conversation)]
            messages[at] = question.with_text(f"{context}\n\n{question.content}")
        return messages

    def to_send(self) -> list[Message]:
        if self.summary is None:
            return self.uncut()
        text = "" if self._summary_is_withheld else self.summary.text
        return [*as_messages(text), *self.uncut()[self.start :]]

    def earlier_and_own(self) -> tuple[list[Message], list[Message]]:
        """`to_send`, split where this run's messages begin."""
        messages = self.to_send()
        split = len(messages) - (len(self._state.messages) - self._joined)
        return messages[:split], messages[split:]

    def first_turn_within(self, tokens: int) -> int:
        """Where to cut so that the earlier turns take no more, but one turn later at least."""
        messages, end = self.uncut(), len(self.conversation)
        for turn in reversed([i for i in self._turns() if i > self.start]):
            if (tokens := tokens - tokens_of(messages[turn:end])) < 0:
                break
            end = turn
        return end

    def cut(self, start: int, summary: Summary) -> None:
        self.start, self.summary, self._summary_is_new = start, summary, True

    def withhold_suspects(self) -> Iterator[None]:
        """After a rejection, withholds more at each step, and yields for another try."""
        messages, earlier = self.uncut(), range(self.start, len(self.conversation))
        if any(map(is_reply, messages[earlier.stop :])):
            return  # the provider has taken them all in this run
        yield from self._withholding.try_suspects(messages, earlier)
        if self.summary and self.summary.text:
            self._summary_is_withheld = True
            yield

    def accepted(self, reply: Message) -> Message:
        """With what later runs must know: what had to be withheld, and any new summary."""
        if self.summary and self._summary_is_withheld:
            self._summary_is_withheld = False
            self.cut(self.start, replace(self.summary, text=""))
        return self._with_new_summary(self._withholding.proven_by(reply, self._length()))

    def closing_note(self, shown: str, error: BaseException | None) -> Message:
        """Keeps the text that was `shown`, and tells the model not to take the request up again."""
        failed = isinstance(error, Exception)
        note = f"{shown}\n\n{FAILED if failed else STOPPED}".lstrip()
        outcome: Outcome = "raised" if failed else "cancelled"
        return self._with_new_summary(Message("assistant", note, outcome=outcome))

    def _with_new_summary(self, message: Message) -> Message:
        """For the message that is added next."""
        if not (self.summary and self._summary_is_new):
            return message
        self._summary_is_new = False
        return replace(message, summary=replace(self.summary, kept=self._length() - self.start))

    def _length(self) -> int:
        return len(self.conversation) + len(self._state.messages) - self._joined

    def _turns(self) -> list[int]:
        return [i for i, message in enumerate(self.conversation) if message.is_question]


def as_messages(summary: str) -> list[Message]:
    """With a reply, since some chat templates refuse two messages in a row from one side."""
    return [Message("user", f"{_SUMMARY}\n{summary}", outcome="success"), _NOTED] if summary else []
