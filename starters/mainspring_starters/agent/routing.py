"""Which provider a run gets: its agent's, the one that its caller named, or a selector's choice."""

from collections.abc import Sequence

from mainspring import (
    ChatClient,
    ChatRequest,
    ChatResponse,
    ConfigurationError,
    InputError,
    OnDelta,
    ProviderChoice,
    ProviderSelector,
    RunInfo,
)
from mainspring.agent import ChosenClient
from mainspring.messages import NO_RUN, suggest
from mainspring.support import awaited
from mainspring_starters.agent.stacks import ProviderStacks


class Router(ChatClient):
    """Called as a client, it takes the usual route, which is opened when first needed."""

    def __init__(
        self,
        stacks: ProviderStacks,
        selector: ProviderSelector | None,
        usual: Sequence[str],
        *,
        needs_prices: bool = False,
        replacement: ChatClient | None = None,
    ) -> None:
        self._stacks, self._selector, self._usual = stacks, selector, usual
        self._needs_prices, self._replacement = needs_prices, replacement
        self._client: ChatClient | None = None

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        return await (await self.usual_client()).call(request, on_delta)

    async def usual_client(self) -> ChatClient:
        self._client = self._client or await self._stacks.get(self._usual)
        return self._client

    async def choose(self, run: RunInfo, asked: str | None = None) -> ChosenClient:
        choice = None if asked is None else self._checked(ProviderChoice(asked))
        if self._selector and run is not NO_RUN:
            selected = await awaited(self._selector.select(run, asked or self._usual[0]))
            choice = choice if selected is None else self._checked(selected)
        if self._replacement:
            return ChosenClient(self._replacement)
        if choice and (key := choice.key):
            await self._stacks.prepare(choice.provider, key)
            keyed = _KeyedClient(self._stacks, choice.provider, key)
            return ChosenClient(keyed, self._stacks.windows[choice.provider], key)
        client = await (self._stacks.get([choice.provider]) if choice else self.usual_client())
        await self._stacks.prepare(name := choice.provider if choice else self._usual[0])
        return ChosenClient(client, self._stacks.windows[name])

    def _checked(self, choice: object) -> ProviderChoice:
        if not isinstance(choice, ProviderChoice):
            raise ConfigurationError("A ProviderSelector returns a ProviderChoice, or None.")
        known, name = self._stacks.providers.declared, choice.provider
        if self._replacement and not known:  # a test need not declare any
            return choice
        if name not in known:
            raise InputError(f"There is no provider '{name}'. {suggest(name, known)}")
        if self._needs_prices and not known[name].prices:
            raise InputError(f"This agent has a max_cost, so set providers.{name}.prices.")
        return choice


class _KeyedClient(ChatClient):
    def __init__(self, stacks: ProviderStacks, name: str, key: str) -> None:
        self._stacks, self._name, self._key = stacks, name, key

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        async with self._stacks.with_key(self._name, self._key) as client:
            return await client.call(request, on_delta)
