import json
import sys

import pytest

from mainspring import ConfigurationError, Image, Principal
from mainspring.testing import call
from mainspring_starters import McpStarter
from mainspring_starters.audit import AuditLog
from tests.starters.mcp.helpers import App, alive, lines, peer
from tests.support.server import Call
from tests.support.services import until

NOON = {"source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Shanghai"}


def text(value):
    return {"type": "text", "text": value}


def extra(*tools):
    listed = [{"inputSchema": {"type": "object"}} | tool for tool in tools]
    return {"EXTRA_TOOLS": json.dumps(listed)}


async def test_the_published_time_server_serves_native_and_prompted_models(server):
    time = {"command": sys.executable, "args": ["-m", "mcp_server_time"], "prefix": "clock"}
    provider = {"base_url": server.url, "model": "m"}
    config = {
        "providers": {"native": provider, "prompted": provider | {"tool_calling": "prompted"}},
        "agents": {name: {"provider": name, "tools": ["time"]} for name in ("native", "prompted")},
        "mcp": {"servers": {"time": time}},
    }
    written = json.dumps({"name": "clock_convert_time", "arguments": NOON})
    server.script(Call("clock_convert_time", **NOON), "20:00", f"<tool_call>{written}</tool_call>")
    server.script("20:00", Call("clock_get_current_time", timezone="Mars/Base"), "No such place.")
    async with McpStarter(config=config) as app:
        for agent in ("native", "prompted"):
            result = await app.agents[agent].run("What is noon UTC in Shanghai?")
            assert "T20:00:00+08:00" in result.messages[2].content
        refused = (await app.agents["native"].run("And on Mars?")).messages[2]

    assert refused.outcome == "raised" and "Mars/Base" in refused.content


async def test_every_page_of_tools_is_offered():
    async with App(a=peer()) as app:
        assert list(app.offered) == ["echo", "reply", "env", "die", "sleep", "grow"]


async def test_an_agent_gets_only_what_it_lists():
    async with App(["echo"], a=peer()) as app:
        assert (await app.use("die")).outcome == "unknown_tool"
        assert list(app.offered) == ["echo"]


async def test_arguments_are_checked_before_they_are_sent_and_every_call_is_audited():
    async with App(a=peer()) as app:
        await app.use("echo")
        assert (await app.use("echo", text="你好")).content == "你好"
        records = await app.get(AuditLog).query()
    assert [record.outcome for record in records] == ["success", "invalid"]
    assert lines("calls") == ["echo"]


async def test_a_changed_list_reaches_the_next_run():
    async with App(a=peer()) as app:
        await app.use("grow")
        await until(lambda: "grown" in app.offered)
        assert (await app.use("grown")).outcome == "success"


async def test_a_clash_stops_start_up_and_a_prefix_ends_it():
    with pytest.raises(ConfigurationError, match=r"server 'a' and the MCP server 'b'.*prefix"):
        await App(a=peer(), b=peer()).__aenter__()
    assert alive() == []
    async with App(a=peer(), b=peer(prefix="b"), c=peer(prefix="c-")) as app:
        assert {"echo", "b_echo", "c-echo"} <= app.offered.keys()
        assert (await app.use("b_echo", text="hi")).content == "hi"


async def test_names_that_providers_refuse_are_changed_and_stay_distinct():
    names = ["files.read", "a.b", "a_b", "读", "写", "x" * 70 + "1", "x" * 70 + "2"]
    async with App(a=peer(env=extra(*({"name": name} for name in names)))) as app:
        local = list(app.offered)[-len(names) :]
        assert [(await app.use(name)).content for name in local] == names
    assert local[0] == "files_read" and local[2] == "a_b"


async def test_a_tool_with_an_unusable_schema_costs_only_itself(caplog):
    schema = {"type": "object", "properties": {"x": {"type": "whole number"}}}
    async with App(a=peer(env=extra({"name": "bad", "inputSchema": schema}))) as app:
        assert "echo" in app.offered and "bad" not in app.offered
    assert "mcp_tool_skipped" in caplog.text


@pytest.mark.parametrize(
    ("settings", "read_only"),
    [
        ({}, set()),
        ({"trust_hints": True}, {"echo"}),
        ({"trust_hints": True, "read_only": False, "tools": {"env": {"read_only": True}}}, {"env"}),
    ],
)
async def test_a_servers_read_only_hint_counts_only_if_trusted(settings, read_only):
    async with App(a=peer(**settings)) as app:
        assert {name for name, tool in app.offered.items() if tool.read_only} == read_only


async def test_approval_and_roles_are_set_for_a_server_and_for_a_tool():
    tools = {"echo": {"approval": False}, "env": {"roles": ["admin"]}, "die": {"enabled": False}}
    async with App(a=peer(approval=True, tools=tools | {"grow": {"name": "extend"}})) as app:
        app.model.then([call("echo", text="x"), call("env"), call("die"), call("extend")], "Done.")
        paused = await app.agent.run("Go.", principal=Principal("ann"))
        assert lines("calls") == ["echo"]
        result = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})

    outcomes = [message.outcome for message in result.messages if message.role == "tool"]
    assert outcomes == ["success", "denied", "unknown_tool", "success"]
    assert lines("calls") == ["echo", "grow"]


async def test_a_mistyped_tool_in_the_settings_stops_start_up():
    with pytest.raises(ConfigurationError, match=r"servers\.a\.tools\.dye: .*Did you mean 'die'"):
        await App(a=peer(tools={"dye": {"approval": True}})).__aenter__()


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({}, "either `command` or `url`"),
        (peer(url="http://127.0.0.1/mcp"), "either `command` or `url`"),
        (peer(headers={"a": "b"}), "`headers` has no effect"),
        ({"command": "run 'this"}, "No closing quotation"),
        ({"url": "localhost:8000"}, r"a\.url"),
        (peer(aproval=True), "unknown key"),
    ],
)
async def test_settings_that_cannot_work_are_refused(settings, problem):
    with pytest.raises(ConfigurationError, match=problem):
        await App(a=settings).__aenter__()


@pytest.mark.parametrize(
    ("result", "content"),
    [
        ({"content": [text("a"), text("b")]}, "a\nb"),
        ({"content": []}, "The tool ran and returned nothing."),
        ({"content": [], "structuredContent": {"n": 0}}, '{"n":0}'),
        ({"content": [text('{"n": 1}')], "structuredContent": {"n": 1}}, '{"n": 1}'),
        ({"content": [text("7")], "structuredContent": {"result": 7}}, "7"),
        ({"content": [text("Done")], "structuredContent": {"result": 7}}, 'Done\n{"result":7}'),
        ({"content": [text("No stock.")], "isError": True}, "Error: No stock."),
        ({"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "c"}}]}, "a:b\nc"),
        (
            {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/svg+xml"}]},
            "[3 bytes of image/svg+xml cannot be shown.]",
        ),
    ],
)
async def test_what_the_model_sees_of_a_result(result, content):
    async with App(a=peer()) as app:
        assert (await app.use("reply", result=result)).content == content


async def test_an_image_is_shown_as_a_picture():
    picture = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
    async with App(a=peer()) as app:
        message = await app.use("reply", result={"content": [text("A chart."), picture]})
    assert (message.content, message.images) == ("A chart.", (Image("data:image/png;base64,AAAA"),))


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        ({"error": {"code": -32602, "message": "Bad date."}}, "raised"),
        ({"error": {"code": -32603, "message": "Half done."}}, "unknown"),
        ({"result": {"content": "not a list"}}, "unknown"),
    ],
)
async def test_only_a_refusal_shows_that_nothing_was_done(reply, outcome):
    async with App(a=peer()) as app:
        assert (await app.use("reply", **reply)).outcome == outcome
