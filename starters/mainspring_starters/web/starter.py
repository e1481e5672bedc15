"""The application as an HTTP service."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from functools import cached_property
from importlib.metadata import version

from fastapi import APIRouter, FastAPI, Request, Response
from starlette.exceptions import HTTPException

from mainspring import ChatMemory, Config, Redactor, Runs, bean
from mainspring.context import bind
from mainspring.messages import suggest
from mainspring_starters import AgentStarter
from mainspring_starters.agent import Agents, ChatClients
from mainspring_starters.web.access import Access
from mainspring_starters.web.admission import Admission
from mainspring_starters.web.api import add_routes
from mainspring_starters.web.bean_routes import BeanRoutes
from mainspring_starters.web.contracts import Authenticator, HttpMiddleware
from mainspring_starters.web.gateway.models import Models
from mainspring_starters.web.guards import Policy
from mainspring_starters.web.problems import failure_of
from mainspring_starters.web.routes import Routes
from mainspring_starters.web.service import Service
from mainspring_starters.web.settings import WebSettings


class WebStarter(AgentStarter):
    """`POST /ask` and the rest of the API, a console, and with `web.gateway` OpenAI's API."""

    _serving: Service | None = None

    def asgi(self) -> FastAPI:
        """The whole service. Its lifespan opens the application, unless that is open already."""
        # FastAPI's documentation pages load their scripts from another host.
        app = FastAPI(
            title=type(self).__name__,
            version=version("mainspring"),
            docs_url=None,
            redoc_url=None,
            openapi_url=None,
            redirect_slashes=False,
            exception_handlers={HTTPException: _no_such_route},
        )

        async def describe() -> dict[str, object]:
            return app.openapi()

        public = Policy(service=self._current_service, public=True).route_class()
        app.router.add_api_route(
            "/openapi.json", describe, include_in_schema=False, route_class_override=public
        )
        app.include_router(self._router(any_query=False))
        return app

    def router(self) -> APIRouter:
        """The routes with their guards and lifespan, for `include_router` in your own app."""
        return self._router(any_query=True)  # your dependencies may read parameters of their own

    def _router(self, *, any_query: bool) -> APIRouter:
        router = APIRouter(lifespan=self._lifespan)
        settings = bind(self.config, "web", WebSettings)
        caller = Policy(service=self._current_service, any_query=any_query)
        add_routes(router, caller, settings)
        self._bean_routes.append(BeanRoutes(router, caller))
        if self._serving:
            self._bean_routes[-1].fill(self._serving)
        return router

    @cached_property
    def _bean_routes(self) -> list[BeanRoutes]:
        """One for each router made so far, since a router is made before its beans are."""
        return []

    @bean
    async def web_service(
        self,
        settings: WebSettings,
        config: Config,
        authenticator: Authenticator | None,
        middleware: list[HttpMiddleware],
        agents: Agents,
        clients: ChatClients,
        memory: ChatMemory,
        runs: Runs,
        routes: list[Routes],
        redactor: Redactor,
    ) -> AsyncIterator[Service]:
        for name in set(settings.agents) - agents.keys():
            raise config.error("web.agents", f"there is no agent '{name}'. {suggest(name, agents)}")
        admission = Admission(limit=settings.max_runs, grace=settings.shutdown_timeout)
        service = Service(
            name=type(self).__name__,
            settings=settings,
            config=config,
            access=Access(settings, authenticator),
            admission=admission,
            middleware=middleware,
            agents=agents,
            models=Models(clients),
            memory=memory,
            runs=runs,
            routes=routes,
            redactor=redactor,
            describe_beans=self.describe_beans,
        )
        for each in self._bean_routes:
            each.fill(service)
        self._serving = service
        yield service
        await admission.drain()
        self._serving = None

    def _current_service(self) -> Service | None:
        self.check_loop()
        return self._serving if self.started else None

    @asynccontextmanager
    async def _lifespan(self, _: object) -> AsyncIterator[None]:
        self.check_loop()
        async with nullcontext() if self.started else self:
            yield


async def _no_such_route(_: Request, error: Exception) -> Response:
    return failure_of(error, Redactor()).response()
