"""`Agent` and `ChatClient` as beans, one for each name in the settings."""

from collections.abc import Iterator
from functools import partial

from mainspring import Agent, ChatClient, Config, ConfigurationError, ProviderSelector
from mainspring.agent import ChargedChatClient
from mainspring.context import BeanOptions, Definition, Dependency, mapping_at
from mainspring_starters.agent.agents import Agents, declared_agents, route_of
from mainspring_starters.agent.routing import Router
from mainspring_starters.agent.stacks import ProviderStacks


class AgentDirectory:
    """Empty until the agents exist. They need their tools first, and a tool may need an agent."""

    def __init__(self) -> None:
        self.agents: Agents | None = None
        self.injected: set[str] = set()

    def fill(self, agents: Agents) -> Agents:
        for name in self.injected - agents.keys():
            raise ConfigurationError(
                f"A bean takes an Agent, but there is no agent '{name}'. Add it under `agents`, "
                'or take Annotated[Agent, Qualifier("its name")].'
            )
        self.agents = agents
        return agents


class InjectedAgent(Agent):
    """Stands for the agent of this name from before it is built."""

    def __init__(self, name: str, directory: AgentDirectory) -> None:
        self._name, self._directory = name, directory
        directory.injected.add(name)

    def __getattr__(self, attribute: str) -> object:
        if attribute not in ("parts", "runs"):
            raise AttributeError(attribute)
        if self._directory.agents is None:
            raise ConfigurationError(
                f"The agent '{self._name}' is not built: either start-up has not ended, or "
                "only= has left Agents out."
            )
        return getattr(self._directory.agents[self._name], attribute)


def injectable_definitions(config: Config) -> Iterator[Definition]:
    usual = BeanOptions(primary=True)
    for name in dict.fromkeys(["default", *mapping_at(config, "agents")]):
        needs = [Dependency("directory", AgentDirectory)]
        options = usual if name == "default" else BeanOptions()
        agent = partial(InjectedAgent, name)
        yield Definition(name, Agent, agent, needs, options=options, standby=True)
    needs = [
        Dependency("stacks", ProviderStacks),
        Dependency("selector", ProviderSelector, optional=True),
    ]
    client = partial(_client, config, None)
    yield Definition("chat_client", ChatClient, client, needs, options=usual, standby=True)
    for name in mapping_at(config, "providers"):
        yield Definition(name, ChatClient, partial(_client, config, name), needs, standby=True)


def _client(
    config: Config, provider: str | None, stacks: ProviderStacks, selector: ProviderSelector | None
) -> ChatClient:
    """Without a provider's name, it asks whom the default agent asks."""
    default = declared_agents(config, stacks.providers, has_client=True)["default"]
    route = [provider] if provider else route_of(config, stacks.providers, "default", default)
    return ChargedChatClient(Router(stacks, selector, route).choose)
