"""The SDK's `http_client` for a server that is reached without a proxy.

The SDK's own clients spend most of a request on cookies, redirects and authentication, none of
which we use.
"""

import asyncio
import math
import socket
import time
from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Self

import aiohappyeyeballs
import httpx2

from mainspring.models.wire.connection import HttpConnection

CONNECT_TIMEOUT = 10.0
IDLE_SECONDS = 15.0
MAX_CONNECTIONS = 1000
MAX_ERROR_BYTES = 1_000_000


class DirectClient(httpx2.AsyncClient):
    """Sends bytes to one origin, and streams the reply."""

    def __init__(self, origin: httpx2.URL) -> None:
        self._pool = _Pool(origin)
        self._head = lru_cache(maxsize=8)(_head)
        super().__init__(transport=self._pool, trust_env=False)

    def build_request(self, method: str, url: httpx2.URL | str, **given: Any) -> httpx2.Request:
        target, head = self._head(method, url, tuple(given["headers"]))
        message = b"%bContent-Length: %d\r\n\r\n%b" % (
            head,
            len(given["content"]),
            given["content"],
        )
        return httpx2.Request(method, target, stream=httpx2.ByteStream(message))

    async def send(self, request: httpx2.Request, **_: Any) -> httpx2.Response:
        return await self._pool.handle_async_request(request)


def _head(
    method: str, url: httpx2.URL | str, headers: Sequence[tuple[str, str]]
) -> tuple[httpx2.URL, bytes]:
    target = httpx2.URL(url)
    named = {"host": target.netloc.decode(), **dict(headers)}
    lines = [f"{name}: {value}" for name, value in named.items()]
    if not "".join(lines).isprintable():
        raise httpx2.LocalProtocolError("a header holds a control character")
    start = f"{method.upper()} {target.raw_path.decode()} HTTP/1.1"
    return target, "\r\n".join([start, *lines, ""]).encode()


class _Pool(httpx2.AsyncBaseTransport):
    def __init__(self, origin: httpx2.URL) -> None:
        is_secure = origin.scheme == "https"
        self._address = origin.raw_host.decode(), origin.port or (443 if is_secure else 80)
        self._tls = httpx2.create_ssl_context() if is_secure else None
        self._places = asyncio.Semaphore(MAX_CONNECTIONS)
        self._busy: set[HttpConnection] = set()
        self._idle: deque[tuple[float, HttpConnection]] = deque()  # with its expiry

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        await self._places.acquire()
        try:
            connection = self._reused() or await self._connect()
        except BaseException:
            self._places.release()
            raise
        self._busy.add(connection)
        try:
            status, headers = await connection.ask(request.read())
        except BaseException:
            self.release(connection)
            raise
        is_error = not httpx2.codes.is_success(status)
        if not is_error:  # httpx2 goes through them all for each that is looked up
            headers = [each for each in headers if each[0].lower() == b"content-encoding"]
        body = _Body(self, connection, is_error=is_error)
        return httpx2.Response(status, headers=headers, stream=body, request=request)

    def release(self, connection: HttpConnection) -> None:
        self._busy.remove(connection)
        self._places.release()
        if connection.is_reusable:
            self._idle.append((time.monotonic() + IDLE_SECONDS, connection))
        else:
            connection.close()

    async def aclose(self) -> None:
        for connection in (*self._busy, *(each for _, each in self._idle)):
            connection.close()
        await asyncio.sleep(0)  # in which the loop closes their sockets

    def _reused(self) -> HttpConnection | None:
        while self._idle and self._idle[0][0] < time.monotonic():
            self._idle.popleft()[1].close()
        while self._idle:
            if (connection := self._idle.pop()[1]).is_reusable:
                return connection
        return None

    async def _connect(self) -> HttpConnection:
        loop, name = asyncio.get_running_loop(), self._address[0] if self._tls else None
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                # asyncio's own racing of addresses leaks its sockets when it is cancelled.
                addresses = await loop.getaddrinfo(*self._address, type=socket.SOCK_STREAM)
                opened = await aiohappyeyeballs.start_connection(
                    addresses, happy_eyeballs_delay=0.25
                )
                _, connection = await loop.create_connection(
                    HttpConnection, sock=opened, ssl=self._tls, server_hostname=name
                )
        except OSError as error:
            raise httpx2.ConnectError(str(error)) from error
        return connection


class _Body(httpx2.AsyncByteStream):
    """Of an error, which the SDK would hold whole, only the start."""

    def __init__(self, pool: _Pool, connection: HttpConnection, *, is_error: bool) -> None:
        self._pool, self._connection = pool, connection
        self._left = MAX_ERROR_BYTES if is_error else math.inf

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if self._left <= 0 or not (chunk := await self._connection.read()):
            raise StopAsyncIteration
        self._left -= len(chunk)
        return chunk

    async def aclose(self) -> None:
        self._pool.release(self._connection)
