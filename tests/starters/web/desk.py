"""A small served application, and the means to call it over loopback."""

import asyncio
import json
from contextlib import asynccontextmanager, nullcontext
from decimal import Decimal

import httpx2
import uvicorn
from pydantic import SecretStr

from mainspring import ChatClient, ChatResponse, Message, ToolError, tool
from mainspring_starters import AuditStarter, WebStarter

SSE = {"Accept": "text/event-stream"}
ROLES = {"ann": [], "bob": [], "boss": ["approver"], "ops": ["auditor", "admin"]}
TOKENS = {name: {"token": f"{name}-token-0123456789", "roles": r} for name, r in ROLES.items()}


def signed(name, **headers):
    return {"Authorization": f"Bearer {TOKENS[name]['token']}", **headers}


class Desk(AuditStarter, WebStarter):
    def __init__(self, **options):
        super().__init__(**options)
        self.refunds = []
        self.working, self.may_finish = asyncio.Event(), asyncio.Event()

    @tool(read_only=True)
    async def find_order(self, order_id: str) -> dict:
        """Look up an order."""
        return {"id": order_id, "item": "Electric kettle", "paid": "649.00"}

    @tool(approval=True)
    async def refund(self, order_id: str, amount: Decimal) -> str:
        """Refund an order."""
        self.refunds.append((order_id, amount))
        return f"Refunded {amount}."

    @tool
    async def unlock(self, pin: SecretStr) -> str:
        """Unlock the till."""
        raise ToolError(f"{pin.get_secret_value()} is wrong.")

    @tool
    async def restock(self) -> str:
        """Takes until the test lets it finish."""
        self.working.set()
        await self.may_finish.wait()
        return "Restocked."

    @tool(approval=True)
    async def write_off(self) -> str:
        """As slow, after an approval."""
        return await self.restock()


class Till(Desk):
    @tool(approval=lambda args: args["amount"] > 500)
    async def pay(self, order: str, amount: int = 600) -> str:
        """The reply for the order "lost" never comes."""
        self.refunds.append((order, amount))
        if order == "lost":
            raise TimeoutError
        return "Paid."


class Streamer(ChatClient):
    """Each turn is a list: deltas to send, events to wait for, then the reply or an error."""

    def __init__(self, *turns):
        self.turns = list(turns)

    async def call(self, request, on_delta=None):
        *steps, reply = self.turns.pop(0)
        for step in steps:
            await (step.wait() if isinstance(step, asyncio.Event) else on_delta(step))
        if isinstance(reply, Exception):
            raise reply
        return ChatResponse(Message("assistant", reply) if isinstance(reply, str) else reply)


class _Server(uvicorn.Server):
    capture_signals = nullcontext

    async def main_loop(self):
        self.listening.set_result(self.servers[0].sockets[0].getsockname()[1])
        await self.finished.wait()


@asynccontextmanager
async def listening(asgi):
    """A client of `asgi`, which uvicorn serves on this loop."""
    server = _Server(uvicorn.Config(asgi, port=0, log_config=None, timeout_graceful_shutdown=2))
    server.listening, server.finished = asyncio.Future(), asyncio.Event()
    task = asyncio.create_task(server.serve())
    await asyncio.wait([task, server.listening], return_when="FIRST_COMPLETED")
    url = f"http://127.0.0.1:{server.listening.result()}"
    try:
        async with httpx2.AsyncClient(base_url=url, trust_env=False) as http:
            yield http
    finally:
        server.finished.set()
        await task


def events_in(response):
    assert response.headers["content-type"].startswith("text/event-stream"), response.text
    lines = response.text.splitlines()
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def problem(response, status):
    assert (response.status_code, response.headers["content-type"]) == (
        status,
        "application/problem+json",
    ), response.text
    assert response.json()["status"] == status
    return response.json()
