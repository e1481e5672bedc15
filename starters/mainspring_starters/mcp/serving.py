"""The application's own tools as an MCP server.

Every call goes through the application's `ToolExecutor` and listeners. There is no run to pause, so
a call that needs approval runs only if the `Approver` bean approves it there and then.
"""

import asyncio
import re
from importlib.metadata import version
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext

from mainspring import (
    Event,
    Image,
    Principal,
    RunInfo,
    ToolCall,
    ToolContext,
    ToolExecutor,
    ToolFailed,
    ToolResult,
)
from mainspring.agent import Listeners
from mainspring.messages import new_id
from mainspring.support import cancel_and_wait, from_json, to_json
from mainspring.tools import NOT_RUN, CallHost, Clearance, ManagedTool, ToolCatalog
from mainspring_starters import AgentStarter

AGENT = "mcp"  # in events and audit records
NEEDED_BEANS = [ToolCatalog, ToolExecutor, Listeners]  # and so no provider, nor its key
MAX_CONCURRENT_CALLS = 64
UNAPPROVED = f"Error: The call needs approval, which cannot be given over MCP. {NOT_RUN}"

_DATA_URL = re.compile(r"data:([^;,]+);base64,")


def tool_server(app: AgentStarter, principal: Principal | None) -> Server[Any]:
    """An SDK server, for any of its transports, on which every client acts as `principal`."""
    handlers = _Handlers(app, principal)
    return Server(
        type(app).__name__,
        version=version("mainspring"),
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
    )


class _Handlers:
    def __init__(self, app: AgentStarter, principal: Principal | None) -> None:
        self._tools = app.get(ToolCatalog).own
        self._executor: ToolExecutor = app.get(ToolExecutor)
        self._listeners, self._principal = app.get(Listeners), principal
        self._places = asyncio.Semaphore(MAX_CONCURRENT_CALLS)

    async def list_tools(self, _: ServerRequestContext, params: object) -> types.ListToolsResult:
        allowed = (tool for tool in self._tools.values() if tool.allows(self._principal))
        return types.ListToolsResult(tools=[_described(tool) for tool in allowed])

    async def call_tool(
        self, _: ServerRequestContext, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # anyio cancels at every await, which would keep listeners from recording a cancellation.
        task = asyncio.create_task(self._execute(_call(params)))
        try:
            result = await asyncio.shield(task)
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True):
                await cancel_and_wait([task])
            raise
        text = types.TextContent(text=UNAPPROVED if result.pending else result.content)
        content = [text, *map(_picture, result.images)]
        return types.CallToolResult(content=content, is_error=result.outcome != "success")

    async def _execute(self, call: ToolCall) -> ToolResult:
        run = RunInfo(new_id("run"), AGENT, self._principal)
        context = ToolContext(call.id, run, self._tools, _Host(run, self._listeners))
        async with self._places:
            return await self._executor.execute(call, context)


class _Host(CallHost):
    def __init__(self, run: RunInfo, listeners: Listeners) -> None:
        self._run, self._listeners = run, listeners

    async def emit(self, event: Event) -> None:
        event.run = self._run
        await self._listeners.notify(event)

    async def paused(self, shown: ToolCall, terms: Clearance | None) -> None:
        await self.emit(ToolFailed(shown, "denied", UNAPPROVED))


def _call(params: types.CallToolRequestParams) -> ToolCall:
    """Held to the same limits as a model's arguments."""
    try:
        return ToolCall(params.name, from_json(to_json(params.arguments or {})))
    except ValueError as error:
        return ToolCall(params.name, error=f"The arguments cannot be used: {error}.")


def _described(tool: ManagedTool) -> types.Tool:
    return types.Tool(
        name=tool.name,
        description=tool.spec.description,
        input_schema=tool.spec.parameters,
        annotations=types.ToolAnnotations(read_only_hint=tool.read_only),
    )


def _picture(image: Image) -> types.ContentBlock:
    if inline := _DATA_URL.match(image.url):
        return types.ImageContent(data=image.url[inline.end() :], mime_type=inline[1])
    return types.ResourceLink(name="image", uri=image.url)
