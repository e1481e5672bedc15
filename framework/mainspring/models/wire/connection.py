"""One HTTP/1.1 connection, whose replies httptools parses."""

import asyncio
from typing import cast

import httptools
import httpx2

MAX_HEAD_BYTES = 1_000_000
_FRAMING = (b"content-length", b"transfer-encoding")

Headers = list[tuple[bytes, bytes]]


class HttpConnection(asyncio.Protocol):
    """It reads only while someone waits for a reply, or to see that an idle peer has hung up.

    So a fast stream gathers in the kernel, and does not wake the event loop for each packet.
    """

    def __init__(self) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._parser.set_dangerous_leniencies(lenient_optional_cr_before_lf=True)
        self._waiter: asyncio.Future[None] | None = None
        self._error: httpx2.TransportError | None = None
        self._pieces: list[bytes] = []
        self._expect_reply()
        self._is_whole = True

    @property
    def is_reusable(self) -> bool:
        transport = self._transport
        return self._is_whole and not (transport.is_closing() or transport.get_write_buffer_size())

    async def ask(self, request: bytes) -> tuple[int, Headers]:
        """Send a request, and wait for its reply's status and headers."""
        self._expect_reply()
        self._transport.write(request)
        while not self._status:
            await self._progress()
        return self._status, self._headers

    async def read(self) -> bytes:
        """What has come of the body. It is empty only at the end."""
        while not (self._pieces or self._is_whole):
            await self._progress()
        pieces, self._pieces = self._pieces, []
        return b"".join(pieces)

    def close(self) -> None:
        self._transport.abort()

    def _expect_reply(self) -> None:
        self._status, self._head_bytes, self._is_whole = 0, 0, False
        self._headers: Headers = []
        self._pieces = []

    def _progress(self) -> asyncio.Future[None]:
        if self._error:
            raise self._error
        self._transport.resume_reading()
        self._waiter = asyncio.get_running_loop().create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
        elif not self._is_whole:
            self._transport.pause_reading()

    def _fail(self, problem: str) -> None:
        self._error = self._error or httpx2.RemoteProtocolError(problem)
        self.close()

    # What asyncio calls.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail("the reply is not HTTP")
        if not self._status:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES:
                self._fail("the reply's headers have no end")
        self._wake()

    def connection_lost(self, error: Exception | None) -> None:
        ends_by_closing = not any(name.lower() in _FRAMING for name, _ in self._headers)
        self._is_whole |= bool(self._status and ends_by_closing and not (error or self._error))
        self._error = self._error or httpx2.ReadError("the server hung up")
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    # What the parser calls.

    def on_message_begin(self) -> None:
        if self._is_whole:  # or it would pass for the next request's reply
            raise httpx2.RemoteProtocolError("a reply that nobody asked for")
        self._headers = []

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self._status:  # trailers are of no use
            self._headers.append((name, value))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= httpx2.codes.OK:
            self._status = status

    def on_body(self, piece: bytes) -> None:
        self._pieces.append(piece)

    def on_message_complete(self) -> None:
        self._is_whole = bool(self._status)
        if self._is_whole and not self._parser.should_keep_alive():
            self.close()
