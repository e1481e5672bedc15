"""The beans by which an application or another starter shapes the service.

They are base classes, not protocols: a bean that merely has a method named `authenticate` must
not be what opens the service to the network.
"""

from abc import ABC, abstractmethod
from collections.abc import Awaitable
from typing import TYPE_CHECKING

from mainspring import Principal

if TYPE_CHECKING:
    from starlette.requests import Request
    from starlette.types import ASGIApp


class Authenticator(ABC):
    """A bean that says who is calling, when no token under `web.tokens` matches."""

    @abstractmethod
    def authenticate(self, request: "Request") -> Principal | Awaitable[Principal | None] | None:
        """Who is calling, or None for a 401. A sync method runs on the event loop."""


class HttpMiddleware(ABC):
    """Every such bean wraps every route, outside the guards. The first declared is outermost."""

    @abstractmethod
    def wrap(self, app: "ASGIApp") -> "ASGIApp":
        """Called once for each route."""
