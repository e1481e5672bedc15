"""Each provider's stack of `ChatClient` wrappers."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Self

from mainspring import ChatClient, Provider
from mainspring.models import (
    FallbackChatClient,
    RetryingChatClient,
    RetrySettings,
    Route,
    ThrottledChatClient,
    TrimmingChatClient,
)
from mainspring.support import import_object
from mainspring_starters.agent.providers import Providers


class ChatClients:
    """Builds a provider's stack when it is first asked for, and closes them all at the end."""

    def __init__(
        self,
        providers: Providers,
        *,
        retry: RetrySettings,
        simulate: Callable[[ChatClient, Provider], ChatClient],
        replacement: ChatClient | None = None,
    ) -> None:
        self.providers = providers
        self.replacement = replacement  # a `ChatClient` bean stands in for every provider
        self._retry, self._simulate = retry, simulate
        self._routes: dict[str, Route] = {}
        self._innermost: dict[str, ChatClient] = {}
        self._stack = AsyncExitStack()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._stack.aclose()

    async def get(self, names: Sequence[str]) -> ChatClient:
        """A client for the first provider named, which falls back to the others in order."""
        if self.replacement:
            return self.replacement
        routes = [self._routes.get(name) or await self._open(name) for name in names]
        return routes[0].client if len(routes) == 1 else FallbackChatClient(routes)

    def preparation(self, name: str) -> Callable[[], Awaitable[object]] | None:
        return getattr(self._innermost.get(name), "prepare", None)

    async def _open(self, name: str) -> Route:
        provider = self.providers.ready(name)
        client = import_object(provider.client, f"providers.{name}.client")(provider)
        if isinstance(client, AbstractAsyncContextManager):
            await self._stack.enter_async_context(client)
        self._innermost[name] = client
        if provider.max_concurrency or provider.requests_per_minute:
            client = ThrottledChatClient(
                client,
                max_concurrency=provider.max_concurrency,
                requests_per_minute=provider.requests_per_minute,
            )
        client = self._simulate(RetryingChatClient(client, self._retry), provider)
        route = Route(name, TrimmingChatClient(client), provider.cooldown)
        return self._routes.setdefault(name, route)
