"""The servers that the settings name, as sources of tools."""

import asyncio
from collections import Counter
from typing import Self

from mcp import types

from mainspring import Config, ConfigurationError, Redactor, Toolset
from mainspring.messages import suggest
from mainspring.support import Log
from mainspring.tools import ManagedTool, tools_in
from mainspring_starters.mcp.connection import Connection, Unavailable
from mainspring_starters.mcp.settings import McpSettings, ServerSettings
from mainspring_starters.mcp.tool import McpTool, distinct_name

log = Log(__name__)


class McpServer(Toolset):
    """Keeps the tools that it last listed while the server is away."""

    def __init__(
        self, name: str, settings: ServerSettings, config: Config, redactor: Redactor
    ) -> None:
        super().__init__(name)
        self._settings, self._config = settings, config
        self._listed: dict[str, types.Tool] = {}
        self.connection = Connection(
            name, settings, folder=config.directory, redactor=redactor, on_tools=self._adopt
        )

    async def check(self) -> None:
        """Wait for the first connection."""
        at = ("mcp", "servers", self.name)
        try:
            await self.connection.client()
        except Unavailable as error:
            if self._settings.optional:
                log.warning("mcp_server_unavailable", server=self.name, cause=str(error))
                return
            remedy = "To start without it, set `optional: true`."
            raise self._config.error(at, f"cannot connect: {error}. {remedy}") from None
        for name in self._missing():
            hint = suggest(name, self._listed)
            raise self._config.error((*at, "tools", name), f"the server has no such tool. {hint}")

    def _missing(self) -> list[str]:
        return sorted(self._settings.tools.keys() - self._listed.keys())

    def _adopt(self, listed: list[types.Tool]) -> None:
        by_name = {tool.name: tool for tool in listed}
        if self.tools is not None and by_name == self._listed:
            return
        self._listed = by_name
        if self.tools is None and (missing := self._missing()):
            # The tool that a mistyped name stands for would go without its approval or roles.
            log.error("mcp_tools_withheld", server=self.name, unknown_in_settings=missing)
            return
        hidden = {name for name, own in self._settings.tools.items() if not own.enabled}
        wanted = [tool for name, tool in by_name.items() if name not in hidden]
        tools = [McpTool(tool, self._settings, self.connection) for tool in wanted]
        _part_namesakes(tools)
        self.tools = [managed for tool in tools for managed in self._usable(tool)]

    def _usable(self, tool: McpTool) -> list[ManagedTool]:
        try:
            return tools_in(tool)
        except ConfigurationError as error:
            log.warning("mcp_tool_skipped", server=self.name, cause=str(error))
            return []


def _part_namesakes(tools: list[McpTool]) -> None:
    """`a.b` and `a_b` are two names to a server, and would be one here."""
    uses = Counter(tool.name for tool in tools)
    for tool in tools:
        if uses[tool.name] > 1 and not tool.name.endswith(tool.listed.name):
            tool.name = distinct_name(tool.name, tool.listed.name)


class McpServers:
    """Connects to all at once, so that start-up takes as long as the slowest."""

    def __init__(self, mcp: McpSettings, config: Config, redactor: Redactor) -> None:
        self.by_name = {n: McpServer(n, s, config, redactor) for n, s in mcp.servers.items()}
        self._enabled = [
            self.by_name[n] for n, s in mcp.servers.items() if mcp.enabled and s.enabled
        ]

    async def __aenter__(self) -> Self:
        for server in self._enabled:
            server.connection.open()
        try:
            for server in self._enabled:
                await server.check()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *error: object) -> None:
        await asyncio.gather(*(server.connection.close() for server in self._enabled))
