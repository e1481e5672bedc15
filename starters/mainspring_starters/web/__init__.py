"""What shapes `WebStarter`'s service. Only `Caller` and the parameter types need FastAPI."""

from typing import TYPE_CHECKING

from mainspring.support import lazy_exports
from mainspring_starters.web.contracts import Authenticator, HttpMiddleware
from mainspring_starters.web.routes import Routes, console_page, route
from mainspring_starters.web.tables import Cell, Table

if TYPE_CHECKING:
    from mainspring_starters.web.endpoints.inputs import Cursor, Limit, Name
    from mainspring_starters.web.service import Caller
else:
    __getattr__ = lazy_exports(
        __name__,
        {
            "Caller": "service",
            "Cursor": "endpoints.inputs",
            "Limit": "endpoints.inputs",
            "Name": "endpoints.inputs",
        },
    )

__all__ = [
    "Authenticator",
    "Caller",
    "Cell",
    "Cursor",
    "HttpMiddleware",
    "Limit",
    "Name",
    "Routes",
    "Table",
    "console_page",
    "route",
]
