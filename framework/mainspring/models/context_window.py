"""How much one provider's model can be sent."""

import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from mainspring.messages.message import tokens_of
from mainspring.messages.tokens import tokens_in_data
from mainspring.messages.turn import ChatRequest, ToolSpec

MOST_FOR_A_REPLY = 8192  # unless `params` ask for more
LEARNT_SECONDS = 3600
MAX_SHRINKING = 32  # a refusal of so much less than was declared has some other cause
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class ContextWindow:
    """What is learnt from an overflow lapses, since the refusal may have been a passing fault."""

    def __init__(self, tokens: int | None = None, params: Mapping[str, Any] = {}) -> None:
        self._declared, self._params = tokens, params
        self._learnt, self._learnt_until, self._most_taken = 0, 0.0, 0

    @property
    def tokens(self) -> int | None:
        """None while nothing is known."""
        is_learnt = self._learnt and time.monotonic() < self._learnt_until
        return self._learnt if is_learnt else self._declared

    def room(self, tools: tuple[ToolSpec, ...], params: Mapping[str, Any]) -> int | None:
        """What is left for messages, system ones included, beside these tools and the reply."""
        if (tokens := self.tokens) is None:
            return None
        reply = self._reply_limit(params) or min(tokens // 4, MOST_FOR_A_REPLY)
        return max(tokens - min(reply, tokens // 2) - _tokens_of_tools(tools), tokens // 4)

    def needed_for(self, request: ChatRequest) -> int | None:
        """None if it has images or files, whose cost nobody can estimate."""
        if any(message.attachments for message in request.messages):
            return None
        sent = tokens_of(request.messages) + _tokens_of_tools(request.tools)
        return sent + self._reply_limit(request.params)

    def note_taken(self, input_tokens: int) -> None:
        self._most_taken = max(self._most_taken, input_tokens)

    def learn(self, too_many: int | None) -> None:
        """Once less has been taken, which shows that the size was at fault."""
        if too_many and too_many * MAX_SHRINKING >= (self._declared or 0):
            tokens = max(too_many, self._most_taken)
            self._learnt = min(tokens, self.tokens or tokens)
            self._learnt_until = time.monotonic() + LEARNT_SECONDS

    def _reply_limit(self, params: Mapping[str, Any]) -> int:
        given = (each.get(name) for each in (params, self._params) for name in _REPLY_LIMITS)
        return next((limit for limit in given if isinstance(limit, int) and limit > 0), 0)


@lru_cache(maxsize=64)
def _tokens_of_tools(tools: tuple[ToolSpec, ...]) -> int:
    return sum(tokens_in_data([tool.name, tool.description, tool.parameters]) for tool in tools)
