"""One tool of another server."""

import re
import zlib
from typing import Any

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import SessionNotFoundError

from mainspring import OutcomeUnknownError, ToolContext, ToolError
from mainspring.core.log import Log
from mainspring.core.text import defuse
from mainspring.tools.executor import NOT_RUN
from mainspring_starters.mcp.connection import Connection, Unavailable
from mainspring_starters.mcp.results import value_of
from mainspring_starters.mcp.settings import Policy, ServerSettings, ToolSettings

log = Log(__name__)

MAX_NAME_CHARS = 64

# After any other code, the server may have begun the work.
_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


class McpTool:
    def __init__(self, listed: types.Tool, server: ServerSettings, connection: Connection) -> None:
        self.listed, self._connection = listed, connection
        own = server.tools.get(listed.name, ToolSettings())
        policy = Policy(**_given(server) | _given(own))
        self.name = own.name or _local_name(server.prefix, listed.name)
        self.description = own.description or defuse(listed.description or listed.title or "")
        self.parameters = listed.input_schema
        self.origin = f"the MCP server '{connection.name}'"
        self.approval, self.roles, self.timeout = policy.approval, policy.roles, policy.timeout
        hinted = server.trust_hints and listed.annotations and listed.annotations.read_only_hint
        self.read_only = bool(hinted) if policy.read_only is None else policy.read_only

    async def ready(self) -> None:
        """Waiting for a restart is no part of the call, nor of its time-out."""
        try:
            await self._connection.client()
        except Unavailable as error:
            raise self._not_sent(error) from None

    async def execute(self, arguments: dict[str, Any], context: ToolContext) -> Any:
        try:
            result = await self._call(arguments)
        except Exception as error:
            raise self._failure(error) from error
        return value_of(result)

    async def _call(self, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return await self._connection.call(self.listed.name, arguments)
        except SessionNotFoundError:  # refused at the door, as after a long silence
            return await self._connection.call(self.listed.name, arguments)

    def _failure(self, error: Exception) -> ToolError:
        if isinstance(error, Unavailable | SessionNotFoundError) or _never_connected(error):
            return self._not_sent(error)
        if isinstance(error, MCPError) and error.code in _REFUSALS:
            return ToolError(error.message)
        cause = error.message if isinstance(error, MCPError) else type(error).__name__
        kind = ToolError if self.read_only else OutcomeUnknownError
        return kind(f"No result came from {self.origin}: {cause.rstrip('.')}.")

    def _not_sent(self, error: Exception) -> ToolError:
        log.warning("mcp_server_unavailable", server=self._connection.name, cause=str(error))
        return ToolError(f"The MCP server '{self._connection.name}' is unavailable. {NOT_RUN}")


def _given(policy: Policy) -> dict[str, Any]:
    return policy.model_dump(include=set(Policy.model_fields), exclude_none=True)


def _local_name(prefix: str, name: str) -> str:
    """Providers allow fewer names than MCP does."""
    joint = "_" if prefix[-1:].isalnum() else ""
    local = prefix + joint + re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return local if len(local) <= MAX_NAME_CHARS else distinct_name(local, name)


def distinct_name(local: str, name: str) -> str:
    return f"{local[: MAX_NAME_CHARS - 9]}_{zlib.crc32(name.encode()):08x}"


def _never_connected(error: Exception) -> bool:
    """Only for the POST itself: a GET that fails to connect was resuming the reply."""
    cause = error.__cause__
    if not isinstance(cause, httpx2.ConnectError | httpx2.ConnectTimeout):
        return False
    return cause.request.method == "POST"
