"""`McpStarter`."""

from collections.abc import Iterable

from mainspring import Toolset
from mainspring.context import Definition, Dependency, mapping_at
from mainspring_starters import AgentStarter
from mainspring_starters.mcp.servers import McpServers


class McpStarter(AgentStarter):
    """The tools of the servers under `mcp.servers`. An agent gets those that it lists."""

    sections = ["mcp"]

    def definitions(self) -> Iterable[Definition]:
        sources = map(_source, mapping_at(self.config, "mcp.servers"))
        return [*super().definitions(), Definition.of_class(McpServers), *sources]


def _source(name: str) -> Definition:
    needs = [Dependency("servers", McpServers)]
    return Definition(f"mcp[{name}]", Toolset, lambda servers: servers.by_name[name], needs)
