"""A client and a worker in this process, with a real Temporal server between them."""

import asyncio
from contextlib import asynccontextmanager

import pytest
from temporalio.client import Client

from mainspring import (
    AccessDeniedError,
    ChatClient,
    ChatMemory,
    Decision,
    InputError,
    MainspringError,
    Message,
    Principal,
    RateLimitError,
    RunConflictError,
    RunFinished,
    RunStore,
    ToolStarted,
)
from mainspring.testing import ScriptedModel, call
from mainspring_starters.temporal import Fleet, FleetError, FleetWorker
from tests.support.apps import outcomes
from tests.support.refunds import Count, FleetRefunds, Refunds, refunded, today, until_refunded
from tests.support.services import free_port
from tests.support.temporal import shared_temporal


@pytest.fixture
def config():
    return {"temporal": shared_temporal().settings()}


@pytest.fixture
async def app(config):
    async with FleetRefunds(config=config) as client:
        yield client


@asynccontextmanager
async def worker(config, *script, **settings):
    beans = {ChatClient: ScriptedModel(*script)} if script else {}
    config = config | {"temporal": config["temporal"] | {"shutdown_timeout": 0} | settings}
    async with FleetRefunds(config=config, beans=beans) as app:
        stop = asyncio.Event()
        working = asyncio.create_task(app.get(FleetWorker).work(until=stop))
        try:
            yield
        finally:
            stop.set()
            await working


async def workflows(config):
    client = await Client.connect(config["temporal"]["address"])
    query = f"TaskQueue = '{config['temporal']['queue']}'"
    async with asyncio.timeout(30):
        while not (found := [w async for w in client.list_workflows(query)]):
            await asyncio.sleep(0.05)
    return [client.get_workflow_handle(each.id) for each in found]


async def only_run(app):
    [state] = await app.get(RunStore).find()
    return state


async def test_a_run_pauses_on_one_worker_and_ends_on_another(app, config, run):
    async with worker(config):
        paused = await run(app.agent, "a big1", conversation_id="c")
    async with worker(config):
        decisions = {paused.pending[0].id: True}
        resumes = [app.agent.resume(paused.run_id, decisions) for _ in range(3)]
        results = await asyncio.gather(*resumes, return_exceptions=True)
    [done] = [result for result in results if not isinstance(result, RunConflictError)]
    assert (done.output, refunded()) == ("Handled 2.", ["a", "big1"])
    assert await app.get(ChatMemory).messages("c") == done.messages


async def test_a_resumed_run_keeps_the_shape_of_its_output(app, config):
    async with worker(config):
        paused = await app.agent.run("big1", output=Count)
        done = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert done.output == {"count": 1}


async def test_a_runs_options_reach_the_worker_and_hold_after_a_pause(app, config):
    who, seen = Principal("ann", claims={"tenant": "acme"}), []
    options = {"variables": {"plan": "gold"}, "system": "Be brief.", "params": {"seed": 7}}
    history = [Message("user", "Earlier."), Message("assistant", "Noted.")]

    def noting(reply):
        return lambda request: seen.append(request) or reply

    async with worker(config, noting(call("refund", order="big1"))):
        paused = await app.agent.run("Go.", principal=who, history=history, **options)
    async with worker(config, noting("Done.")):
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert (len(seen), refunded()) == (2, ["big1"])
    for request in seen:
        assert request.messages[:3] == [Message("system", "Be brief."), *history]
        assert (request.params, request.run.variables) == ({"seed": 7}, {"plan": "gold"})
        assert request.run.principal.claims == {"tenant": "acme"}


async def test_a_stream_has_the_events_of_a_local_run(app, config):
    async def seen(agent):
        events = [event async for event in agent.stream("a", principal=Principal("ann"))]
        assert {event.principal.id for event in events} == {"ann"}
        details = ("step", "text", "result")
        return [(type(e), *(getattr(e, name, None) for name in details)) for e in events[:-1]]

    async with worker(config), Refunds() as local:
        assert await seen(app.agent) == await seen(local.agent)


async def test_tools_and_output_go_by_reference(app, config):
    async with worker(config, call("today"), '[{"count": 3}]'):
        result = await app.agent.run("Go.", tools=[today], output=list[Count])
    assert (result.messages[2].content, result.output) == ("Monday", [Count(count=3)])


async def test_code_that_cannot_travel_is_refused_at_once(app):
    with pytest.raises(InputError, match=r"could not import .*lambda.* application's `tools`"):
        await app.agent.run("Go.", tools=[lambda: 1])


async def test_errors_arrive_as_themselves_and_are_not_retried(app, config):
    async with worker(config, call("refund", order="a"), RateLimitError("Slow.", retry_after=7)):
        with pytest.raises(RateLimitError, match="Slow") as caught:
            await app.agent.run("Go.", conversation_id="c")
        with pytest.raises(AccessDeniedError):
            await app.agent.run("Go.", conversation_id="c", principal=Principal("eve"))
    error = caught.value
    assert (error.retry_after, error.result.status, refunded()) == (7, "failed", ["a"])


async def test_temporals_history_holds_nothing_of_the_run(app, config):
    script = call("refund", order="big-private", pin="private"), RuntimeError("private")
    async with worker(config, *script):
        paused = await app.agent.run("private", principal=Principal("private"))
        with pytest.raises(MainspringError, match="private"):
            decision = Decision(True, "private")
            await app.agent.resume(paused.run_id, {paused.pending[0].id: decision})
    histories = [await handle.fetch_history() for handle in await workflows(config)]
    stored = b"".join(event.SerializeToString() for h in histories for event in h.events)
    assert refunded() == ["big-private"]
    assert paused.run_id.encode() in stored
    assert b"private" not in stored


async def test_another_client_follows_a_run_and_leaving_does_not_cancel_it(app, config):
    async with worker(config), FleetRefunds(config=config) as other:
        running = asyncio.create_task(app.agent.run("slow1 slow2"))
        await until_refunded("slow1")
        run_id = (await only_run(other)).info.run_id
        async for _ in other.get(Fleet).follow(run_id):
            break
        events = [event async for event in other.get(Fleet).follow(run_id)]
        assert events[-1] == RunFinished(await running)
    started = [e.call.arguments["order"] for e in events if isinstance(e, ToolStarted)]
    assert started == ["slow1", "slow2"]


async def test_another_client_cancels_a_run(app, config):
    async with worker(config), FleetRefunds(config=config) as other:
        running = asyncio.create_task(app.agent.run("stuck b"))
        await until_refunded("stuck")
        await other.agent.cancel((await only_run(other)).info.run_id)
        assert (await only_run(other)).status == "cancelled"
        with pytest.raises(RunConflictError, match="was cancelled") as caught:
            await running
    assert (outcomes(caught.value.result), refunded()) == (["unknown"], ["stuck"])


async def test_cancelling_the_workflow_in_temporal_cancels_the_run(config):
    config["temporal"]["heartbeat_timeout"] = 4
    async with worker(config), FleetRefunds(config=config) as app:
        running = asyncio.create_task(app.agent.run("stuck b"))
        await until_refunded("stuck")
        await (await workflows(config))[0].cancel()
        with pytest.raises(RunConflictError, match="was cancelled"):
            await running
        assert (await only_run(app)).status == "cancelled"


async def test_leaving_a_stream_cancels_the_run(app, config):
    async with worker(config):
        stream = app.agent.stream("stuck b")
        while not isinstance(await anext(stream), ToolStarted):
            pass
        await stream.aclose()
        assert (await only_run(app)).status == "cancelled"
    assert "b" not in refunded()


async def test_a_run_that_no_worker_takes_in_time_never_runs(config):
    config["temporal"]["queue_timeout"] = 1
    async with FleetRefunds(config=config) as app:
        with pytest.raises(FleetError, match="Start `mainspring worker`"):
            await app.agent.run("a")
    async with worker(config):
        await (await workflows(config))[0].result()
    assert refunded() == []


async def test_a_worker_that_stops_hands_over_between_steps(app, config):
    async with worker(config, shutdown_timeout=30):
        running = asyncio.create_task(app.agent.run("slow b"))
        await until_refunded("slow")
    assert ((await only_run(app)).status, refunded()) == ("running", ["slow"])
    async with worker(config):
        assert outcomes(await running) == ["success", "success"]


async def test_a_call_that_outlasts_the_shutdown_is_unknown_and_not_repeated(app, config):
    async with worker(config):
        paused = await app.agent.run("big-stuck b")
        running = asyncio.create_task(app.agent.resume(paused.run_id, {paused.pending[0].id: True}))
        await until_refunded("big-stuck")
    async with worker(config):
        assert outcomes(await running) == ["unknown", "denied", "success"]
    assert refunded() == ["big-stuck", "b"]


async def test_a_worker_on_another_database_is_named_as_the_cause(app, config):
    async with worker(config | {"sql": {"url": "sqlite:///other.db"}}):
        with pytest.raises(FleetError, match=r"sql\.url differs"):
            await app.agent.run("a")


async def test_a_server_that_is_not_there_is_named():
    address = f"127.0.0.1:{free_port()}"
    async with FleetRefunds(config={"temporal": {"address": address}}) as app:
        with pytest.raises(FleetError, match=f"Temporal at {address}"):
            await app.agent.run("a")


async def test_a_key_is_one_run_on_a_fleet_too(app, config, run):
    refund, key = call("refund", order="a"), {"idempotency_key": "k"}
    async with worker(
        config, refund, RateLimitError("Busy."), refund, "Done.", refund, RateLimitError("Busy.")
    ):
        with pytest.raises(RateLimitError) as keyed:
            await run(app.agent, **key)
        ends = await asyncio.gather(*(run(app.agent, **key) for _ in range(3)))
        assert ({end.text for end in ends}, refunded()) == ({"Done."}, ["a"])
        with pytest.raises(InputError, match="another question"):
            await run(app.agent, "Other", **key)
        with pytest.raises(RateLimitError) as unkeyed:
            await run(app.agent)
    assert (keyed.value.retryable, unkeyed.value.retryable) == (True, False)
