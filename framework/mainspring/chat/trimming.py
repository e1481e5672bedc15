"""Fitting a long conversation into a model's context. Stored history is not touched."""

from collections.abc import Sequence
from dataclasses import replace

from mainspring.core.chat import ChatClient, ChatRequest, ChatResponse, OnDelta
from mainspring.core.errors import ContextOverflowError
from mainspring.core.log import Log
from mainspring.core.messages import Message

log = Log(__name__)


class TrimmingChatClient(ChatClient):
    def __init__(self, inner: ChatClient) -> None:
        self._inner = inner

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        while True:
            try:
                return await self._inner.call(request, on_delta)
            except ContextOverflowError:
                kept = trimmed(request.messages)
                if len(kept) == len(request.messages):
                    raise
                log.warning("history_trimmed", dropped=len(request.messages) - len(kept))
                request = replace(request, messages=kept)


def trimmed(messages: Sequence[Message]) -> list[Message]:
    """Without the older half of the earlier exchanges or, if there are none, of this run's steps.

    System messages, the question and the latest step stay, and results go with their calls.
    """
    questions = [i for i, m in enumerate(messages) if m.role == "user" and m.outcome is None]
    steps = [i for i, m in enumerate(messages) if m.role == "assistant"]
    starts = questions if len(questions) > 1 else steps
    if len(starts) < 2:
        return list(messages)
    dropped = range(starts[0], starts[len(starts) // 2])
    kept = questions[-1:]
    return [
        m for i, m in enumerate(messages) if i not in dropped or i in kept or m.role == "system"
    ]
