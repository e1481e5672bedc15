"""A response that does long work, and may stream it as server-sent events.

The status line waits for the first event, so work that fails at once gets its true status. The
work never outlives the response.
"""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from fastapi import HTTPException, Response
from starlette.types import Receive, Scope, Send

from mainspring import Redactor
from mainspring.support import cancel_and_wait, to_json
from mainspring_starters.web.admission import shut_down_first
from mainspring_starters.web.problems import Failure, failure_of
from mainspring_starters.web.service import Service

EVENT_STREAM = "text/event-stream"

_STREAM_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"x-accel-buffering", b"no"),  # nginx would hold the events back
]
# JSON leaves these as they are, and some clients end a line at them.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


class EventWriter:
    """A client that is gone, or has stopped reading, sets `gone`; writing to it is no error."""

    def __init__(self, send: Send, headers: list[tuple[bytes, bytes]], timeout: float) -> None:
        self._send, self._headers, self._timeout = send, headers, timeout
        self.started = False
        self.gone: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    async def event(self, data: object, name: str | None = None) -> None:
        text = to_json(data)
        if not text.isascii():
            for character, escape in _LINE_BREAKS.items():
                text = text.replace(character, escape)
        await self.write(f"event: {name}\ndata: {text}\n\n" if name else f"data: {text}\n\n")

    async def write(self, text: str, *, more: bool = True) -> None:
        if self.gone.done():
            return
        try:
            async with asyncio.timeout(self._timeout):
                if not self.started:
                    self.started = True
                    headers = [*_STREAM_HEADERS, *self._headers]
                    await self._send(
                        {"type": "http.response.start", "status": 200, "headers": headers}
                    )
                body = text.encode()
                await self._send({"type": "http.response.body", "body": body, "more_body": more})
        except OSError:  # which a time-out also is
            self.lose()

    def lose(self) -> None:
        if not self.gone.done():
            self.gone.set_result(None)


Work = Callable[[EventWriter], Coroutine[Any, Any, Response | None]]


class Working(Response):
    """`work` returns a whole response, or writes events and returns None."""

    def __init__(
        self,
        service: Service,
        work: Work,
        *,
        outlives_client: bool = False,
        failure_of: Callable[[Exception, Redactor], Failure] = failure_of,
    ) -> None:
        super().__init__()
        self.raw_headers.clear()
        self._service, self._work = service, work
        self._outlives_client, self._failure_of = outlives_client, failure_of

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        writer = EventWriter(send, self.raw_headers, self._service.settings.client_timeout)
        try:
            response = await self._supervise(writer, receive)
        except Exception as error:
            failure = self._failure_of(error, self._service.redactor)
            if writer.started:
                await writer.event({"type": "error", **failure.body}, "error")
            response = failure.response()
        if writer.started:
            await writer.write("", more=False)
        elif response:
            response.raw_headers.extend(self.raw_headers)
            with suppress(OSError):
                await response(scope, receive, send)

    async def _supervise(self, writer: EventWriter, receive: Receive) -> Response | None:
        work = self._service.admission.start(partial(self._work, writer))
        watcher = asyncio.create_task(_watch(receive, writer))
        ends: list[asyncio.Future[Any]] = [work] if self._outlives_client else [work, writer.gone]
        try:
            while not any(end.done() for end in ends):
                wait = self._service.settings.keep_alive
                ended, _ = await asyncio.wait(ends, timeout=wait, return_when="FIRST_COMPLETED")
                if writer.started and not ended:
                    await writer.write(": keep-alive\n\n")
        finally:
            await cancel_and_wait([work, watcher])
        if work.cancelled():
            raise _cut_short(writer)
        return work.result()


async def _watch(receive: Receive, writer: EventWriter) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    writer.lose()


def _cut_short(writer: EventWriter) -> HTTPException:
    """Neither a 408 nor a 503, since the work may have had effects that must not be repeated."""
    if writer.gone.done():
        return HTTPException(400, "The client left, and the work was cancelled.")
    return shut_down_first()
