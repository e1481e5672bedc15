import asyncio

import pytest

from mainspring import (
    AuthenticationError,
    RateLimitError,
    ReasoningDelta,
    StoreError,
    TextDelta,
    TextReset,
)
from mainspring.testing import call
from tests.starters.web.desk import SSE, TOKENS, Streamer, events_in, problem, signed
from tests.support.services import until

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}


async def test_text_sent_as_curl_sends_it_is_answered_with_text(serve):
    http = await serve("明天晴。")
    response = await http.post("/ask", content="北京明天天气 a+b=100%&c".encode(), headers=FORM)
    assert response.headers["content-type"] == "text/plain; charset=utf-8"
    assert response.text == "明天晴。"
    assert http.model.requests[0].messages[-1].content == "北京明天天气 a+b=100%&c"


async def test_json_is_answered_with_the_whole_result(serve):
    http = await serve(call("find_order", order_id="A-17"), "A kettle.")
    run = (await http.post("/ask", json={"question": "What is A-17?", "conversation": "c"})).json()
    assert (run["status"], run["text"], run["conversation"]) == ("completed", "A kettle.", "c")
    assert [m["role"] for m in run["messages"]] == ["user", "assistant", "tool", "assistant"]
    [made] = run["tool_calls"]
    assert (made["arguments"], made["outcome"]) == ({"order_id": "A-17"}, "success")


async def test_the_query_names_the_agent_and_conversation_of_a_text_body(serve):
    http = await serve("One.", "Two.", config={"agents": {"terse": {"system": "Be terse."}}})
    for question in ("First", "Second"):
        await http.post("/ask?agent=terse&conversation=c", content=question)
    sent = [message.content for message in http.model.requests[1].messages]
    assert sent == ["Be terse.", "First", "One.", "Second"]


async def test_a_paused_run_is_not_passed_off_as_a_text_answer(serve):
    http = await serve(call("refund", order_id="A-17", amount=649))
    response = await http.post("/ask", content="Refund it")
    assert response.status_code == 202
    assert (await http.get(response.headers["location"])).json()["status"] == "paused"


async def test_a_stream_tells_each_step(serve):
    http = await serve(call("find_order", order_id="A-17"), "Done.")
    events = events_in(await http.post("/ask", content="Go", headers=SSE))
    assert [event["type"] for event in events] == [
        *["run_started", "turn_started", "tool_announced", "tool_started", "tool_succeeded"],
        *["turn_started", "text_delta", "run_finished"],
    ]
    assert events[-1]["result"]["text"] == "Done."


async def test_a_stream_keeps_white_space_and_cannot_be_forged(serve):
    pieces = ["  a", "\n\n", "\r\nevent: error\ndata: {}\n\n", " \t", "\u2028\x85天"]
    steps = [ReasoningDelta(" hm\n"), TextDelta("void"), TextReset(), *map(TextDelta, pieces)]
    http = await serve(model=Streamer([*steps, "".join(pieces)]))
    events = events_in(await http.post("/ask", content="Go", headers=SSE))[2:-1]
    assert [event.get("text") for event in events] == [" hm\n", "void", None, *pieces]


async def test_a_quiet_stream_is_kept_alive(serve):
    release = asyncio.Event()
    http = await serve(model=Streamer([release, "Late."]), keep_alive=0.01)
    async with http.stream("POST", "/ask", content="Go", headers=SSE) as response:
        async for line in response.aiter_lines():
            if line == ": keep-alive":
                release.set()
    assert release.is_set()


async def test_a_failure_in_a_stream_is_its_last_event(serve):
    http = await serve(model=Streamer([TextDelta("Half"), AuthenticationError("Bad key.")]))
    first, *_, last = events_in(await http.post("/ask", content="Go", headers=SSE))
    assert (last["type"], last["status"], last["run_id"]) == ("error", 502, first["run_id"])


@pytest.mark.parametrize("headers", [{}, SSE], ids=["plain", "streamed"])
async def test_a_dropped_connection_cancels_the_run_and_saves_it(serve, headers):
    http = await serve(call("restock"), "Next.", max_runs=1)
    asking = asyncio.create_task(http.post("/ask?conversation=c", content="Go", headers=headers))
    await http.app.working.wait()
    asking.cancel()

    async def cancelled():
        return (await http.get("/runs?status=cancelled")).json()

    await until(cancelled)
    messages = (await http.get("/conversations/c")).json()["messages"]
    assert [message["outcome"] for message in messages] == [None, None, "unknown", "cancelled"]
    assert (await http.post("/ask?conversation=c", content="And now?")).text == "Next."


async def test_a_client_that_stops_reading_loses_its_run(serve):
    flood = [TextDelta("x" * 100_000)] * 1000
    http = await serve(model=Streamer([*flood, "Unread."]), client_timeout=0.05)

    async def cancelled():
        return (await http.get("/runs?status=cancelled")).json()

    async with http.stream("POST", "/ask", content="Go", headers=SSE):
        assert len(await until(cancelled)) == 1


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", {}, 422, "question"),
        (b" \n", SSE, 422, "not empty"),
        ("天气".encode("gbk"), {}, 400, "UTF-8"),
        (b"--x", {"Content-Type": "multipart/form-data; boundary=x"}, 415, "as JSON"),
        (b"{", JSON, 400, "JSON"),
        (b"[" * 100_000, JSON, 400, "nested"),
        (rb'{"question": "\ud800"}', JSON, 400, "JSON"),
        (b'{"question": "a", "question": "b"}', JSON, 400, "twice"),
        (b'{"question": "a", "conversation_id": "c"}', JSON, 422, "conversation_id"),
        (rb'{"question": "a", "conversation": "\n"}', JSON, 422, "printable"),
        (b'{"question": "a", "agent": "defualt"}', JSON | SSE, 404, "Did you mean 'default'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_bad_input_is_refused_with_its_cause(serve, body, headers, status, cause):
    http = await serve()
    assert (
        cause in problem(await http.post("/ask", content=body, headers=headers), status)["detail"]
    )
    assert http.model.requests == []


@pytest.mark.parametrize(
    ("error", "status", "retryable"),
    [(RateLimitError("Slow."), 502, True), (StoreError("Full."), 503, True)],
)
async def test_a_failed_run_names_itself_and_its_cause(serve, error, status, retryable):
    http = await serve(error)
    told = problem(await http.post("/ask", content="Go"), status)
    assert (told["code"], told["retryable"]) == (type(error).__name__, retryable)
    assert (await http.get(f"/runs/{told['run_id']}")).json()["status"] == "failed"


async def test_an_unexpected_error_shows_neither_text_nor_traceback(serve, caplog):
    http = await serve(KeyError("hunter2"))
    response = await http.post("/ask", content="Go")
    assert problem(response, 500)["detail"] == "The server failed. Its log says where."
    assert "KeyError at" in caplog.text
    assert "hunter2" not in response.text + caplog.text


async def test_a_secret_argument_is_in_no_reply(serve):
    http = await serve(call("unlock", pin="open-sesame"), "open-sesame was wrong.")
    streamed = await http.post("/ask?conversation=c", content="Unlock it", headers=SSE)
    run_id = events_in(streamed)[0]["run_id"]
    stored = [await http.get(path) for path in ("/conversations/c", f"/runs/{run_id}", "/audit")]
    for response in (streamed, *stored):
        assert '"pin":"***"' in response.text
        assert "sesame" not in response.text


async def test_a_secret_sent_to_a_misspelt_tool_is_in_no_reply(serve):
    http = await serve(call("unlok", pin="open-sesame"), "Sorry.")
    response = await http.post("/ask", content="Unlock it", headers=SSE)
    assert events_in(response)[-1]["result"]["tool_calls"][0]["arguments"] == {"pin": "***"}
    assert "sesame" not in response.text


async def test_a_configured_secret_is_masked_across_deltas(serve):
    secret = TOKENS["boss"]["token"]
    turn = [*map(TextDelta, f"It is {secret}, bos"), f"It is {secret}, bos"]
    http = await serve(model=Streamer(turn), tokens=TOKENS)
    events = events_in(await http.post("/ask", content="Go", headers=signed("ann", **SSE)))
    assert "".join(event.get("text", "") for event in events) == "It is ***, bos"
    assert events[-1]["result"]["text"] == "It is ***, bos"
