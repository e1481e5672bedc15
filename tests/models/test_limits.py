import asyncio

import pytest

from mainspring import ChatMemory, ContextOverflowError, RunTimeoutError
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


OVERFLOWS += [
    Http(400, {"error": {"message": wording}})
    for wording in (
        "the model's context length is only 4096 tokens",
        "the input is longer than the context length",
        "prompt too long",
        "input length and max_tokens exceed context limit",
        "The input is longer than the model's context length",
        "Input is too long for requested model.",
        "This model's maximum prompt length is 131072",
        "Your request exceeded model token limit",
        "The number of tokens to keep is greater than the context length",
    )
]


@pytest.mark.parametrize("overflow", OVERFLOWS)
async def test_overflow_teaches_the_window_and_the_store_loses_nothing(server, run, overflow):
    def is_too_long(body):
        return len(str(body["messages"])) > 6000

    def respond(body):
        if is_too_long(body):
            return overflow
        if "tools" not in body:
            return "They asked things."
        return "Done." if body["messages"][-1]["role"] == "tool" else Call("f")

    server.respond = respond
    config = server.config() | {"agents": {"default": {"system": "Be brief."}}}
    async with application(Spy("f", []))(config=config) as app:
        for turn in range(20):
            await run(app.agent, f"Question {turn} " + "word " * 100, conversation_id="c")
        assert len(await app.get(ChatMemory).messages("c")) == 80
    system, summary, _, *turns = server.requests[-1]["messages"]
    assert (system["content"], summary["content"][-18:]) == ("Be brief.", "They asked things.")
    exchange = ["user", "assistant", "tool", "assistant"]
    assert [message["role"] for message in turns] == exchange * (len(turns) // 4) + exchange[:3]
    assert sum(map(is_too_long, server.requests)) == 1


async def test_an_overflow_that_no_cut_mends_teaches_nothing(server):
    def respond(body):
        return OVERFLOWS[0] if "seed" in body else "Done."

    server.respond = respond
    async with application()(config=server.config()) as app:
        with pytest.raises(ContextOverflowError):
            await app.agent.run("Go", params={"seed": 1})
        for _ in range(5):
            await app.agent.run("Go", conversation_id="c")
    assert len(server.requests[-1]["messages"]) == 9


async def test_a_fallback_with_a_smaller_window_gets_less_and_the_first_is_asked_to_the_end(server):
    def respond(body):
        return (
            Http(503) if body["model"] == "big" and "down" in str(body["messages"][-1]) else "Done."
        )

    server.respond = respond
    big, small = ({"base_url": server.url, "model": name} for name in ("big", "small"))
    config = {
        "providers": {"big": big, "small": small | {"context_window": 600}},
        "agents": {"default": {"provider": "big", "fallbacks": ["small"]}},
        "retry": {"max_attempts": 1},
    }
    async with application()(config=config) as app:
        for question in [*["word " * 100] * 7, "down"]:
            await app.agent.run(question, conversation_id="c")
    assert [len(body["messages"]) for body in server.requests[-2:]] == [15, 7]


async def test_a_fallbacks_overflow_cuts_nothing_for_good(server):
    def respond(body):
        if body["model"] == "big":
            return Http(503) if "down" in str(body["messages"][-1]) else "Done."
        return OVERFLOWS[0] if len(body["messages"]) > 5 else "Done."

    server.respond = respond
    config = {
        "providers": {
            name: {"base_url": server.url, "model": name, "cooldown": 0}
            for name in ("big", "small")
        },
        "agents": {"default": {"provider": "big", "fallbacks": ["small"]}},
        "retry": {"max_attempts": 1},
    }
    async with application()(config=config) as app:
        for question in [*["Go"] * 7, "down", "Go"]:
            await app.agent.run(question, conversation_id="c")
    assert len(server.requests[-1]["messages"]) == 17


async def test_one_stray_refusal_does_not_shrink_a_declared_window(server):
    server.script("Done.", OVERFLOWS[8])
    server.respond = lambda body: "Done."
    async with application()(config=server.config(context_window=128_000)) as app:
        for conversation in "aabbbbb":
            await app.agent.run("Go", conversation_id=conversation)
    assert len(server.requests[-1]["messages"]) == 9


async def test_on_ollama_a_large_result_does_not_push_the_question_out(server, run):
    def export() -> str:
        return "1234,5678\n" * 5000

    server.script(Call("export"), "Done.")
    async with application(export)(config=server.config(preset="ollama")) as app:
        result = await run(app.agent, "What is the total?")
    question, _, shown = server.requests[-1]["messages"]
    assert question["content"] == "What is the total?"
    assert 2000 < len(shown["content"]) < 3072 and "is cut" in shown["content"]  # a token a digit
    assert len(result.messages[2].content) == 50_000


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
