"""A connection to one server, which a task of its own keeps alive.

That task is stopped through anyio's scopes and never by `Task.cancel`, which would cut short the
SDK's shielded clean-up and leave the child process behind.
"""

import asyncio
import math
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from mainspring import Redactor
from mainspring.support import Log, uninterrupted
from mainspring_starters.mcp.settings import ServerSettings
from mainspring_starters.mcp.transports import open_transport

log = Log(__name__)

MAX_PAGES = 1000
MAX_TOOLS = 10_000
FIRST_WAIT, LONGEST_WAIT = 0.5, 30.0
# A server that announces a change whenever it is listed must not keep us spinning.
PAUSE = 0.05


class Unavailable(Exception):
    """Nothing was sent. The text says why, for the operator."""

    def __init__(self, problem: str, status: int | None = None) -> None:
        super().__init__(problem)
        self.status = status  # of the HTTP request that failed, which the model may be told


class Connection:
    def __init__(
        self,
        name: str,
        settings: ServerSettings,
        *,
        folder: Path,
        redactor: Redactor,
        on_tools: Callable[[list[types.Tool]], None],
    ) -> None:
        self.name, self._settings, self._folder = name, settings, folder
        self._redactor, self._on_tools = redactor, on_tools
        self._client: Client | None = None
        self._problem = "it is not connected"
        self._remarks: deque[str] = deque(maxlen=3)
        self._failing_status: int | None = None  # of the latest POST
        self._calls = 0
        self._settled = asyncio.Event()  # clear while connecting, or doubting the connection
        self._wanted = asyncio.Event()  # cuts the wait before the next attempt short
        self._stale = asyncio.Event()  # the tools are to be listed again
        self._doubted = asyncio.Event()
        self._has_answered = False  # in this attempt
        self._task: asyncio.Task[None] | None = None

    def open(self) -> None:
        self._life = anyio.CancelScope()
        self._task = asyncio.create_task(self._keep(), name=f"mainspring-mcp-{self.name}")

    async def close(self) -> None:
        task, self._task = self._task, None
        if task:
            self._life.cancel()
            await uninterrupted(task)

    async def client(self) -> Client:
        """Waits for the outcome of one attempt to connect, if there is no connection."""
        if self._client is None and self._task:
            self._settled.clear()
            self._wanted.set()
        if self._task:
            await self._settled.wait()
        if self._client is None:
            raise Unavailable(self._problem, self._failing_status)
        return self._client

    async def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        client = await self.client()
        self._calls += 1
        try:
            return await client.call_tool(name, arguments)
        except (asyncio.CancelledError, ConnectionClosedError, SessionNotFoundError):
            self._doubt(client)
            raise
        finally:
            self._calls -= 1

    def _doubt(self, client: Client) -> None:
        """Hold new calls back until the server has shown that it still answers."""
        if client is self._client:
            self._settled.clear()
            self._doubted.set()
            self._stale.set()

    async def _keep(self) -> None:
        wait = FIRST_WAIT
        with self._life:
            while True:
                began = anyio.current_time()
                await self._attempt()
                lasted = anyio.current_time() - began
                wait = FIRST_WAIT if lasted > 2 * LONGEST_WAIT else min(2 * wait, LONGEST_WAIT)
                with anyio.move_on_after(wait):
                    await self._wanted.wait()
        self._settle(None)

    async def _attempt(self) -> None:
        """Connect, and return when the connection has failed or been lost."""
        self._remarks.clear()
        self._failing_status = None
        self._has_answered = False
        cause = f"no answer within connect_timeout, {self._settings.connect_timeout:g} s"
        try:
            with anyio.move_on_after(self._settings.connect_timeout) as connecting:
                await self._hold(connecting)
        except Exception as error:
            cause = _explained(error)
        await anyio.lowlevel.checkpoint_if_cancelled()
        remarks = f" ({' | '.join(self._remarks)})" if self._remarks else ""
        self._problem = self._redactor.text(cause + remarks)
        if self._has_answered:
            log.warning("mcp_server_lost", server=self.name, cause=self._problem)
        if self._has_answered and not self._settled.is_set():
            self._wanted.set()  # calls that were held back wait on, for a new connection
        else:
            self._settle(None)

    async def _hold(self, connecting: anyio.CancelScope) -> None:
        closed = asyncio.Event()
        transport = open_transport(
            self._settings,
            folder=self._folder,
            on_remark=self._remark,
            on_status=self._note_status,
            on_close=closed.set,
        )
        # A result that misses its declared schema is still the result of a tool that ran.
        client = Client(
            transport, message_handler=self._receive, cache=None, validate_tool_results=False
        )
        async with client, anyio.create_task_group() as tasks:
            try:
                await self._list_tools(client)
                connecting.deadline, self._has_answered = math.inf, True
                tasks.start_soon(self._subscribe, client)
                tasks.start_soon(self._keep_listing, client)
                tasks.start_soon(self._give_up_if_hung)
                await closed.wait()
                raise Unavailable("the connection closed")
            finally:
                self._client = None

    def _settle(self, client: Client | None) -> None:
        self._client = client
        self._wanted.clear()
        self._settled.set()

    async def _list_tools(self, client: Client) -> None:
        self._stale.clear()
        self._on_tools(await _all_tools(client))
        self._settle(client)

    async def _keep_listing(self, client: Client) -> None:
        while await self._stale.wait():
            try:
                await self._list_tools(client)
            except Exception:
                self._client = None
                while self._calls:  # reconnecting would cut them off
                    await anyio.sleep(PAUSE)
                raise
            await anyio.sleep(PAUSE)

    async def _give_up_if_hung(self) -> None:
        """A server with calls in flight may only be busy. Those end, by their own time-outs."""
        while await self._doubted.wait():
            with anyio.move_on_after(self._settings.probe_timeout) as probe:
                await self._settled.wait()
            if self._settled.is_set():
                self._doubted.clear()
            elif probe.cancelled_caught and not self._calls:
                raise Unavailable("it stopped answering")

    async def _subscribe(self, client: Client) -> None:
        """Servers from protocol 2026-07-28 on announce changes only to those who ask."""
        offer = client.server_capabilities.tools
        with suppress(ListenNotSupportedError):
            while offer and offer.list_changed:
                with suppress(SubscriptionLost, MCPError):
                    async with client.listen(tools_list_changed=True) as changes:
                        self._stale.set()  # for what changed while nobody listened
                        async for _ in changes:
                            self._stale.set()
                await anyio.sleep(self._settings.probe_timeout)

    async def _receive(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._stale.set()

    def _note_status(self, status: int) -> None:
        self._failing_status = status if status >= HTTPStatus.BAD_REQUEST else None
        if self._failing_status:
            self._remark(f"HTTP {status}")

    def _remark(self, line: str) -> None:
        if line := self._redactor.text(line)[:500]:
            self._remarks.append(line)
            log.info("mcp_server_said", server=self.name, text=line)


async def _all_tools(client: Client) -> list[types.Tool]:
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools.extend(page.tools)
        if len(tools) > MAX_TOOLS:
            break
        if not (cursor := page.next_cursor):
            return tools
    raise Unavailable(f"its list of tools is longer than {MAX_PAGES} pages or {MAX_TOOLS} tools")


def _explained(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
