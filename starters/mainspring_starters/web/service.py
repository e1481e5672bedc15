"""What the endpoints work with, and for whom."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from mainspring import ChatMemory, Config, Principal, Redactor, Runs
from mainspring.context import BeanInfo
from mainspring_starters.agent import Agents
from mainspring_starters.web.access import Access
from mainspring_starters.web.admission import Admission
from mainspring_starters.web.contracts import HttpMiddleware
from mainspring_starters.web.gateway.models import Models
from mainspring_starters.web.routes import Routes
from mainspring_starters.web.settings import WebSettings

SERVICE_KEY, CALLER_KEY = "mainspring.service", "mainspring.caller"  # in a request's scope


@dataclass(frozen=True, slots=True, kw_only=True)
class PageView:
    name: str
    title: str
    description: str
    filters: list[str]
    role: str | None


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Service:
    name: str
    settings: WebSettings
    config: Config
    access: Access
    admission: Admission
    middleware: Sequence[HttpMiddleware]
    agents: Agents
    models: Models
    memory: ChatMemory
    runs: Runs
    routes: Sequence[Routes]
    redactor: Redactor
    describe_beans: Callable[[], list[BeanInfo]]
    pages: dict[str, PageView] = field(default_factory=dict)  # filled as their routes are added

    @property
    def served(self) -> Agents:
        """A sub-agent is left out unless it is named: its caller may be what limits its use."""
        subordinate = {n for a in self.agents.values() for n in a.settings.tools or ()} - {
            "default"
        }
        names = self.settings.agents or [name for name in self.agents if name not in subordinate]
        return Agents({name: self.agents[name] for name in names})


async def _service(request: Request) -> Service:
    service: Service = request.scope[SERVICE_KEY]
    return service


async def _caller(request: Request) -> Principal:
    caller: Principal = request.scope[CALLER_KEY]
    return caller


Served = Annotated[Service, Depends(_service)]
Caller = Annotated[Principal, Depends(_caller)]
"""A route's parameter for the `Principal` who calls it."""
