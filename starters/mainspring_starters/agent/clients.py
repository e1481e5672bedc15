"""The client for a list of providers, unless a `ChatClient` bean stands in for them all."""

from collections.abc import Sequence

from mainspring import ChatClient
from mainspring_starters.agent.stacks import ProviderStacks


class ChatClients:
    """Clients by the names of their providers."""

    def __init__(self, stacks: ProviderStacks, replacement: ChatClient | None) -> None:
        self.stacks, self.providers, self.replacement = stacks, stacks.providers, replacement

    async def get(self, names: Sequence[str]) -> ChatClient:
        """A client for the first provider named, which falls back to the others in order."""
        return self.replacement or await self.stacks.get(names)
