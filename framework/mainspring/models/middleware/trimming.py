"""Fitting a request into a model's context. Stored history is not touched.

A run replaces its own older turns with a summary. This is for what is left, and for other callers.
"""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace

from mainspring.messages.errors import ContextOverflowError
from mainspring.messages.message import Message, tokens_of
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.models.context_window import ContextWindow
from mainspring.support.log import Log

log = Log(__name__)

_MAX_REMEMBERED = 1000
_KEPT_CHARS = 200
_CUT = "\n[The tool ran. The rest of its result is cut to fit the context.]"


class TrimmingChatClient(ChatClient):
    """Sends less when a request would overflow the window, or has, and learns the window's size."""

    def __init__(self, inner: ChatClient, window: ContextWindow | None = None) -> None:
        self._inner, self._window = inner, window or ContextWindow()
        self._overflows: OrderedDict[str, int] = OrderedDict()  # of runs that will ask again

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        if room := self._window.room(request.tools, request.params):
            request = fitted(request, room)
        too_many = self._overflows.pop(request.run.run_id, None) if self._overflows else None
        while True:
            try:
                response = await self._inner.call(request, on_delta)
            except ContextOverflowError:
                too_many = self._window.needed_for(request)
                if request.can_be_cut:
                    self._remember(request.run.run_id, too_many)
                    raise
                if not (shorter := _shortened(request.messages, None)):
                    raise
                request = _trimmed(request, shorter)
            else:
                if too_many:  # only now is it known that the size was at fault
                    self._window.learn(too_many)
                return response

    def _remember(self, run_id: str, too_many: int | None) -> None:
        if too_many:
            self._overflows[run_id] = too_many
            if len(self._overflows) > _MAX_REMEMBERED:
                self._overflows.popitem(last=False)


def fitted(request: ChatRequest, room: int) -> ChatRequest:
    """As near to `room` as it can come. System messages, the question and its calls all stay."""
    messages = request.messages
    while (over := tokens_of(messages) - room) > 0 and (shorter := _shortened(messages, over)):
        messages = shorter
    return request if messages is request.messages else _trimmed(request, messages)


def _trimmed(request: ChatRequest, messages: Sequence[Message]) -> ChatRequest:
    log.warning("request_trimmed", tokens=tokens_of(messages), of=tokens_of(request.messages))
    return replace(request, messages=messages)


def _shortened(messages: Sequence[Message], over: int | None) -> list[Message] | None:
    return _without_old_turns(messages) or _without_old_results(messages, over)


def _without_old_turns(messages: Sequence[Message]) -> list[Message] | None:
    """The older half goes, each question with its calls and results."""
    questions = [i for i, message in enumerate(messages) if message.is_question]
    if len(questions) < 2:
        return None
    dropped = range(questions[0], questions[len(questions) // 2])
    return [m for i, m in enumerate(messages) if i not in dropped or m.role == "system"]


def _without_old_results(messages: Sequence[Message], over: int | None) -> list[Message] | None:
    """The calls all stay, since a model that lost sight of one would make it again."""
    long = [
        i
        for i, m in enumerate(messages)
        if m.role == "tool" and (m.attachments or len(m.content) > _KEPT_CHARS + len(_CUT))
    ]
    if not long:
        return None
    last_reply = max((i for i, m in enumerate(messages) if m.role == "assistant"), default=-1)
    if seen := [i for i in long if i < last_reply]:
        cut, share = seen[: len(seen) // 2 + 1], 0.0
    else:  # the model is about to use these, so they lose no more than they must
        left = 0.5 if over is None else 1 - over / tokens_of(messages[i] for i in long)
        cut, share = long, 0.95 * left
    shorter = list(messages)
    for i in cut:
        content = messages[i].content.removesuffix(_CUT)
        kept = content[: max(_KEPT_CHARS, int(len(content) * share))]
        shorter[i] = messages[i].without_attachments().with_text(kept + _CUT)
    return shorter
