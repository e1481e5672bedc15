"""What a dialect's grammar lets a model write, judged by an independent validator."""

import jsonschema_rs
import pytest

from mainspring import ChatRequest, Message, ToolCall, ToolSpec
from mainspring.prompted.dialects.react_json import REACT_JSON
from mainspring.prompted.dialects.smollm import SMOLLM


def spec(name, **properties):
    return ToolSpec(name, "", {"type": "object", "properties": properties})


BOX = {"type": "object", "properties": {"width": {"type": "integer"}}}
TOOLS = (
    spec("find", id={"type": "string"}),
    spec("refund", boxes={"type": "array", "items": BOX}, notes={"type": "object"}),
)
QUESTION = Message("user", "Where is A-17?")
ANSWER = {"action": "Final Answer", "action_input": "In Rotterdam."}


def allows(dialect, reply, *history, **fields):
    grammar = dialect.grammar(ChatRequest([QUESTION, *history], TOOLS, **fields))
    if tagged := grammar.get("x-tagged-calls"):
        return jsonschema_rs.is_valid(tagged["calls"] or False, reply)
    return jsonschema_rs.is_valid(grammar, reply)


def action(name, **arguments):
    return {"action": name, "action_input": arguments}


def turn(*ended):
    calls = tuple(ToolCall(name) for name, _ in ended)
    results = [
        Message("tool", tool_call_id=call.id, outcome=outcome)
        for call, (_, outcome) in zip(calls, ended, strict=True)
    ]
    return [Message("assistant", tool_calls=calls), *results]


@pytest.mark.parametrize(
    ("reply", "allowed"),
    [
        (action("find", id="A-17"), True),
        ([action("find", id="A-17"), action("refund", boxes=[{"width": 1}])], True),
        (action("refund", notes={"any": "key"}), True),
        (ANSWER, True),
        (action("delete"), False),
        (action("find", id=17), False),
        (action("find", invented="x"), False),
        (action("refund", boxes=[{"invented": 1}]), False),
        ([], False),
        ([action("find")] * 17, False),
    ],
)
def test_only_an_answer_or_calls_that_fit_the_tools_are_allowed(reply, allowed):
    assert allows(REACT_JSON, reply) == allowed


@pytest.mark.parametrize("dialect", [REACT_JSON, SMOLLM])
def test_a_required_call_leaves_no_way_to_answer(dialect):
    assert not allows(dialect, ANSWER, tool_choice="required")


@pytest.mark.parametrize(
    ("history", "callable_tools"),
    [
        ([], {"find", "refund"}),
        (turn(("find", "success")), set()),
        (turn(("find", "raised")), {"find"}),
        (turn(("fnid", "unknown_tool")), {"find", "refund"}),
        (turn(("refund", "unknown")), set()),
        (turn(("refund", "denied")), set()),
        (turn(("refund", "success"), ("refund", "invalid")), set()),
        (turn(("find", "success"), ("refund", "invalid")), {"refund"}),
        ([*turn(("find", "success")), Message("user", "Again.", outcome="invalid")], set()),
        ([*turn(("find", "success")), Message("user", "Refund it.")], {"find", "refund"}),
    ],
)
def test_smollm_gets_one_round_of_calls_and_then_only_retries(history, callable_tools):
    calls = {tool.name: [{"name": tool.name, "arguments": {}}] for tool in TOOLS}

    assert {
        name for name, call in calls.items() if allows(SMOLLM, call, *history)
    } == callable_tools
