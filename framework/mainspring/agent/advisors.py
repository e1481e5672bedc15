"""Advisors, wrapped around a model turn."""

from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Protocol

from mainspring._internal.hints import matched_by
from mainspring.messages.errors import ConfigurationError
from mainspring.messages.events import TextReset
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta

CallNext = Callable[[ChatRequest], Awaitable[ChatResponse]]


@matched_by("method names")  # a guard rail must not be skipped over a parameter's name
class Advisor(Protocol):
    """Wraps every model turn. An optional `order` attribute places it: lower is outer."""

    async def advise(self, request: ChatRequest, call_next: CallNext) -> ChatResponse: ...


class AdvisedChatClient(ChatClient):
    def __init__(self, inner: ChatClient, advisors: Iterable[Advisor]) -> None:
        self._inner = inner
        self._advisors = sorted(advisors, key=lambda advisor: getattr(advisor, "order", 0))

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        asked = False

        async def ask_model(request: ChatRequest) -> ChatResponse:
            nonlocal asked
            if asked and on_delta:
                await on_delta(TextReset())
            asked = True
            return await self._inner.call(request, on_delta)

        call_next: CallNext = ask_model
        for advisor in reversed(self._advisors):
            call_next = partial(_advise, advisor, call_next)
        return await call_next(request)


async def _advise(advisor: Advisor, call_next: CallNext, request: ChatRequest) -> ChatResponse:
    response = await advisor.advise(request, call_next)
    if not isinstance(response, ChatResponse):
        name = type(advisor).__name__
        raise ConfigurationError(f"{name}.advise must end like `return await call_next(request)`.")
    return response
