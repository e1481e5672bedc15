"""HTTP itself, against a server that sends exact bytes."""

import asyncio
import gzip
import json
import os
import ssl
from contextlib import asynccontextmanager, suppress

import pytest
import trustme

from mainspring import ConfigurationError, ModelUnavailableError
from mainspring_starters import AgentStarter
from tests.support.services import until

HANG_UP, WAIT = object(), object()


def body(text):
    message = {"role": "assistant", "content": text}
    return json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode()


def reply(text, *headers, content=None):
    content = content or body(text)
    lines = [b"HTTP/1.1 200 OK", *headers, b"Content-Length: %d" % len(content), b"", content]
    return b"\r\n".join(lines)


@asynccontextmanager
async def talking_to(*replies, tls=None, url="{scheme}://localhost:{port}/v1", before=None):
    """Each reply is a list of what to send. `app.heads` has the requests of each connection."""
    waiting, heads = list(replies), []

    async def serve(reader, writer):
        heads.append(own := [])
        with suppress(asyncio.IncompleteReadError, OSError):
            while True:
                own.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
                await reader.readexactly(int(head.lower().split("content-length:")[1].split()[0]))
                for piece in waiting.pop(0):
                    if piece is HANG_UP:
                        writer.close()
                    elif piece is WAIT:
                        await asyncio.sleep(0.1)
                    else:
                        writer.write(piece)
                        await asyncio.sleep(0)
        writer.close()

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        port = server.sockets[0].getsockname()[1]
        if before:
            before(port)
        provider = {"base_url": url.format(scheme="https" if tls else "http", port=port)}
        config = {"providers": {"p": provider | {"model": "m"}}, "retry": {"max_attempts": 1}}
        async with AgentStarter(config=config) as app:
            app.heads = heads
            yield app


async def answers(app, count):
    return [(await app.agent.run("Go")).text for _ in range(count)]


CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%b\r\n0\r\nX-Late: 1\r\n\r\n"


@pytest.mark.parametrize(
    ("first", "connections"),
    [
        ([reply("One")], 1),
        ([reply("One").replace(b"\r\n", b"\n")], 1),
        ([bytes([byte]) for byte in reply("One")], 1),
        ([CHUNKED % (len(body("One")), body("One"))], 1),
        ([b"HTTP/1.1 103 Early Hints\r\nContent-Encoding: gzip\r\n\r\n", WAIT, reply("One")], 1),
        ([reply("", b"Content-Encoding: gzip", content=gzip.compress(body("One")))], 1),
        ([reply("One", b"Connection: close")], 2),
        ([b"HTTP/1.0 200 OK\r\n\r\n", body("One"), HANG_UP], 2),
        ([reply("One"), HANG_UP], 2),
        ([reply("One") + reply("Unasked")], 2),
        ([reply("One"), b"HTTP/1.1 408 Request Timeout\r\n"], 2),
    ],
    ids=range(11),
)
async def test_each_request_gets_its_own_reply(first, connections):
    async with talking_to(first, [reply("Two")]) as app:
        assert await answers(app, 1) == ["One"]
        await asyncio.sleep(0.02)
        assert (await answers(app, 1), len(app.heads)) == (["Two"], connections)


@pytest.mark.parametrize(
    "broken",
    [
        [b"SSH-2.0-OpenSSH\r\n"],
        [b"HTTP/1.1 200 OK\r\nX-Endless: ", b"x" * 2_000_000],
        [reply("One").replace(b"Length: ", b"Length: 9"), HANG_UP],
        [b"HTTP/1.1 200 OK\r\n", HANG_UP],
    ],
    ids=range(4),
)
async def test_a_broken_reply_is_an_outage(broken):
    async with talking_to(broken, [reply("Two")]) as app:
        with pytest.raises(ModelUnavailableError, match="the connection to localhost"):
            await answers(app, 1)
        assert await answers(app, 1) == ["Two"]


@pytest.mark.parametrize("sent", [0, 50])
async def test_the_reply_to_an_abandoned_request_reaches_no_other(sent):
    late = reply("One")
    async with talking_to([reply("Warm")], [late[:sent], WAIT, late[sent:]], [reply("Two")]) as app:
        await answers(app, 1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(answers(app, 1), 0.05)
        assert await answers(app, 1) == ["Two"]


@pytest.mark.parametrize(
    ("name", "is_trusted", "problem"),
    [
        ("localhost", True, None),
        ("localhost", False, "local issuer certificate.*SSL_CERT_FILE"),
        ("other.example", True, "Hostname mismatch"),
    ],
)
async def test_a_certificate_is_checked(monkeypatch, name, is_trusted, problem):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(tls)
    (authority if is_trusted else trustme.CA()).cert_pem.write_to_path("ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    long = "word " * 500_000
    async with talking_to([reply(long)], [reply("Two")], tls=tls) as app:
        if problem:
            with pytest.raises(ModelUnavailableError, match=problem):
                await answers(app, 1)
        else:
            assert (await answers(app, 2), len(app.heads)) == ([long, "Two"], 1)


@pytest.mark.parametrize(("no_proxy", "target"), [("", "http://localhost:"), ("localhost", "/v1/")])
async def test_a_proxy_is_used_unless_the_host_is_exempt(monkeypatch, no_proxy, target):
    def use_proxy(port):
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", no_proxy)

    async with talking_to([reply("One")], before=use_proxy) as app:
        assert await answers(app, 1) == ["One"]
    assert app.heads[0][0].startswith(f"POST {target}")


async def test_a_password_in_the_address_is_sent():
    async with talking_to([reply("One")], url="http://ann:pw@localhost:{port}/v1") as app:
        await answers(app, 1)
    assert "Basic YW5uOnB3" in app.heads[0][0]


@pytest.mark.parametrize("headers", [{"X-A": "1\r\nX-B: 2"}, {"X A": "1"}])
def test_a_header_cannot_begin_another(server, headers):
    with pytest.raises(ConfigurationError, match=r"headers.*one line"):
        AgentStarter(config=server.config(headers=headers)).__enter__()


async def test_runs_that_are_cancelled_while_connecting_leave_no_socket(server):
    server.respond = lambda body: "Done."
    before = len(os.listdir("/proc/self/fd"))
    async with AgentStarter(config=server.config()) as app:
        await answers(app, 1)
        runs = [asyncio.create_task(answers(app, 1)) for _ in range(100)]
        for run in runs:
            await asyncio.sleep(0)
            run.cancel()
        await asyncio.wait(runs)
    await until(lambda: len(os.listdir("/proc/self/fd")) <= before)


async def test_only_the_start_of_an_endless_error_is_read():
    endless = [b"HTTP/1.1 500 Oops\r\nContent-Length: 999999999\r\n\r\n", b"Sorry. " * 300_000]
    async with talking_to(endless) as app:
        with pytest.raises(ModelUnavailableError, match="HTTP 500: Sorry"):
            await answers(app, 1)
