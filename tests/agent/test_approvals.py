import asyncio
from decimal import Decimal

import pytest

from mainspring import (
    AccessDeniedError,
    Approver,
    ChatMemory,
    Decision,
    InputError,
    Principal,
    RunConflictError,
    RunStore,
    ToolContext,
    ToolStarted,
    bean,
    tool,
)
from mainspring.stores import InProcessMemory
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
        with pytest.raises(InputError):
            await app.agent.resume(paused.run_id, {paused.pending[0].id: True}, by="boss")
        with pytest.raises(TypeError):
            Principal(42)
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


async def test_a_sub_agent_that_wrote_before_it_paused_is_not_said_to_have_done_nothing():
    mine = {"principal": CUSTOMER, "conversation_id": "c"}
    steps = call("billing", task="Refund."), refund(5), refund(600), "Fine."
    async with scripted(application(Orders()), *steps, config=TEAM) as app:
        await app.agent.run("Go", **mine)
        await app.agent.run("Never mind", **mine)
    assert app.model.requests[-1].messages[2].outcome == "unknown"


async def test_bad_input_leaves_a_pending_approval_alone():
    mine = {"principal": CUSTOMER, "conversation_id": "c"}
    async with scripted(application(Orders()), refund()) as app:
        paused = await app.agent.run("Go", **mine)
        with pytest.raises(InputError):
            await app.agent.run("And this", output=Orders, **mine)
        assert (await app.get(RunStore).load(paused.run_id)).status == "paused"


async def test_a_forgotten_conversations_paused_run_is_still_its_owners():
    beans = {ChatMemory: InProcessMemory(max_conversations=1)}
    async with scripted(application(Orders()), refund(), "Hi.", beans=beans) as app:
        await app.agent.run("Go", principal=CUSTOMER, conversation_id="c")
        await app.agent.run("Hello", conversation_id="other")
        with pytest.raises(AccessDeniedError):
            await app.agent.run("Hello", principal=Principal("u2"), conversation_id="c")


class MarkedExecute(Spy):
    @tool(approval=True)
    async def execute(self, arguments, context): ...


@tool(approval=True)
class MarkedClass:
    @tool
    def f(self): ...


@pytest.mark.parametrize(
    "source", [tool(approval=True)(Spy("f", [])), MarkedExecute("f", []), MarkedClass]
)
def test_approval_holds_wherever_the_decorator_is_put(source):
    with scripted(application(source), call("f")) as app:
        assert app.ask("Go").status == "paused"


class Desk:
    @tool
    def close(self): ...

    @tool
    def open(self): ...


DESK = Desk()


@pytest.mark.parametrize(("listed", "name"), [(Desk, "Desk"), (DESK, "DESK"), (DESK.close, "DESK")])
def test_settings_can_guard_or_remove_one_method(listed, name):
    entries = [
        {"use": f"{__name__}:{name}.close", "approval": True, "name": "shut"},
        {"use": f"{__name__}:{name}.open", "enabled": False},
    ]
    with scripted(application(listed), call("shut"), config={"tools": entries}) as app:
        assert app.ask("Go").status == "paused"
    assert [spec.name for spec in app.model.requests[0].tools] == ["shut"]


def test_a_bean_does_not_become_the_approver_by_having_a_method_of_that_name():
    class Holidays:
        def approve(self, request):
            return True

    class App(application(Orders())):
        @bean
        def holidays(self) -> Holidays:
            return Holidays()

    with scripted(App, refund()) as app:
        assert app.ask("Go", principal=CUSTOMER).status == "paused"
