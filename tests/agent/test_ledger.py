"""Any mixture of replies, pauses, decisions, cancellations, crashes and retries."""

import asyncio
import tempfile
from collections import deque
from contextlib import ExitStack, suppress

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from mainspring import (
    ChatClient,
    ChatMemory,
    MainspringError,
    ModelUnavailableError,
    RunStore,
)
from mainspring.testing import ScriptedModel, call
from mainspring_starters import SqlStarter
from tests.support.fate import TEAM, Shop

CALLS = st.one_of(
    st.builds(
        lambda amount, ending: call("pay", amount=amount, ending=ending),
        st.sampled_from([1, "1", 600]),
        st.sampled_from(["fine", "fine", "refuses", "breaks"]),
    ),
    st.sampled_from([call("look"), call("billing", task="Pay."), call("pay", amount="?")]),
)
REPLIES = st.lists(
    st.lists(CALLS, min_size=1, max_size=3) | st.sampled_from(["Done.", "outage"]), max_size=5
)
MISHAPS = st.none() | st.tuples(st.sampled_from(["crash", "cancel"]), st.integers(0, 16))


class Desk(RuleBasedStateMachine):
    bases = (Shop,)

    def __init__(self):
        super().__init__()
        self.stack, self.script, self.approved = ExitStack(), deque(), set()
        self.asked, self.runs_of = [], {}
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        config = {"agents": TEAM}
        if SqlStarter in self.bases:
            config["sql"] = {"url": f"sqlite:///{folder}/db"}
        beans = {ChatClient: ScriptedModel(*[self.reply] * 2000)}
        kind = type("App", self.bases, {})
        self.app = self.stack.enter_context(kind(config=config, config_dir=folder, beans=beans))

    def reply(self, request):
        step = self.script.popleft() if self.script else "Done."
        if step == "outage":
            return ModelUnavailableError("Down.")
        nested = request.run.agent == "billing" and step != "Done."
        return [c for c in step if c.name != "billing"] or "Done." if nested else step

    def attempt(self, work, replies=(), mishap=None):
        async def fated():
            self.app.fate.begin(mishap)
            return await work()

        async def outlive():
            with suppress(MainspringError, asyncio.CancelledError):
                return await asyncio.create_task(fated())

        self.script = deque(replies)
        return self.app.wait_for(outlive())

    def read(self, work):
        return self.attempt(lambda: work)

    def unfinished(self):
        return self.read(self.app.get(RunStore).find(statuses=["running", "paused"]))

    @rule(replies=REPLIES, mishap=MISHAPS, keyed=st.booleans())
    def ask(self, replies, mishap, keyed):
        key = f"key {len(self.asked)}" if keyed else None
        self.asked += [key] if key else []
        self.retry_with(key, replies, mishap)

    @rule(replies=REPLIES, mishap=MISHAPS, data=st.data())
    def retry(self, replies, mishap, data):
        if self.asked:
            self.retry_with(data.draw(st.sampled_from(self.asked)), replies, mishap)

    def retry_with(self, key, replies, mishap):
        options = {"conversation_id": "c", "idempotency_key": key}
        result = self.attempt(lambda: self.app.agent.run("Go", **options), replies, mishap)
        if key and result:
            assert self.runs_of.setdefault(key, result.run_id) == result.run_id

    @rule(replies=REPLIES, mishap=MISHAPS, verdicts=st.lists(st.none() | st.booleans(), max_size=3))
    def resume(self, replies, mishap, verdicts):
        for state in self.unfinished():
            pairs = zip(state.pending, verdicts, strict=False)
            decisions = {pending.id: verdict for pending, verdict in pairs if verdict is not None}
            self.approved |= {key for key, verdict in decisions.items() if verdict}
            resume = self.app.agent.resume
            self.attempt(lambda s=state, d=decisions: resume(s.info.run_id, d), replies, mishap)  # noqa: B023

    @rule(mishap=MISHAPS)
    def cancel(self, mishap):
        for state in self.unfinished():
            self.attempt(lambda s=state: self.app.agent.cancel(s.info.run_id), (), mishap)

    def records(self):
        return {r.call_id: r for r in self.read(self.app.trail())}

    @invariant()
    def no_write_runs_twice_or_unapproved(self):
        assert set(self.app.entered.values()) <= {1}
        records, made, broken = self.records(), set(), set()
        for call_id, values in self.app.effects:
            record = records[call_id]
            assert record.outcome in ("success", "unknown")
            in_run = record.parent_run_id or record.run_id, values
            assert in_run not in made
            assert call_id in self.approved or (values[0] < 500 and values not in broken)
            made.add(in_run)
            broken |= {values} if record.outcome == "unknown" else set()

    def teardown(self):
        with self.stack:
            self.cancel(None)
            self.every_call_has_one_true_record()

    def every_call_has_one_true_record(self):
        history = self.read(self.app.get(ChatMemory).messages("c"))
        calls = [made.id for message in history for made in message.tool_calls]
        told = {m.tool_call_id: m.outcome for m in history if m.role == "tool"}
        assert [m.tool_call_id for m in history if m.role == "tool"] == calls == [*told]
        told |= {ended.call.id: ended.outcome for m in history for ended in m.delegated}
        records, acted = self.records(), dict(self.app.effects)
        assert told.keys() <= records.keys()
        assert acted.keys() <= told.keys()
        for call_id, record in records.items():
            outcomes = {record.outcome, told.get(call_id, record.outcome)}
            assert "paused" not in outcomes
            if call_id in acted:
                assert outcomes <= {"success", "unknown"}
            elif record.tool == "pay":
                assert "success" not in outcomes


@pytest.mark.parametrize(("bases", "examples"), [((Shop,), 150), ((Shop, SqlStarter), 25)])
def test_no_write_runs_twice_and_every_call_has_one_true_record(bases, examples):
    machine = type("Machine", (Desk,), {"bases": bases})
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=10)
    )
