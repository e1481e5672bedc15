"""Continuing the trace of an HTTP request."""

from typing import TYPE_CHECKING

from opentelemetry import context, propagate, trace

from mainspring_starters.tracing.telemetry import Current
from mainspring_starters.web import HttpMiddleware

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


class IncomingTrace(HttpMiddleware):
    """FastAPI makes a server span only from a global provider. Without one, follow the caller."""

    def wrap(self, app: "ASGIApp") -> "ASGIApp":
        async def traced(scope: "Scope", receive: "Receive", send: "Send") -> None:
            current = Current(_context_of(scope))
            try:
                await app(scope, receive, send)
            finally:
                current.leave()

        return traced


def _context_of(scope: "Scope") -> context.Context:
    if trace.get_current_span().get_span_context().is_valid:
        return context.get_current()
    headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
    return propagate.extract(headers)
