"""Continuing a trace that began in another process."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from opentelemetry import context, propagate, trace

from mainspring_starters.contracts import Propagator
from mainspring_starters.tracing.telemetry import Current
from mainspring_starters.web import HttpMiddleware

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


class IncomingTrace(HttpMiddleware, Propagator):
    def capture(self) -> dict[str, str]:
        headers: dict[str, str] = {}
        propagate.inject(headers)
        return headers

    @contextmanager
    def restored(self, captured: dict[str, str]) -> Iterator[None]:
        current = Current(propagate.extract(captured, context.get_current()))
        try:
            yield
        finally:
            current.leave()

    def wrap(self, app: "ASGIApp") -> "ASGIApp":
        async def traced(scope: "Scope", receive: "Receive", send: "Send") -> None:
            with self.restored(_unfollowed_headers(scope)):
                await app(scope, receive, send)

        return traced


def _unfollowed_headers(scope: "Scope") -> dict[str, str]:
    """FastAPI makes a server span only from a global provider. Without one, follow the caller."""
    if trace.get_current_span().get_span_context().is_valid:
        return {}
    return {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
