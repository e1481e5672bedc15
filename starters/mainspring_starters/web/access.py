"""Who may call. Without authentication that is this machine alone, and no other site's page."""

import hashlib
import re
from ipaddress import ip_address

from fastapi import HTTPException, Request

from mainspring import Principal
from mainspring.support import awaited
from mainspring_starters.web.contracts import Authenticator
from mainspring_starters.web.settings import WebSettings

NEEDS_AUTHENTICATION = "Set web.tokens, or declare an Authenticator bean."

_PORT = re.compile(r":\d+$")


class Access:
    def __init__(self, settings: WebSettings, authenticator: Authenticator | None) -> None:
        self.authenticates = bool(settings.tokens) or authenticator is not None
        self._authenticator = authenticator
        self._origins = set(settings.origins)
        self._local = Principal(settings.local.id, settings.local.roles)
        # Looked up by digest, so the time that a look-up takes says nothing about a token.
        self._accounts = {
            _digest(account.token.get_secret_value()): Principal(name, account.roles)
            for name, account in settings.tokens.items()
        }

    def check_source(self, request: Request) -> None:
        host = request.headers.get("host", "").lower()
        if not (self.authenticates or _is_local(request, host)):
            raise HTTPException(403, f"Only localhost is served. {NEEDS_AUTHENTICATION}")
        origin = request.headers.get("origin")
        own = (f"http://{host}", f"https://{host}")
        if origin is not None and origin not in own and origin not in self._origins:
            raise HTTPException(403, "Pages of this origin are refused. List it in web.origins.")

    async def identify(self, request: Request) -> Principal:
        if not self.authenticates:
            return self._local
        found = self._token_holder(request) or await self._ask_authenticator(request)
        if not isinstance(found, Principal):
            detail = "The request has no valid credentials."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return found

    def _token_holder(self, request: Request) -> Principal | None:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return self._accounts.get(_digest(token.strip())) if scheme.lower() == "bearer" else None

    async def _ask_authenticator(self, request: Request) -> object:
        found = None if self._authenticator is None else self._authenticator.authenticate(request)
        return await awaited(found)


def is_loopback(host: str, *, if_a_name: bool = False) -> bool:
    try:
        address = ip_address(host.strip("[]"))
    except ValueError:
        return if_a_name or host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def _is_local(request: Request, host: str) -> bool:
    """`Host` stops a rebound DNS name; the peer stops someone else's server or proxy."""
    return (
        is_loopback(_PORT.sub("", host))
        # A Unix socket or a test client has no IP address.
        and (request.client is None or is_loopback(request.client.host, if_a_name=True))
        and not any(name in request.headers for name in ("forwarded", "x-forwarded-for"))
    )


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()
