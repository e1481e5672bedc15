"""What an operator asks: is it up, and what is it made of."""

import asyncio
from contextlib import suppress
from typing import Any, Literal

from fastapi import HTTPException
from pydantic import BaseModel

from mainspring import NotFoundError, StoreError
from mainspring.context import BeanInfo
from mainspring.tools import ManagedTool
from mainspring_starters.web.service import Caller, PageView, Served, Service

READY_TIMEOUT = 2.0


class Status(BaseModel):
    status: Literal["ok"] = "ok"


class Me(BaseModel):
    id: str
    roles: list[str]
    application: str
    agents: list[str]
    pages: list[PageView]  # those that starters add to the console


class ToolView(BaseModel):
    name: str
    description: str
    parameters: dict[str, Any]
    read_only: bool
    approval: Literal["never", "sometimes", "always"]
    roles: list[str]
    agents: list[str]


class Setting(BaseModel):
    key: str
    value: bool | int | float | str | None
    origin: str


async def health() -> Status:
    """The process is serving."""
    return Status()


async def ready(service: Served) -> Status:
    """It takes new runs, and its store answers. No model is called."""
    service.admission.check_open()
    try:
        async with asyncio.timeout(READY_TIMEOUT):
            with suppress(NotFoundError):
                await service.runs.get("run_readiness")
    except (TimeoutError, StoreError):  # anyone may ask, so the cause is not given
        raise HTTPException(503, "The run store does not answer.") from None
    return Status()


async def me(service: Served, caller: Caller) -> Me:
    """Who the caller is, and which agents there are."""
    roles, agents = list(caller.roles), list(service.served)
    pages = [page for page in service.pages.values() if page.role in (None, *roles)]
    return Me(id=caller.id, roles=roles, application=service.name, agents=agents, pages=pages)


async def list_beans(service: Served) -> list[BeanInfo]:
    """Each bean after those that it needs."""
    return service.describe_beans()


async def list_tools(service: Served) -> list[ToolView]:
    """Every tool that an agent has."""
    return [_tool_view(tool, service) for tool in service.runs.tools.values()]


async def list_settings(service: Served) -> list[Setting]:
    """The settings that were given, and where, with secrets masked."""
    return [
        Setting(key=key, value=service.redactor.data(value), origin=origin)
        for key, value, origin in service.config.describe()
    ]


def _tool_view(tool: ManagedTool, service: Service) -> ToolView:
    rule = tool.options.approval
    return ToolView(
        name=tool.name,
        description=service.redactor.text(tool.spec.description),
        parameters=service.redactor.data(tool.spec.parameters),
        read_only=tool.read_only,
        approval="sometimes" if callable(rule) else "always" if rule else "never",
        roles=sorted(tool.roles),
        agents=[name for name, a in service.agents.items() if tool.name in a.toolbox().tools],
    )
