"""One tool of another server."""

import re
import zlib
from typing import Any

import httpx2
from mcp import MCPError, types
from mcp.shared.exceptions import SessionNotFoundError

from mainspring import OutcomeUnknownError, ToolContext, ToolError
from mainspring.support import Log, defuse
from mainspring.tools import NOT_RUN
from mainspring_starters.mcp.connection import Connection, Unavailable
from mainspring_starters.mcp.results import value_of
from mainspring_starters.mcp.settings import Policy, ServerSettings, ToolSettings
from mainspring_starters.mcp.transports import Statuses, recording_statuses

log = Log(__name__)

MAX_NAME_CHARS = 64

# After any other code, the server may have begun the work.
_REFUSING_CODES = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
# These turn a request away unread. Others, such as 408, 409 and 499, can follow the work.
_REFUSING_STATUSES = (401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 429, 431)
# Servers also answer so when a tool fails, so the body must say that the request was at fault.
_BAD_REQUEST_STATUSES = (400, 422)
_BAD_REQUEST_CODES = (
    *_REFUSING_CODES,
    types.PARSE_ERROR,
    types.INVALID_REQUEST,
    types.HEADER_MISMATCH,
    types.UNSUPPORTED_PROTOCOL_VERSION,
)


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
        self.repeatable = policy.repeatable
        hinted = server.trust_hints and listed.annotations and listed.annotations.read_only_hint
        self.read_only = bool(hinted) if policy.read_only is None else policy.read_only

    async def ready(self) -> None:
        """Waiting for a restart is no part of the call, nor of its time-out."""
        try:
            await self._connection.client()
        except Unavailable as error:
            raise self._not_sent(error) from None

    async def execute(self, arguments: dict[str, Any], context: ToolContext) -> Any:
        with recording_statuses() as statuses:
            try:
                result = await self._call(arguments)
            except Exception as error:
                raise self._failure(error, statuses) from error
        return value_of(result)

    async def _call(self, arguments: dict[str, Any]) -> types.CallToolResult:
        try:
            return await self._connection.call(self.listed.name, arguments)
        except SessionNotFoundError:  # refused at the door, as after a long silence
            return await self._connection.call(self.listed.name, arguments)

    def _failure(self, error: Exception, statuses: Statuses) -> ToolError:
        *earlier, last = statuses or [None]
        status = last if last and httpx2.codes.is_error(last) else None
        # A call can take several rounds, and refusing a later one does not undo the first.
        has_begun = any(each and httpx2.codes.is_success(each) for each in earlier)
        if not has_begun and (refusal := self._refusal(error, status)):
            return refusal
        kind = ToolError if self.read_only else OutcomeUnknownError
        return kind(f"No result came from {self.origin}: {_cause(error, status)}.")

    def _refusal(self, error: Exception, status: int | None) -> ToolError | None:
        """None unless it is certain that the last request started nothing."""
        if isinstance(error, Unavailable) or _never_connected(error):
            return self._not_sent(error)
        code = error.code if isinstance(error, MCPError) else None
        if status is None:
            return ToolError(str(error)) if code in _REFUSING_CODES else None
        is_bad_request = status in _BAD_REQUEST_STATUSES and code in _BAD_REQUEST_CODES
        if status in _REFUSING_STATUSES or is_bad_request:
            name, cause = self._connection.name, _cause(error, status)
            return ToolError(f"The MCP server '{name}' refused the call: {cause}. {NOT_RUN}")
        return None

    def _not_sent(self, error: Exception) -> ToolError:
        name = self._connection.name
        log.warning("mcp_server_unavailable", server=name, cause=str(error))
        status = error.status if isinstance(error, Unavailable) else None
        detail = f": {_status_text(status)}" if status else ""
        return ToolError(f"The MCP server '{name}' is unavailable{detail}. {NOT_RUN}")


def _cause(error: Exception, status: int | None) -> str:
    said = error.message.rstrip(".") if isinstance(error, MCPError) else type(error).__name__
    return f"{_status_text(status)} ({said})" if status else said


def _status_text(status: int) -> str:
    return f"HTTP {status} {httpx2.codes.get_reason_phrase(status)}".rstrip()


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
