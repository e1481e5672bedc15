"""The SDK's two transports, with what they leave out: when they close, and why they failed."""

import json
import os
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, TextIO

import httpx2
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client

from mainspring_starters.mcp.settings import ServerSettings

MAX_EVENT_BYTES = 64 << 20
MAX_LINE_CHARS = 100_000

Streams = tuple[Any, Any]
Remark = Callable[[str], None]
Statuses = list[int | None]

# The SDK makes each request in its sender's context, which tells concurrent calls apart.
_call_statuses: ContextVar[Statuses] = ContextVar("mcp_call_statuses")


@contextmanager
def recording_statuses() -> Iterator[Statuses]:
    """An entry for each `tools/call` that the block sends: its HTTP status, if it has one.

    The SDK's errors leave the status out.
    """
    statuses: Statuses = []
    token = _call_statuses.set(statuses)
    try:
        yield statuses
    finally:
        _call_statuses.reset(token)


@asynccontextmanager
async def open_transport(
    server: ServerSettings,
    *,
    folder: Path,
    on_remark: Remark,
    on_status: Callable[[int], None],
    on_close: Callable[[], None],
) -> AsyncIterator[Streams]:
    """`on_remark` gets each line of a child's stderr, and `on_status` the status of each POST."""
    opened = _http(server, on_status) if server.url else _stdio(server, folder, on_remark)
    async with opened as (incoming, outgoing):
        yield _Watched(incoming, on_close), outgoing


@asynccontextmanager
async def _stdio(server: ServerSettings, folder: Path, on_line: Remark) -> AsyncIterator[Streams]:
    program, *args = server.argv
    child = StdioServerParameters(
        command=program, args=args, env=server.env, cwd=folder / server.cwd.expanduser()
    )
    with _pipe_to(on_line) as stderr:
        async with stdio_client(child, errlog=stderr) as (incoming, outgoing):
            yield incoming, _Counted(outgoing)


@asynccontextmanager
async def _http(server: ServerSettings, on_status: Callable[[int], None]) -> AsyncIterator[Streams]:
    async def sending(request: httpx2.Request) -> None:
        _statuses_for(request).append(None)

    async def answered(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            on_status(response.status_code)
        if statuses := _statuses_for(response.request):
            statuses[-1] = response.status_code

    # Reading has no limit of its own, since every request is made under a time-out.
    timeout = httpx2.Timeout(server.connect_timeout, read=None)
    hooks: dict[str, list[Callable[..., Any]]] = {"request": [sending], "response": [answered]}
    async with (
        httpx2.AsyncClient(headers=server.headers, timeout=timeout, event_hooks=hooks) as client,
        streamable_http_client(
            str(server.url),
            http_client=client,
            max_sse_event_size=MAX_EVENT_BYTES,
            keep_open_on_network_error=True,
        ) as streams,
    ):
        yield streams


def _statuses_for(request: httpx2.Request) -> Statuses:
    """Other requests of a call, such as a GET that resumes its reply, prove nothing about it."""
    is_call = request.method == "POST" and json.loads(request.read()).get("method") == "tools/call"
    return _call_statuses.get([]) if is_call else []


@contextmanager
def _pipe_to(on_line: Remark) -> Iterator[TextIO]:
    reading, writing = os.pipe()

    def relay() -> None:
        with open(reading, encoding="utf-8", errors="replace") as lines:
            for line in iter(partial(lines.readline, MAX_LINE_CHARS), ""):
                on_line(line.rstrip())

    thread = threading.Thread(target=relay, name="mainspring-mcp-stderr", daemon=True)
    thread.start()
    try:
        with open(writing, "w", encoding="utf-8") as pipe:
            yield pipe
    finally:
        thread.join(0.05)  # for a dead child's last words


class _Wrapped:
    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    async def __aenter__(self) -> Any:
        return await self._stream.__aenter__()

    async def __aexit__(self, *error: object) -> Any:
        return await self._stream.__aexit__(*error)


class _Counted(_Wrapped):
    """Over stdio, a call's earlier round has been answered by the time that its next is sent."""

    async def send(self, sent: Any) -> None:
        if getattr(sent.message, "method", None) == "tools/call":
            statuses = _call_statuses.get([])
            statuses[:] = [*(HTTPStatus.OK for _ in statuses), None]
        await self._stream.send(sent)


class _Watched(_Wrapped):
    """The session leaves its incoming stream when the server has gone, and tells nobody."""

    def __init__(self, stream: Any, on_close: Callable[[], None]) -> None:
        super().__init__(stream)
        self._on_close = on_close

    def __aiter__(self) -> Any:
        return aiter(self._stream)

    async def __aexit__(self, *error: object) -> Any:
        self._on_close()
        return await super().__aexit__(*error)
