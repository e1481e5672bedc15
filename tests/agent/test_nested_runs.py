"""A run that a tool asks for counts as part of its caller's."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pytest

from mainspring import Agent, MainspringError, Principal, Qualifier, ToolContext, tool
from mainspring.testing import call
from tests.support.apps import results, scripted
from tests.support.bank import Secrets
from tests.support.fate import TEAM, Shop

ANN = Principal("ann", claims={"tenant": "acme"})
HERE = {"conversation_id": "c", "principal": ANN}


class Desk:
    def __init__(self, billing: Annotated[Agent, Qualifier("billing")]):
        self.billing = billing

    @tool
    async def ask_billing(self, task: str) -> str:
        return (await self.billing.run(task)).status


async def test_its_unknown_write_needs_approval_in_a_later_message(bank):
    def turn(task):
        return call("ask_billing", task=task), call("pay", to="bob")

    async with bank(
        *turn("Pay"), "Unsure.", "Unsure.", *turn("Again"), "Waits.", tools=[Desk]
    ) as app:
        app.faults.append(TimeoutError())
        await app.agent.run("Pay Bob", **HERE)
        assert results(await app.agent.run("Try again", **HERE)) == ["paused"]
    assert len(app.paid) == 1


@pytest.mark.parametrize("moment", range(24))
async def test_nor_does_a_crash_hide_it(moment):
    def model(request):
        if request.messages[-1].role == "tool":
            return "Done."
        if request.run.agent == "billing":
            return call("pay", amount=1, ending="breaks")
        return call("ask_billing", task=request.messages[-1].content)

    async def ask(question, mishap):
        app.fate.begin(mishap)
        with suppress(MainspringError):
            await app.agent.run(question, **HERE)

    kind = type("App", (Shop,), {"tools": [Desk]})
    async with scripted(kind, *[model] * 20, config={"agents": TEAM}) as app:
        await asyncio.create_task(ask("Pay", ("crash", moment)))
        await asyncio.create_task(ask("Try again", None))
    assert len(app.effects) <= 1 and (app.effects or moment)


async def test_its_secret_is_masked_in_its_callers_records(bank):
    steps = call("ask_billing", task="Use hunter2"), call("sign_in", password="hunter2"), "In."
    later = "Done.", call("mail", body="It is hunter2"), "Sent."
    async with bank(*steps, *later, tools=[Desk, Secrets]) as app:
        for _ in range(2):
            await app.agent.run("Go", **HERE)
        records = await app.trail()
    files = [path.read_text() for path in Path().glob("audit.jsonl")]
    assert len(records) == 3 and "hunter2" not in f"{records} {files}"


async def test_it_has_its_callers_principal_and_variables(bank):
    def whose(context: ToolContext) -> None:
        seen.append((context.principal, context.variables))

    seen, steps = [], (call("ask_billing", task="Look"), call("whose"), "Seen.", "Done.")
    async with bank(*steps, tools=[Desk, whose]) as app:
        await app.agent.run("Go", principal=ANN, variables={"plan": "gold"})
    assert seen == [(ANN, {"plan": "gold"})]
