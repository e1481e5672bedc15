import asyncio
from decimal import Decimal

import pytest

from mainspring import (
    Approver,
    Decision,
    InputError,
    Principal,
    RunConflictError,
    RunStore,
    ToolContext,
    ToolStarted,
    tool,
)
from mainspring.testing import call
from tests.support.apps import Recorder, Spy, application, outcomes, results, scripted

CUSTOMER = Principal("u1", roles=["customer"])


class Orders:
    def __init__(self):
        self.refunds = []

    @tool(approval=lambda args: args["amount"] > 500, roles=["customer"])
    async def refund(self, amount: Decimal, context: ToolContext):
        self.refunds.append((amount, context.principal.id))


def refund(amount=600):
    return call("refund", amount=amount)


async def test_a_pause_keeps_results_and_order_and_resume_acts_as_the_first_principal(run):
    orders, ran, recorder = Orders(), [], Recorder()
    batch = [refund(5), refund("600"), call("note"), refund(700)]
    kind = application(orders, Spy("note", ran), listeners=[recorder])
    async with scripted(kind, batch, "Done.") as app:
        paused = await run(app.agent, principal=CUSTOMER)
        assert (paused.status, orders.refunds, ran) == ("paused", [(5, "u1")], [])
        first, second = paused.pending
        decisions = {first.id: True, second.id: Decision(False, "Too much.")}
        result = await app.agent.resume(paused.run_id, decisions, by=Principal("boss"))
    assert orders.refunds == [(5, "u1"), (600, "u1")]
    assert outcomes(result) == ["success", "success", "success", "denied"]
    assert "Too much." in results(result)[3]
    assert recorder.of(ToolStarted)[1].decision.by.id == "boss"


async def test_undecided_calls_stay_pending():
    orders = Orders()
    async with scripted(application(orders), [refund(600), refund(700)], "Done.") as app:
        paused = await app.agent.run("Go", principal=CUSTOMER)
        first, second = paused.pending
        again = await app.agent.resume(paused.run_id, {second.id: True})
        assert (again.pending, orders.refunds) == ([first], [])
        await app.agent.resume(paused.run_id, {first.id: True})
    assert [amount for amount, _ in orders.refunds] == [600, 700]


async def test_of_many_resumes_one_wins():
    orders = Orders()
    async with scripted(application(orders), refund(), "Done.") as app:
        paused = await app.agent.run("Go", principal=CUSTOMER)
        resumes = (app.agent.resume(paused.run_id, {paused.pending[0].id: True}) for _ in range(5))
        ends = await asyncio.gather(*resumes, return_exceptions=True)
    assert len(orders.refunds) == 1
    assert sum(isinstance(end, RunConflictError) for end in ends) == 4


async def test_a_wrong_decision_leaves_the_run_paused():
    async with scripted(application(Orders()), refund()) as app:
        paused = await app.agent.run("Go", principal=CUSTOMER)
        with pytest.raises(InputError):
            await app.agent.resume(paused.run_id, {paused.pending[0].id: "no"})
        with pytest.raises(RunConflictError):
            await app.agent.resume(paused.run_id, {"call_other": True})
        assert (await app.get(RunStore).load(paused.run_id)).status == "paused"


async def test_a_new_message_denies_what_is_pending():
    orders, mine = Orders(), {"principal": CUSTOMER, "conversation_id": "c"}
    async with scripted(application(orders), refund(), "Fine.") as app:
        paused = await app.agent.run("Go", **mine)
        await app.agent.run("Never mind", **mine)
        with pytest.raises(RunConflictError):
            await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert [m.outcome for m in app.model.requests[1].messages] == [None, None, "denied", None]
    assert not orders.refunds


@pytest.mark.parametrize("principal", [None, Principal("u2", roles=["guest"])])
def test_a_tool_without_the_role_is_neither_offered_nor_run(principal):
    with scripted(application(Orders()), refund(5), "No.") as app:
        assert outcomes(app.ask("Go", principal=principal)) == ["denied"]
    assert app.model.requests[0].tools == ()


async def async_rule(arguments):
    return False


@pytest.mark.parametrize("rule", [lambda a: None, lambda a: 0, lambda a: a["missing"], async_rule])
def test_only_a_clear_false_skips_approval(rule):
    @tool(approval=rule)
    def risky(): ...

    with scripted(application(risky), call("risky")) as app:
        assert app.ask("Go").status == "paused"


class Plain(Orders):
    async def refund(self, amount: Decimal): ...


class Redeclared(Orders):
    @tool(approval=False, roles=[])
    async def refund(self, amount: Decimal): ...


@pytest.mark.parametrize(
    "source", [Plain, Redeclared, Plain().refund, tool(timeout=5)(Plain().refund)]
)
def test_an_override_sheds_neither_approval_nor_roles(source):
    with scripted(application(source), refund(), "No.", refund()) as app:
        assert outcomes(app.ask("Go")) == ["denied"]
        assert app.ask("Go", principal=CUSTOMER).status == "paused"


@pytest.mark.parametrize(
    ("answer", "outcome"), [(True, ["success"]), ("yes", ["denied"]), (None, [])]
)
def test_an_approver_sees_validated_values_and_is_not_on_the_runs_clock(answer, outcome):
    class Slow:
        async def approve(self, request):
            await asyncio.sleep(0.5)
            return answer if request.arguments == {"amount": Decimal(600)} else False

    options = {"beans": {Approver: Slow()}, "agent": {"timeout": 0.4}}
    with scripted(application(Orders()), refund("600"), "Done.", **options) as app:
        assert outcomes(app.ask("Go", principal=CUSTOMER)) == outcome


TEAM = {"agents": {"default": {"tools": ["billing"]}, "billing": {"tools": ["refund"]}}}


async def test_a_sub_agents_approval_pauses_its_parent(run):
    orders = Orders()
    steps = call("billing", task="Refund."), refund(), "Refunded.", "All done."
    async with scripted(application(orders), *steps, config=TEAM) as app:
        paused = await run(app.agent, principal=CUSTOMER)
        assert [pending.name for pending in paused.pending] == ["refund"]
        result = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert (orders.refunds, results(result), result.text) == (
        [(600, "u1")],
        ["Refunded."],
        "All done.",
    )


async def test_cancelling_a_paused_run_closes_its_sub_agent_too():
    recorder = Recorder()
    kind = application(Orders(), listeners=[recorder])
    async with scripted(kind, call("billing", task="Refund."), refund(), config=TEAM) as app:
        paused = await app.agent.run("Go", principal=CUSTOMER)
        await app.agent.cancel(paused.run_id)
        runs = [await app.get(RunStore).load(id) for id in {e.run_id for e in recorder.events}]
    assert [state.status for state in runs] == ["cancelled", "cancelled"]
