import asyncio
import socket

import pytest
import uvicorn
from aiohttp import web
from mcp.server.mcpserver import Context, MCPServer

from mainspring import ConfigurationError
from tests.starters.mcp import peer
from tests.starters.mcp.helpers import App, lines
from tests.support.services import until


@pytest.fixture
async def sdk_url():
    """The SDK's own server, on the newest protocol."""
    server = MCPServer("sdk")

    @server.tool()
    def large() -> str:
        return "x" * 2_000_000

    @server.tool()
    async def grow(context: Context) -> list[int]:
        server.add_tool(lambda: "new", name="grown")
        await context.notify_tools_changed()
        return [1, 2]

    with socket.create_server(("127.0.0.1", 0)) as listener:
        http = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None))
        serving = asyncio.create_task(http.serve([listener]))
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        http.should_exit = True
        await serving


class Faulty:
    """`peer` over HTTP, with sessions. `fault` happens to the next call, after its work."""

    def __init__(self):
        self.session, self.fault, self.port = "first", None, 0

    async def start(self):
        app = web.Application()
        app.router.add_post("/mcp", self._handle)
        self.runner = web.AppRunner(app, shutdown_timeout=0.01)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port).start()
        self.port = self.runner.addresses[0][1]
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        self.settings = {"url": self.url, "headers": {"Authorization": "Bearer planted-token"}}

    async def _handle(self, request):
        if request.headers.get("Authorization") != "Bearer planted-token":
            return web.Response(status=401)
        if request.headers.get("Mcp-Session-Id", self.session) != self.session:
            return web.Response(status=404)
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        reply = peer.answer(message["method"], message.get("params", {}))
        if message["method"] == "tools/call" and self.fault:
            fault, self.fault = self.fault, None
            return await fault(self, request)
        body = {"jsonrpc": "2.0", "id": message["id"], **reply}
        return web.json_response(body, headers={"Mcp-Session-Id": self.session})


async def reset(server, request):
    request.transport.abort()
    return web.Response()


async def bad_gateway(server, request):
    return web.Response(status=502)


async def vanish_mid_stream(server, request):
    """The client tries to resume the stream, and cannot connect: that is no proof of anything."""
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    response.force_close()
    await response.prepare(request)
    await response.write(b"id: 1\nretry: 1\ndata:\n\n")
    await next(iter(server.runner.sites)).stop()
    return response


@pytest.fixture
async def faulty():
    server = Faulty()
    await server.start()
    yield server
    await server.runner.cleanup()


async def test_the_sdks_server_gives_large_results_and_announces_changes(sdk_url):
    async with App(a={"url": sdk_url}) as app:
        assert "of 2,000,000 characters" in (await app.use("large")).content
        assert (await app.use("grow")).content == "1\n2"
        await until(lambda: "grown" in app.offered)
        assert (await app.use("grown")).content == "new"


async def test_a_refused_key_is_named_by_its_status_and_not_shown(faulty):
    wrong = {"url": f"{faulty.url}?key=planted", "headers": {"Authorization": "Bearer planted-2"}}
    with pytest.raises(ConfigurationError, match="HTTP 401") as refusal:
        await App(a=wrong).__aenter__()
    assert "planted" not in str(refusal.value)


@pytest.mark.parametrize("fault", [reset, bad_gateway, vanish_mid_stream])
async def test_a_lost_reply_is_unknown_and_the_call_is_not_repeated(faulty, fault):
    async with App(a=faulty.settings) as app:
        faulty.fault = fault
        assert (await app.use("echo", text="hi")).outcome == "unknown"
    assert lines("calls") == ["echo"]


async def test_an_expired_session_costs_no_call(faulty):
    async with App(a=faulty.settings) as app:
        faulty.session = "second"
        assert (await app.use("echo", text="hi")).content == "hi"
    assert lines("calls") == ["echo"]


async def test_a_server_that_is_down_did_not_run_the_call_and_is_used_again_when_up(faulty):
    async with App(a=faulty.settings) as app:
        await faulty.runner.cleanup()
        await asyncio.sleep(0.05)
        down = await app.use("echo", text="hi")
        await faulty.start()
        assert down.outcome == "raised" and "did not run" in down.content
        assert (await app.use("echo", text="hi")).content == "hi"
