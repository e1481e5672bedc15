"""The guards. They are part of each route, so they also hold inside someone else's FastAPI app.

In order: the request's source, its credentials, its role, and only then its body.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any, ClassVar, get_origin

from fastapi import HTTPException, Request, Response
from fastapi.dependencies.models import Dependant
from fastapi.routing import APIRoute
from pydantic import BaseModel
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from mainspring import Redactor
from mainspring.messages import suggest
from mainspring.support import from_json
from mainspring_starters.web.problems import Failure, failure_of
from mainspring_starters.web.service import CALLER_KEY, SERVICE_KEY, Service
from mainspring_starters.web.settings import WebSettings

Handler = Callable[[Request], Coroutine[Any, Any, Response]]

_HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    service: Callable[[], Service | None]  # None while the application is not open
    public: bool = False
    role: str | None = None
    is_work: bool = False  # whether it counts towards `web.max_runs`, and shutdown waits for it
    any_query: bool = False  # whether an unknown query parameter is let through
    failure_of: Callable[[Exception, Redactor], Failure] = failure_of

    def route_class(self) -> type[APIRoute]:
        return type("GuardedRoute", (GuardedRoute,), {"policy": self})


class GuardedRoute(APIRoute):
    policy: ClassVar[Policy]
    _wrapped: tuple[Service, ASGIApp] | None = None

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if (service := self.policy.service()) is None:
            closed = HTTPException(503, "The application is not open. Run the app's lifespan.")
            return await self.policy.failure_of(closed, Redactor()).response()(scope, receive, send)
        if self._wrapped is None or self._wrapped[0] is not service:
            self._wrapped = service, _with_middleware(super().handle, service)
        scope[SERVICE_KEY] = service
        return await self._wrapped[1](scope, receive, send)

    def get_route_handler(self) -> Handler:
        endpoint = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            service: Service = request.scope[SERVICE_KEY]
            try:
                response = await self._admit(request, service, endpoint)
            except Exception as error:
                response = self.policy.failure_of(error, service.redactor).response()
            response.headers.update(_HEADERS)
            return response

        return guarded

    async def _admit(self, given: Request, service: Service, endpoint: Handler) -> Response:
        request = BoundedRequest(given.scope, given.receive)
        service.access.check_source(request)
        if not self.policy.public:
            caller = request.scope[CALLER_KEY] = await service.access.identify(request)
            if (role := self.policy.role) and role not in caller.roles:
                raise HTTPException(403, f"This needs the role '{role}'.")
            if not self.policy.any_query:
                self._check_query(request)
        if self.policy.is_work:
            await request.body()  # first, so that a slow sender holds no place
            return await service.admission.run(lambda: endpoint(request))
        return await endpoint(request)

    def _check_query(self, request: Request) -> None:
        """A mistyped filter would widen the answer, and a mistyped conversation be forgotten."""
        known = query_names(self.dependant)
        for name in request.query_params.keys() - known:
            raise HTTPException(422, f"query.{name[:80]}: unknown. {suggest(name, known)}")


def query_names(dependant: Dependant) -> list[str]:
    """An endpoint's query parameters, with those of its dependencies and of a query model."""
    names: list[str] = []
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and not get_origin(kind) and issubclass(kind, BaseModel):
            names += [field.alias or name for name, field in kind.model_fields.items()]
        else:
            names.append(parameter.alias)
    return [*names, *(name for each in dependant.dependencies for name in query_names(each))]


class BoundedRequest(Request):
    """A body that is limited in size and time, UTF-8, and if JSON then strictly so."""

    async def body(self) -> bytes:
        if not hasattr(self, "_body"):
            settings: WebSettings = self.scope[SERVICE_KEY].settings
            try:
                async with asyncio.timeout(settings.client_timeout):
                    self._body = await self._read(settings.max_body_bytes)
            except (TimeoutError, ClientDisconnect):
                raise HTTPException(408, "The body did not arrive in time.") from None
        return self._body

    async def stream(self) -> AsyncGenerator[bytes, None]:
        """Forms are read through this, so it has the same limits."""
        yield await self.body()
        yield b""

    async def text(self) -> str:
        try:
            return (await self.body()).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise HTTPException(400, f"The body is not UTF-8, at byte {error.start}.") from None

    async def json(self) -> Any:
        try:
            return from_json(await self.text())
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON: {error}.") from None

    async def _read(self, limit: int) -> bytes:
        declared = self.headers.get("content-length", "")
        _check_size(int(declared) if declared.isdecimal() else 0, limit)
        body = bytearray()
        async for piece in super().stream():
            body += piece
            _check_size(len(body), limit)
        return bytes(body)


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise HTTPException(413, f"The body is larger than web.max_body_bytes: {limit:,}.")


def _with_middleware(app: ASGIApp, service: Service) -> ASGIApp:
    for middleware in reversed(service.middleware):
        app = middleware.wrap(app)
    if origins := service.settings.origins:
        return CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PUT", "PATCH", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Location", "Retry-After"],
        )
    return app
