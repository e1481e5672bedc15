"""The in-process client, on a real 360M model: too small to choose tools, enough for plumbing."""

import asyncio
import json
import os
import subprocess
import sys

import pytest
from huggingface_hub import snapshot_download

from mainspring import (
    ChatRequest,
    ConfigurationError,
    ContextOverflowError,
    Image,
    Message,
    ModelError,
    ModelUnavailableError,
    Provider,
    ToolSpec,
    ToolsUnsupportedError,
)
from mainspring_starters.local.client import LocalChatClient

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"

pytestmark = pytest.mark.timeout(900)  # the first run downloads the model

ASK_AND_EXIT = """
import asyncio, sys
from mainspring import ChatRequest, Message, Provider
from mainspring_starters.local.client import LocalChatClient

async def main():
    async with LocalChatClient(Provider.model_validate_json(sys.argv[1])) as client:
        request = ChatRequest([Message("system", "Hi"), Message("user", "Hi")])
        print((await client.call(request)).usage.output_tokens)

asyncio.run(main())
"""


def provider(**fields):
    defaults = {"name": "laptop", "model": MODEL, "params": {"temperature": 0, "max_tokens": 12}}
    return Provider(**defaults | fields)


def asking(question, **fields):
    return ChatRequest([Message("system", "Be brief."), Message("user", question)], **fields)


def an_endless_story():
    schema = {"type": "array", "items": {"const": "and then"}, "minItems": 900}
    return asking("Tell a story.", output_schema=schema, params={"max_tokens": 7000})


def ask_in_new_process(settings, **environment):
    return subprocess.run(
        [sys.executable, "-c", ASK_AND_EXIT, settings.model_dump_json()],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
    )


@pytest.fixture(scope="module")
def client():
    shared = LocalChatClient(provider())
    asyncio.run(shared.prepare())
    yield shared
    asyncio.run(shared.__aexit__())


async def test_streamed_text_is_the_answer_and_usage_is_counted(client):
    deltas = asyncio.Queue()
    response = await client.call(asking("What is the capital of France?"), deltas.put)

    pieces = [deltas.get_nowait().text for _ in range(deltas.qsize())]
    assert "Paris" in response.message.content
    assert len(pieces) > 1
    assert "".join(pieces) == response.message.content
    assert response.finish_reason == "stop"
    assert response.usage.input_tokens > response.usage.output_tokens > 0


async def test_a_requests_params_are_laid_over_the_providers(client):
    response = await client.call(asking("Tell a story.", params={"max_tokens": 2}))

    assert (response.finish_reason, response.usage.output_tokens) == ("length", 2)


async def test_a_schema_holds_the_answer_in_its_own_order(client):
    schema = {
        "type": "object",
        "properties": {"z": {"const": "北京"}, "a": {"type": "boolean"}},
        "required": ["a", "z"],
        "additionalProperties": False,
    }
    response = await client.call(asking("Hi", output_schema=schema, params={"max_tokens": 30}))

    assert response.message.content.startswith('{"z": "北京", "a": ')
    assert isinstance(json.loads(response.message.content)["a"], bool)


async def test_concurrent_calls_each_get_their_own_answer(client):
    requests = [asking("Hi", output_schema={"const": word}) for word in ("one", "two", "three")]
    responses = await asyncio.gather(*map(client.call, requests))

    assert [json.loads(r.message.content) for r in responses] == ["one", "two", "three"]


async def test_cancelling_a_call_frees_the_model(client):
    began = asyncio.Queue()
    story = asyncio.create_task(client.call(an_endless_story(), began.put))
    await began.get()
    story.cancel()

    async with asyncio.timeout(100):  # the story would take many minutes
        response = await client.call(asking("Hi", output_schema={"const": "ok"}))
    assert story.cancelled()
    assert response.message.content == '"ok"'


async def test_the_loop_runs_while_the_model_writes(client):
    call = asyncio.create_task(client.call(asking("Count to twenty.")))
    turns = 0
    while not call.done():
        turns += 1
        await asyncio.sleep(0.001)

    assert turns > 3 * call.result().usage.output_tokens


async def test_a_prompt_past_the_context_is_an_overflow(client):
    with pytest.raises(ContextOverflowError, match="8192"):
        await client.call(asking("far too long " * 4000))


async def test_a_schema_that_cannot_be_compiled_fails_only_its_call(client):
    with pytest.raises(ModelError, match="Invalid type: colour"):
        await client.call(asking("Hi", output_schema={"type": "colour"}))

    assert (await client.call(asking("Hi", output_schema={"const": 1}))).message.content == "1"


async def test_a_reply_is_bounded_by_the_providers_timeout():
    async with LocalChatClient(provider(timeout=0.05)) as client:
        with pytest.raises(ModelUnavailableError, match=r"providers\.laptop\.timeout"):
            await client.call(an_endless_story())


async def test_closing_ends_a_call_in_flight():
    began = asyncio.Queue()
    async with LocalChatClient(provider()) as client:
        story = asyncio.create_task(client.call(an_endless_story(), began.put))
        await began.get()

    with pytest.raises(ModelError, match="was closed"):
        await story


def test_only_the_first_start_prepares_and_neither_needs_the_hub(client, tmp_path):
    settings = provider(params={"max_tokens": 1}, options={"cache_dir": str(tmp_path)})

    first = ask_in_new_process(settings, HF_HUB_OFFLINE="1")
    second = ask_in_new_process(settings, HF_HUB_OFFLINE="1")

    assert "Quantising" in first.stderr
    assert (first.stdout, second.stdout, second.stderr) == ("1\n", "1\n", "")


async def test_closing_part_way_through_quantising_keeps_no_weights(client, tmp_path):
    folder = snapshot_download(MODEL, allow_patterns="config.json", local_files_only=True)
    settings = provider(model=folder, options={"cache_dir": str(tmp_path)})
    async with LocalChatClient(settings) as unprepared:
        preparing = asyncio.create_task(unprepared.prepare())
        while not preparing.done() and not any(tmp_path.glob("*.partial")):
            await asyncio.sleep(0.01)

    with pytest.raises(ModelError, match="was closed"):
        await preparing
    assert {path.suffix for path in tmp_path.iterdir()} <= {".partial", ".lock"}


async def test_a_folder_without_a_model_says_what_is_missing(tmp_path):
    settings = provider(model=str(tmp_path), options={"cache_dir": str(tmp_path / "kept")})
    async with LocalChatClient(settings) as client:
        with pytest.raises(ModelError, match=r"needs config\.json"):
            await client.call(asking("Hi"))


async def test_starting_fetches_and_writes_nothing(tmp_path):
    async with LocalChatClient(provider(model="no/model", options={"cache_dir": str(tmp_path)})):
        pass

    assert not any(tmp_path.iterdir())


async def test_tools_and_images_are_refused_rather_than_dropped(client):
    with pytest.raises(ToolsUnsupportedError, match="tool_calling: prompted"):
        await client.call(asking("Hi", tools=(ToolSpec("f", "", {}),)))
    with pytest.raises(ModelError, match="text only"):
        await client.call(ChatRequest([Message("user", images=(Image("data:image/png;base64,"),))]))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"options": {"quantisation": "Q4K"}}, r"laptop\.options\.quantisation.*'quantization'"),
        ({"options": {"quantization": "Q9"}}, r"laptop\.options\.quantization.*Q6K"),
        ({"params": {"temprature": 0}}, r"laptop\.params\.temprature.*'temperature'"),
        ({"model": ""}, r"laptop\.model"),
    ],
)
def test_a_wrong_setting_is_named(fields, message):
    with pytest.raises(ConfigurationError, match=message):
        LocalChatClient(provider(**fields))


def test_a_missing_extra_gives_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "mistralrs", None)

    with pytest.raises(ConfigurationError, match=r"pip install '\.\[local\]'"):
        LocalChatClient(provider())
