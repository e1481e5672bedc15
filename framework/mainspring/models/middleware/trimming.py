"""Fitting a request into a model's context. Stored history is not touched.

A run replaces its own older turns with a summary. This is for what is left, and for other callers.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from mainspring.messages.errors import ContextOverflowError
from mainspring.messages.message import Message, tokens_of
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.models.context_window import ContextWindow
from mainspring.support.log import Log

log = Log(__name__)

_KEPT_CHARS = 200
_CUT = "\n[The tool ran. The rest of its result is cut to fit the context.]"


class HistoryTooLong(ContextOverflowError):
    """For a caller that can cut its history. It calls `confirm` once less has fitted."""

    def __init__(self, cause: ContextOverflowError, confirm: Callable[[], None]) -> None:
        super().__init__(str(cause), status=cause.status)
        self.confirm = confirm


class TrimmingChatClient(ChatClient):
    """Sends less when a request would overflow the window, or has, and learns the window's size."""

    def __init__(self, inner: ChatClient, window: ContextWindow | None = None) -> None:
        self._inner, self._window = inner, window or ContextWindow()

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        window, too_many = self._window, None
        if room := window.room(request.tools, request.params):
            request = fitted(request, room)
        while True:
            try:
                response = await self._inner.call(request, on_delta)
            except ContextOverflowError as error:
                too_many, size = window.needed_for(request), tokens_of(request.messages)
                if request.can_be_cut and not is_mostly_results(_last_turn(request.messages), size):
                    raise HistoryTooLong(error, partial(window.learn, too_many)) from None
                if not (shorter := _shortened(request.messages, size, over=size // 2)):
                    raise
                request = _trimmed(request, shorter)
            else:
                window.note_taken(response.usage.input_tokens)
                window.learn(too_many)
                return response


def is_mostly_results(turn: Sequence[Message], room: int) -> bool:
    """Whether a turn's results would leave no room for a summary. Then they are what must give."""
    said = tokens_of(message for message in turn if message.role != "tool")
    return tokens_of(turn) > room * 3 // 4 and said < room // 2


def fitted(request: ChatRequest, room: int) -> ChatRequest:
    """As near to `room` as it can come. System messages, the question and its calls all stay."""
    messages = request.messages
    while (over := tokens_of(messages) - room) > 0 and (
        shorter := _shortened(messages, room, over=over)
    ):
        messages = shorter
    return request if messages is request.messages else _trimmed(request, messages)


def _trimmed(request: ChatRequest, messages: Sequence[Message]) -> ChatRequest:
    log.warning("request_trimmed", tokens=tokens_of(messages), of=tokens_of(request.messages))
    return replace(request, messages=messages)


def _shortened(messages: Sequence[Message], room: int, *, over: int) -> list[Message] | None:
    turn = _last_turn(messages)
    if is_mostly_results(turn, room):
        beyond_half = tokens_of(turn) - min(room, tokens_of(messages) - over) // 2
        if shorter := _without_old_results(turn, min(over, beyond_half)):
            return [*messages[: -len(turn)], *shorter]
    return _without_old_turns(messages) or _without_old_results(messages, over)


def _last_turn(messages: Sequence[Message]) -> Sequence[Message]:
    questions = (i for i in reversed(range(len(messages))) if messages[i].is_question)
    return messages[next(questions, 0) :]


def _without_old_turns(messages: Sequence[Message]) -> list[Message] | None:
    """The older half goes, each question with its calls and results."""
    questions = [i for i, message in enumerate(messages) if message.is_question]
    if len(questions) < 2:
        return None
    dropped = range(questions[0], questions[len(questions) // 2])
    return [m for i, m in enumerate(messages) if i not in dropped or m.role == "system"]


def _without_old_results(messages: Sequence[Message], over: int) -> list[Message] | None:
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
        left = 1 - over / tokens_of(messages[i] for i in long)
        cut, share = long, 0.95 * left
    shorter = list(messages)
    for i in cut:
        content = messages[i].content.removesuffix(_CUT)
        kept = content[: max(_KEPT_CHARS, int(len(content) * share))]
        shorter[i] = messages[i].without_attachments().with_text(kept + _CUT)
    return shorter
