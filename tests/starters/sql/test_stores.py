"""One contract for the stores in process, on SQLite and on PostgreSQL."""

import asyncio
import math
from dataclasses import replace

import pytest

from mainspring import (
    ChatClient,
    ChatMemory,
    Decision,
    Image,
    Message,
    Principal,
    RunConflictError,
    RunInfo,
    RunState,
    RunStore,
    ToolCall,
    Usage,
)
from mainspring.stores import CallEntry
from mainspring.testing import ScriptedModel
from mainspring_starters import AgentStarter, SqlStarter

ODD = "nul\0 half\ud83d 退款 😀 \\u0000 '\"%_\r\n\\"
ANN, BOB = Principal("ann", ["customer"]), Principal(ODD)
ARGUMENTS = {ODD: [ODD, None, True, 1, 1.0, 10**30, math.inf, {"a": {}}], "none": None}
CALL = ToolCall(ODD, ARGUMENTS, provider_id="a", raw=ODD, error=ODD, provider_fields={"s": ODD})
MESSAGES = [
    Message("user", ODD, (Image.from_bytes(b"\0\xff" * 50_000, "image/png"),)),
    Message("assistant", tool_calls=(CALL,), provider="p", reasoning={"r": [ODD]}, transcript=ODD),
    Message("tool", "", tool_call_id=CALL.id, outcome="unknown"),
]


@pytest.fixture(params=["in process", "sqlite", "postgres"])
async def app(request, url_of):
    beans = {ChatClient: ScriptedModel()}
    if request.param == "in process":
        application = AgentStarter(beans=beans)
    else:
        application = SqlStarter(beans=beans, config={"sql": {"url": url_of(request.param)}})
    async with application:
        yield application


@pytest.fixture
def memory(app):
    return app.get(ChatMemory)


@pytest.fixture
def runs(app):
    return app.get(RunStore)


def said(*texts):
    return [Message("user", text) for text in texts]


def run(run_id, conversation="c", principal=ANN, parent=None, **state):
    return RunState(
        RunInfo(run_id, "default", principal, conversation, parent), said("Hi"), **state
    )


async def found(runs, **where):
    return [state.info.run_id for state in await runs.find(**where)]


async def test_messages_come_back_whole(memory):
    await memory.append(run("r").info, MESSAGES)
    assert repr(await memory.messages("c")) == repr(MESSAGES)  # repr tells 1 from 1.0 and True


async def test_messages_are_added_in_order_and_once(memory):
    await memory.append(run("z").info, said("1"))
    await memory.append(run("z").info, said("1", "2"))
    await asyncio.gather(*(memory.append(run("a").info, said("3", "4")) for _ in range(4)))
    assert await memory.messages("c") == said("1", "2", "3", "4")


async def test_a_conversation_keeps_whoever_opened_it_first(memory):
    opened = await asyncio.gather(*(memory.open("c", f"{ODD}{n}", ODD) for n in range(4)))
    assert set(opened) == {await memory.get("c")}
    assert (opened[0].owner[:-1], opened[0].title) == (ODD, ODD)


async def test_what_was_never_stored_is_absent(memory, runs):
    assert (await memory.get(ODD), await memory.messages(ODD)) == (None, [])
    assert (await runs.load(ODD), await runs.claim(ODD)) == (None, None)


async def test_conversations_are_listed_by_last_use_and_owner(memory):
    for key, who in [("a", ANN), ("b", BOB), ("c", ANN)]:
        await memory.open(key, who.id, "")
    await memory.append(run("r", "a").info, said("Hi"))
    assert [c.id for c in await memory.conversations(limit=2)] == ["a", "c"]
    assert [c.id for c in await memory.conversations(of=BOB)] == ["b"]


async def test_a_run_comes_back_whole(runs):
    state = run("r", principal=BOB, status="paused", steps=2, usage=Usage(1, 2, 3, 4, 0.5))
    state.messages, state.error = list(MESSAGES), ODD
    state.calls = {CALL.id: CallEntry("ended", Decision(False, ODD, ANN), MESSAGES[0], CALL, ODD)}
    await runs.save(state)
    assert repr(await runs.load("r")) == repr(state)


async def test_a_run_grows_by_each_save_and_not_between(runs):
    state = run("r")
    await runs.save(state)
    state.messages += said("2", "3")
    await runs.save(state)
    await runs.save(state)
    state.messages += said("unsaved")
    assert (await runs.load("r")).messages == said("Hi", "2", "3")


async def test_only_the_last_claim_can_save(runs):
    await runs.save(run("r"))
    claims = await asyncio.gather(*(runs.claim("r") for _ in range(4)))
    *earlier, last = sorted(claims, key=lambda state: state.epoch)
    for state in earlier:
        with pytest.raises(RunConflictError, match="taken over"):
            await runs.save(replace(state, messages=said("Hi", "stale")))
    await runs.save(replace(last, status="completed"))
    assert await runs.load("r") == replace(last, status="completed")


async def test_runs_are_found_newest_first_without_their_children(runs):
    await runs.save(run("a", status="paused", created_at=1))
    await runs.save(run("b", "other", BOB, created_at=3))
    await runs.save(run("c", status="completed", created_at=2))
    await runs.save(run("child", None, parent="a", status="paused"))
    assert await found(runs) == ["b", "c", "a"]
    assert await found(runs, limit=1) == await found(runs, of=BOB) == ["b"]
    assert await found(runs, conversation_id="c", statuses=["paused", "running"]) == ["a"]
    assert await found(runs, statuses=[]) == []


async def test_deleting_a_conversation_takes_its_runs_and_theirs(app, memory, runs):
    family = [run("a"), run("b", None, parent="a"), run("c", None, parent="b"), run("d", "other")]
    for state in family:
        await runs.save(state)
    for state in (family[0], family[3]):
        await memory.append(state.info, state.messages)
    await app.agent.delete_conversation("c")
    assert [await runs.load(key) for key in "abcd"] == [None, None, None, family[3]]
    assert (await memory.get("c"), await memory.messages("c")) == (None, [])
    assert await memory.messages("other") == said("Hi")


async def test_a_lock_has_one_holder_at_a_time_in_order_of_asking(runs):
    seen = []

    async def hold(number):
        async with runs.lock("key", 30):
            seen.append(number)
            await asyncio.sleep(0.002)
            seen.append(number)

    await asyncio.gather(*map(hold, range(3)))
    assert seen == [0, 0, 1, 1, 2, 2]


async def test_a_held_lock_is_refused_after_the_wait(runs):
    async with runs.lock("key", 0), runs.lock(ODD, 0):
        with pytest.raises(RunConflictError, match="Someone else is working on key"):
            async with runs.lock("key", 0.01):
                pass


async def test_a_cancelled_save_has_landed_or_never_will(runs):
    for number in range(8):
        saving = asyncio.create_task(runs.save(run(f"r{number}")))
        for _ in range(number):
            await asyncio.sleep(0)
        saving.cancel()
        await asyncio.wait([saving])
        at_once = await runs.load(f"r{number}")
        await asyncio.sleep(0.005)
        assert await runs.load(f"r{number}") == at_once
