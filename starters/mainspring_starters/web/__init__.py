"""`WebStarter`. The contracts here can be imported without FastAPI."""

from mainspring_starters.web.contracts import Authenticator, HttpMiddleware

__all__ = ["Authenticator", "HttpMiddleware"]
