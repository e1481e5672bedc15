"""Each fault over real HTTP, plain and streamed, on default settings but for the first wait."""

import asyncio
import time
import traceback
from email.utils import formatdate

import pytest

from mainspring import (
    AuthenticationError,
    BillingError,
    ContentFilterError,
    ContextOverflowError,
    ModelError,
    ModelUnavailableError,
    OutputError,
    RateLimitError,
    StepLimitError,
)
from tests.support.apps import Spy, application, outcomes
from tests.support.server import RESET, Call, Events, Http, Say, chunk, either, wire_call

KEY = "sk-very-secret-1234"


def error(status, message="", headers=None, **fields):
    return Http(status, {"error": {"message": message, **fields}}, headers or {})


def json_pieces(*pieces):
    return Events(*pieces, content_type="application/json")


async def hang_up(request, body):
    request.transport.abort()
    await asyncio.sleep(1)


HALF = chunk({"content": "Half an ans"})
WHOLE_CALL = chunk({"tool_calls": [wire_call("pay", {"n": 2}) | {"index": 0}]})
HALF_CALL = chunk({"tool_calls": [wire_call("pay", '{"n": 2') | {"index": 0}]})
HALF_BODY = b'{"choices": [{"message": {"content": "Half'
PAGE = "<html><title>Bad gateway</title><body>moderation</body></html>"

PASSING = {
    "429": error(429, "Slow down", code="rate_limit_exceeded"),
    "408": error(408),
    "500": error(500),
    "503 of the moderation service": error(503, "moderation is unavailable"),
    "503 with no body": Http(503),
    "html page": Http(502, PAGE),
    "html page as 200": Http(200, PAGE),
    "402 with retry-after": error(402, "In-flight budget", {"Retry-After": "0"}),
    "reset before headers": hang_up,
    "reset in the body": either(json_pieces(HALF_BODY, RESET), Events(HALF, RESET)),
    "reset after a whole call": either(json_pieces(HALF_BODY, RESET), Events(WHOLE_CALL, RESET)),
    "clean close with no finish": either(json_pieces(HALF_BODY), Events(HALF)),
    "clean close inside a call": either(json_pieces(HALF_BODY), Events(HALF_CALL)),
    "clean close after a whole call": either(json_pieces(HALF_BODY), Events(WHOLE_CALL)),
    "empty chunk then the end": either(json_pieces(b"\n\n"), Events(HALF, chunk())),
    "only keep-alives": either(json_pieces(b"\n", b"\n"), Events(b": keep-alive\n\n")),
    "broken event": either(Http(200, "nonsense"), Events(HALF, "{broken", chunk(finish="stop"))),
    "error in a 200": either(
        error(200, "Upstream", code=502), Events(HALF, {"error": {"code": 502}}, "[DONE]")
    ),
    "error field": either(Http(200, [{"error": {}}]), Events(HALF, b"error: oom\n\n", "[DONE]")),
    "no choices": either(Http(200, {"choices": []}), Events({"choices": []}, "[DONE]")),
    "null choices": Http(200, {"choices": None}),
    "wrong shape": either(Http(200, {"choices": [7]}), Events({"choices": [7]}, "[DONE]")),
    "insufficient_system_resource": Say("Half", finish="insufficient_system_resource"),
    "aborted with a call": Say(calls=[wire_call("pay", {"n": 2})], finish="aborted"),
    "an unknown finish reason": Say("Half", finish="repetition"),
    "length": Say("Half an ans", finish="length"),
    "length with a whole call": Say(calls=[wire_call("pay", {"n": 2})], finish="length"),
    "empty answer": Say(" "),
    "only reasoning": Say(fields={"reasoning_content": "Hmm"}),
    "malformed arguments": Say(calls=[wire_call("pay", "{n: two}")]),
    "cut arguments": Say(calls=[wire_call("pay", '{"n": 2')]),
    "a number that would be rounded": Say(calls=[wire_call("pay", '{"n": 2.000000000000000001}')]),
    "doubled key": Say(calls=[wire_call("pay", '{"n": 2, "n": 3}')]),
    "arguments that are a list": Say(calls=[wire_call("pay", "[2]")]),
    "deep arguments": Say(calls=[wire_call("pay", "[" * 5000)], pieces=1000),
    "mistyped arguments": Call("pay", n="two"),
    "unknown tool": Call("multi_tool_use.parallel"),
    "overlong name": Call("x" * 65),
    "nameless call": Say(calls=[wire_call("", {"n": 2})]),
}


@pytest.fixture
def paid():
    return []


@pytest.fixture
def shop(server, paid):
    return lambda **provider: application(Spy("pay", paid, n="integer"))(
        config=server.config(**provider)
    )


@pytest.mark.parametrize("fault", PASSING)
async def test_a_passing_fault_after_a_tool_gives_the_right_answer_and_no_second_run(
    server, shop, paid, run, fault
):
    server.script(Call("pay", n=1), PASSING[fault], "Paid.")
    async with shop() as app:
        assert (await run(app.agent)).text == "Paid."
    assert paid == [("pay", {"n": 1})]
    for message in server.requests[-1]["messages"]:
        for call in message.get("tool_calls", ()):
            assert call["function"]["arguments"].startswith("{")
            assert call["function"]["name"].isidentifier()
            assert len(call["function"]["name"]) <= 64


@pytest.mark.parametrize(
    ("fault", "kind", "requests"),
    [
        (error(503), ModelUnavailableError, 4),
        (Say("Half", finish="length"), OutputError, 3),
        (Say(""), OutputError, 3),
        (Call("pay", n="two"), StepLimitError, 20),
    ],
)
async def test_a_lasting_fault_ends_in_an_error(server, shop, paid, run, fault, kind, requests):
    server.respond = lambda body: fault
    async with shop() as app:
        with pytest.raises(kind) as raised:
            await run(app.agent)
    assert (len(server.requests), paid, raised.value.result.text) == (requests, [], "")


@pytest.mark.parametrize(
    ("fault", "kind", "remedy"),
    [
        (error(401, f"Incorrect key {KEY}"), AuthenticationError, "providers.mock.api_key"),
        (Http(400, [{"error": {"message": "API key not valid"}}]), AuthenticationError, "key"),
        (error(402, "Insufficient Balance"), BillingError, "credit"),
        (error(429, type="insufficient_quota"), BillingError, "credit"),
        (error(429, code="project_spend_limit_exceeded"), BillingError, "limit"),
        (error(400, code="Arrearage"), BillingError, "credit"),
        (error(404, "No such model"), ModelError, "base_url and model"),
        (Http(400, {"code": 20015, "message": "Bad field"}), ModelError, "Bad field"),
        (
            error(404, "No endpoints found that support the provided 'tool_choice'"),
            ModelError,
            "choice",
        ),
        (error(400, "x does not support thinking"), ModelError, "thinking"),
        (error(400, "Thinking mode does not support this tool_choice"), ModelError, "tool_choice"),
        (error(500, "Down", {"x-should-retry": "false"}), ModelError, "Down"),
        (error(429, "Later", {"Retry-After": "3600"}), RateLimitError, "Later"),
        (Http(307, "", {"Location": "/elsewhere"}), ModelError, "base_url"),
        (Say("Half", finish="content_filter"), ContentFilterError, "filter"),
        (Say("Half", finish="content_filter: PROHIBITED_CONTENT"), ContentFilterError, "filter"),
        (Say(fields={"refusal": "I will not."}), ContentFilterError, "I will not."),
        (error(400, code="context_length_exceeded"), ContextOverflowError, "context"),
    ],
)
async def test_what_cannot_pass_fails_at_once_with_the_remedy(
    server, shop, run, fault, kind, remedy
):
    server.script(fault, "Never asked.")
    async with shop(api_key=KEY) as app:
        with pytest.raises(kind, match=remedy) as raised:
            await run(app.agent)
    assert len(server.requests) == 1
    assert raised.value.retryable == (kind is RateLimitError)
    assert KEY not in "".join(traceback.format_exception(raised.value))


async def test_dashscopes_quota_error_is_a_throttle(server, shop, run):
    server.script(error(429, "See error-code#token-limit", type="insufficient_quota"), "Hi.")
    async with shop(preset="dashscope", api_key=KEY) as app:
        assert (await run(app.agent)).text == "Hi."


@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
async def test_retry_after_is_honoured(server, shop, run, form, caplog):
    date = formatdate(time.time() + 1.5, usegmt=True)
    headers = {
        "seconds": {"Retry-After": "0.2"},
        "milliseconds": {"retry-after-ms": "200", "Retry-After": "3600"},
        "date": {"Retry-After": date},
    }[form]
    server.script(error(429, headers=headers), "Hi.")
    async with shop() as app:
        assert (await run(app.agent)).text == "Hi."
    assert ("wait=0.2 " in caplog.text) if form != "date" else ("wait=0 " not in caplog.text)


@pytest.mark.parametrize(
    "fault",
    [
        either(json_pieces(HALF_BODY, 60), Events(HALF, 60)),
        either(json_pieces(*[b"\n", 0.02] * 3000), Events(*[b": keep-alive\n\n", 0.02] * 3000)),
        either(json_pieces(*[b" ", 0.02] * 3000), Events(*[chunk({"content": "."}), 0.02] * 3000)),
    ],
    ids=["stalled", "keep-alives for ever", "dripping"],
)
async def test_a_reply_that_never_ends_is_asked_for_again(server, shop, run, fault):
    server.script(fault, "Hi.")
    async with shop(timeout=1, idle_timeout=0.5) as app:
        assert (await run(app.agent)).text == "Hi."


async def test_a_server_that_is_not_there_is_named(server, run):
    with type(server)() as gone:
        config = gone.config()
    async with application()(config=config) as app:
        with pytest.raises(ModelUnavailableError, match=r"127\.0\.0\.1.*base_url"):
            await run(app.agent)


async def test_the_same_write_without_end_is_stopped(server, shop, paid, run):
    server.respond = lambda body: Call("pay", n=1)
    async with shop() as app:
        with pytest.raises(StepLimitError) as raised:
            await run(app.agent)
    assert outcomes(raised.value.result)[:5] == ["success"] + ["denied"] * 4
    assert len(paid) == 1
