"""What holds only if starters that know little of each other get along."""

import asyncio
import subprocess
import sys
from contextlib import asynccontextmanager
from itertools import permutations
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.stdio import StdioServerParameters
from pydantic import SecretStr

from mainspring import ChatMemory, Principal, RunConflictError, RunStore, ToolExecutor, tool
from mainspring.testing import call
from mainspring_starters import (
    AuditStarter,
    CodingStarter,
    DeepSeekStarter,
    McpStarter,
    SqlStarter,
    TemporalStarter,
    TracingStarter,
    WebStarter,
)
from mainspring_starters.audit import AuditLog
from mainspring_starters.temporal import FleetWorker
from tests.starters.mcp.helpers import PEER, lines
from tests.starters.tracing.collector import Collector
from tests.starters.web.desk import SSE, events_in, listening
from tests.support.apps import results, scripted
from tests.support.refunds import Refunds, refund, refunded
from tests.support.temporal import shared_temporal

ANN, BOSS = Principal("ann"), Principal("boss")
STARTERS = [
    AuditStarter,
    CodingStarter,
    DeepSeekStarter,
    McpStarter,
    SqlStarter,
    TemporalStarter,
    TracingStarter,
    WebStarter,
]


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
        assert app.runs.dispatcher and "read_file" in app.agent.toolbox().tools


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


async def test_a_sub_agent_that_acted_before_it_was_cancelled_is_not_recorded_as_not_run():
    config = {"agents": {"default": {"tools": ["clerk"]}, "clerk": {"tools": ["refund"]}}}
    script = call("clerk", task="Go."), call("refund", order="a"), call("refund", order="big1")
    async with scripted(combined(AuditStarter, tools=[refund]), *script, config=config) as app:
        await app.agent.cancel((await app.agent.run("Go.")).run_id)
        recorded = [(record.tool, record.outcome) for record in await trail(app)]
    assert recorded == [("clerk", "unknown"), ("refund", "denied"), ("refund", "success")]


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


def test_an_application_under_test_leaves_its_real_stores_alone(start_app, scripted_model):
    Path("application.yml").write_text("{sql: {url: 'sqlite:///real.db'}, audit: {path: real}}")
    scripted_model.then(call("missing"), "Done.")
    app = start_app(combined(AuditStarter, SqlStarter))
    app.ask("Go.")
    assert len(app.wait_for(trail(app))) == 1
    assert [path.name for path in Path().iterdir()] == ["application.yml"]


@tool(repeatable=True)
def rival() -> bool:
    """Whether another process could take this one's locks."""
    code = "from fcntl import *; lockf(open('mainspring.db-locks', 'a'), LOCK_EX | LOCK_NB)"
    return subprocess.run([sys.executable, "-S", "-c", code], capture_output=True).returncode == 0


async def test_searching_the_folder_does_not_drop_the_databases_locks():
    script = call("rival"), call("search_files", text="x"), call("rival"), "Done."
    async with scripted(combined(CodingStarter, SqlStarter, tools=[rival]), *script) as app:
        before, _, after = results(await app.agent.run("Go."))
    assert (before, after) == ("false", "false")


@asynccontextmanager
async def served_fleet(*script, tools=()):
    """A client of a traced web service, whose runs go to a worker in this process."""
    kind = combined(WebStarter, TracingStarter, SqlStarter, TemporalStarter, tools=tools)
    config = {"temporal": shared_temporal().settings(shutdown_timeout=0)}
    async with scripted(kind, *script, config=config) as app, listening(app.asgi()) as http:
        stop = asyncio.Event()
        working = asyncio.create_task(app.get(FleetWorker).work(until=stop))
        try:
            yield http
        finally:
            stop.set()
            await working


async def test_one_trace_with_one_server_span_runs_from_a_request_to_a_worker(monkeypatch):
    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        async with served_fleet("Done.") as http:
            await http.post("/ask", content="Go.")
    [request], [run] = collector.named("POST /ask"), collector.named("invoke_agent default")
    assert (run.trace, run.parent) == (request.trace, request.id)


async def test_a_workers_stream_masks_a_secret_argument_that_the_model_repeats():
    def unlock(pin: SecretStr) -> None:
        """Unlock the till."""

    script = call("unlock", pin="hunter2"), "It was hunter2.", "As I said, hunter2."
    async with served_fleet(*script, tools=[unlock]) as http:
        for _ in range(2):
            reply = await http.post("/ask?conversation=c", content="Go.", headers=SSE)
            said = "".join(e["text"] for e in events_in(reply) if e["type"] == "text_delta")
            assert said.endswith(" ***.") and "hunter2" not in reply.text


async def test_a_client_that_starts_the_mcp_command_elsewhere_is_audited_in_the_usual_place():
    Path("elsewhere").mkdir()
    arguments = ["mcp", "-C", "..", "--app", "tests.support.refunds:Refunds"]
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "mainspring_starters.cli", *arguments],
        cwd="elsewhere",
        env={"PYTHONPATH": str(Path(__file__).parents[2])},
    )
    async with Client(command) as client:
        await client.call_tool("refund", {"order": "a"})
    async with Refunds() as app:
        assert [record.outcome for record in await trail(app)] == ["success"]


@pytest.mark.parametrize(
    ("command", "library", "extra"), [("mcp", "mcp", "mcp"), ("worker", "temporalio", "temporal")]
)
def test_a_command_names_the_extra_that_it_lacks(command, library, extra):
    code = f"import sys; sys.modules['{library}'] = None; import mainspring_starters.cli.__main__"
    done = subprocess.run([sys.executable, "-c", code, command], capture_output=True, text=True)
    assert done.stderr.endswith(f"mainspring[{extra}].\n")
