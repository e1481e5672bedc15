import asyncio
import json
import os
import socket
import threading
from pathlib import Path

import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import SecretStr
from structlog.contextvars import get_contextvars

from mainspring import ConfigurationError, ModelError, ToolError, bean, tool
from mainspring.testing import call
from mainspring_starters import TracingStarter, WebStarter
from tests.starters.tracing.collector import Collector
from tests.support.apps import scripted
from tests.support.server import Call, Events, Http, Say, chunk, wire_call

tracer = trace.get_tracer("shop")

TRACE, CALLER = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


@pytest.fixture(autouse=True)
def without_the_developers_collector(monkeypatch):
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def collector(monkeypatch):
    with Collector() as running:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", running.url)
        yield running


class Shop(TracingStarter):
    @tool(read_only=True)
    def in_thread(self) -> None:
        with tracer.start_as_current_span("query"):
            pass

    @tool(read_only=True)
    async def in_task(self) -> None:
        await asyncio.sleep(0.01)
        with tracer.start_as_current_span("fetch"):
            pass

    @tool(approval=True)
    def refund(self) -> None: ...

    @tool
    def sign_in(self, user: str, password: SecretStr) -> str:
        raise ToolError(f"private-result {password.get_secret_value()}")

    @tool
    def crash(self) -> None:
        raise RuntimeError("private-exception")


async def test_the_span_tree_spans_threads_concurrent_calls_and_sub_agents(collector, server, run):
    agents = {
        "default": {"tools": ["in_task", "in_thread", "clerk"]},
        "clerk": {"tools": ["in_thread"]},
    }
    both = Say(calls=[wire_call("in_task"), wire_call("in_thread", id="b")])
    server.script(both, Call("clerk", task="Look."), Call("in_thread"), "Found.", "Done.")
    async with Shop(config=server.config() | {"agents": agents}) as app:
        await run(app.agent)

    assert collector.tree() == [
        "invoke_agent default",
        "  chat m",
        "  execute_tool in_task",
        "    fetch",
        "  execute_tool in_thread",
        "    query",
        "  chat m",
        "  execute_tool clerk",
        "    invoke_agent clerk",
        "      chat m",
        "      execute_tool in_thread",
        "        query",
        "      chat m",
        "  chat m",
    ]
    assert len(collector.spans) == 14


async def test_a_call_that_starts_while_the_reply_streams_is_the_runs_child(collector, server):
    started = threading.Event()

    @tool(read_only=True)
    def early() -> None:
        started.set()

    first, second = (wire_call("early", id=id) | {"index": n} for n, id in enumerate("ab"))
    calls = [chunk({"tool_calls": [first]}), chunk({"tool_calls": [second]})]
    server.script(Events(*calls, started, chunk(finish="tool_calls"), "[DONE]"), "Done.")
    async with Shop(config=server.config()) as app:
        async for _ in app.agent.stream("Go.", tools=[early]):
            pass
    assert collector.tree().count("  execute_tool early") == 2


async def test_concurrent_runs_keep_to_their_own_traces(collector):
    def reply(request):
        return call("in_task") if len(request.messages) == 1 else "Done."

    async with scripted(Shop, *[reply] * 20) as app:
        await asyncio.gather(*(app.agent.run("Go.") for _ in range(10)))

    ours = [span for span in collector.spans if span.name != "fetch"]
    assert len({(span.trace, span.attributes["mainspring.run.id"]) for span in ours}) == 10
    assert len({span.trace for span in collector.spans}) == 10


def test_a_blocking_ask_continues_the_callers_span(collector):
    with scripted(Shop, "Done.") as app, tracer.start_as_current_span("job"):
        app.ask("Go.")
    assert collector.tree() == ["job", "  invoke_agent default", "    chat"]


async def test_attributes_and_metrics_follow_the_conventions(collector, server):
    server.script(Call("in_thread"), "Done.")
    async with Shop(config=server.config()) as app:
        result = await app.agent.run("Go.", conversation_id="c1")

    assert (
        collector.named("chat m")[0].attributes.items()
        >= {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "mock",
            "gen_ai.request.model": "m",
            "gen_ai.response.model": "m",
            "gen_ai.conversation.id": "c1",
            "gen_ai.usage.input_tokens": 10,
            "gen_ai.usage.output_tokens": 5,
            "server.address": "127.0.0.1",
        }.items()
    )
    [tool_span] = collector.named("execute_tool in_thread")
    assert tool_span.attributes["gen_ai.tool.call.id"] == result.tool_calls[0].id
    tokens = collector.metrics.pop("gen_ai.client.token.usage")
    assert {labels["gen_ai.token.type"]: p.sum for labels, p in tokens} == {
        "input": 20,
        "output": 10,
    }
    assert {name: point.count for name, [(_, point)] in collector.metrics.items()} == {
        "gen_ai.invoke_agent.duration": 1,
        "gen_ai.client.operation.duration": 2,
        "gen_ai.execute_tool.duration": 1,
    }


async def test_a_turn_is_credited_to_the_fallback_that_answered(collector, server):
    config = server.config() | {"retry": {"max_attempts": 1}}
    config["providers"]["spare"] = {"base_url": server.url, "model": "small"}
    config["agents"] = {"default": {"provider": "mock", "fallbacks": ["spare"]}}
    server.script(Http(503), "Done.")
    async with Shop(config=config) as app:
        await app.agent.run("Go.")
    assert collector.named("chat small")[0].attributes["gen_ai.provider.name"] == "spare"


async def test_failures_mark_their_spans_and_leave_no_context_behind(collector):
    async with scripted(Shop, [call("crash"), call("made_up")], ModelError("private")) as app:
        with pytest.raises(ModelError):
            await app.agent.run("Go.")
        assert trace.get_current_span() is trace.INVALID_SPAN and not get_contextvars()

    assert {s.name: s.attributes["error.type"] for s in collector.spans if s.failed} == {
        "execute_tool crash": "unknown",
        "execute_tool unknown": "unknown_tool",
        "chat": "ModelError",
        "invoke_agent default": "ModelError",
    }


async def test_leaving_a_stream_ends_its_spans(collector, server):
    server.script(Events(chunk({"content": "One moment"}), 60))
    async with Shop(config=server.config()) as app:
        stream = app.agent.stream("Go.")
        while not hasattr(await anext(stream), "text"):
            pass
        await stream.aclose()
    assert collector.tree() == ["invoke_agent default", "  chat m"]
    assert collector.spans[-1].attributes["mainspring.run.status"] == "cancelled"


async def test_a_pause_is_no_error_and_the_resumed_run_has_the_same_id(collector):
    async with scripted(Shop, call("refund"), "Done.") as app:
        paused = await app.agent.run("Go.")
        await app.agent.resume(paused.run_id, {paused.pending[0].id: True})

    runs = [span.attributes for span in collector.named("invoke_agent default")]
    assert [(run["mainspring.run.id"], run["mainspring.run.status"]) for run in runs] == [
        (paused.run_id, "paused"),
        (paused.run_id, "completed"),
    ]
    assert not any(span.failed for span in collector.spans)


async def private_run(server):
    sign_in = Call("sign_in", user="private-argument sk-planted-key", password="planted-password")
    server.script(sign_in, Call("crash"), Call("sing_in", password="planted-2"), "private-answer")
    async with Shop(config=server.config(api_key="sk-planted-key")) as app:
        await app.agent.run("private-question")


async def test_content_stays_out_by_default(collector, server):
    await private_run(server)
    assert collector.named("execute_tool sign_in")
    assert b"private" not in collector.received and b"planted" not in collector.received


async def test_content_that_is_asked_for_has_its_secrets_masked(collector, server, monkeypatch):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    await private_run(server)

    signing, turn = collector.named("execute_tool sign_in")[0], collector.named("chat m")[-1]
    arguments = json.loads(signing.attributes["gen_ai.tool.call.arguments"])
    assert arguments == {"user": "private-argument ***", "password": "***"}
    assert signing.attributes["gen_ai.tool.call.result"] == "Error: private-result [***]"
    assert "private-question" in turn.attributes["gen_ai.input.messages"]
    assert json.loads(turn.attributes["gen_ai.output.messages"])[0]["parts"] == [
        {"type": "text", "content": "private-answer"}
    ]
    assert b"planted" not in collector.received


async def test_logs_carry_the_trace_id(collector, caplog):
    async with scripted(Shop, call("crash"), "Done.") as app:
        await app.agent.run("Go.")
    [span] = collector.named("execute_tool crash")
    assert f"trace_id='{span.trace}'" in caplog.text and f"span_id='{span.id}'" in caplog.text


async def ask_over_http(kind):
    async with scripted(type("Served", (kind, WebStarter), {}), "Done.") as app:
        transport = httpx2.ASGITransport(app.asgi())
        async with httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            headers = {"traceparent": f"00-{TRACE}-{CALLER}-01"}
            reply = await client.post("/ask", json={"question": "Go."}, headers=headers)
            assert reply.status_code == 200, reply.text


async def test_an_http_request_continues_its_callers_trace(collector):
    await ask_over_http(Shop)
    tree = [line.strip() for line in collector.tree(CALLER)]
    assert tree[0] == "POST /ask" and "invoke_agent default" in tree
    assert {span.trace for span in collector.spans} == {TRACE}


async def test_the_applications_own_provider_wins_and_is_left_open(collector):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))

    class Own(Shop):
        @bean
        def tracers(self) -> TracerProvider:
            return provider

    await ask_over_http(Own)
    provider.get_tracer("shop").start_span("later").end()
    _, run, later = exporter.get_finished_spans()
    assert (f"{run.parent.span_id:x}", later.name, collector.spans) == (CALLER, "later", [])


async def test_variables_may_come_from_dotenv():
    with Collector() as collector:
        Path(".env").write_text(f"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT={collector.url}/v1/traces")
        async with scripted(Shop, "Done.") as app:
            await app.agent.run("Go.")
    assert len(collector.spans) == 2 and not collector.metrics
    assert "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT" not in os.environ


async def test_without_variables_no_connection_is_made(monkeypatch):
    attempts = []

    def refuse(self, address):
        attempts.append(address)
        raise OSError("this test allows no connection")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    async with scripted(Shop, call("in_thread"), "Done.") as app:
        assert (await app.agent.run("Go.")).text == "Done."
    assert attempts == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "127.0.0.1"),
    ],
)
def test_a_variable_that_would_lose_every_span_stops_start_up(collector, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(ConfigurationError, match=name):
        scripted(Shop).__enter__()
