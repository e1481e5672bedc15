"""Each provider's stack of `ChatClient` wrappers."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Self

from mainspring import (
    ChatClient,
    ChatRequest,
    ChatResponse,
    MainspringError,
    OnDelta,
    Provider,
    Redactor,
)
from mainspring.models import (
    ContextWindow,
    FallbackChatClient,
    RetryingChatClient,
    RetrySettings,
    Route,
    ThrottledChatClient,
    TrimmingChatClient,
)
from mainspring.support import import_object
from mainspring_starters.agent.providers import Providers

MAX_IDLE_KEYS = 256


@dataclass(slots=True)
class _Stack:
    route: Route
    innermost: ChatClient
    closing: AsyncExitStack
    users: int = 0

    async def prepare(self) -> None:
        if prepare := getattr(self.innermost, "prepare", None):
            await prepare()


class _KeyMasking(ChatClient):
    """A client of someone else's may quote its key in an error."""

    def __init__(self, inner: ChatClient, key: str) -> None:
        self._inner, self._redactor = inner, Redactor().including([key])

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        try:
            return await self._inner.call(request, on_delta)
        except MainspringError as error:
            self._redactor.error(error)
            raise


class ProviderStacks:
    """Builds a provider's stack when it is first asked for, and closes them all at the end."""

    def __init__(
        self,
        providers: Providers,
        retry: RetrySettings,
        simulate: Callable[[ChatClient, Provider], ChatClient],
    ) -> None:
        self.providers = providers
        self._retry, self._simulate = retry, simulate
        self.windows: dict[str, ContextWindow] = {}  # by provider, whatever the key
        self._configured: dict[str, _Stack] = {}
        # A stack for each key, so that no tenant's limits or failures touch another's.
        self._by_key: OrderedDict[tuple[str, str], _Stack] = OrderedDict()
        self._opening = asyncio.Lock()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        async with AsyncExitStack() as closing:
            for stack in (*self._configured.values(), *self._by_key.values()):
                closing.push_async_exit(stack.closing)

    async def get(self, names: Sequence[str]) -> ChatClient:
        """A client for the first provider named, which falls back to the others in order."""
        async with self._opening:
            for name in names:
                if name not in self._configured:
                    self._configured[name] = await self._open(self.providers.ready(name))
        routes = [self._configured[name].route for name in names]
        return routes[0].client if len(routes) == 1 else FallbackChatClient(routes)

    async def prepare(self, name: str, key: str | None = None) -> None:
        """Await the `prepare()` that a provider's client may have, such as to load a model."""
        if key is None:
            await self._configured[name].prepare()
            return
        async with self.with_key(name, key):
            await self._by_key[name, key].prepare()

    @asynccontextmanager
    async def with_key(self, name: str, key: str) -> AsyncIterator[ChatClient]:
        async with self._opening:
            if (stack := self._by_key.get((name, key))) is None:
                await self._make_room()
                stack = self._by_key[name, key] = await self._open(self.providers.ready(name, key))
        self._by_key.move_to_end((name, key))
        stack.users += 1
        try:
            yield stack.route.client
        finally:
            stack.users -= 1

    async def _make_room(self) -> None:
        idle = [key for key, stack in self._by_key.items() if not stack.users]
        for key in idle[: 1 - MAX_IDLE_KEYS]:
            await self._by_key.pop(key).closing.aclose()

    async def _open(self, provider: Provider) -> _Stack:
        closing, name = AsyncExitStack(), provider.name
        client = innermost = import_object(provider.client, f"providers.{name}.client")(provider)
        if isinstance(client, AbstractAsyncContextManager):
            await closing.enter_async_context(client)
        if provider.api_key:
            client = _KeyMasking(client, provider.api_key.get_secret_value())
        if provider.max_concurrency or provider.requests_per_minute:
            client = ThrottledChatClient(
                client,
                max_concurrency=provider.max_concurrency,
                requests_per_minute=provider.requests_per_minute,
            )
        client = self._simulate(RetryingChatClient(client, self._retry), provider)
        window = self.windows.setdefault(
            name, ContextWindow(provider.context_window, provider.params)
        )
        return _Stack(
            Route(name, TrimmingChatClient(client, window), provider.cooldown), innermost, closing
        )
