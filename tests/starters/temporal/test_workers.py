"""`mainspring worker` processes that die. `RUNS=200 pytest` runs the long version."""

import asyncio
import os
import random

import pytest

from mainspring import ChatMemory, InputError, RunFinished, ToolCallListener, tool
from mainspring_starters.audit import AuditLog
from mainspring_starters.temporal import FleetError
from tests.support.postgres import shared_postgres
from tests.support.refunds import FleetRefunds, ledger, refunded, start_command, until_refunded
from tests.support.temporal import shared_temporal

RUNS = int(os.environ.get("RUNS", 15))


@pytest.fixture
def config():
    temporal = shared_temporal().settings(heartbeat_timeout=2, max_runs=5)
    return {"temporal": temporal, "sql": {"url": shared_postgres().new_database()}}


@pytest.fixture
def workers():
    started = []
    yield started
    for worker in started:
        worker.kill()
        worker.join()


async def test_runs_finish_and_refund_once_while_workers_are_killed(config, workers):
    async def refund(name):
        result = await app.agent.run(f"slow-{name} big-{name} {name}", conversation_id=name)
        while result.pending:
            result = await app.agent.resume(result.run_id, {result.pending[0].id: True})
        assert await app.get(ChatMemory).messages(name) == result.messages
        return result

    chance, kills = random.Random(7), 0
    workers += [start_command("worker", config) for _ in range(3)]
    async with FleetRefunds(config=config) as app:
        running = asyncio.gather(*(refund(f"c{number}") for number in range(RUNS)))
        while not running.done():
            # Counted in refunds and not in seconds, so that a slow machine also gets somewhere.
            goal = len(ledger()) + chance.randint(5, 15)
            while len(ledger()) < goal and not running.done():
                await asyncio.sleep(0.01)
            await asyncio.sleep(chance.uniform(0, 0.1))
            workers[victim := chance.randrange(3)].kill()
            workers[victim], kills = start_command("worker", config), kills + 1
        results = await running
        audited = {record.call_id for record in await app.get(AuditLog).query(limit=10**6)}

    outcomes = {m.tool_call_id: m.outcome for r in results for m in r.messages if m.role == "tool"}
    ran = {call_id for _, call_id in ledger()}
    print(f"{kills} kills; {len(ran)} refunds; {[*outcomes.values()].count('unknown')} unknown")
    assert [result.text for result in results] == ["Handled 3."] * RUNS
    assert len(refunded()) == len(set(refunded()))
    assert {key for key, outcome in outcomes.items() if outcome == "success"} <= ran <= audited
    assert {outcomes[call_id] for call_id in ran} <= {"success", "unknown"}


async def test_a_run_out_of_attempts_is_ended_with_its_call_unknown(config, workers):
    config["temporal"]["max_attempts"] = 1
    workers.append(start_command("worker", config))
    async with FleetRefunds(config=config) as app:
        running = asyncio.create_task(app.agent.run("stuck"))
        await until_refunded("stuck")
        workers[0].kill()
        workers.append(start_command("worker", config))
        with pytest.raises(FleetError, match=r"gave up.*Heartbeat timeout") as caught:
            await running
    result = caught.value.result
    assert (result.status, result.messages[-2].outcome) == ("cancelled", "unknown")


async def test_sigterm_lets_the_step_finish_and_leaves_the_run_open(config, workers):
    workers.append(start_command("worker", config))
    async with FleetRefunds(config=config) as app:
        running = asyncio.create_task(app.agent.run("slow b"))
        await until_refunded("slow")
        workers[0].terminate()
        await asyncio.to_thread(workers[0].join)
        workers.append(start_command("worker", config))
        result = await running
    assert workers[0].exitcode == 0
    assert [m.outcome for m in result.messages if m.role == "tool"] == ["success", "success"]


def send() -> None:
    """Marked as needing approval only in the test's own process."""


async def test_a_tool_never_sheds_its_approval_on_the_way_to_a_worker(config, workers):
    workers.append(start_command("worker", config))
    async with FleetRefunds(config=config) as app:
        with pytest.raises(InputError, match=r"the worker has send \(approval: False"):
            await app.agent.run("a", tools=[tool(approval=True)(send)])


class DieAtTheEnd(ToolCallListener):
    def on_event(self, event):
        if isinstance(event, RunFinished):
            os._exit(1)


class Dying(FleetRefunds):
    listeners = [DieAtTheEnd]


async def test_a_worker_that_dies_after_saving_has_its_result_delivered(config, workers):
    dying = config | {"application": f"{__name__}:Dying"}
    workers += [start_command("worker", dying) for _ in range(3)]
    async with FleetRefunds(config=config) as app:
        paused = await app.agent.run("a big1")
        done = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
    assert (done.text, refunded()) == ("Handled 2.", ["a", "big1"])
    assert [worker.exitcode for worker in workers].count(1) == 2
