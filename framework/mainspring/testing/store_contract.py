"""What every `ChatMemory` and `RunStore` must do, as tests that their authors inherit.

The tests are plain methods that run their own event loop, so they need no plugin.
"""

import asyncio
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import replace
from typing import Any

from mainspring.messages.errors import RunConflictError
from mainspring.messages.message import EndedCall, Message, Summary
from mainspring.messages.parts import Image, Reasoning, ToolCall
from mainspring.messages.runs import Decision, Principal, RunInfo
from mainspring.messages.usage import Usage
from mainspring.stores.contracts import ChatMemory, RunStore
from mainspring.stores.run_state import CallEntry, RunRequest, RunState

_ODD = "nul\0 half\ud83d 退款 😀 \\u0000 '\"%_\r\n\\"
_DATA: dict[str, Any] = {"tenant": "退款\0", "limits": [1, 1.0, True, None, {"a": {}}]}
_ANN, _BOB = Principal("ann", ["customer"]), Principal(_ODD, claims=_DATA)
_ARGUMENTS = {_ODD: [_ODD, 10**30, math.inf], **_DATA}
_CALL = ToolCall(_ODD, _ARGUMENTS, provider_id="a", raw=_ODD, provider_fields={"s": _ODD})
_DELEGATED = (EndedCall(replace(_CALL, error=_ODD), "success", _ODD),)
_MESSAGES = (
    Message("user", _ODD, (Image.from_bytes(b"\0\xff" * 50_000, "image/png"),)),
    Message(
        "assistant",
        tool_calls=(_CALL,),
        provider="p",
        parts=[Reasoning(_ODD, "r", _DATA)],
        transcript=_ODD,
        summary=Summary(_ODD, 1, 0, _DELEGATED, (_CALL,), (_ODD,)),
    ),
    Message("tool", tool_call_id=_CALL.id, outcome="unknown", delegated=_DELEGATED),
)


def _with_store(check: Callable[[Any, Any], Awaitable[None]]) -> Callable[[Any], None]:
    async def run(contract: Any) -> None:
        async with contract.open_store() as store:
            await check(contract, store)

    # Not `wraps`: pytest would see the store's parameter, and look for a fixture.
    return lambda self: asyncio.run(run(self))


class ChatMemoryContract(ABC):
    """The tests of a `ChatMemory`. Subclass it as `Test…`, and define `open_store`."""

    @abstractmethod
    def open_store(self) -> AbstractAsyncContextManager[ChatMemory]:
        """An empty store, for one test."""

    @_with_store
    async def test_what_was_never_stored_is_absent(self, memory: ChatMemory) -> None:
        await memory.delete(_ODD)
        _expect((await memory.get(_ODD), [*await memory.messages(_ODD)]), (None, []))

    @_with_store
    async def test_messages_come_back_whole(self, memory: ChatMemory) -> None:
        await memory.append(_run("r").info, _MESSAGES)
        _expect(tuple(await memory.messages("c")), _MESSAGES)

    @_with_store
    async def test_messages_are_added_in_order_and_once(self, memory: ChatMemory) -> None:
        await memory.append(_run("z").info, _said("1"))
        await memory.append(_run("z").info, _said("1", "2"))
        await asyncio.gather(*(memory.append(_run("a").info, _said("3", "4")) for _ in range(4)))
        _expect([*await memory.messages("c")], _said("1", "2", "3", "4"))

    @_with_store
    async def test_a_conversation_keeps_whoever_opened_it_first(self, memory: ChatMemory) -> None:
        opened = await asyncio.gather(*(memory.open("c", f"{_ODD}{n}", _ODD) for n in range(4)))
        _expect(opened, [await memory.get("c")] * 4)
        _expect((str(opened[0].owner)[:-1], opened[0].title), (_ODD, _ODD))

    @_with_store
    async def test_conversations_are_listed_by_last_use_and_owner(self, memory: ChatMemory) -> None:
        for key, who in [("a", _ANN), ("b", _BOB), ("c", _ANN)]:
            await memory.open(key, who.key, "")
        await memory.append(_run("r", "a").info, _said("Hi"))
        _expect([each.id for each in await memory.conversations(limit=2)], ["a", "c"])
        _expect([each.id for each in await memory.conversations(of=_BOB)], ["b"])

    @_with_store
    async def test_deleting_takes_one_conversation(self, memory: ChatMemory) -> None:
        for key in ("c", "other"):
            await memory.append(_run(key, key).info, _said("Hi"))
        await memory.delete("c")
        _expect((await memory.get("c"), [*await memory.messages("c")]), (None, []))
        _expect([*await memory.messages("other")], _said("Hi"))


class RunStoreContract(ABC):
    """The tests of a `RunStore`. Subclass it as `Test…`, and define `open_store`.

    They run in one process, so they cannot show that a lock is freed when its process dies.
    """

    @abstractmethod
    def open_store(self) -> AbstractAsyncContextManager[RunStore]:
        """An empty store, for one test."""

    @_with_store
    async def test_what_was_never_stored_is_absent(self, runs: RunStore) -> None:
        _expect((await runs.load(_ODD), await runs.claim(_ODD)), (None, None))

    @_with_store
    async def test_a_run_comes_back_whole(self, runs: RunStore) -> None:
        state = _run("r", status="paused", steps=2, usage=Usage(1, 2, 3, 4, 0.5), wrote=True)
        state.messages, state.error, state.context = list(_MESSAGES), _ODD, _ODD
        decision = Decision(False, _ODD, _BOB)
        state.calls = {_CALL.id: CallEntry("ended", decision, _MESSAGES[0], _CALL, _ODD)}
        await runs.save(state)
        _expect(await runs.load("r"), state)

    @_with_store
    async def test_options_claims_and_the_latest_notes_come_back(self, runs: RunStore) -> None:
        state = _run("r", request=RunRequest(_ODD, "provider", _DATA, _MESSAGES))
        state.info = RunInfo("r", "default", _BOB, variables=_DATA)
        for step in range(2):
            state.info.notes["step"] = step
            await runs.save(state)
            _expect([await runs.load("r"), *await runs.find()], [state, state])
        _expect(await runs.claim("r"), replace(state, epoch=1))

    @_with_store
    async def test_a_run_grows_by_each_save_and_not_between(self, runs: RunStore) -> None:
        state = _run("r")
        await runs.save(state)
        state.messages += _said("2", "3")
        await runs.save(state)
        await runs.save(state)
        saved = state.copy()
        state.messages += _said("unsaved")
        state.calls["unsaved"] = CallEntry("started")
        _expect(await runs.load("r"), saved)

    @_with_store
    async def test_calls_come_back_as_last_saved_and_in_order(self, runs: RunStore) -> None:
        state = _run("r")
        many = {f"call{n}": CallEntry("waiting", shown=_CALL) for n in range(40)}
        changed = many | {"call3": CallEntry("started"), "new": CallEntry("started")}
        fewer, reordered = dict([*changed.items()][2:]), dict(reversed(changed.items()))
        for calls in ({"call0": CallEntry()}, many, changed, changed, fewer, reordered, {}, many):
            state.calls = dict(calls)
            await runs.save(state)
            _expect(await runs.load("r"), state)

    @_with_store
    async def test_only_the_last_claim_can_save(self, runs: RunStore) -> None:
        await runs.save(_run("r"))
        claims = await asyncio.gather(*(runs.claim("r") for _ in range(4)))
        *earlier, last = sorted(filter(None, claims), key=lambda state: state.epoch)
        for state in earlier:
            await _expect_conflict(runs.save(replace(state, messages=_said("Hi", "stale"))))
        await runs.save(replace(last, status="completed"))
        _expect(await runs.load("r"), replace(last, status="completed"))

    @_with_store
    async def test_runs_are_found_newest_first_without_children(self, runs: RunStore) -> None:
        async def found(**where: Any) -> list[str]:
            return [state.info.run_id for state in await runs.find(**where)]

        await runs.save(_run("a", status="paused", created_at=1))
        await runs.save(_run("b", "other", _BOB, created_at=3))
        await runs.save(_run("c", status="completed", created_at=2))
        await runs.save(_run("child", None, parent="a", status="paused"))
        _expect(await found(), ["b", "c", "a"])
        _expect((await found(limit=1), await found(of=_BOB)), (["b"], ["b"]))
        _expect(await found(conversation_id="c", statuses=["paused", "running"]), ["a"])
        _expect(await found(statuses=[]), [])

    @_with_store
    async def test_deleting_a_conversation_takes_its_runs_and_theirs(self, runs: RunStore) -> None:
        other = _run("d", "other")
        for state in (_run("a"), _run("b", None, parent="a"), _run("c", None, parent="b"), other):
            await runs.save(state)
        await runs.delete_conversation("c")
        _expect([await runs.load(key) for key in "abcd"], [None, None, None, other])

    @_with_store
    async def test_a_deleted_run_with_a_key_stays_spent(self, runs: RunStore) -> None:
        state = _run("r", principal=_BOB, has_key=True, request=RunRequest("Private."))
        state.calls = {f"call{n}": CallEntry("recorded", shown=_CALL) for n in range(40)}
        await runs.save(state)
        await runs.delete_conversation("c")
        left = await runs.load("r")
        _expect(left, replace(state.spent(), created_at=left.created_at if left else 0))

    @_with_store
    async def test_a_lock_has_one_holder_at_a_time_in_order_of_asking(self, runs: RunStore) -> None:
        seen = []

        async def hold(number: int) -> None:
            async with runs.lock("key", 30):
                seen.append(number)
                await asyncio.sleep(0.002)
                seen.append(number)

        await asyncio.gather(*map(hold, range(3)))
        _expect(seen, [0, 0, 1, 1, 2, 2])

    @_with_store
    async def test_a_held_lock_is_refused_after_the_wait(self, runs: RunStore) -> None:
        async with runs.lock("key", 0), runs.lock(_ODD, 0):
            await _expect_conflict(runs.lock("key", 0.01).__aenter__())

    @_with_store
    async def test_a_cancelled_save_has_landed_or_never_will(self, runs: RunStore) -> None:
        for number in range(8):
            saving = asyncio.create_task(runs.save(_run(f"r{number}")))
            for _ in range(number):
                await asyncio.sleep(0)
            saving.cancel()
            await asyncio.wait([saving])
            at_once = await runs.load(f"r{number}")
            await asyncio.sleep(0.005)
            _expect(await runs.load(f"r{number}"), at_once)


def _said(*texts: str) -> list[Message]:
    return [Message("user", text) for text in texts]


def _run(
    run_id: str,
    conversation: str | None = "c",
    principal: Principal = _ANN,
    parent: str | None = None,
    **state: Any,
) -> RunState:
    info = RunInfo(run_id, "default", principal, conversation, parent)
    return RunState(info, _said("Hi"), **state)


def _expect(found: Any, expected: Any, at: str = "the result") -> None:
    """Stricter than `==`: it sees every field, the order of keys, and 1 apart from 1.0 and True."""
    if type(found) is not type(expected):
        raise AssertionError(f"{at} is {found!r:.300}, and should be {expected!r:.300}")
    if names := getattr(expected, "__dataclass_fields__", ()):
        for name in names:
            _expect(getattr(found, name), getattr(expected, name), f"{at}.{name}")
    elif isinstance(expected, dict):
        _expect(list(found), list(expected), f"the keys of {at}")
        for key, value in expected.items():
            _expect(found[key], value, f"{at}[{key!r}]")
    elif isinstance(expected, list | tuple) and len(found) == len(expected):
        for position, value in enumerate(expected):
            _expect(found[position], value, f"{at}[{position}]")
    elif found != expected:
        raise AssertionError(f"{at} is {found!r:.300}, and should be {expected!r:.300}")


async def _expect_conflict(work: Awaitable[object]) -> None:
    try:
        await work
    except RunConflictError:
        return
    raise AssertionError("It should have raised RunConflictError.")
