"""The `agents` section, resolved into agents."""

from collections.abc import Sequence

from mainspring import (
    Advisor,
    Agent,
    AgentSettings,
    Config,
    ConfigurationError,
    NotFoundError,
    Runs,
)
from mainspring.agent import AgentTool
from mainspring.context import bind, mapping_at
from mainspring.messages import suggest
from mainspring.tools import ToolCatalog, tools_in
from mainspring_starters.agent.clients import ChatClients


class UnknownAgentError(NotFoundError, KeyError):
    __str__ = Exception.__str__


class Agents(dict[str, Agent]):
    """An application's agents, by name."""

    runs: Runs

    def __missing__(self, name: str) -> Agent:
        raise UnknownAgentError(f"There is no agent '{name}'. {suggest(name, self)}")


async def build_agents(
    config: Config,
    clients: ChatClients,
    catalog: ToolCatalog,
    advisors: Sequence[Advisor],
    runs: Runs,
) -> Agents:
    declared = _declared(config, clients)
    as_tools = {
        name: tools_in(AgentTool(name, settings.description, runs.runtime.agents))[0]
        for name, settings in declared.items()
        if any(name in (other.tools or ()) for other in declared.values())
    }
    agents = Agents()
    agents.runs = runs
    for name, settings in declared.items():
        try:
            tools = catalog.select(settings.tools, agents=as_tools, max_tools=settings.max_tools)
        except ConfigurationError as error:
            raise config.error(("agents", name, "tools"), str(error)) from None
        route = _route(config, clients, name, settings)
        agents[name] = Agent(
            await clients.get(route),
            name=name,
            tools=tools,
            advisors=advisors,
            settings=settings,
            runs=runs,
            prepare=clients.preparation(settings.provider or ""),
        )
    return agents


def _declared(config: Config, clients: ChatClients) -> dict[str, AgentSettings]:
    """An agent that names no provider has the default agent's, or else the only one."""
    declared = {
        name: bind(config, ("agents", name), AgentSettings) for name in mapping_at(config, "agents")
    }
    providers = list(clients.providers.declared)
    default = declared.get("default", AgentSettings())
    usual = default.provider or (providers[0] if len(providers) == 1 else None)
    if usual or clients.replacement or not declared:
        declared = {"default": default} | declared
    return {
        name: settings.model_copy(update={"provider": settings.provider or usual})
        for name, settings in declared.items()
    }


def _route(config: Config, clients: ChatClients, name: str, settings: AgentSettings) -> list[str]:
    if clients.replacement:
        return []
    known = clients.providers.declared
    if settings.provider is None:
        remedy = suggest("", known) if known else "Add one under `providers`, or use a starter."
        raise config.error(("agents", name, "provider"), f"no provider is chosen. {remedy}")
    route = [settings.provider, *settings.fallbacks]
    for index, provider in enumerate(route):
        if provider not in known:
            at = ("agents", name, "fallbacks" if index else "provider")
            raise config.error(at, f"there is no provider '{provider}'. {suggest(provider, known)}")
        if settings.max_cost and not known[provider].prices:
            raise config.error(
                ("agents", name, "max_cost"), f"set providers.{provider}.prices too."
            )
    return route
