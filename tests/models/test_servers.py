"""What servers send that is right in their own way, and what they need back."""

import json
from dataclasses import replace

import pytest

from mainspring import ChatRequest, Message, RunFinished, ToolSpec, tool
from mainspring.models import PRESETS
from tests.support.apps import Spy, application
from tests.support.server import Call, Events, Http, ModelServer, Say, chunk, wire_call


def piece(name=None, arguments=None, **fields):
    function = {k: v for k, v in {"name": name, "arguments": arguments}.items() if v is not None}
    return {"function": function, **fields}


ONE, TWO = '{"x":1}', '{"x":2}'

STREAMS = {
    "no index": ([piece("f", '{"x"', id="a"), piece(arguments=":1}"), piece("f", TWO, id="b")], [1, 2]),
    "all at index 0": ([piece("f", ONE, id="a", index=0), piece("f", TWO, id="b", index=0)], [1, 2]),
    "no index and no id": ([piece("f", ONE), piece("f", TWO)], [1, 2]),
    "one id for both": ([piece("f", ONE, id="a", index=0), piece("f", TWO, id="a", index=1)], [1, 2]),
    "one id and one index": ([piece("f", ONE, id="a", index=0), piece("f", TWO, id="a", index=0)], [1, 2]),
    "empty id and name later": ([piece("f", "{", id="a", index=0), piece("", ONE[1:], id="", index=0)], [1]),
    "a new id on each fragment": ([piece("f", "{", id="a", index=0), piece(None, ONE[1:], id="b", index=0)], [1]),
    "id and name repeated": ([piece("f", "{", id="a", index=0), piece("f", ONE[1:], id="a", index=0)], [1]),
    "name repeated after the end": ([piece("f", ONE, id="a", index=0), piece("f", "", index=0)], [1]),
    "the whole call echoed": ([piece("f", ONE, id="a", index=0)] * 2, [1]),
    "the whole call echoed with no id": ([piece("f", ONE, id="a", index=0), piece("f", ONE, index=0)], [1]),
    "echoed in another spelling": ([piece("f", ONE, id="a", index=0), piece("f", {"x": 1}, id="a", index=0)], [1]),
    "name after the arguments": ([piece(None, ONE, id="a", index=0), piece("f", index=0)], [1]),
    "interleaved": (
        [piece("f", "{", id="a", index=0), piece("f", "{", id="b", index=1),
         piece(None, ONE[1:], index=0), piece(None, TWO[1:], index=1)], [1, 2]),
    "object arguments": ([piece("f", {"x": 1}, id="a", index=0)], [1]),
}  # fmt: skip


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("quirk", STREAMS)
async def test_streamed_calls_are_put_together(server, quirk, together):
    entries, expected = STREAMS[quirk]
    groups = [entries] if together else [[entry] for entry in entries]
    events = [part for group in groups for part in (chunk({"tool_calls": group}), 0.005)]
    server.script(Events(*events, chunk(finish="stop")), "Done.")
    async with application(Spy("f", ran := [], x="integer"))(config=server.config()) as app:
        *_, last = [event async for event in app.agent.stream("Go")]
    assert isinstance(last, RunFinished)
    assert ran == [("f", {"x": x}) for x in expected]
    _, asked, *answered = server.requests[1]["messages"]
    ids = [call["id"] for call in asked["tool_calls"]]
    assert ids == [message["tool_call_id"] for message in answered] == list(dict.fromkeys(ids))


async def test_a_split_name_is_joined(server):
    halves = [piece("get_", id="a", index=0), piece("time", "{}", index=0)]
    server.script(Events(*(chunk({"tool_calls": [half]}) for half in halves), "[DONE]"), "Done.")
    async with application(Spy("get_time", ran := []))(config=server.config()) as app:
        _ = [event async for event in app.agent.stream("Go")]
    assert ran == [("get_time", {})]


HI = chunk({"content": "你好"})
LINE = f"data: {json.dumps(HI, ensure_ascii=False)}\r\n\r\n".encode()


@pytest.mark.parametrize(
    "step",
    [
        Events(b": keep-alive\n\n", b"\n", b"data:\n\n", HI, "[DONE]"),
        Events({"choices": []}, HI, chunk(finish="stop"), {"choices": [{"finish_reason": None}]}),
        Events(*(part for byte in LINE for part in (bytes([byte]), 0)), b"data:[DONE]"),
        Events(
            b'data: {"choices":\ndata: [{"delta": {"content": "\\u4f60\\u597d"}}]}\n\n', "[DONE]"
        ),
        Events(HI, "[DONE]", 60),
        Http(200, {"choices": [{"message": {"content": "你好"}}]}),
    ],
    ids=["keep-alives", "azure", "byte by byte", "two data lines", "left open", "not streamed"],
)
async def test_a_whole_stream_is_accepted(server, step):
    server.script(step)
    async with application()(config=server.config()) as app:
        *_, last = [event async for event in app.agent.stream("Go")]
    assert last.result.text == "你好"


@pytest.mark.parametrize(
    ("arguments", "replayed"),
    [
        ("", "{}"),
        ("null", "{}"),
        ({"x": 1}, ONE),
        (json.dumps(ONE), ONE),
        (f'{{"x":{2**70}}}',) * 2,
    ],
)
@pytest.mark.parametrize("their_id", ["a", "", None])
async def test_odd_calls_run_and_are_replayed_in_standard_form(
    server, run, arguments, replayed, their_id
):
    step = Say(
        calls=[{"id": their_id, "function": {"name": "f", "arguments": arguments}}], finish="stop"
    )
    server.script(step, step, "Done.")
    repeatable = tool(repeatable=True)(Spy("f", ran := [], x="integer"))
    async with application(repeatable)(config=server.config()) as app:
        await run(app.agent)
    assert ran == [("f", json.loads(replayed))] * 2
    calls = [message["tool_calls"][0] for message in server.requests[2]["messages"][1::2]]
    assert [call["function"]["arguments"] for call in calls] == [replayed] * 2
    assert len({call["id"] for call in calls} - {"", None}) == 2


SIGNATURE = {"extra_content": {"google": {"thought_signature": "s"}}}


@pytest.mark.parametrize(
    "fields",
    [
        {"reasoning_content": "r"},
        {"reasoning_content": ""},
        {"reasoning": "r", "reasoning_details": [{"type": "reasoning.encrypted", "data": "d"}]},
    ],
)
async def test_reasoning_goes_back_to_its_own_provider_and_no_other(server, run, fields):
    server.script(Say(calls=[wire_call("f", **SIGNATURE)], fields=fields), "Done.", *"abcd")
    base = server.config()["providers"]["mock"] | {"api_key": "k"}
    names = ["mock", "other", "deepseek", "gemini"]
    config = {
        "providers": dict.fromkeys(names, base),
        "agents": {n: {"provider": n} for n in names},
    }
    async with application(Spy("f", []))(config=config) as app:
        for name in ["mock", *names]:
            await run(app.agents[name], conversation_id="c")
    own, saved, other, deepseek, gemini = (body["messages"][1] for body in server.requests[1:])
    expected = {"role": "assistant", "content": None, "tool_calls": [wire_call("f", **SIGNATURE)]}
    assert own == saved == expected | fields
    assert other.keys() == expected.keys()
    assert "extra_content" not in other["tool_calls"][0]
    assert deepseek["reasoning_content"] == ""
    assert "skip_thought_signature_validator" in json.dumps(gemini)


@pytest.mark.parametrize("preset", PRESETS)
async def test_each_preset_sends_its_own_key_and_only_what_was_set(
    server, run, preset, monkeypatch
):
    for other in PRESETS.values():
        monkeypatch.setenv(other.get("api_key_env", "UNUSED"), f"key-of-{other.get('api_key_env')}")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Leak: 1\nAuthorization: Bearer leak")
    monkeypatch.setenv("OPENAI_ORG_ID", "leak")
    server.script(Call("f"), "Done.")
    async with application(Spy("f", []))(config=server.config(preset=preset)) as app:
        assert (await run(app.agent)).text == "Done."
    variable = PRESETS[preset].get("api_key_env")
    assert (
        server.headers[0]["Authorization"]
        == f"Bearer {f'key-of-{variable}' if variable else 'none'}"
    )
    assert "leak" not in str(server.headers[0]).lower()
    assert server.requests[0].keys() <= {"model", "messages", "tools", "stream", "stream_options"}


async def test_a_users_preset_can_build_on_ours(server):
    config = {
        "presets": {
            "house": {"preset": "ollama", "base_url": server.url + "?v=1", "system_role": False}
        },
        "providers": {"house": {"params": {"max_completion_tokens": 9}}},
        "agents": {"default": {"system": "Be brief."}},
    }
    server.script("Hi.")
    async with application()(config=config) as app:
        await app.agent.run("Go")
    assert server.paths == ["/v1/chat/completions?v=1"]
    assert server.requests[0]["max_tokens"] == 9
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Be brief.\n\nGo"}]


async def test_a_model_that_only_streams_is_asked_that_way(server):
    server.script(Http(400, {"error": {"message": "This model only support stream mode"}}), "Hi.")
    async with application()(config=server.config()) as app:
        assert (await app.agent.run("Go")).text == "Hi."


@pytest.fixture
def backup():
    with ModelServer() as running:
        yield running


async def test_a_run_falls_back_from_native_to_prompted_and_skips_the_provider_that_is_down(
    server, backup, run
):
    server.script(Call("f", x=1))
    server.respond = lambda body: Events(chunk({"content": "Half"}))
    backup.respond = lambda body: '{"action": "Final Answer", "action_input": "Done."}'
    config = server.config() | {
        "agents": {"default": {"provider": "mock", "fallbacks": ["backup"]}}
    }
    config["providers"]["backup"] = {
        "base_url": backup.url,
        "model": "m",
        "tool_calling": "prompted",
    }
    async with application(Spy("f", ran := [], x="integer"))(config=config) as app:
        assert [(await run(app.agent)).text for _ in range(2)] == ["Done."] * 2
    assert (len(ran), len(server.requests), len(backup.requests)) == (1, 5, 2)
    asked, observed = (message["content"] for message in backup.requests[0]["messages"][-2:])
    assert json.loads(asked) == {"action": "f", "action_input": {"x": 1}}
    assert observed.startswith("Observation: ok")


@pytest.mark.parametrize("index", [{}, {"index": 0}])
async def test_a_signature_can_come_in_a_delta_of_its_own(server, index):
    entries = [
        piece("f", ONE, id="a", **index),
        SIGNATURE | index,
        piece("f", '{"x":2}', id="b", **index),
    ]
    server.script(Events(*(chunk({"tool_calls": [e]}) for e in entries), "[DONE]"), "Done.")
    async with application(Spy("f", [], x="integer"))(config=server.config()) as app:
        _ = [e async for e in app.agent.stream("Go")]
    calls = server.requests[1]["messages"][1]["tool_calls"]
    assert ["extra_content" in call for call in calls] == [True, False]


async def test_reasoning_details_in_pieces_go_back_whole(server):
    parts = [{"text": "a"}, {"text": "b"}, {"signature": "s"}]
    events = [
        chunk({"reasoning_details": [{"type": "reasoning.text", "index": 0, **p}]}) for p in parts
    ]
    server.script(Events(*events, chunk({"tool_calls": [wire_call("f")]}), "[DONE]"), "Done.")
    async with application(Spy("f", []))(config=server.config()) as app:
        _ = [e async for e in app.agent.stream("Go")]
    assert server.requests[1]["messages"][1]["reasoning_details"] == [
        {"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}
    ]


async def test_reasoning_is_not_replayed_to_a_provider_that_rejects_it(server, run):
    server.script(Say(calls=[wire_call("f")], fields={"reasoning_content": "r"}), "Done.")
    async with application(Spy("f", []))(config=server.config(replay_reasoning=False)) as app:
        await run(app.agent)
    assert "reasoning_content" not in server.requests[1]["messages"][1]


async def test_thinking_tokens_outside_the_completion_count(server):
    usage = {"prompt_tokens": 20, "completion_tokens": 198, "total_tokens": 623}
    server.script(Http(200, {"choices": [{"message": {"content": "Hi"}}], "usage": usage}))
    async with application()(config=server.config()) as app:
        assert (await app.agent.run("Go")).usage.total_tokens == 623


async def test_deepseek_stops_thinking_only_for_a_required_call(server):
    server.script(Call("f"), Call("f"))
    request = ChatRequest([Message("user", "Go")], (ToolSpec("f", "", {"type": "object"}),))
    async with application()(config=server.config(preset="deepseek", api_key="k")) as app:
        await app.agent.client.call(request)
        await app.agent.client.call(replace(request, tool_choice="required"))
    assert [body.get("thinking") for body in server.requests] == [None, {"type": "disabled"}]


async def test_ollama_gets_schemas_without_references(server):
    spy = Spy("f", [], box={"$ref": "#/$defs/Box"}, anything=True)
    spy.parameters["$defs"] = {"Box": {"type": "integer"}}
    server.script("Hi.")
    async with application(spy)(config=server.config(preset="ollama")) as app:
        await app.agent.run("Go")
    sent = server.requests[0]["tools"][0]["function"]["parameters"]
    assert sent["properties"] == {"box": {"type": "integer"}, "anything": {}}
