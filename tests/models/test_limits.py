import asyncio

import pytest

from mainspring import ChatMemory, RunTimeoutError
from tests.support.apps import Spy, application
from tests.support.server import Call, Http, Say

OVERFLOWS = [
    Http(400, {"error": {"message": "Your input exceeds the context window of this model"}}),
    Http(400, {"error": {"message": "the request exceeds the available context size"}}),
    Http(400, {"error": {"code": "context_length_exceeded"}}),
    Http(400, {"message": "This model's maximum context length is 4096 tokens"}),
    Http(400, {"error": {"type": "exceed_context_size_error"}}),
    Http(400, {"error": {"message": "Range of input length should be [1, 6000]"}}),
    Http(400, {"code": 20015, "message": "length must be less than max_seq_len"}),
    Http(400, {"error": {"message": "prompt is too long"}}),
    Http(413, {"error": {"type": "request_too_large"}}),
    Http(400, [{"error": {"message": "The input token count (9) exceeds the maximum"}}]),
]


@pytest.mark.parametrize("overflow", OVERFLOWS)
async def test_overflow_trims_old_turns_whole_and_the_store_loses_nothing(server, run, overflow):
    def respond(body):
        if len(body["messages"]) > 9:
            return overflow
        return "Done." if body["messages"][-1]["role"] == "tool" else Call("f")

    server.respond = respond
    config = server.config() | {"agents": {"default": {"system": "Be brief."}}}
    async with application(Spy("f", []))(config=config) as app:
        for turn in range(4):
            await run(app.agent, f"Question {turn}", conversation_id="c")
        assert len(await app.get(ChatMemory).messages("c")) == 16
    sent = server.requests[-1]["messages"]
    exchange = ["user", "assistant", "tool", "assistant"]
    assert [message["role"] for message in sent] == ["system", *exchange, *exchange[:3]]
    assert sent[1]["content"] == "Question 2"
    assert sum(len(body["messages"]) > 9 for body in server.requests) == 2


async def test_overflow_within_one_run_cuts_results_and_keeps_every_call_in_sight(server):
    def pay(n: int):
        return "x" * 5000

    server.script(*(Call("pay", n=n) for n in range(3)), OVERFLOWS[0], "Done.")
    async with application(pay)(config=server.config()) as app:
        await app.agent.run("Go")
    sent = server.requests[-1]["messages"]
    assert sum("tool_calls" in message for message in sent) == 3
    assert ["The tool ran" in message["content"] for message in sent[2::2]] == [True, True, False]


async def test_concurrency_is_limited(server, run):
    active = []

    async def slow(request, body):
        active.append(1)
        await asyncio.sleep(0.03)
        answer = Say(str(len(active)))
        active.pop()
        return await answer(request, body)

    server.respond = lambda body: slow
    async with application()(config=server.config(max_concurrency=2)) as app:
        answers = await asyncio.gather(*(run(app.agent) for _ in range(8)))
    assert max(int(answer.text) for answer in answers) <= 2


async def test_requests_past_the_rate_wait(server):
    server.respond = lambda body: "Hi."
    config = server.config(requests_per_minute=1) | {"agents": {"hasty": {"timeout": 0.2}}}
    async with application()(config=config) as app:
        await app.agent.run("Go")
        with pytest.raises(RunTimeoutError):
            await app.agents["hasty"].run("Go")
    assert len(server.requests) == 1
