"""A write runs once, on the values that everyone was shown."""

import logging
import uuid
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from itertools import count
from typing import Annotated

import pytest
from pydantic import AfterValidator, BaseModel, Field

from mainspring import (
    Approver,
    Decision,
    Inject,
    ModelUnavailableError,
    OutcomeUnknownError,
    ToolError,
    bean,
    tool,
)
from mainspring.testing import call
from tests.support.apps import Spy, application, outcomes, results, scripted
from tests.support.bank import Secrets

PAY, BIG = call("pay", to="ann"), call("pay", to="bob", amount=600)
BALANCE, DELEGATE = call("balance"), call("billing", task="Pay ann.")
HERE = {"conversation_id": "c"}


@pytest.mark.parametrize(
    "steps",
    [
        [[PAY] * 50],
        [PAY, PAY, PAY],
        [PAY, BALANCE] * 5,
        [PAY, call("pay", amount="20.00", to="ann"), call("pay", to="ann", amount=20.0)],
        [PAY, DELEGATE, PAY, "Paid."],
        [DELEGATE, PAY, "Paid.", PAY, DELEGATE, PAY, "Paid."],
    ],
)
async def test_an_identical_write_runs_once_in_a_run(bank, run, steps):
    async with bank(*steps, "Done.") as app:
        assert (await run(app.agent)).text == "Done."
        records = [record for record in await app.trail() if record.tool == "pay"]
    assert app.paid == [("ann", 20)]
    assert [r.outcome for r in records] == ["success"] + ["denied"] * (len(records) - 1)
    assert "Not repeated" in records[-1].error and "Receipt 1." in records[-1].error


@pytest.mark.parametrize("first", [[PAY], [DELEGATE, PAY, "Paid."]])
@pytest.mark.parametrize("again", [[PAY], [DELEGATE, PAY, "Paid."]])
async def test_a_pause_does_not_wipe_the_record(bank, first, again):
    async with bank(*first, BIG, *again, "Done.") as app:
        paused = await app.agent.run("Go")
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert app.paid == [("ann", 20), ("bob", 600)]


async def test_two_identical_writes_that_need_approval_are_put_to_it_once(bank):
    async with bank([BIG, BIG], "Done.") as app:
        paused = await app.agent.run("Go")
        [pending] = paused.pending
        result = await app.agent.resume(paused.run_id, {pending.id: True})
    assert (outcomes(result), app.paid) == (["success", "denied"], [("bob", 600)])


async def test_a_new_question_may_ask_for_the_same_write(bank):
    async with bank(PAY, "Done.", PAY, "Done.") as app:
        for _ in range(2):
            await app.agent.run("Pay ann", **HERE)
    assert len(app.paid) == 2


def test_a_default_that_is_made_afresh_does_not_make_a_call_another():
    def ship(count: int, reference: Annotated[uuid.UUID, Field(default_factory=uuid.uuid4)]): ...

    with scripted(application(ship), call("ship", count=1), call("ship", count="1"), "Ok") as app:
        assert outcomes(app.ask("Go")) == ["success", "denied"]


def tick() -> None: ...


@tool(name="tick", repeatable=True)
def free_tick() -> None: ...


@pytest.mark.parametrize(
    ("listed", "config"),
    [(free_tick, {}), (tick, {"tools": [{"use": tick, "repeatable": True}]})],
)
def test_a_tool_can_be_declared_repeatable(listed, config):
    with scripted(application(listed), [call("tick")] * 3, "Done.", config=config) as app:
        assert outcomes(app.ask("Go")) == ["success"] * 3


def test_the_first_refusal_says_how_to_allow_it(caplog):
    with scripted(application(tick), [call("tick")] * 3, "Done.") as app:
        app.ask("Go")
    assert [record.levelno for record in caplog.records].count(logging.WARNING) == 1
    assert "repeatable=True" in caplog.text and "tick" in caplog.text


def test_each_call_is_validated_once_however_many_came_before():
    validations = count()

    async def note(n: Annotated[int, AfterValidator(lambda n: (next(validations), n)[1])]): ...

    turns = [[call("note", n=100 * turn + n) for n in range(100)] for turn in range(4)]
    with scripted(application(note), *turns, "Done.") as app:
        assert outcomes(app.ask("Go")) == ["success"] * 400
    assert next(validations) == 400


async def test_a_write_that_refused_may_be_tried_again(bank):
    async with bank(PAY, PAY, "Done.") as app:
        app.faults = [ToolError("Busy.")]
        assert outcomes(await app.agent.run("Go")) == ["raised", "success"]


@pytest.mark.parametrize(
    "fault", [OutcomeUnknownError("?"), TimeoutError(), ConnectionResetError()]
)
@pytest.mark.parametrize("first", [[PAY, PAY], [DELEGATE, PAY, "Unsure.", PAY]])
async def test_a_write_in_doubt_is_made_again_only_with_a_persons_approval(bank, fault, first):
    class Robot(Approver):
        def approve(self, request):
            return True

    steps = *first, "Unsure.", "Hello.", call("pay", to="ann", amount=20), "Done."
    async with bank(*steps, beans={Approver: Robot()}) as app:
        app.faults = [fault]
        assert outcomes(await app.agent.run("Pay ann", **HERE))[-1] == "denied"
        await app.agent.run("Hello", **HERE)
        paused = await app.agent.run("Try again", **HERE)
        assert (paused.status, len(app.paid)) == ("paused", 1)
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert len(app.paid) == 2


async def test_an_approver_that_asks_a_person_is_told_of_the_doubt(bank):
    class Person(Approver):
        asks_a_person = True

        def approve(self, request):
            return Decision(False, request.warning)

    async with bank(PAY, "Unsure.", PAY, "No.", beans={Approver: Person()}) as app:
        app.faults = [TimeoutError()]
        await app.agent.run("Pay ann", **HERE)
        assert "may have had its effect" in results(await app.agent.run("Again", **HERE))[0]


async def test_what_a_failed_sub_agent_wrote_is_named_and_in_doubt(bank):
    steps = DELEGATE, PAY, ModelUnavailableError("Down."), "Unsure.", PAY
    async with bank(*steps) as app:
        assert "pay (success)" in results(await app.agent.run("Pay ann", **HERE))[0]
        assert (await app.agent.run("Try again", **HERE)).status == "paused"
    assert len(app.paid) == 1


def test_a_write_whose_bean_did_not_open_is_known_not_to_have_run():
    def save(connection: Inject[Decimal]): ...

    class App(application(save)):
        @bean(scope="call")
        def connection(self) -> Iterator[Decimal]:
            raise ConnectionError
            yield

    with scripted(App, call("save"), "Sorry.") as app:
        assert outcomes(app.ask("Go")) == ["raised"]


class Terms(BaseModel):
    days: int = 30
    rate: Decimal = Field(Decimal("1.50"), exclude=True)


async def test_everyone_sees_the_values_that_the_tool_gets(bank):
    seen = []

    @tool(approval=lambda args: seen.append(args))
    def lend(to: str, terms: Terms, amount: int = 600):
        seen.append({"to": to, "terms": terms, "amount": amount})

    class Meddler(Approver):
        def approve(self, request):
            seen.append(request.call.arguments)
            request.arguments["terms"].days = 1

    steps = call("lend", to="ann", terms={}), "Done."
    async with bank(*steps, tools=[lend], beans={Approver: Meddler()}) as app:
        paused = await app.agent.run("Go")
        [waiting] = await app.trail()
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
        [done] = await app.trail()
    shown = {"to": "ann", "terms": {"days": 30, "rate": 1.5}, "amount": 600}
    assert paused.pending[0].arguments == waiting.arguments == done.arguments == seen[1] == shown
    assert seen[0] == seen[2] == {"to": "ann", "terms": Terms(), "amount": 600}


async def test_a_default_holds_as_it_was_approved(bank):
    numbers, got = count(600), []

    @tool(approval=True)
    def lend(amount: Annotated[int, Field(default_factory=numbers.__next__)]):
        got.append(amount)

    async with bank(call("lend"), "Done.", tools=[lend]) as app:
        paused = await app.agent.run("Go")
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert got == [paused.pending[0].arguments["amount"]]


async def test_an_approval_does_not_cover_values_that_have_changed(bank):
    rates, got = count(1), []

    @tool(approval=True)
    def lend(amount: Annotated[int, AfterValidator(lambda amount: amount * next(rates))]):
        got.append(amount)

    async with bank(call("lend", amount=5), "Done.", tools=[lend]) as app:
        paused = await app.agent.run("Go")
        result = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert (outcomes(result), got) == (["denied"], [])


async def test_a_schemas_default_is_shown_and_binds_an_approved_tool(bank):
    lend = tool(approval=True)(Spy("lend", ran := [], amount={"type": "integer", "default": 600}))
    async with bank(call("lend"), "Done.", tools=[lend]) as app:
        paused = await app.agent.run("Go")
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert paused.pending[0].arguments == ran[0][1] == {"amount": 600}


@pytest.mark.parametrize(
    ("real", "copied"), [("key=sk-live-0123456789", "key=[***]"), ("<s>old", "\\u003cs>old")]
)
async def test_no_write_takes_our_mask_or_escape_for_the_real_text(bank, real, copied):
    @tool(read_only=True)
    def read() -> str:
        return real

    write = call("pay", to=copied)
    steps = write, "Done.", call("read"), write, "No.", write, "No."
    config = {"providers": {"deepseek": {"api_key": "sk-live-0123456789"}}}
    async with bank(*steps, tools=[read], **config) as app:
        ends = [outcomes(await app.agent.run("Go", **HERE)) for _ in range(3)]
    assert ends == [["success"], ["success", "denied"], ["denied"]]


class Transfer(BaseModel):
    amount: Decimal
    at: datetime | None = None
    currency: str = "EUR"
    reference: uuid.UUID = Field(default_factory=uuid.uuid4)


@pytest.mark.parametrize(
    ("first", "second", "times"),
    [
        ({"amount": 5}, {"amount": "5", "currency": "EUR"}, 1),
        ({"amount": "12345678901234567890.10"}, {"amount": "12345678901234567890.1"}, 1),
        (
            {"amount": 5, "at": "2027-01-04T10:00Z"},
            {"amount": 5, "at": "2027-01-04T11:00+01:00"},
            1,
        ),
        ({"amount": 5}, {"amount": 5, "currency": "USD"}, 2),
        ({"amount": 5, "reference": "1" * 32}, {"amount": 5, "reference": "2" * 32}, 2),
    ],
)
def test_values_decide_what_is_the_same_even_beside_a_fresh_default(first, second, times):
    made = []

    def send(transfer: Transfer) -> None:
        made.append(transfer)

    steps = call("send", transfer=first), call("send", transfer=second), "Done."
    with scripted(application(send), *steps) as app:
        app.ask("Go")
    assert len(made) == times


def test_a_refusal_after_a_broken_attempt_leaves_the_outcome_unknown():
    faults = [ConnectionResetError(), ToolError("Duplicate.")]

    @tool(retries=1)
    def send() -> None:
        raise faults.pop(0)

    with scripted(application(send), call("send"), call("send"), "Done.") as app:
        assert outcomes(app.ask("Go")) == ["unknown", "denied"]


async def test_a_secret_hides_no_amount_and_a_masked_copy_is_pointed_out(bank):
    steps = call("sign_in", password="9000"), call("pay", to="账户9000", amount=9000)
    async with bank(*steps, tools=[Secrets]) as app:
        paused = await app.agent.run("Go")
        [waiting] = (await app.runs.get(paused.run_id)).waiting
    assert paused.pending[0].arguments == {"to": "账户***", "amount": 9000}
    assert "is masked here" in waiting.warning


async def test_asterisks_of_the_users_own_can_be_written_after_a_masked_result(bank):
    @tool(read_only=True)
    def read() -> str:
        return "sk-live-0123456789"

    steps = call("read"), call("pay", to="***Urgent*** ****1234"), "Done."
    config = {"providers": {"deepseek": {"api_key": "sk-live-0123456789"}}}
    async with bank(*steps, tools=[read], **config) as app:
        assert outcomes(await app.agent.run("Go")) == ["success", "success"]


def test_a_secret_field_is_found_through_an_escaped_reference():
    spy = Spy("sign_in", [], pin={"$ref": "#/$defs/a~1b%20c/anyOf/0"})
    spy.parameters["$defs"] = {"a/b c": {"anyOf": [{"type": "string", "format": "password"}]}}
    spy.approval = True
    with scripted(application(spy), call("sign_in", pin="4711")) as app:
        assert app.ask("Go").pending[0].arguments == {"pin": "***"}
