"""Races and crashes between real processes. `KILLS=200 pytest` runs the long version."""

import asyncio
import itertools
import os
import random
import time
from pathlib import Path

from mainspring import ChatMemory, MainspringError, Principal, RunStore
from mainspring_starters.audit import AuditLog
from tests.support.refunds import Refunds, ledger, processes, refunded
from tests.support.services import wait_until

KILLS = int(os.environ.get("KILLS", 10))
ACKNOWLEDGED = Path("acknowledged")


def _report(work, arguments, barrier, outcomes):
    barrier.wait()
    try:
        outcomes.put(work(*arguments, barrier))
    except Exception as error:
        outcomes.put(error)


def at_once(work, *arguments, count=4):
    """What `work` returned or raised in each of several processes."""
    barrier, outcomes = processes.Barrier(count), processes.Queue()
    task = (work, arguments, barrier, outcomes)
    children = [processes.Process(target=_report, args=task, daemon=True) for _ in range(count)]
    for child in children:
        child.start()
    results = [outcomes.get(timeout=60) for _ in children]
    for child in children:
        child.join()
    return results


def _approve(config, run_id, call_id, barrier):
    with Refunds(config=config) as app:
        barrier.wait()
        return app.wait_for(app.agent.resume(run_id, {call_id: True}, by=Principal("boss"))).text


def test_a_run_resumed_by_four_processes_at_once_refunds_once(config):
    with Refunds(config=config) as app:
        paused = app.ask("big1")
    outcomes = at_once(_approve, config, paused.run_id, paused.pending[0].id)
    assert outcomes.count("Handled 1.") == 1
    assert sum(isinstance(outcome, MainspringError) for outcome in outcomes) == 3
    assert refunded() == ["big1"]


def _start_and_ask(config, barrier):
    with Refunds(config=config) as app:
        barrier.wait()
        return app.ask(f"{os.getpid()}a {os.getpid()}b", conversation_id="c").status


def test_processes_that_start_at_once_share_one_schema_and_take_turns(config):
    assert at_once(_start_and_ask, config) == ["completed"] * 4
    with Refunds(config=config) as app:
        history = app.wait_for(app.get(ChatMemory).messages("c"))
    asked = [word for m in history if m.role == "user" for word in m.content.split()]
    assert (len(history), asked) == (4 * 6, refunded())


def _ask(config, question):
    with Refunds(config=config) as app:
        app.ask(question, conversation_id="c")


def test_a_call_cut_short_by_a_crash_is_unknown_and_not_run_again(config):
    child = processes.Process(target=_ask, args=(config, "a stuck b"), daemon=True)
    child.start()
    wait_until(lambda: "stuck" in refunded())
    child.kill()
    with Refunds(config=config) as app:
        [crashed] = app.wait_for(app.get(RunStore).find())
        result = app.wait_for(app.agent.resume(crashed.info.run_id))
    outcomes = [message.outcome for message in result.messages if message.role == "tool"]
    assert outcomes == ["success", "unknown", "denied", "success"]
    assert refunded() == ["a", "stuck", "b"]


def _ask_until_killed(config, name, ready):
    async def ask():
        async with Refunds(config=config) as app:
            for turn in itertools.count():
                question = " ".join(f"{name}-{turn}{letter}" for letter in "abc")
                await app.agent.run(question, conversation_id=name)
                with ACKNOWLEDGED.open("a") as file:
                    file.write(f"{question}\n")
                ready.send_bytes(b"")

    asyncio.run(ask())


def _kill_at_random(config, name, chance):
    heard, ready = processes.Pipe(duplex=False)
    child = processes.Process(target=_ask_until_killed, args=(config, name, ready), daemon=True)
    child.start()
    ready.close()
    heard.recv_bytes()
    time.sleep(chance.uniform(0, 0.15))
    child.kill()
    child.join()


async def test_kills_at_random_points_repeat_no_write_and_lose_no_message(config):
    chance, crashed, names = random.Random(5), 0, [f"c{number}" for number in range(KILLS)]
    async with Refunds(config=config) as app:
        for name in names:
            _kill_at_random(config, name, chance)
        # Only now, since a server can still be committing what a dead process sent it.
        await asyncio.sleep(0.5)
        for state in await app.get(RunStore).find(statuses=["running"], limit=KILLS):
            assert (await app.agent.resume(state.info.run_id)).text == "Handled 3."
            crashed += 1
        history = [m for name in names for m in await app.get(ChatMemory).messages(name)]
        audited = {record.call_id for record in await app.get(AuditLog).query(limit=10**6)}

    questions = [message.content for message in history if message.role == "user"]
    outcomes = {m.tool_call_id: m.outcome for m in history if m.role == "tool"}
    ran = {call_id for _, call_id in ledger()}
    print(f"{crashed} of {KILLS} kills left a run; {[*outcomes.values()].count('unknown')} unknown")
    assert crashed > 0
    assert len(refunded()) == len(set(refunded()))
    assert len(questions) == len(set(questions))
    assert set(ACKNOWLEDGED.read_text().splitlines()) <= set(questions)
    assert list(outcomes) == [call.id for message in history for call in message.tool_calls]
    assert {outcomes[call_id] for call_id in ran} <= {"success", "unknown"}
    assert {call_id for call_id, outcome in outcomes.items() if outcome == "success"} <= ran
    assert ran <= audited


def _ask_with_a_key(config, barrier):
    with Refunds(config=config) as app:
        barrier.wait()
        return app.ask("slow b", idempotency_key="k").text


def test_four_processes_with_one_key_make_one_run(config):
    assert (at_once(_ask_with_a_key, config), refunded()) == (["Handled 2."] * 4, ["slow", "b"])
