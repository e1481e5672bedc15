"""`AgentStarter`, which wires the parts of the framework together."""

from mainspring_starters.agent.agents import Agents
from mainspring_starters.agent.clients import ChatClients
from mainspring_starters.agent.components import Component, members
from mainspring_starters.agent.providers import Providers

__all__ = ["Agents", "ChatClients", "Component", "Providers", "members"]
