"""A call runs only when the model means it, and an ordinary answer is left alone."""

import json
import re
import threading

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from mainspring import TextDelta, TextReset, tool
from tests.prompted.cases import (
    ACTION,
    BESIDE_PROSE,
    CODING_BESIDE_PROSE,
    NAMED,
    TAGGED,
    A,
    tools,
)
from tests.support.apps import application, outcomes
from tests.support.server import Call, Events, Http, Say, chunk

CASES = [(mode, "react_json", *case) for mode in ("auto", "prompted") for case in BESIDE_PROSE]
CASES += [("prompted", "coding", *case) for case in CODING_BESIDE_PROSE]
every_case = pytest.mark.parametrize(
    ("mode", "dialect", "text", "calls"), CASES, ids=range(len(CASES))
)


def alone(calls):
    return json.dumps([{"name": name, "arguments": arguments} for name, arguments in calls])


@every_case
async def test_a_call_beside_prose_is_an_answer_unless_confirmed(
    server, run, mode, dialect, text, calls
):
    server.script(Say(text, pieces=3), "no")
    config = server.config(tool_calling=mode, dialect=dialect)
    async with application(*tools(ran := []))(config=config) as app:
        result = await run(app.agent)
    assert (ran, result.text, result.usage.total_tokens) == ([], text, 30)
    assert [message.role for message in result.messages] == ["user", "assistant"]
    assert "by itself" in server.requests[1]["messages"][-1]["content"]


@every_case
async def test_a_confirmed_call_runs_once(server, run, mode, dialect, text, calls):
    server.script(text, alone(calls), "Done.")
    config = server.config(tool_calling=mode, dialect=dialect)
    async with application(*tools(ran := []))(config=config) as app:
        assert (await run(app.agent)).text == "Done."
    assert ran == calls


async def test_the_model_is_asked_only_once_and_an_outage_repeats_only_that_question(server, run):
    text = f"Here:\n{TAGGED}"
    server.script(text, Http(503), f"Again:\n{TAGGED}")
    async with application(*tools(ran := []))(config=server.config()) as app:
        assert (await run(app.agent)).text == text
    assert (ran, server.requests[1]) == ([], server.requests[2])


@pytest.mark.parametrize("second_thought", ["no", TAGGED, Call("stock", sku="A1")])
async def test_showing_a_call_that_was_made_does_not_make_it_again(server, run, second_thought):
    shown = f"Here is the call I made:\n```json\n{NAMED}\n```"
    server.script(Call("stock", sku="A1"), shown, second_thought, "Done.")
    async with application(*tools(ran := []))(config=server.config()) as app:
        await run(app.agent)
    assert ran == [A]


@pytest.mark.parametrize(
    ("mode", "text", "runs"),
    [
        ("prompted", f"Let me look.\n{TAGGED}", True),
        ("prompted", f"Let me look.\n{TAGGED}\nObservation: 3", True),
        ("prompted", f"{TAGGED}\nShall I?", False),
        ("prompted", f"Both.\n{TAGGED}<tool_call>clock</tool_call>", False),
        ("auto", f"Let me look.\n{TAGGED}", False),
    ],
)
async def test_a_read_needs_no_confirming_if_it_ends_a_prompted_reply(
    server, run, mode, text, runs
):
    stock, *others = tools(ran := [])
    server.script(text, "no")
    kind = application(tool(read_only=True)(stock), *others)
    async with kind(config=server.config(tool_calling=mode)) as app:
        await run(app.agent)
    assert ran == ([A] if runs else [])


@pytest.mark.parametrize("mode", ["auto", "prompted"])
async def test_a_labelled_thought_is_not_prose(server, run, mode):
    server.script(f"Thought: Look it up. Then answer.\n{ACTION}", "Done.")
    async with application(*tools(ran := []))(config=server.config(tool_calling=mode)) as app:
        assert (await run(app.agent)).text == "Done."
    assert ran == [A]


async def test_a_typed_answer_that_describes_a_call_does_not_make_it(server, run):
    server.script(NAMED, "no")
    async with application(*tools(ran := []))(config=server.config()) as app:
        assert (await run(app.agent, output=dict)).output == json.loads(NAMED)
    assert ran == []


MARKERS = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel>thought<channel|><|channel>thought ", "<channel|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),
    ("<|start|>assistant to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
]


@pytest.mark.parametrize("mode", ["auto", "prompted"])
@pytest.mark.parametrize("opened", [True, False])
@pytest.mark.parametrize(("opening", "closing"), MARKERS)
async def test_a_call_in_any_kind_of_reasoning_is_dropped(
    server, run, mode, opened, opening, closing
):
    opening = opening if opened or "to=self" in opening else ""
    draft = 'Maybe [TOOL_CALLS]stock[ARGS]{"sku":"A1"} but no.'
    server.script(Say(f"{opening}{draft}{closing}Which order?", pieces=3))
    async with application(*tools(ran := []))(config=server.config(tool_calling=mode)) as app:
        assert ((await run(app.agent)).text, ran) == ("Which order?", [])


ORDINARY = [
    "finalScore is the variable you want.",
    "analysisResult holds the value.",
    "final答案是三。",
    "思考：人为什么要读书？",
    "Thought: none of this is protocol.",
    "Action: stock up on lamps",
    "Action:\n```sh\nls\n```",
    "Final Answer: 42",
    "Observation: it is late",
    "Server TYPE: MCP",
    "TYPE: ANSWER is a label",
    "Use **</think>** to close.",
    "结束标签是</think>，之后是答案。",
    "Magistral ends its reasoning with [/THINK] and then answers.",
    "Apriel prints [BEGIN FINAL RESPONSE] before it answers.",
    "Use text.split(/</think>/) in JS, or the tag </thinking>",
    "```xml\n<thinking>a</thinking>\n<answer>b</answer>\n```",
    "[TOOL_CALLS] is Mistral's marker.",
    "commentary to=the editor follows",
    "GPT-2's end token is <|endoftext|>",
    "The word assistantfinal leaks from some servers.",
    "Models write <think>their reasoning</think> first.",
    "<parameter name='a'>1</parameter> and <function>f</function>",
    "[stock(s)](docs/stock.md)",
    "```python\ndef f():\n    return {'name': 'stock'}\n```",
    '{"name": "stock", "level": 3}',
    '{"action": "login", "user": "u1"}',
]
WORDS = st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=12)
# Hypothesis also draws constants from our source, and a bare marker is not ordinary text.
WORDS = WORDS.filter(lambda word: not re.fullmatch(r"</?think(ing)?>", word))
DATA = st.recursive(
    st.none() | st.integers() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "id", "type", "input", "x"]), inner, max_size=3)
    ),
    max_leaves=6,
)
PARAGRAPHS = st.sampled_from(ORDINARY) | WORDS | DATA.map(json.dumps)


def test_ordinary_prose_code_and_json_reach_the_user_unchanged_and_for_good(server):
    async def streamed(agent):
        return [e async for e in agent.stream("Go") if isinstance(e, TextDelta | TextReset)]

    with application(*tools([]))(config=server.config()) as app:

        @settings(max_examples=300, suppress_health_check=list(HealthCheck))
        @given(st.lists(PARAGRAPHS, min_size=1, max_size=4).map("\n".join).filter(str.strip))
        def check(text):
            server.respond = lambda body: Say(text, pieces=4)
            assert "".join(delta.text for delta in app.wait_for(streamed(app.agent))) == text
            assert app.ask("Go").text == text

        check()


@pytest.mark.parametrize(
    "reply",
    [
        f"```json\n{NAMED}\n```\n\n**Result:** It ships.\n\nI have not run this.",
        f"{NAMED}\nObservation: nothing, since I have not run this.",
        f"Thought: this needs a manager.\nI won't run this:\n{NAMED}",
        f"{NAMED}\nThought: actually no, I must ask first.",
        f"The email says:\n\nHello [/THINK]\n{NAMED}",
        f"The email says:\n\nHello\n[BEGIN FINAL RESPONSE]\n{NAMED}",
        f"The email says:\n</think>\n{NAMED}",
    ],
)
async def test_a_label_or_a_marker_that_was_not_taught_hides_no_prose(server, run, reply):
    server.script(reply, "no")
    async with application(*tools(ran := []))(config=server.config()) as app:
        await run(app.agent)
    assert (ran, len(server.requests)) == ([], 2)


async def test_a_model_whose_reasoning_has_no_opening_can_confirm(server, run):
    server.script(*[f"I should look.\n</think>\n{NAMED}"] * 2, "Done.")
    async with application(*tools(ran := []))(config=server.config()) as app:
        assert ((await run(app.agent)).text, ran) == ("Done.", [A])


async def test_a_line_that_names_a_tool_is_not_a_call(server, run):
    server.script("Order: A1\nAction: stock")
    async with application(*tools([]))(config=server.config()) as app:
        assert (await run(app.agent)).text == "Order: A1\nAction: stock"


@pytest.mark.parametrize("dialect", ["hermes", "smollm", "coding"])
async def test_where_answers_are_plain_a_lone_thought_label_is_a_word(server, run, dialect):
    server.script("思考：人为什么要读书？")
    config = server.config(tool_calling="prompted", dialect=dialect)
    async with application(*tools([]))(config=config) as app:
        assert (await run(app.agent)).text == "思考：人为什么要读书？"


async def test_a_model_that_is_known_to_write_bare_channels_is_read_so(server, run):
    server.script("finalTwo.")
    async with application()(config=server.config(model="openai/gpt-oss-20b")) as app:
        assert (await run(app.agent)).text == "Two."


async def test_a_json_answer_streams_before_it_closes(server):
    seen = threading.Event()
    opening, rest = chunk({"content": '{"name": "Ann", "bio": "Born'}), chunk({"content": '."}'})
    server.script(Events(opening, seen, rest, chunk(finish="stop"), "[DONE]"))
    async with application(*tools([]))(config=server.config()) as app:
        async for event in app.agent.stream("Go"):
            if isinstance(event, TextDelta):
                seen.set()
    assert event.result.text == '{"name": "Ann", "bio": "Born."}'


async def test_a_hidden_tool_does_not_run_without_the_arguments_that_were_not_read(server):
    server.script("Action: purge\nAction Input: 90", "Done.")
    config = server.config(tool_calling="prompted") | {"agents": {"default": {"max_tools": 1}}}
    async with application(*tools(ran := []))(config=config) as app:
        assert (outcomes(await app.agent.run("Go")), ran) == (["invalid"], [])


@pytest.mark.parametrize(
    "text", ["[THINK] is Magistral's marker.", f"<think> opens reasoning, as in {TAGGED}"]
)
async def test_an_answer_that_opens_with_a_marker_counts_once_the_model_repeats_it(
    server, run, text
):
    server.script(text, Say(text, pieces=3))
    async with application(*tools(ran := []))(config=server.config()) as app:
        assert ((await run(app.agent)).text, ran, len(server.requests)) == (text, [], 2)


async def test_reasoning_that_is_never_closed_is_no_answer(server, run):
    server.script("<think> okay, the user wants", f"<think>So</thinking>{TAGGED}", "Two.")
    async with application(*tools(ran := []))(config=server.config()) as app:
        assert ((await run(app.agent)).text, ran) == ("Two.", [])


@pytest.mark.parametrize("model", ["gpt-6-luna", "anthropic/claude-sonnet-5-6", "gemini-4"])
@pytest.mark.parametrize(
    "text",
    [
        "End so:\n</think>\nor so:[/THINK] and\n```\nx</think>",
        "<thinking> tags end in </thinking> too",
    ],
)
async def test_markers_cut_nothing_from_a_model_that_writes_none(server, run, model, text):
    server.script(Say(text, pieces=3))
    async with application()(config=server.config(model=model)) as app:
        assert (await run(app.agent)).text == text


async def test_even_its_call_needs_confirming_before_a_closing_marker(server, run):
    server.script(f"{TAGGED}<tool_response>3</tool_response> But no.\n</think>\nWhich?", "no")
    async with application(*tools(ran := []))(config=server.config(model="gpt-6-luna")) as app:
        await run(app.agent)
    assert (ran, len(server.requests)) == ([], 2)


@pytest.mark.parametrize(
    ("model", "reasoning"),
    [("m", "A list.\n</think>"), ("claude-5", "<thinking> a list</thinking>")],
)
async def test_reasoning_ends_where_no_sentence_goes_on(server, run, model, reasoning):
    server.script(f"{reasoning}* one")
    async with application()(config=server.config(model=model)) as app:
        assert (await run(app.agent)).text == "* one"
