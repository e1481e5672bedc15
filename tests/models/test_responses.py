import pytest

from mainspring import ContentFilterError, ModelError
from mainspring_starters import OpenAIStarter
from tests.support.apps import Spy, application
from tests.support.server import Call, Events, Http, either

ONE = '{"x":1}'


def ending(status, **fields):
    whole = {"status": status, "output": [], **fields}
    return either(Http(200, whole), Events({"type": f"response.{status}", "response": whole}))


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


def responses(*items):
    async def step(request, body):
        usage = {"input_tokens": 3, "output_tokens": 4}
        whole = {"status": "completed", "output": list(items), "usage": usage}
        if not body["stream"]:
            return await Http(200, whole)(request, body)
        events = []
        for item in items:
            for part in item.get("content", ()):
                events.append({"type": "response.output_text.delta", "delta": part["text"]})
            events.append({"type": "response.output_item.done", "item": item})
        return await Events(*events, {"type": "response.completed", "response": whole})(
            request, body
        )

    return step


THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "e"}
FUNCTION_CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": ONE}
ANSWER = said("Done.")
CONFLICT = Http(
    400, {"error": {"message": "Function tools with reasoning_effort are not supported"}}
)


async def test_a_model_that_needs_the_responses_api_gets_it(server, run):
    server.script(responses(THOUGHT, FUNCTION_CALL), responses(ANSWER))
    params = {"max_tokens": 9, "reasoning_effort": "low"}
    provider = {"base_url": server.url, "api_key": "k", "model": "gpt-6.1-sol", "params": params}
    async with OpenAIStarter(config={"providers": {"openai": provider}}) as app:
        result = await run(app.agent, "Go", tools=[Spy("f", [], x="integer")])
    assert (result.text, result.usage.total_tokens) == ("Done.", 14)
    assert server.paths == ["/v1/responses"] * 2
    body = server.requests[1]
    assert (body["max_output_tokens"], body["reasoning"], body["store"]) == (
        9,
        {"effort": "low"},
        False,
    )
    assert body["input"] == [
        {"role": "user", "content": "Go"},
        THOUGHT,
        FUNCTION_CALL,
        {"type": "function_call_output", "call_id": "a", "output": "ok"},
    ]


async def test_commentary_is_no_part_of_a_final_answer(server, run):
    remark = said("Let me see.")
    moved = Http(404, {"error": {"message": "This model is only supported in v1/responses"}})
    server.script(
        moved, responses(remark | {"phase": "commentary"}, ANSWER | {"phase": "final_answer"})
    )
    async with application()(config=server.config()) as app:
        assert (await run(app.agent)).text == "Done."


async def test_tools_and_reasoning_in_conflict_turn_reasoning_off_once(server, run):
    server.script(CONFLICT, Call("f"), "Done.")
    async with application(Spy("f", []))(config=server.config()) as app:
        await run(app.agent)
    assert [body.get("reasoning_effort") for body in server.requests] == [None, "none", "none"]
    assert all("tools" in body for body in server.requests)


async def test_a_model_that_cannot_turn_reasoning_off_moves_to_responses(server, run):
    refusal = Http(400, {"error": {"message": "'reasoning_effort' does not support 'none'"}})
    server.script(CONFLICT, refusal, responses(ANSWER))
    async with application(Spy("f", []))(config=server.config()) as app:
        assert (await run(app.agent)).text == "Done."
    assert "reasoning" not in server.requests[2]


@pytest.mark.parametrize(
    "reason", ["max_output_tokens", "max_messages", "reasoning_deadline_exceeded"]
)
async def test_an_incomplete_response_is_not_the_answer(server, run, reason):
    cut = ending("incomplete", output=[said("Half")], incomplete_details={"reason": reason})
    server.script(cut, responses(ANSWER))
    async with application()(config=server.config(api="responses")) as app:
        assert (await run(app.agent)).text == "Done."


@pytest.mark.parametrize(
    ("code", "kind"),
    [
        ("bio_policy", ContentFilterError),
        ("misalignment_policy_violation", ContentFilterError),
        ("invalid_prompt", ModelError),
        ("invalid_image", ModelError),
    ],
)
async def test_a_failure_that_cannot_pass_is_not_retried(server, run, code, kind):
    server.respond = lambda body: ending("failed", error={"code": code, "message": "No"})
    async with application()(config=server.config(api="responses")) as app:
        with pytest.raises(kind):
            await run(app.agent)
    assert len(server.requests) == 1


async def test_a_stream_that_stops_early_is_asked_for_again(server):
    server.script(
        Events({"type": "response.output_item.done", "item": FUNCTION_CALL}),
        Events({"type": "error", "code": "server_error", "message": "x"}),
        responses(ANSWER),
    )
    async with application(Spy("f", ran := [], x="integer"))(
        config=server.config(api="responses")
    ) as app:
        *_, last = [e async for e in app.agent.stream("Go")]
    assert (last.result.text, ran) == ("Done.", [])
