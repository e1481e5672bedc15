import asyncio
import contextlib
import threading

import pytest

from mainspring import (
    AccessDeniedError,
    Agent,
    BudgetError,
    ChatMemory,
    InputError,
    MainspringError,
    Message,
    ModelError,
    Principal,
    RunInfo,
    RunState,
    RunStore,
    RunTimeoutError,
    StepLimitError,
    ToolAnnounced,
    ToolCallListener,
    ToolStarted,
    ToolSucceeded,
    tool,
)
from mainspring.stores import CallEntry
from mainspring.testing import ScriptedModel, call
from tests.support.apps import Recorder, Spy, application, outcomes, results, scripted
from tests.support.server import RESET, Call, Events, chunk, wire_call


async def test_the_whole_exchange_over_http(server, run):
    def add(a: int, b: int) -> int:
        """Add."""
        return a + b

    recorder = Recorder()
    server.script(Call("add", a=1, b=2), "It is 3.")
    config = server.config() | {"agents": {"default": {"system": "Be brief."}}}
    async with application(add, listeners=[recorder])(config=config) as app:
        result = await run(app.agent, "1+2?")
    assert server.requests[1]["messages"] == [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "1+2?"},
        {"role": "assistant", "content": None, "tool_calls": [wire_call("add", '{"a":1,"b":2}')]},
        {"role": "tool", "tool_call_id": "a", "content": "3"},
    ]
    assert (result.text, result.status, result.usage.total_tokens) == ("It is 3.", "completed", 30)
    assert [name for e in recorder.events if (name := type(e).__name__) != "TextDelta"] == [
        *("RunStarted", "TurnStarted", "ToolAnnounced", "TurnFinished", "ToolStarted"),
        *("ToolSucceeded", "TurnStarted", "TurnFinished", "RunFinished"),
    ]


async def test_an_agent_can_be_built_by_hand():
    agent = Agent(ScriptedModel(call("f"), "Done."), tools=[Spy("f", [])])
    assert results(await agent.run("Go")) == ["ok"]


async def test_blocking_use_works_inside_a_running_loop_and_misuse_is_explained():
    with scripted(application(), "Hi.") as app:
        assert app.ask("Hello").text == "Hi."
        with pytest.raises(MainspringError, match="another event loop"):
            await app.agent.run("Hello")
    async with scripted(application()) as app:
        with pytest.raises(MainspringError, match="await"):
            app.ask("Hello")


@pytest.mark.parametrize("options", [{"question": " "}, {"question": "a", "conversation_id": ""}])
def test_bad_input_is_refused(options):
    with scripted(application()) as app, pytest.raises(InputError):
        app.ask(**options)


async def test_reads_run_together_and_writes_in_order(run):
    log, both = [], asyncio.Barrier(2)

    @tool(read_only=True)
    async def read(n: int):
        await both.wait()
        await asyncio.sleep(0.02 / n)
        log.append(n)
        return n

    async def write(n: int):
        await asyncio.sleep(0.05 / n)
        log.append(n)
        return n

    batch = [call("read", n=1), call("read", n=2), call("write", n=3), call("write", n=40)]
    async with scripted(application(read, write), batch, "Done.") as app:
        assert results(await run(app.agent)) == ["1", "2", "3", "40"]
    assert (sorted(log[:2]), log[2:]) == ([1, 2], [3, 40])


def test_an_agent_runs_only_the_tools_that_it_was_offered():
    ran = []
    steps = [call("a"), call("b"), call("c")], "Done.", call("c"), "Done."
    kind = application(Spy("a", ran), Spy("b", ran))
    with scripted(kind, *steps, agent={"tools": ["a"]}) as app:
        first = app.ask("Go", tools=[Spy("c", ran)])
        assert outcomes(first) == ["success", "unknown_tool", "success"]
        assert outcomes(app.ask("Go")) == ["unknown_tool"]


async def test_a_conversation_remembers_belongs_to_one_principal_and_takes_turns(server):
    server.respond = lambda body: str(len(body["messages"]))
    async with application()(config=server.config()) as app:
        mine = {"conversation_id": "c", "principal": Principal("u1")}
        answers = await asyncio.gather(*(app.agent.run("Go", **mine) for _ in range(3)))
        assert [answer.text for answer in answers] == ["1", "3", "5"]
        assert (await app.agent.run("Go")).text == "1"
        for stranger in (Principal("u2"), None):
            with pytest.raises(AccessDeniedError):
                await app.agent.run("Go", conversation_id="c", principal=stranger)


async def test_concurrent_runs_do_not_cross(server, run):
    server.respond = lambda body: body["messages"][0]["content"]
    async with application()(config=server.config()) as app:
        answers = await asyncio.gather(*(run(app.agent, f"question {n}") for n in range(100)))
    assert [answer.text for answer in answers] == [f"question {n}" for n in range(100)]


@pytest.mark.parametrize(
    ("limit", "error", "runs"),
    [
        ({"max_steps": 3}, StepLimitError, 2),
        ({"max_tool_calls": 4}, BudgetError, 4),
        ({"max_tokens": 40}, BudgetError, 2),
        ({"max_cost": 0.025}, BudgetError, 1),
    ],
)
async def test_a_limit_stops_the_run_with_valid_history(server, run, limit, error, runs):
    ran = []
    server.respond = lambda body: Call("f", n=len(body["messages"]))
    config = server.config(prices={"input": 1000, "output": 2000}) | {"agents": {"default": limit}}
    async with application(Spy("f", ran, n="integer"))(config=config) as app:
        with pytest.raises(error, match=next(iter(limit))) as raised:
            await run(app.agent)
    assert len(ran) == runs
    assert outcomes(raised.value.result) == ["success"] * runs + ["cancelled"]
    assert (raised.value.result.status, raised.value.retryable) == ("failed", False)


async def hang():
    await asyncio.Event().wait()


async def test_the_time_out_covers_tools(run):
    steps = [call("hang"), call("hang")]
    async with scripted(application(hang), steps, agent={"timeout": 0.2}) as app:
        with pytest.raises(RunTimeoutError) as raised:
            await run(app.agent)
    assert outcomes(raised.value.result) == ["unknown", "cancelled"]


@pytest.mark.parametrize(("leave_at", "outcome"), [(ToolAnnounced, []), (ToolStarted, ["unknown"])])
async def test_leaving_a_stream_cancels_saves_and_frees_the_conversation(leave_at, outcome):
    async with scripted(application(hang), call("hang"), "Next.") as app:
        before = asyncio.all_tasks()
        kept = app.agent.stream("Go", conversation_id="c")
        async for event in kept:
            if isinstance(event, leave_at):
                await asyncio.sleep(0.02)
                break
        assert (await app.agent.run("Again", conversation_id="c")).text == "Next."
        saved = await app.get(RunStore).load(event.run_id)
        assert (saved.status, outcomes(saved)) == ("cancelled", outcome)
        await asyncio.sleep(0.02)
        assert asyncio.all_tasks() == before


async def test_closing_the_application_saves_the_runs_in_progress():
    async with scripted(application(hang), call("hang")) as app:
        task = asyncio.create_task(app.agent.run("Go", conversation_id="c"))
        memory = app.get(ChatMemory)
        while not app.model.requests:
            await asyncio.sleep(0.01)
    assert task.cancelled()
    assert [m.outcome for m in (await memory.messages("c"))[-2:]] == ["unknown", "cancelled"]


def streamed_call(name, index=0):
    return chunk({"tool_calls": [wire_call(name, id=name) | {"index": index}]})


async def test_only_reads_start_while_the_reply_streams_and_a_reset_drops_them(server):
    began, ran = threading.Event(), []

    @tool(read_only=True)
    def read():
        ran.append("read")
        began.set()

    server.script(Events(streamed_call("read"), streamed_call("write", 1), began, RESET), "Done.")
    async with application(read, Spy("write", ran))(config=server.config()) as app:
        *_, finished = [event async for event in app.agent.stream("Go")]
    assert ran == ["read"]
    assert [message.role for message in finished.result.messages] == ["user", "assistant"]


async def test_a_read_that_started_early_runs_once(server):
    began, ran = threading.Event(), []

    @tool(read_only=True)
    def read():
        ran.append("read")
        began.set()
        return "seen"

    server.script(Events(streamed_call("read"), began, 0.05, chunk(finish="tool_calls")), "Done.")
    async with application(read)(config=server.config()) as app:
        *_, finished = [event async for event in app.agent.stream("Go")]
    assert (ran, results(finished.result)) == (["read"], ["seen"])


async def test_a_tool_that_swallows_cancellation_does_not_keep_the_run_going():
    async def stubborn():
        with contextlib.suppress(asyncio.CancelledError):
            await hang()

    kind = application(stubborn, Spy("write", ran := []))
    async with scripted(kind, [call("stubborn"), call("write")], agent={"timeout": 0.2}) as app:
        with pytest.raises(RunTimeoutError) as raised:
            await app.agent.run("Go")
    assert (ran, outcomes(raised.value.result)) == ([], ["success", "cancelled"])


async def test_a_stream_can_be_left_while_a_tools_time_out_unwinds():
    unwinding = asyncio.Event()

    @tool(timeout=0.01)
    async def slow():
        try:
            await hang()
        finally:
            unwinding.set()
            await hang()

    async with scripted(application(slow), call("slow")) as app:
        events = app.agent.stream("Go")
        while not isinstance(event := await anext(events), ToolStarted):
            pass
        await unwinding.wait()
        await events.aclose()
        assert (await app.get(RunStore).load(event.run_id)).status == "cancelled"


async def test_a_cancellation_during_one_listener_hides_nothing_from_the_next():
    class Slow(ToolCallListener):
        async def on_tool_success(self, event):
            await hang()

    kind = application(Spy("f", []), listeners=[Slow, recorder := Recorder()])
    async with scripted(kind, call("f"), agent={"timeout": 0.2}) as app:
        with pytest.raises(RunTimeoutError):
            await app.agent.run("Go")
    assert len(recorder.of(ToolSucceeded)) == 1


def test_a_rejected_question_does_not_break_its_conversation():
    with scripted(application(), ModelError("Bad image."), "Hi.") as app:
        with pytest.raises(ModelError):
            app.ask("Look", conversation_id="c")
        app.ask("Hello", conversation_id="c")
    assert [message.content for message in app.model.requests[1].messages] == ["Hello"]


async def test_a_crashed_run_goes_on_without_repeating_the_call_that_had_begun():
    begun, next_one = call("write", n=1), call("write", n=2)
    messages = [Message("user", "Go"), Message("assistant", tool_calls=(begun, next_one))]
    crashed = RunState(RunInfo("run_1", "default"), messages, steps=1)
    crashed.calls[begun.id] = CallEntry("started")
    async with scripted(application(Spy("write", ran := [], n="integer")), "Unsure.") as app:
        await app.get(RunStore).save(crashed)
        result = await app.agent.resume("run_1")
    assert (ran, outcomes(result), result.text) == ([], ["unknown", "denied"], "Unsure.")
