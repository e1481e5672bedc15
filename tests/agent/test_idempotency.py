"""One key, for one principal, is one run."""

import asyncio

import pytest

from mainspring import (
    ChatMemory,
    InputError,
    ModelUnavailableError,
    Principal,
    RunConflictError,
    RunStore,
    StepLimitError,
)
from mainspring.stores import InProcessRunStore
from mainspring.testing import call
from tests.support.apps import application, outcomes, scripted

PAY = call("pay", to="ann")
KEY = {"idempotency_key": "k"}
anywhere = pytest.mark.parametrize("where", [KEY, KEY | {"conversation_id": "c"}])


def outage():
    return ModelUnavailableError("Down.")


@anywhere
async def test_asking_again_returns_the_result(bank, run, where):
    async with bank(PAY, '{"paid": 1}') as app:
        first, again = [await run(app.agent, output=dict, **where) for _ in range(2)]
    assert (again, again.output, len(app.paid)) == (first, {"paid": 1}, 1)


@anywhere
async def test_asking_meanwhile_joins_the_run(bank, where):
    async with bank(call("pay", to="slow"), "Done.") as app:
        asked = [asyncio.create_task(app.agent.run("Go", **where)) for _ in range(5)]
        await app.paying.wait()
        app.may_finish.set()
        ends = {(result.run_id, result.text) for result in await asyncio.gather(*asked)}
    assert (len(ends), len(app.paid)) == (1, 1)


@anywhere
async def test_asking_after_a_failure_goes_on_and_repeats_no_write(bank, run, where):
    async with bank(PAY, outage(), outage(), PAY, "Done.") as app:
        for _ in range(2):
            with pytest.raises(ModelUnavailableError) as raised:
                await run(app.agent, **where)
            assert raised.value.retryable
        result = await run(app.agent, **where)
        stored = await app.get(ChatMemory).messages("c")
    assert (result.run_id, outcomes(result)) == (raised.value.result.run_id, ["success", "denied"])
    assert app.model.requests[-1].messages == result.messages[:-1]
    assert stored == (result.messages if "conversation_id" in where else [])


@anywhere
async def test_asking_after_the_callers_time_out_repeats_no_write(bank, where):
    slow = call("pay", to="slow")
    async with bank(slow, slow, "Unsure.") as app:
        first = asyncio.create_task(app.agent.run("Go", **where))
        await app.paying.wait()
        first.cancel()
        assert outcomes(await app.agent.run("Go", **where)) == ["unknown", "denied"]
    assert len(app.paid) == 1


@anywhere
async def test_asking_again_leaves_a_pause_standing(bank, run, where):
    async with bank(call("pay", to="bob", amount=600), "Done.") as app:
        paused, again = [await run(app.agent, **where) for _ in range(2)]
        assert again == paused
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
        assert (await run(app.agent, **where)).text == "Done."


@pytest.mark.parametrize(
    "change",
    [{"question": "Stop"}, {"conversation_id": "d"}, {"output": int}, {"idempotency_key": ""}],
)
async def test_the_same_key_with_another_request_is_an_error(bank, change):
    async with bank("Done.") as app:
        await app.agent.run("Go", **KEY)
        with pytest.raises(InputError, match="idempotency key"):
            await app.agent.run(**{"question": "Go"} | KEY | change)


async def test_each_principal_has_its_own_keys(bank):
    async with bank("One.", "Two.", "Three.") as app:
        callers = [None, Principal("ann"), Principal("bob")]
        said = [(await app.agent.run("Go", principal=who, **KEY)).text for who in callers]
    assert said == ["One.", "Two.", "Three."]


@pytest.mark.parametrize("deleted", [True, False])
async def test_a_late_retry_does_not_revive_a_run_that_was_ended_on_purpose(bank, deleted):
    async with bank(PAY, outage()) as app:
        with pytest.raises(ModelUnavailableError) as raised:
            await app.agent.run("Go", conversation_id="c", **KEY)
        if deleted:
            await app.agent.delete_conversation("c")
        else:
            await app.agent.cancel(raised.value.result.run_id)
        with pytest.raises(RunConflictError, match="cancelled or deleted"):
            await app.agent.run("Go", conversation_id="c", **KEY)


async def test_a_retry_cannot_outlast_a_limit(bank):
    async with bank(PAY, agents={"default": {"max_steps": 1}}) as app:
        lengths = set()
        for _ in range(3):
            with pytest.raises(StepLimitError) as raised:
                await app.agent.run("Go", **KEY)
            lengths.add(len(raised.value.result.messages))
    assert len(lengths) == 1


def test_a_key_outlasts_the_runs_that_the_process_forgets():
    beans = {RunStore: InProcessRunStore(max_finished=1)}
    with scripted(application(), "First.", "Other.", "Other.", beans=beans) as app:
        said = [app.ask("Go", **key).text for key in (KEY, {}, {}, KEY)]
    assert said[-1] == "First."


@pytest.mark.parametrize(
    ("steps", "retryable"),
    [
        ([], True),
        ([call("balance")], True),
        ([call("billing", task="Look."), call("balance"), "None."], True),
        ([PAY], False),
        ([call("billing", task="Pay."), PAY, "Paid."], False),
    ],
)
async def test_without_a_key_nothing_is_retryable_once_a_write_has_begun(bank, steps, retryable):
    async with bank(*steps, outage()) as app:
        with pytest.raises(ModelUnavailableError) as raised:
            await app.agent.run("Go")
    assert raised.value.retryable == retryable


async def test_a_late_retry_leaves_a_newer_runs_approval_alone(bank):
    async with bank(outage(), call("pay", to="bob", amount=600), outage()) as app:
        with pytest.raises(ModelUnavailableError):
            await app.agent.run("Go", conversation_id="c", **KEY)
        paused = await app.agent.run("Other", conversation_id="c")
        with pytest.raises(RunConflictError, match="moved on"):
            await app.agent.run("Go", conversation_id="c", **KEY)
        with pytest.raises(ModelUnavailableError) as raised:
            await app.agent.resume(paused.run_id, {paused.pending[0].id: False})
    assert not raised.value.retryable  # the run has failed, and cannot be resumed again
