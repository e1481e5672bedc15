"""Fitting a long conversation into a model's context. Stored history is not touched."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace

from mainspring.messages.errors import ContextOverflowError
from mainspring.messages.message import Message
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.support.log import Log

log = Log(__name__)

_MAX_REMEMBERED = 10_000
_KEPT_CHARS = 200
_CUT = "\n[The tool ran. The rest of its result is cut to fit the context.]"


class TrimmingChatClient(ChatClient):
    """Sends less of the history when a request overflows the context."""

    def __init__(self, inner: ChatClient) -> None:
        self._inner = inner
        # By conversation: how many messages were left out, and the first that was not.
        self._cuts: OrderedDict[str, tuple[int, Message]] = OrderedDict()

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        whole, conversation = request.messages, request.run.conversation_id
        if conversation and conversation in self._cuts:
            request = replace(request, messages=_cut(whole, *self._cuts[conversation]))
        while True:
            try:
                return await self._inner.call(request, on_delta)
            except ContextOverflowError:
                shorter = _without_old_exchanges(request.messages)
                if shorter and conversation:
                    self._remember(conversation, len(whole) - len(shorter), shorter)
                if not (shorter := shorter or _without_old_results(request.messages)):
                    raise
                log.warning("history_trimmed", messages=len(shorter), of=len(whole))
                request = replace(request, messages=shorter)

    def _remember(self, conversation: str, dropped: int, kept: Sequence[Message]) -> None:
        """Or every later turn would have to overflow its way down to this again."""
        self._cuts[conversation] = dropped, next(m for m in kept if m.role != "system")
        if len(self._cuts) > _MAX_REMEMBERED:
            self._cuts.popitem(last=False)


def _cut(messages: Sequence[Message], dropped: int, first_kept: Message) -> Sequence[Message]:
    spoken = [message for message in messages if message.role != "system"]
    if spoken[dropped : dropped + 1] != [first_kept]:  # the id now names another conversation
        return messages
    return [*(message for message in messages if message.role == "system"), *spoken[dropped:]]


def _without_old_exchanges(messages: Sequence[Message]) -> list[Message] | None:
    """The older half goes, each question with its calls and results. System messages stay."""
    questions = [i for i, m in enumerate(messages) if m.role == "user" and m.outcome is None]
    if len(questions) < 2:
        return None
    dropped = range(questions[0], questions[len(questions) // 2])
    return [m for i, m in enumerate(messages) if i not in dropped or m.role == "system"]


def _without_old_results(messages: Sequence[Message]) -> list[Message] | None:
    """This run's calls all stay, since a model that lost sight of one would make it again."""
    long = [
        i
        for i, m in enumerate(messages)
        if m.role == "tool" and (m.attachments or len(m.content) > _KEPT_CHARS + len(_CUT))
    ]
    if not long:
        return None
    shorter = list(messages)
    for i in long[: (len(long) + 1) // 2]:
        content = messages[i].content.removesuffix(_CUT)
        # The newest result is what the model is about to use, so it is only halved.
        kept = max(_KEPT_CHARS, len(content) // 2) if i == long[-1] else _KEPT_CHARS
        shorter[i] = messages[i].without_attachments().with_text(content[:kept] + _CUT)
    return shorter
