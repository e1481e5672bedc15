"""What holds only if starters that know little of each other get along."""

import subprocess
import sys
from itertools import permutations

import pytest

import mainspring_starters
from mainspring import ChatMemory, Principal, RunConflictError, RunStore, ToolExecutor, tool
from mainspring.testing import call
from mainspring_starters import AuditStarter, CodingStarter, McpStarter, SqlStarter
from mainspring_starters.audit import AuditLog
from tests.starters.mcp.helpers import PEER, lines
from tests.support.apps import results, scripted
from tests.support.refunds import refund, refunded

ANN, BOSS = Principal("ann"), Principal("boss")
NAMES = ["Audit", "Coding", "DeepSeek", "Mcp", "Sql", "Temporal", "Tracing", "Web"]
STARTERS = [getattr(mainspring_starters, f"{name}Starter") for name in NAMES]


def combined(*bases, tools=()):
    return type("App", bases, {"tools": list(tools)})


async def trail(app):
    return await app.get(AuditLog).query()


def test_any_two_starters_are_bases_in_either_order():
    for pair in permutations(STARTERS, 2):
        with scripted(combined(*pair)) as app:
            assert app.agent.name == "default"


@pytest.mark.parametrize("bases", [STARTERS, STARTERS[::-1], [*STARTERS[5:], *STARTERS[:5]]])
async def test_the_order_of_bases_changes_no_bean(bases):
    async with scripted(combined(*bases)) as app:
        chosen = [type(app.get(k)).__name__ for k in (AuditLog, ChatMemory, RunStore, ToolExecutor)]
        assert chosen == ["SqlAuditLog", "SqlMemory", "SqlRunStore", "TracedExecutor"]
        assert app.agent.runtime.dispatcher and "read_file" in app.agent.toolbox().tools


async def test_a_servers_tool_waits_across_a_restart_and_runs_once():
    kind = combined(McpStarter, AuditStarter, SqlStarter)
    options = {
        "agent": {"tools": ["peer"]},
        "config": {"mcp": {"servers": {"peer": {"command": PEER, "approval": True}}}},
    }
    async with scripted(kind, call("echo", text="hi"), **options) as app:
        paused = await app.agent.run("Go.", principal=ANN)
    assert lines("calls") == []

    async with scripted(kind, "Done.", **options) as app:
        decisions = {paused.pending[0].id: True}
        assert results(await app.agent.resume(paused.run_id, decisions, by=BOSS)) == ["hi"]
        with pytest.raises(RunConflictError):
            await app.agent.resume(paused.run_id, decisions, by=BOSS)
        [record] = await trail(app)
    assert (record.outcome, record.decided_by, lines("calls")) == ("success", "boss", ["echo"])


async def test_a_sub_agents_calls_are_audited_under_its_parent_across_a_restart():
    kind = combined(AuditStarter, SqlStarter, tools=[refund])
    config = {"agents": {"default": {"tools": ["clerk"]}, "clerk": {"tools": ["refund"]}}}
    script = call("clerk", task="Refund."), call("refund", order="big1", pin="hunter2")
    async with scripted(kind, *script, config=config) as app:
        paused = await app.agent.run("Go.", principal=ANN)
        assert [record.outcome for record in await trail(app)] == ["paused", "paused"]

    async with scripted(kind, "Refunded.", "Done.", config=config) as app:
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True}, by=BOSS)
        outer, inner = await trail(app)
    assert refunded() == ["big1"]
    assert (outer.tool, outer.outcome, outer.decided_by) == ("clerk", "success", None)
    assert (inner.agent, inner.principal, inner.decided_by) == ("clerk", "ann", "boss")
    assert (inner.parent_run_id, inner.arguments["pin"]) == (paused.run_id, "***")


@pytest.mark.parametrize("name", ["audit.jsonl", "app.db", "app.db-wal", "app.db-journal"])
async def test_the_file_tools_cannot_reach_the_applications_own_stores(name):
    config = {
        "audit": {"path": "audit.jsonl"},
        "sql": {"url": "sqlite:///app.db"},
        "coding": {"approval": "none"},
    }
    calls = [call("read_file", path=name), call("write_file", path=name, content="")]
    kind = combined(CodingStarter, AuditStarter, SqlStarter)
    async with scripted(kind, [*calls, call("list_files")], "Done.", config=config) as app:
        refusal = f"Error: {name} is closed to these tools."
        assert results(await app.agent.run("Go.")) == [refusal, refusal, "The folder is empty."]


@tool
def rival() -> bool:
    """Whether another process could take this one's locks."""
    code = "from fcntl import *; lockf(open('mainspring.db-locks', 'a'), LOCK_EX | LOCK_NB)"
    return subprocess.run([sys.executable, "-S", "-c", code], capture_output=True).returncode == 0


async def test_searching_the_folder_does_not_drop_the_databases_locks():
    script = call("rival"), call("search_files", text="x"), call("rival"), "Done."
    async with scripted(combined(CodingStarter, SqlStarter, tools=[rival]), *script) as app:
        before, _, after = results(await app.agent.run("Go."))
    assert (before, after) == ("false", "false")
