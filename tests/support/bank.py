"""An application whose writes can succeed, fail or leave doubt, on each kind of store."""

import asyncio
from decimal import Decimal

import pytest
from pydantic import SecretStr

from mainspring import ToolError, tool
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditLog
from tests.support.apps import scripted
from tests.support.postgres import shared_postgres

TEAM = {"default": {"tools": ["*", "billing"]}, "billing": {"tools": ["*"]}}


class Bank(AuditStarter):
    def __init__(self, **options):
        super().__init__(**options)
        self.paid, self.faults = [], []
        self.paying, self.may_finish = asyncio.Event(), asyncio.Event()

    @tool(approval=lambda args: args["amount"] > 500)
    async def pay(self, to: str, amount: Decimal = Decimal(20)) -> str:
        fault = self.faults.pop(0) if self.faults else None
        if type(fault) is not ToolError:
            self.paid.append((to, amount))
        if fault:
            raise fault
        if to == "slow":
            self.paying.set()
            await self.may_finish.wait()
        return f"Receipt {len(self.paid)}."

    @tool(read_only=True)
    async def balance(self) -> int:
        return len(self.paid)

    async def trail(self):
        return (await self.get(AuditLog).query(limit=10_000))[::-1]


class Secrets:
    @tool
    async def sign_in(self, password: SecretStr) -> str:
        return "Signed in."

    @tool(approval=lambda args: "boss" in args["body"])
    async def mail(self, body: str) -> str:
        if "bounce" in body:
            raise ToolError(f"Not delivered: {body}")
        return f"Sent: {body}"


@pytest.fixture(params=["in process", "sqlite", "postgres"])
def bank(request):
    """`bank(*steps)` is a `Bank` on a scripted model, with a sub-agent named billing."""
    bases, stored = (Bank, SqlStarter), {}
    if request.param == "in process":
        bases = (Bank,)
    elif request.param == "postgres":
        stored = {"sql": {"url": shared_postgres().new_database()}}

    def make(*steps, tools=(), listeners=(), beans=None, **config):
        kind = type("App", bases, {"tools": list(tools), "listeners": list(listeners)})
        return scripted(kind, *steps, config={"agents": TEAM} | stored | config, beans=beans)

    return make
