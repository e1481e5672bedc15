"""The `ChatClient` that an application injects."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mainspring.agent.run.run import live_run
from mainspring.agent.run.runtime import ChosenClient
from mainspring.messages.runs import RunInfo
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta


class ChargedChatClient(ChatClient):
    """What a tool or an advisor asks through it counts towards their run's usage and budgets."""

    def __init__(self, client_for: Callable[[RunInfo], Awaitable[ChosenClient]]) -> None:
        self._client_for = client_for

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        if run := live_run():
            run.check_budgets()
            request = replace(request, run=run.state.info)
        response = await (await self._client_for(request.run)).client.call(request, on_delta)
        if run:
            run.charge(response.usage)
        return response
