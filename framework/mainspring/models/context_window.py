"""How much one provider's model can be sent."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mainspring.messages.message import tokens_of
from mainspring.messages.tokens import tokens_in_data
from mainspring.messages.turn import ChatRequest, ToolSpec

MOST_FOR_A_REPLY = 8192  # unless `params` ask for more
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class ContextWindow:
    """`tokens` is declared, or learnt from an overflow, or None while nothing is known."""

    def __init__(self, tokens: int | None = None, params: Mapping[str, Any] = {}) -> None:
        self.tokens, self._params = tokens, params

    def room(self, tools: tuple[ToolSpec, ...], params: Mapping[str, Any]) -> int | None:
        """What is left for messages, system ones included, beside these tools and the reply."""
        if self.tokens is None:
            return None
        reply = self._reply_limit(params) or min(self.tokens // 4, MOST_FOR_A_REPLY)
        left = self.tokens - min(reply, self.tokens // 2) - _tokens_of_tools(tools)
        return max(left, self.tokens // 4)

    def needed_for(self, request: ChatRequest) -> int | None:
        """None if it has images or files, whose cost nobody can estimate."""
        if any(message.attachments for message in request.messages):
            return None
        sent = tokens_of(request.messages) + _tokens_of_tools(request.tools)
        return sent + self._reply_limit(request.params)

    def learn(self, too_many: int) -> None:
        self.tokens = min(too_many, self.tokens or too_many)

    def _reply_limit(self, params: Mapping[str, Any]) -> int:
        given = (each.get(name) for each in (params, self._params) for name in _REPLY_LIMITS)
        return next((limit for limit in given if isinstance(limit, int) and limit > 0), 0)


@lru_cache(maxsize=64)
def _tokens_of_tools(tools: tuple[ToolSpec, ...]) -> int:
    return sum(tokens_in_data([tool.name, tool.description, tool.parameters]) for tool in tools)
