"""Settings, injection, roles, approval, audit, streaming and typed output, in one application."""

import json
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from mainspring import (
    Principal,
    RunFinished,
    ToolCallListener,
    ToolContext,
    ToolError,
    settings,
    tool,
)
from mainspring_starters import AuditStarter, DeepSeekStarter
from tests.support.server import Call


@settings("orders")
class OrderSettings(BaseModel):
    database: Path


class Order(BaseModel):
    id: str
    customer: str
    kept_in: Path


class OrderRepository:
    def __init__(self, config: OrderSettings):
        self.database = config.database


class OrderTools:
    def __init__(self, orders: OrderRepository):
        self.orders = orders

    @tool(read_only=True)
    def find_order(self, order_id: str, context: ToolContext) -> Order:
        return Order(id=order_id, customer=context.principal.id, kept_in=self.orders.database)

    @tool(approval=lambda args: args["amount"] > 500, roles=["customer"])
    async def refund(self, order_id: str, amount: Decimal) -> str:
        raise ToolError("Order A-17 was already refunded.")


class Notifier(ToolCallListener):
    def __init__(self):
        self.seen = []

    def on_tool_start(self, event):
        self.seen.append((event.call.name, event.principal.id))

    async def on_tool_error(self, event):
        self.seen.append(event.reason)


class Support(DeepSeekStarter, AuditStarter):
    tools = [OrderTools]
    listeners = [Notifier]


async def test_a_support_desk(server):
    Path(".env").write_text("DEEPSEEK_API_KEY=sk-0123456789")
    Path("application.yml").write_text(
        f"providers: {{deepseek: {{base_url: '{server.url}'}}}}\n"
        "agents: {triage: {tools: []}}\norders: {database: orders.db}\naudit: {path: trail.jsonl}"
    )
    server.respond = lambda body: body["messages"][-1]["content"]
    me = Principal("u1", roles=["customer"])

    server.script(Call("find_order", order_id="A-17"))
    with Support() as app:
        found = app.ask("Where is order A-17?", principal=me).text
    assert json.loads(found) == {"id": "A-17", "customer": "u1", "kept_in": "orders.db"}

    server.script(Call("refund", order_id="A-17", amount=600))
    async with Support(config={"providers": {"deepseek": {"model": "deepseek-v4-pro"}}}) as app:
        result = await app.agent.run("Refund it", conversation_id="c1", principal=me)
        decisions = {result.pending[0].id: True}
        result = await app.agent.resume(result.run_id, decisions, by=Principal("boss"))
        assert "already refunded" in result.text
        assert isinstance([event async for event in app.agent.stream("Thanks")][-1], RunFinished)
        assert (await app.agents["triage"].run("[1, 2]", output=set[int])).output == {1, 2}
        assert app.get(Notifier).seen == [("refund", "u1"), "raised"]
    assert {body["model"] for body in server.requests} == {"deepseek-flash", "deepseek-v4-pro"}
    assert "boss" in Path("trail.jsonl").read_text()
