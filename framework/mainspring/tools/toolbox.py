"""The tools of one agent, and which of them the model is shown."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from mainspring.messages.runs import Principal
from mainspring.messages.turn import ToolSpec
from mainspring.tools.call_context import ToolContext
from mainspring.tools.decorator import tool
from mainspring.tools.discovery import by_name, tools_in
from mainspring.tools.managed import ManagedTool
from mainspring.tools.tool_search import ToolIndex

SEARCH_RESULTS = 8
MAX_FOUND = 40


class Toolbox:
    """Past `max_tools`, the model is shown `search_tools` and what that has found."""

    def __init__(self, tools: Iterable[ManagedTool] = (), *, max_tools: int = 100) -> None:
        self._listed = by_name(tools)
        self._max_tools = max_tools
        self.searchable = len(self._listed) > max_tools
        self._search = tools_in(self.search_tools) if self.searchable else []
        self.tools = by_name([*self._listed.values(), *self._search])

    def including(self, sources: Iterable[Any]) -> "Toolbox":
        added = [tool for source in sources for tool in tools_in(source)]
        return Toolbox([*self._listed.values(), *added], max_tools=self._max_tools)

    def specs(self, principal: Principal | None, found: Sequence[str]) -> tuple[ToolSpec, ...]:
        shown: Iterable[ManagedTool] = self._listed.values()
        if self.searchable:
            shown = [*self._search, *(self._listed[n] for n in found if n in self._listed)]
        return tuple(tool.spec for tool in shown if tool.allows(principal))

    def find(self, query: str, principal: Principal | None) -> list[str]:
        return [tool.name for tool in self._index.search(query, principal, SEARCH_RESULTS)]

    @tool(read_only=True)
    async def search_tools(self, query: str, context: ToolContext) -> dict[str, str] | str:
        """Find more tools by keywords. You see only a few of many; those found can be called."""
        names = self.find(query, context.principal)
        context.host.reveal(names)
        found = {name: self._listed[name].spec.description for name in names}
        return found or "No tool matches. Try other words."

    @cached_property
    def with_secrets(self) -> dict[str, ManagedTool]:
        """Those that take a secret argument."""
        return {name: tool for name, tool in self.tools.items() if tool.has_secrets}

    @cached_property
    def _index(self) -> ToolIndex:
        return ToolIndex(self._listed.values())
