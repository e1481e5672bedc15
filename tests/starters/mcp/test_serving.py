import asyncio
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from mcp import Client
from mcp.client.stdio import StdioServerParameters

from mainspring import Approver, Decision, Image, Principal, bean, tool
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditLog
from mainspring_starters.mcp.serving import NEEDED_BEANS, tool_server
from tests.starters.mcp.helpers import PEER, lines
from tests.support.commands import mainspring
from tests.support.services import wait_until

APPLICATION = '''
import time
from mainspring import ToolContext, tool
from mainspring_starters import AuditStarter, DeepSeekStarter, McpStarter

@tool(read_only=True)
def whoami(context: ToolContext) -> str:
    """Say who is asking."""
    print("a stray line", flush=True)
    return f"你是 {context.principal.id}"

@tool(roles=["customer"], approval=lambda args: args["amount"] > 500)
def refund(amount: int) -> None:
    print(amount, file=open("refunds", "a"), flush=True)

@tool(roles=["staff"])
def close_shop() -> None:
    time.sleep(60)

class Shop(DeepSeekStarter, AuditStarter, McpStarter):
    tools = [whoami, refund, close_shop]
'''


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_official_client_gets_validation_roles_and_audit(mode, caplog):
    Path("shop.py").write_text(APPLICATION, encoding="utf-8")
    settings = {"application": "shop:Shop", "mcp": {"servers": {"other": {"command": PEER}}}}
    Path("application.yml").write_text(json.dumps(settings))
    arguments = ["-m", "mainspring_starters.cli", "mcp", "--principal=ann", "--role=customer"]
    calls = [("whoami", {}), ("close_shop", {}), ("rob", {})]
    calls += [("refund", {"amount": amount}) for amount in (5, 600, "lots")]

    command = StdioServerParameters(command=sys.executable, args=arguments)
    async with Client(command, mode=mode) as client:
        listed = (await client.list_tools()).tools
        results = [await client.call_tool(*each) for each in calls]

    assert [(t.name, t.annotations.read_only_hint) for t in listed] == [
        ("whoami", True),
        ("refund", False),
    ]
    assert [result.is_error for result in results] == [False, True, True, False, True, True]
    assert results[0].content[0].text == "你是 ann"
    assert "needs approval" in results[4].content[0].text and lines("refunds") == ["5"]
    entries = map(json.loads, Path("audit.jsonl").read_text(encoding="utf-8").splitlines())
    assert list({e["call_id"]: (e["principal"], e["outcome"]) for e in entries}.values()) == [
        ("ann", outcome)
        for outcome in ("success", "denied", "unknown_tool", "success", "denied", "invalid")
    ]
    assert "Failed to parse" not in caplog.text and not lines("pids")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, None])
def test_a_signal_or_the_end_of_input_ends_the_server_and_records_the_call_in_flight(stop):
    Path("shop.py").write_text(APPLICATION, encoding="utf-8")
    command = [sys.executable, "-m", "mainspring_starters.cli", "mcp", "--app=shop:Shop"]
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    hello["clientInfo"] = {"name": "test", "version": "1"}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "close_shop"}},
    ]
    with subprocess.Popen(
        [*command, "--role=staff"],
        stdin=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        wait_until(lambda: lines("audit.jsonl"))
        server.send_signal(stop) if stop else server.stdin.close()
        assert server.wait(20) == (130 if stop else 0)
    assert json.loads(Path("audit.jsonl").read_text().splitlines()[-1])["reason"] == "cancelled"


def test_an_application_without_tools_is_an_error():
    result = mainspring("mcp")
    assert result.exit_code == 1 and "no tools to serve" in result.stderr


class Shop(AuditStarter, SqlStarter):
    @tool(approval=True)
    def refund(self, amount: int) -> str:
        return f"Refunded {amount}."

    @tool
    def chart(self) -> list:
        return ["Sales.", Image.from_bytes(b"png", "image/png")]

    @tool
    def crash(self) -> None:
        raise RuntimeError("planted")

    @tool
    async def wait(self) -> None:
        self.waiting.set()
        await asyncio.sleep(60)


async def test_the_approver_bean_decides():
    class Boss:
        def approve(self, request):
            return Decision(request.arguments["amount"] < 10, by=Principal("boss"))

    class Supervised(Shop):
        @bean
        def approver(self) -> Approver:
            return Boss()

    async with Supervised(only=NEEDED_BEANS) as app, Client(tool_server(app, None)) as client:
        small, large = [await client.call_tool("refund", {"amount": n}) for n in (5, 50)]
    assert (small.content[0].text, large.is_error) == ("Refunded 5.", True)


async def test_images_are_sent_as_images_and_an_exceptions_text_is_not_sent():
    async with Shop(only=NEEDED_BEANS) as app, Client(tool_server(app, None)) as client:
        caption, picture = (await client.call_tool("chart")).content
        [error] = (await client.call_tool("crash")).content
    assert (caption.text, picture.mime_type, picture.data) == ("Sales.", "image/png", "cG5n")
    assert error.text.startswith("Error: The tool failed with RuntimeError. Whether it took")


async def test_a_call_that_the_client_cancels_is_recorded():
    async with Shop(only=NEEDED_BEANS) as app:
        app.waiting = asyncio.Event()
        async with Client(tool_server(app, None), mode="legacy") as client:
            calling = asyncio.create_task(client.call_tool("wait"))
            await app.waiting.wait()
            calling.cancel()
            await asyncio.wait([calling])
        [record] = await app.get(AuditLog).query()
    assert (record.outcome, record.reason) == ("unknown", "cancelled")
