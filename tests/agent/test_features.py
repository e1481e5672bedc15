import asyncio
import json
from dataclasses import replace
from datetime import date
from typing import Literal

import pytest
from pydantic import BaseModel

from mainspring import (
    BudgetError,
    ChatResponse,
    Image,
    MainspringError,
    Message,
    OutcomeUnknownError,
    OutputError,
    Principal,
    TextDelta,
    ToolFailed,
    ToolStarted,
    tool,
)
from mainspring.testing import call
from tests.support.apps import Recorder, Spy, application, outcomes, scripted
from tests.support.server import Call


class Label(BaseModel):
    name: Literal["bug", "idea"]


@pytest.mark.parametrize("mode", ["auto", "prompted"])
@pytest.mark.parametrize("tools", [[], [Spy("f", [])]])
@pytest.mark.parametrize(
    ("kind", "reply", "value"),
    [
        (Label, '{"name": "bug"}', Label(name="bug")),
        (Label, 'Here:\n```json\n{"name": "bug"}\n```', Label(name="bug")),
        (Label, '{"action": "Final Answer", "action_input": {"name": "bug"}}', Label(name="bug")),
        (list[int], "[1, 2]", [1, 2]),
        (date, "2027-01-04", date(2027, 1, 4)),
        (bool, "false", False),
    ],
)
async def test_output_is_typed(server, run, mode, tools, kind, reply, value):
    server.script(reply)
    async with application(*tools)(config=server.config(tool_calling=mode)) as app:
        assert (await run(app.agent, output=kind)).output == value
    assert "JSON Schema" in server.requests[0]["messages"][0]["content"]


async def test_invalid_output_goes_back_with_the_reason_a_bounded_number_of_times(run):
    wrong = '{"name": "other"}'
    async with scripted(application(), wrong, '{"name": "idea"}', wrong, wrong, wrong) as app:
        assert (await run(app.agent, output=Label)).output.name == "idea"
        assert '"bug" or "idea"' in app.model.requests[1].messages[-1].content
        with pytest.raises(OutputError):
            await run(app.agent, output=Label)
    assert not app.model.remaining


class Append:
    def __init__(self, text, order):
        self.text, self.order = text, order

    async def advise(self, request, call_next):
        last = request.messages[-1]
        return await call_next(
            replace(request, messages=[replace(last, content=last.content + self.text)])
        )


INNER = Append(" inner", 2)


async def test_advisors_from_classes_and_config_wrap_in_order(run):
    kind, config = application(advisors=[Append(" outer", 1)]), {"advisors": [f"{__name__}:INNER"]}
    async with scripted(kind, lambda request: request.messages[0].content, config=config) as app:
        assert (await run(app.agent, "Go")).text == "Go outer inner"


async def test_an_advisor_can_withhold_even_a_read_and_the_stream_is_corrected(run):
    class Guard:
        async def advise(self, request, call_next):
            await call_next(request)
            await asyncio.sleep(0.01)
            return ChatResponse(Message("assistant", "Withheld."))

    spy = Spy("f", ran := [])
    spy.read_only = True
    async with scripted(application(spy, advisors=[Guard]), call("f"), "Something else.") as app:
        assert [(await run(app.agent)).text for _ in range(2)] == ["Withheld."] * 2
    assert not ran


def test_any_failure_is_a_mainspring_error_with_the_partial_result():
    steps = call("f"), ZeroDivisionError()
    with (
        scripted(application(Spy("f", [])), *steps) as app,
        pytest.raises(MainspringError) as raised,
    ):
        app.ask("Go")
    assert outcomes(raised.value.result) == ["success"]
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


async def test_images_reach_the_model_from_a_question_and_from_a_tool(server, tmp_path):
    (tmp_path / "a.png").write_bytes(b"png")

    def chart():
        return Image.from_bytes(b"gif", "image/gif")

    server.script(Call("chart"), "Seen.")
    async with application(chart)(config=server.config()) as app:
        await app.agent.run("Look", images=[Image.from_path("a.png")])
    question, _, _, shown = server.requests[1]["messages"]
    assert question["content"][1]["image_url"] == {"url": "data:image/png;base64,cG5n"}
    assert shown["content"][1]["image_url"] == {"url": "data:image/gif;base64,Z2lm"}


def team(**default):
    return {"agents": {"default": {"tools": ["helper"], **default}, "helper": {"tools": ["f"]}}}


async def test_a_sub_agent_shares_the_principal_usage_and_stream_but_not_its_text(server):
    server.script(Call("helper", task="Do."), Call("f"), "Inner.", "Outer.")
    async with application(Spy("f", []))(config=server.config() | team()) as app:
        events = [event async for event in app.agent.stream("Go", principal=Principal("u1"))]
    started = [(e.run.agent, e.principal.id) for e in events if isinstance(e, ToolStarted)]
    assert started == [("default", "u1"), ("helper", "u1")]
    assert "".join(e.text for e in events if isinstance(e, TextDelta)) == "Outer."
    assert events[-1].result.usage.total_tokens == 60


def test_a_sub_agent_spends_its_parents_budget():
    steps = call("helper", task="Do."), call("f"), call("f")
    app = scripted(application(Spy("f", ran := [])), *steps, config=team(max_tool_calls=2))
    with app, pytest.raises(BudgetError):
        app.ask("Go")
    assert len(ran) == 1


async def test_cancellation_reaches_a_sub_agents_tool():
    began, recorder = asyncio.Event(), Recorder()

    async def f():
        began.set()
        await asyncio.Event().wait()

    kind = application(f, listeners=[recorder])
    async with scripted(kind, call("helper", task="Do."), call("f"), config=team()) as app:
        task = asyncio.create_task(app.agent.run("Go"))
        await began.wait()
        task.cancel()
        await asyncio.wait([task])
    assert [(e.call.name, e.reason) for e in recorder.of(ToolFailed)] == [
        ("f", "cancelled"),
        ("helper", "cancelled"),
    ]


def test_delegation_has_a_depth_limit():
    def delegate(request):
        return "Back." if request.messages[-1].role == "tool" else call("default", task="Again.")

    with scripted(
        application(), *[delegate] * 20, agent={"tools": ["default"], "max_depth": 2}
    ) as app:
        app.ask("Go")
    assert len(app.model.requests) == 6


def test_with_500_tools_the_model_sees_a_few_and_can_find_the_rest():
    @tool(roles=["admin"])
    def delete_invoice():
        """Delete an invoice."""

    def sendInvoice():
        """Email an invoice. 发送发票。"""

    kind = application(*(Spy(f"widget_{n}", []) for n in range(498)), sendInvoice, delete_invoice)
    steps = call("search_tools", query="invoices"), call("sendInvoice"), "Sent.", "好"
    with scripted(kind, *steps) as app:
        result = app.ask("Bill them")
        app.ask("请把发票给我")
    shown = [[spec.name for spec in request.tools] for request in app.model.requests]
    assert shown == [["search_tools"]] + [["search_tools", "sendInvoice"]] * 3
    assert list(json.loads(result.messages[2].content)) == ["sendInvoice"]
    assert outcomes(result) == ["success", "success"]


@pytest.mark.parametrize(("kind", "wrong"), [(int, "true"), (list[int], "[true]"), (float, "NaN")])
def test_output_is_never_guessed(kind, wrong):
    with scripted(application(), *[wrong] * 3) as app, pytest.raises(OutputError):
        app.ask("Go", output=kind)


async def test_output_is_still_checked_when_a_run_is_resumed_without_its_type():
    spy = Spy("f", [])
    spy.approval = True
    async with scripted(application(spy), call("f"), "Done.", '{"name": "bug"}') as app:
        paused = await app.agent.run("Go", output=Label)
        result = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert result.output == {"name": "bug"}


def test_a_call_with_an_unknown_outcome_is_not_repeated_by_respelling_or_delegating():
    ran = []

    def f(amount: int, note: str = ""):
        ran.append(amount)
        raise OutcomeUnknownError("The line dropped.")

    first = call("helper", task="Pay."), call("f", amount=5), call("f", amount="5"), "Unsure."
    second = call("helper", task="Again."), call("f", amount=5, note=""), "Unsure."
    with scripted(application(f), *first, *second, "Unsure.", config=team()) as app:
        app.ask("Go")
    assert ran == [5]
