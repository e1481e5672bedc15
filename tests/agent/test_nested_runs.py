"""A run that a tool asks for counts as part of its caller's."""

import asyncio
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import pytest

from mainspring import (
    Agent,
    MainspringError,
    Principal,
    Qualifier,
    RunConflictError,
    ToolContext,
    tool,
)
from mainspring.testing import call
from tests.support.apps import outcomes, results, scripted
from tests.support.bank import Secrets
from tests.support.fate import Shop
from tests.support.services import until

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


@pytest.mark.parametrize("through", ["billing", "clerk"])
@pytest.mark.parametrize("moment", range(34))
async def test_nor_does_a_crash_hide_it_or_leave_a_run_that_could_pay_later(moment, through):
    def model(request):
        if request.messages[-1].role == "tool":
            return "Done."
        if request.run.agent == through:
            return call("pay", amount=1, ending="breaks")
        asked = "clerk" if request.run.agent == "billing" else "ask_billing"
        return call(asked, task=request.messages[-1].content)

    async def ask(question, mishap):
        app.fate.begin(mishap)
        with suppress(MainspringError):
            await app.agent.run(question, **HERE)

    kind = type("App", (Shop,), {"tools": [Desk]})
    team = {"default": {}, "billing": {"tools": ["pay", "clerk"]}, "clerk": {}}
    async with scripted(kind, *[model] * 20, config={"agents": team}) as app:
        await asyncio.create_task(ask("Pay", ("crash", moment)))
        await asyncio.create_task(ask("Try again", None))
        assert not await app.runs.find(statuses=["running"])
    assert len(app.effects) <= 1 and (app.effects or moment)


async def test_two_at_once_do_not_make_the_same_write(bank):
    class Both(Desk):
        @tool
        async def ask_twice(self) -> None:
            runs = [asyncio.create_task(self.billing.run(task)) for task in "ab"]
            await asyncio.wait(runs, timeout=1, return_when=asyncio.FIRST_COMPLETED)
            app.may_finish.set()
            await asyncio.gather(*runs)

    def model(request):
        return "Done." if request.messages[-1].role == "tool" else call("pay", to="slow")

    async with bank(call("ask_twice"), *[model] * 5, tools=[Both]) as app:
        await app.agent.run("Go")
    assert len(app.paid) == 1


async def test_it_ends_with_a_tool_that_times_out_and_its_write_stays_in_doubt(bank):
    @tool(timeout=0.3)
    def ask_slowly() -> None:
        app.ask("Pay", agent="billing")

    slow = call("pay", to="slow")
    async with bank(call("ask_slowly"), slow, "Unsure.", slow, tools=[ask_slowly]) as app:
        await app.agent.run("Go", **HERE)
        assert (await app.agent.run("Try again", **HERE)).status == "paused"
        assert not await app.runs.find(statuses=["running"])
    assert len(app.paid) == 1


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


BIG, BOB = call("pay", to="eve", amount=600), call("pay", to="bob")


async def approve_the_paused(app):
    [paused] = await app.runs.find(statuses=["paused"])
    return await app.runs.resume(paused.info.run_id, {paused.pending[0].id: True})


@pytest.mark.parametrize("order", [1, -1])
async def test_after_a_pause_it_still_repeats_none_of_its_callers_writes(bank, order):
    one, other = [[BOB], [call("ask_billing", task="Pay"), BIG]][::order]
    async with bank(*one, *other, "Waits.", BOB, "Done.", tools=[Desk]) as app:
        await app.agent.run("Go", **HERE)
        assert outcomes(await approve_the_paused(app)) == ["success", "denied"]
    assert [to for to, _ in app.paid] == ["bob", "eve"]


async def test_after_a_pause_it_still_knows_the_conversations_doubts_and_secrets(bank):
    first = call("sign_in", password="hunter2"), BOB, "Unsure."
    second = call("ask_billing", task="Pay"), BIG, "Waits."
    async with bank(
        *first, *second, call("mail", body="hunter2"), BOB, tools=[Desk, Secrets]
    ) as app:
        app.faults.append(TimeoutError())
        for _ in range(2):
            await app.agent.run("Go", **HERE)
        assert (await approve_the_paused(app)).status == "paused"
        assert "hunter2" not in str(await app.trail())
    assert [to for to, _ in app.paid] == ["bob", "eve"]


async def test_a_tool_that_has_timed_out_may_ask_no_more(bank):
    may_ask, errors = threading.Event(), []

    @tool(timeout=0.05)
    def ask_late() -> None:
        may_ask.wait()
        try:
            app.ask("Pay", agent="billing")
        except RunConflictError as error:
            errors.append(error)

    async with bank(call("ask_late"), "Unsure.", BOB, tools=[ask_late]) as app:
        await app.agent.run("Go", **HERE)
        may_ask.set()
        await until(lambda: errors)
    assert not app.paid
