import json

import openai
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from mainspring import ProviderChoice, ProviderSelector, TextDelta, TextReset, bean
from mainspring_starters import WebStarter
from tests.starters.web.desk import TOKENS, Streamer, problem
from tests.support.server import Http, Say, wire_call

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOLS = [{"type": "function", "function": {"name": n, "parameters": CITY}} for n in ("sky", "wind")]
NO_TOOLS = Http(400, {"error": {"message": "m does not support tools"}})
QUESTION = [{"role": "user", "content": "How is the sky?"}]
CALLED = {"role": "assistant", "tool_calls": [wire_call("sky", {"city": "北京"})]}


def action(name, value):
    return json.dumps({"action": name, "action_input": value})


def without_function_calling(body):
    """A server that refuses tools, with a model that follows the prompt."""
    if "tools" in body:
        return NO_TOOLS
    if "sunny" in body["messages"][-1]["content"]:
        return action("Final Answer", "It is sunny.")
    return f"<think>I need the tool.</think>{action('sky', {'city': '北京'})}"


def client_of(http, key=TOKENS["ann"]["token"]):
    url = str(http.base_url.join("/v1"))
    return openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0, http_client=http)


@pytest.fixture
async def http(serve, server):
    config = server.config()
    config["retry"]["max_attempts"] = 1
    return await serve(config=config, gateway=True, tokens=TOKENS)


@pytest.fixture(params=["plain", "streamed"])
def complete(request, http):
    completions = client_of(http).chat.completions

    async def plain(messages=QUESTION, **options):
        return await completions.create(model="mock", messages=messages, **options)

    async def streamed(messages=QUESTION, **options):
        state = openai.lib.streaming.chat.ChatCompletionStreamState()
        usage = {"include_usage": True}
        async for chunk in await plain(messages, stream=True, stream_options=usage, **options):
            state.handle_chunk(chunk)
        return state.current_completion_snapshot

    return plain if request.param == "plain" else streamed


def calls_in(reply):
    calls = reply.choices[0].message.tool_calls or []
    return [(call.function.name, json.loads(call.function.arguments)) for call in calls]


async def test_the_openai_client_completes_a_tool_loop_on_a_model_without_tools(server, complete):
    server.respond = without_function_calling
    first = await complete(tools=TOOLS)
    assert calls_in(first) == [("sky", {"city": "北京"})]
    assert (first.choices[0].finish_reason, first.usage.total_tokens) == ("tool_calls", 15)
    said = first.choices[0].message
    result = {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "sunny"}
    [last] = (await complete([*QUESTION, said, result], tools=TOOLS)).choices
    assert (last.message.content, last.finish_reason) == ("It is sunny.", "stop")


@pytest.mark.parametrize("streamed", [False, True])
async def test_pydantic_ai_completes_a_tool_loop_on_a_model_without_tools(server, http, streamed):
    server.respond, asked = without_function_calling, []
    agent = Agent(OpenAIChatModel("mock", provider=OpenAIProvider(openai_client=client_of(http))))

    @agent.tool_plain
    def sky(city: str) -> str:
        asked.append(city)
        return "sunny"

    if streamed:
        async with agent.run_stream("How is the sky?") as stream:
            answer = await stream.get_output()
    else:
        answer = (await agent.run("How is the sky?")).output
    assert (answer, asked) == ("It is sunny.", ["北京"])


async def test_the_models_are_the_providers(http):
    assert [model.id async for model in client_of(http).models.list()] == ["mock"]


BAD_CALLS = [wire_call("sky", '{"city": "北'), wire_call("sky", {}), wire_call("refund")]


@pytest.mark.parametrize("bad", BAD_CALLS, ids=["unreadable", "invalid", "not offered"])
async def test_a_bad_call_is_asked_for_again_and_never_handed_over(server, complete, bad):
    good = wire_call("wind", {"city": "Oslo"}, id="b")
    server.script(Say(calls=[good, bad]), Say(calls=[good]))
    reply = await complete(tools=TOOLS)
    assert (calls_in(reply), reply.usage.total_tokens) == ([("wind", {"city": "Oslo"})], 30)
    assert "did not run" in server.requests[1]["messages"][-1]["content"]


async def test_a_model_that_stays_wrong_is_an_error(server, complete):
    server.respond = lambda body: Say(calls=BAD_CALLS[:1])
    with pytest.raises(openai.InternalServerError, match="no usable reply in 3 tries"):
        await complete(tools=TOOLS)


async def test_a_reply_that_was_cut_off_gives_no_call(server, complete):
    server.script(Say(calls=[wire_call("sky", {"city": "Oslo"})], finish="length"))
    reply = await complete(tools=TOOLS)
    assert (calls_in(reply), reply.choices[0].finish_reason) == ([], "length")


async def test_a_named_tool_is_the_only_one_offered_and_must_be_called(server, complete):
    server.script("I would rather not.", Say(calls=[wire_call("wind", {"city": "Oslo"})]))
    reply = await complete(
        tools=TOOLS, tool_choice={"type": "function", "function": {"name": "wind"}}
    )
    assert (calls_in(reply), reply.choices[0].message.content) == (
        [("wind", {"city": "Oslo"})],
        None,
    )
    assert [tool["function"]["name"] for tool in server.requests[0]["tools"]] == ["wind"]
    assert server.requests[0]["tool_choice"] == "required"


async def test_tool_choice_none_gives_no_call(server, complete):
    server.script(Say(calls=[wire_call("sky", {"city": "Oslo"})]), "Blue.")
    reply = await complete(tools=TOOLS, tool_choice="none")
    assert (calls_in(reply), reply.choices[0].message.content) == ([], "Blue.")


@pytest.mark.parametrize(("parallel", "count"), [(True, 2), (False, 1)])
async def test_parallel_calls_can_be_turned_off(server, complete, parallel, count):
    server.script(Say(calls=[wire_call(n, {"city": "Oslo"}, id=n) for n in ("sky", "wind")]))
    assert len(calls_in(await complete(tools=TOOLS, parallel_tool_calls=parallel))) == count


async def test_only_sampling_options_reach_the_provider(server, http):
    server.script("Blue.")
    await client_of(http).chat.completions.create(
        model="mock", messages=QUESTION, temperature=0, max_completion_tokens=9, user="ann"
    )
    sent = {"model": "m", "messages": QUESTION, "temperature": 0, "max_tokens": 9}
    assert server.requests == [sent]
    assert TOKENS["ann"]["token"] not in str(server.headers[0])


async def test_results_are_put_in_the_order_of_their_calls(server, complete):
    server.script("Fine.")
    called = {"role": "assistant", "tool_calls": [wire_call("sky", id=id) for id in "ab"]}
    results = [{"role": "tool", "tool_call_id": id, "content": id} for id in "ba"]
    await complete([*QUESTION, called, *results], tools=TOOLS)
    assert [message["content"] for message in server.requests[0]["messages"][2:]] == ["a", "b"]


async def test_a_response_format_is_asked_for_in_the_prompt(server, complete):
    server.script('{"city": "Oslo"}')
    wanted = {"type": "json_schema", "json_schema": {"name": "place", "schema": CITY}}
    assert (await complete(response_format=wanted)).choices[0].message.content == '{"city": "Oslo"}'
    assert '"required":["city"]' in server.requests[0]["messages"][0]["content"]


async def test_a_recursive_schema_is_usable(server, complete):
    tree = {"properties": {"left": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}}
    server.script(Say(calls=[wire_call("f", {"left": {"left": None}})]))
    assert calls_in(await complete(**tool_with(tree))) == [("f", {"left": {"left": None}})]


def tool_with(parameters):
    return {"tools": [{"type": "function", "function": {"name": "f", "parameters": parameters}}]}


DOUBLING = {
    "$ref": "#/$defs/0",
    "$defs": {str(n): {"anyOf": [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(40)}
    | {"40": {}},
}


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"model": "mok"}, 404, "Did you mean 'mock'"),
        ({"n": 2}, 400, "body.n"),
        ({"messages": [*QUESTION, CALLED]}, 400, "one tool message"),
        ({"messages": [{"role": "tool", "tool_call_id": "a"}]}, 400, "one tool message"),
        ({"tool_choice": "required"}, 400, "no tools"),
        ({"tools": TOOLS * 2}, 400, "same name"),
        (tool_with({"type": "text"}), 400, "JSON Schema"),
        (tool_with(DOUBLING), 400, "expands"),
        (
            {"response_format": {"type": "json_schema", "json_schema": {"schema": DOUBLING}}},
            400,
            "expands",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_request_is_refused_in_both_forms(server, http, change, status, cause):
    body = {"model": "mock", "messages": QUESTION} | change
    headers = {"Authorization": f"Bearer {TOKENS['ann']['token']}"}
    told = problem(await http.post("/v1/chat/completions", json=body, headers=headers), status)
    assert cause in told["error"]["message"]
    assert server.requests == []


@pytest.mark.parametrize(
    ("status", "raised"),
    [
        (429, openai.RateLimitError),
        (400, openai.BadRequestError),
        (401, openai.InternalServerError),
    ],
)
async def test_a_providers_fault_raises_the_fitting_error(server, complete, status, raised):
    server.script(Http(status, {"error": {"message": "No."}}))
    with pytest.raises(raised):
        await complete()


async def streamed_text(http):
    completions = client_of(http).chat.completions
    stream = await completions.create(model="default", messages=QUESTION, stream=True)
    return [text async for chunk in stream if (text := chunk.choices[0].delta.content)]


async def test_a_retry_that_repeats_itself_continues_the_stream(serve):
    turn = [TextDelta("It "), TextDelta("is"), TextReset(), TextDelta("It is blue."), "It is blue."]
    http = await serve(model=Streamer(turn), gateway=True)
    assert await streamed_text(http) == ["It ", "is", " blue."]


async def test_text_that_is_taken_back_is_an_error_and_the_next_reply_is_held(serve):
    turn = [TextDelta("Hm, red?"), TextReset(), TextDelta("Blue."), "Blue."]
    http = await serve(model=Streamer(turn, turn), gateway=True)
    with pytest.raises(openai.APIError, match="took back"):
        await streamed_text(http)
    assert await streamed_text(http) == ["Blue."]


@pytest.mark.parametrize("confirms", [True, False])
async def test_a_call_beside_prose_reaches_the_client_only_if_confirmed(server, complete, confirms):
    call = action("sky", {"city": "Oslo"})
    server.script(NO_TOOLS, f"Let me look.\n{call}", call if confirms else "no")
    message = (await complete(tools=TOOLS)).choices[0].message
    assert (bool(message.tool_calls), call in message.content) == (confirms, not confirms)


async def test_a_selector_picks_the_key_for_each_caller(serve, server):
    class ByCaller(ProviderSelector):
        def select(self, run, provider):
            return ProviderChoice(provider, f"key-for-{run.principal.id}-at-{run.agent}")

    class Tenants(WebStarter):
        @bean
        def selector(self) -> ProviderSelector:
            return ByCaller()

    server.script("Blue.")
    http = await serve(kind=Tenants, config=server.config(), gateway=True, tokens=TOKENS)
    await client_of(http).chat.completions.create(model="mock", messages=QUESTION)
    assert server.headers[0]["Authorization"] == "Bearer key-for-ann-at-gateway"
