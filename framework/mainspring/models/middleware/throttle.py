"""Staying within a provider's limits. Each attempt waits its turn, retries included."""

import asyncio
from contextlib import nullcontext

from aiolimiter import AsyncLimiter

from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta


class ThrottledChatClient(ChatClient):
    """Keeps requests within a provider's limits of rate and concurrency."""

    def __init__(
        self, inner: ChatClient, *, max_concurrency: int | None, requests_per_minute: float | None
    ) -> None:
        self._inner = inner
        self._places = asyncio.Semaphore(max_concurrency) if max_concurrency else nullcontext()
        # Evenly spaced: a bucket that allowed a burst would let twice the rate into one minute.
        self._pace = AsyncLimiter(1, 60 / requests_per_minute) if requests_per_minute else None

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        async with self._places:
            if self._pace:
                await self._pace.acquire()
            return await self._inner.call(request, on_delta)
