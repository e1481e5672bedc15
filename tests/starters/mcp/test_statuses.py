"""Which HTTP statuses prove that a call did not run."""

import asyncio

import pytest
from aiohttp import web

from mainspring.testing import call
from tests.starters.mcp import peer
from tests.starters.mcp.helpers import PEER, App, lines


class Gate:
    """`peer` over HTTP. A call's arguments say how it is answered."""

    def __init__(self):
        self.session, self.status, self.is_modern = "first", None, False
        self.refused = asyncio.Event()

    async def get(self, request):
        return web.Response(status=401)

    async def post(self, request):
        if request.headers.get("Mcp-Session-Id", self.session) != self.session:
            return web.Response(status=404)
        if self.status:
            return web.Response(status=self.status)
        message = await request.json()
        if "id" not in message:
            return web.Response(status=202)
        method, params = message["method"], message.get("params", {})
        if method == "tools/call" and params["name"] == "reply":
            reply = await self._misbehave(request, params, **params["arguments"])
        elif method == "server/discover" and self.is_modern:
            offer = {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
            reply = {"result": offer}
        else:
            reply = peer.answer(method, params)
        if isinstance(reply, web.StreamResponse):
            return reply
        if self.is_modern and "result" in reply:
            usual = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
            reply = {"result": usual | reply["result"]}
        body = {"jsonrpc": "2.0", "id": message["id"], **reply}
        return web.json_response(body, headers={"Mcp-Session-Id": self.session})

    async def _misbehave(self, request, params, status=None, code=None, first=None):
        if first == "round" and "requestState" not in params:
            return {"result": {"resultType": "input_required", "requestState": "half done"}}
        if first == "redirect" and not request.query:
            return web.Response(status=307, headers={"Location": "/mcp?moved=1"})
        if first == "stream":
            return web.Response(text="id: 1\nretry: 1\ndata:\n\n", content_type="text/event-stream")
        if first == "wait":
            await self.refused.wait()
            await asyncio.sleep(0.05)
            request.transport.abort()
            return web.Response()
        self.refused.set()
        if code is None:
            return web.Response(status=status)
        error = {"code": code, "message": "Not today."}
        return web.json_response({"jsonrpc": "2.0", "id": None, "error": error}, status=status)


@pytest.fixture
async def gate():
    gate, app = Gate(), web.Application()
    app.add_routes([web.post("/mcp", gate.post), web.get("/mcp", gate.get)])
    runner = web.AppRunner(app, shutdown_timeout=0.01)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    gate.settings = {"url": f"http://127.0.0.1:{runner.addresses[0][1]}/mcp"}
    yield gate
    await runner.cleanup()


def assert_not_run(message, status):
    assert message.outcome == "raised"
    assert f"HTTP {status}" in message.content and "The tool did not run." in message.content


def assert_unknown(message):
    assert message.outcome == "unknown" and "did not run" not in message.content


@pytest.mark.parametrize("code", [None, -32000, -32603])
async def test_a_refused_call_did_not_run(gate, code):
    async with App(a=gate.settings) as app:
        for status in (401, 403, 404, 405, 413, 429):
            assert_not_run(await app.use("reply", status=status, code=code), status)
        assert (await app.use("echo", text="hi")).content == "hi"


@pytest.mark.parametrize("code", [None, -32602, -32603])
async def test_a_status_that_can_follow_the_work_is_unknown(gate, code):
    async with App(a=gate.settings) as app:
        for status in (408, 409, 424, 499, 500, 502, 503, 504):
            message = await app.use("reply", status=status, code=code)
            assert_unknown(message)
            assert f"HTTP {status}" in message.content


@pytest.mark.parametrize("status", [400, 422])
async def test_a_bad_request_did_not_run_only_if_the_body_blames_the_request(gate, status):
    async with App(a=gate.settings) as app:
        for code in (-32700, -32600, -32602):
            message = await app.use("reply", status=status, code=code)
            assert_not_run(message, status)
            assert "Not today" in message.content
        for code in (None, -32000, -32603):
            assert_unknown(await app.use("reply", status=status, code=code))


async def test_a_refusal_after_a_redirect_counts(gate):
    async with App(a=gate.settings) as app:
        assert_not_run(await app.use("reply", first="redirect", status=403), 403)


async def test_a_refusal_to_resume_the_reply_proves_nothing(gate):
    async with App(a=gate.settings) as app:
        assert_unknown(await app.use("reply", first="stream"))


async def test_a_refusal_of_a_later_round_proves_nothing(gate):
    gate.is_modern = True
    async with App(a=gate.settings) as app:
        assert_not_run(await app.use("reply", status=429), 429)
        later = await app.use("reply", first="round", status=429)
        assert_unknown(later)
        assert "HTTP 429" in later.content


async def test_nor_does_one_over_stdio():
    async with App(a={"command": PEER, "env": {"ROUNDS": "1"}}) as app:
        assert_unknown(await app.use("reply", error={"code": -32602, "message": "No."}))


async def test_a_refusal_of_another_call_proves_nothing(gate):
    async with App(a=gate.settings) as app:
        app.model.then(call("reply", first="wait"), call("reply", status=429), "Done.", "Done.")
        runs = await asyncio.gather(app.agent.run("Go."), app.agent.run("Go."))
    refused, lost = sorted((run.messages[2] for run in runs), key=lambda m: m.outcome)
    assert_not_run(refused, 429)
    assert_unknown(lost)


@pytest.mark.parametrize("status", [401, 403, 429])
async def test_a_refusal_to_reconnect_is_named(gate, status):
    async with App(a=gate.settings) as app:
        gate.session, gate.status = "second", status
        assert_not_run(await app.use("echo", text="as the session expires"), status)
        assert_not_run(await app.use("echo", text="with no connection"), status)
        gate.status = None
        assert (await app.use("echo", text="hi")).content == "hi"
    assert lines("calls") == ["echo"]
