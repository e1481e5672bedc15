"""History as a person may see it. The stores hold secret arguments in full."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from mainspring.messages.message import Message, calls_in
from mainspring.messages.parts import ToolCall
from mainspring.stores.contracts import TITLE_CHARS, Conversation
from mainspring.support.redaction import MASK, Redactor
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask, mask_copies, secret_arguments


class Masker:
    """Also masks a secret argument where a question, an answer or another call repeats it."""

    def __init__(
        self, tools: Mapping[str, ManagedTool], redactor: Redactor, history: Iterable[Message] = ()
    ) -> None:
        self._tools, self._configured = tools, redactor
        self.redactor = redactor.including(())
        self.learn(history)

    def learn(self, history: Iterable[Message]) -> None:
        self.redactor.learn_in_use(secret_arguments(calls_in(history), self._tools))

    def text(self, text: str) -> str:
        return self.redactor.text(text)

    def title(self, conversation: Conversation) -> str:
        """A title of full length was cut short, perhaps in the middle of a secret."""
        masked = self.text(conversation.title)
        if len(conversation.title) < TITLE_CHARS:
            return masked
        return masked[: len(masked) - self.redactor.undecided(masked)]

    def call(self, call: ToolCall) -> ToolCall:
        if call.name not in self._tools:  # as one given for that run alone: any value may be secret
            call = replace(call, arguments=dict.fromkeys(call.arguments, MASK), raw=None)
        return mask_copies(mask(call, self._tools, self._configured), self.redactor)
