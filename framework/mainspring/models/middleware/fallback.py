"""Moving on to the next provider when one fails."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mainspring.messages.errors import (
    AuthenticationError,
    BillingError,
    ContentFilterError,
    ContextOverflowError,
    ModelError,
    ModelUnavailableError,
)
from mainspring.messages.events import TextReset
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.support.log import Log

log = Log(__name__)


@dataclass(slots=True)
class Route:
    """A provider and its health, which every agent that uses it shares."""

    name: str
    client: ChatClient
    cooldown: float = 30
    down_until: float = 0


class FallbackChatClient(ChatClient):
    """A provider that is known to be down is tried last until its cool-down ends."""

    def __init__(self, routes: Sequence[Route]) -> None:
        self._routes = routes

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        now = time.monotonic()
        failures: list[ModelError] = []
        for route in sorted(self._routes, key=lambda route: route.down_until > now):
            if failures and on_delta:
                await on_delta(TextReset())
            # Only the first provider's window decides what a conversation loses for good.
            sent = request if route is self._routes[0] else replace(request, can_be_cut=False)
            try:
                response = await route.client.call(sent, on_delta)
            except ContentFilterError:
                raise  # a refusal is an answer, and not ours to route around
            except ModelError as error:
                if isinstance(error, ContextOverflowError) and sent.can_be_cut:
                    raise
                if isinstance(error, ModelUnavailableError | AuthenticationError | BillingError):
                    route.down_until = time.monotonic() + max(
                        route.cooldown, error.retry_after or 0
                    )
                log.warning("provider_failed", provider=route.name, error=str(error))
                failures.append(error)
            else:
                route.down_until = 0
                return response
        first = failures[0]
        first.args = ("\n".join(map(str, failures)),)
        first.retryable = any(failure.retryable for failure in failures)
        raise first
