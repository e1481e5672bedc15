"""Clients for providers, unless a `ChatClient` bean stands in for them all."""

from collections.abc import Sequence

from mainspring import ChatClient, ProviderSelector
from mainspring_starters.agent.routing import Router
from mainspring_starters.agent.stacks import ProviderStacks


class ChatClients:
    """Clients by the names of their providers."""

    def __init__(
        self,
        stacks: ProviderStacks,
        replacement: ChatClient | None,
        selector: ProviderSelector | None,
    ) -> None:
        self._stacks, self.providers = stacks, stacks.providers
        self.replacement, self.selector = replacement, selector

    def router(self, names: Sequence[str], *, needs_prices: bool = False) -> Router:
        """To the first provider named and then the others, unless the selector picks one."""
        return Router(
            self._stacks,
            self.selector,
            names,
            needs_prices=needs_prices,
            replacement=self.replacement,
        )
