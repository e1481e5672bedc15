"""Every tool that an application has, from which each agent takes the ones that it lists."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from mainspring.messages.errors import ConfigurationError, suggest
from mainspring.support.log import Log
from mainspring.tools.discovery import by_name, tools_in
from mainspring.tools.managed import ManagedTool
from mainspring.tools.toolbox import Toolbox
from mainspring.tools.toolset import Toolset

log = Log(__name__)


class ToolSelection:
    """The tools that one agent has. Calling it gives them as they are now."""

    def __init__(self, toolbox: Toolbox) -> None:
        self._toolbox = toolbox

    def __call__(self) -> Toolbox:
        return self._toolbox


class ToolCatalog:
    """An application's own tools, and its toolsets."""

    def __init__(self, own: Iterable[ManagedTool], sources: Iterable[Toolset] = ()) -> None:
        self.own = by_name(own)
        self.sources = list(sources)

    def select(
        self, names: Sequence[str] | None, *, agents: Mapping[str, ManagedTool], max_tools: int
    ) -> ToolSelection:
        """Names may be tools, patterns such as `git_*`, sources or agents. None is our own."""
        if names is None:
            return ToolSelection(Toolbox(self.own.values(), max_tools=max_tools))
        return _Selection(self, names, agents, max_tools)


class _Selection(ToolSelection):
    """A toolbox that follows its sources. After start-up, a source cannot make it fail."""

    def __init__(
        self,
        catalog: ToolCatalog,
        names: Sequence[str],
        agents: Mapping[str, ManagedTool],
        max_tools: int,
    ) -> None:
        self._catalog, self._names, self._agents = catalog, names, agents
        self._max_tools = max_tools
        self._seen = self._offers()
        super().__init__(Toolbox(self._chosen(strict=None not in self._seen), max_tools=max_tools))

    def __call__(self) -> Toolbox:
        offers = self._offers()
        if any(new is not old for new, old in zip(offers, self._seen, strict=True)):
            self._seen = offers
            try:
                self._toolbox = Toolbox(self._chosen(strict=False), max_tools=self._max_tools)
            except ConfigurationError as error:
                log.error("tool_list_change_ignored", error=str(error))
        return self._toolbox

    def _offers(self) -> list[Sequence[Any] | None]:
        return [source.tools for source in self._catalog.sources]

    def _chosen(self, *, strict: bool) -> list[ManagedTool]:
        groups = {
            source.name: [tool for offered in offer or () for tool in tools_in(offered)]
            for source, offer in zip(self._catalog.sources, self._seen, strict=True)
        }
        tools = [
            *self._catalog.own.values(),
            *(tool for group in groups.values() for tool in group),
        ]
        named: dict[str, list[ManagedTool]] = {}
        for tool in tools:
            named.setdefault(tool.name, []).append(tool)
        # A server chooses its tools' names, so those must not shadow the names that we chose.
        agents = {name: [tool] for name, tool in self._agents.items()}
        named |= agents | groups | {name: named[name] for name in self._catalog.own}
        chosen = []
        for name in self._names:
            found = named.get(name) or [tool for tool in tools if fnmatchcase(tool.name, name)]
            if strict and not found and name not in groups:
                raise ConfigurationError(f"there is no tool '{name}'. {suggest(name, named)}")
            chosen.extend(found)
        return chosen
