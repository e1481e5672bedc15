"""The providers, as the gateway's models."""

import math
import time

from mainspring import ChatClient, NotFoundError, Principal, RunInfo
from mainspring.messages import suggest
from mainspring_starters.agent import ChatClients

HOLD_SECONDS = 600


class Models:
    def __init__(self, clients: ChatClients) -> None:
        self._clients = clients
        self._retracted: dict[str, float] = {}
        self.names = list(clients.providers.declared) or ["default"]  # a `ChatClient` bean alone

    async def client(self, name: str, caller: Principal) -> ChatClient:
        if name not in self.names:
            raise NotFoundError(f"There is no model '{name[:100]}'. {suggest(name, self.names)}")
        chosen = await self._clients.router([name]).choose(RunInfo("", "gateway", caller))
        return chosen.client

    def note_retraction(self, name: str) -> None:
        self._retracted[name] = time.monotonic()

    def streams_steadily(self, name: str) -> bool:
        """A model that took back text lately is likely to again, as with a late `</think>`."""
        return time.monotonic() - self._retracted.get(name, -math.inf) > HOLD_SECONDS
