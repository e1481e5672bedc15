"""A model that says what the test tells it to."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Self

from mainspring.messages.errors import ModelError
from mainspring.messages.events import TextDelta, ToolAnnounced
from mainspring.messages.message import Message
from mainspring.messages.parts import ToolCall, new_id
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta

Reply = str | ToolCall | Sequence[ToolCall] | ChatResponse | Exception
Step = Reply | Callable[[ChatRequest], Reply]


def call(name: str, /, **arguments: Any) -> ToolCall:
    """A step of a `ScriptedModel`: a call to this tool with these arguments."""
    return ToolCall(name, arguments)


class ScriptedModel(ChatClient):
    """Each step is a text, a call, a list of calls, an error, or a function that gives one.

    Pass it as `beans={ChatClient: model}`, and it stands in for every provider.
    """

    def __init__(self, *steps: Step) -> None:
        self.remaining: deque[Step] = deque(steps)
        self.requests: list[ChatRequest] = []

    def then(self, *steps: Step) -> Self:
        self.remaining.extend(steps)
        return self

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        self.requests.append(request)
        if not self.remaining:
            last = request.messages[-1].content[:200]
            raise ModelError(f"The script has no reply for turn {len(self.requests)}: {last!r}")
        step = self.remaining.popleft()
        response = _response(step(request) if callable(step) else step)
        if on_delta:
            for word in re.findall(r"\S+\s*|\s+", response.message.content):
                await on_delta(TextDelta(word))
            for made in response.message.tool_calls:
                await on_delta(ToolAnnounced(made))
        return response


def _response(reply: Reply) -> ChatResponse:
    if isinstance(reply, Exception):
        raise reply
    if isinstance(reply, ChatResponse):
        return reply
    if isinstance(reply, str):
        return ChatResponse(Message("assistant", reply))
    calls = [reply] if isinstance(reply, ToolCall) else reply
    fresh = tuple(replace(each, id=new_id("call")) for each in calls)  # a step may be used twice
    return ChatResponse(Message("assistant", tool_calls=fresh))
