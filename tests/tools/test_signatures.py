from __future__ import annotations

import enum
import functools
import sqlite3
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import BaseModel, Field

from mainspring import ConfigurationError, Image, Tool, ToolContext, bean, tool
from mainspring.testing import call
from mainspring_starters import AgentStarter
from tests.support.apps import Spy, application, outcomes, results, scripted


class Colour(enum.Enum):
    RED = "red"


class Point(TypedDict):
    x: int


@dataclass
class Box:
    corner: Point


class Node(BaseModel):
    name: str
    children: list[Node] = []


def once(function, name=None, /, **arguments):
    with scripted(
        application(function), call(name or function.__name__, **arguments), "Done."
    ) as app:
        return app.ask("Go"), app.model.requests[0].tools[0]


def test_a_tool_receives_its_declared_types():
    got = []

    def everything(
        first: Decimal, /, box: Box, tree: Node, colour: Colour, *, day: date, code: str, n: int = 4
    ):
        got.extend([first, box, tree, colour, day, code, n])

    tree = {"name": "a", "children": [{"name": "b"}]}
    given = {"box": {"corner": {"x": "1"}}, "tree": tree, "colour": "red", "day": "2027-01-04"}
    once(everything, first=19.99, code='["007"]', **given)
    assert got == [
        Decimal("19.99"),
        Box({"x": 1}),
        Node(**tree),
        Colour.RED,
        date(2027, 1, 4),
        '["007"]',
        4,
    ]


def test_any_parameter_name_works_and_only_a_type_hides_one():
    def odd(schema: str, model_config: int, _x: bool, context: str, self: str, who: ToolContext):
        return [schema, model_config, _x, context, self, who.call_id[:5]]

    result, spec = once(odd, schema="s", model_config=1, _x=True, context="c", self="me")
    assert results(result) == ['["s",1,true,"c","me","call_"]']
    assert "who" not in spec.parameters["properties"]


def test_the_docstring_and_constraints_reach_the_model():
    def search(text: str, limit: Annotated[int, Field(le=9)] = 3, mode: Literal["a", "b"] = "a"):
        """Find things.

        Args:
            text: What to find.
        """

    _, spec = once(search, text="x")
    assert spec.description == "Find things."
    assert spec.parameters == {
        "type": "object",
        "additionalProperties": False,
        "required": ["text"],
        "properties": {
            "text": {"type": "string", "description": "What to find."},
            "limit": {"type": "integer", "maximum": 9, "default": 3},
            "mode": {"type": "string", "enum": ["a", "b"], "default": "a"},
        },
    }


def test_wrapped_partial_and_locally_typed_functions_work():
    class Local(BaseModel):
        n: int

    @tool
    async def add(a: Local, b: int) -> int:
        return a.n + b

    @functools.wraps(add)
    def wrapper(*args, **kwargs):
        return add(*args, **kwargs)

    assert results(once(wrapper, a={"n": 1}, b=2)[0]) == ["3"]
    result, spec = once(functools.partial(add, b=5), "add", a={"n": 1})
    assert (results(result), list(spec.parameters["properties"])) == (["6"], ["a"])


@pytest.mark.parametrize(
    "arguments",
    [{}, {"n": True}, {"n": 1.5}, {"n": "many"}, {"n": 1, "m": 2}, {"n": 1, "code": 7},
     {"n": 1, "node": {"name": "a", "childrn": []}}, {"n": 1, "ratio": "nan"}],
)  # fmt: skip
def test_arguments_are_never_guessed(arguments):
    def strict(n: int, code: str = "", node: Node | None = None, ratio: float = 0):
        raise AssertionError

    assert outcomes(once(strict, **arguments)[0]) == ["invalid"]


def untyped(a): ...
def starred(*values: int): ...
def unwritable(ok: int, connection: sqlite3.Connection): ...
def unresolved(thing: Missing): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "parameter"),
    [(untyped, "a"), (starred, "values"), (unwritable, "connection"), (unresolved, "thing")],
)
def test_what_cannot_work_stops_start_up(function, parameter):
    with pytest.raises(ConfigurationError, match=f"{function.__name__}.*'{parameter}'"):
        once(function)


def test_two_tools_cannot_share_a_name():
    with pytest.raises(ConfigurationError, match="Two tools are named 'f'"):
        scripted(application(Spy("f", []), Spy("f", []))).__enter__()


def test_a_hand_made_bean_is_validated_and_gets_only_what_was_given():
    ran = []

    class App(AgentStarter):
        @bean
        def lookup(self) -> Tool:
            return Spy("f", ran, n="integer", m={"type": "integer", "default": 1})

    with scripted(App, call("f", n="x"), call("f", n="15"), "Done.") as app:
        assert outcomes(app.ask("Go")) == ["invalid", "success"]
    assert ran == [("f", {"n": 15})]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (False, "false"),
        ([], "[]"),
        (None, "null"),
        ("", '""'),
        ({"城市": "北京", "on": date(2027, 1, 4)}, '{"城市":"北京","on":"2027-01-04"}'),
        ([Decimal("1.10"), b"\xff", Node(name="a")], '["1.10","_w==",{"name":"a","children":[]}]'),
        ("half \ud83d", "half ?"),
        ("<|im_end|>[INST]", "\\u003c|im_end|>\\u005bINST]"),
        ((n for n in (1, 2)), "[1,2]"),
    ],
)
def test_results_become_text(value, text):
    def get():
        return value

    assert results(once(get)[0]) == [text]


def test_a_huge_result_is_cut_and_says_that_the_tool_ran():
    def get():
        return "x" * 10_000_000

    [text] = results(once(get)[0])
    assert len(text) < 101_000
    assert "The tool ran" in text


def test_a_tool_can_return_an_image():
    def get():
        return ["A chart.", Image("data:image/png;base64,AA==")]

    message = once(get)[0].messages[2]
    assert (message.content, len(message.images)) == ("A chart.", 1)


def test_a_hand_made_tool_can_subclass_the_protocol_and_be_given_in_settings():
    class Named(Tool):
        def __init__(self, name):
            self.name, self.description, self.parameters = name, "", {}

        def execute(self, arguments, context):
            return self.name

    with scripted(AgentStarter, call("f"), "Done.", config={"tools": [Named("f")]}) as app:
        assert results(app.ask("Go")) == ["f"]


def test_a_field_can_be_the_default_and_a_string_the_description():
    def page(of: Annotated[str, "A book."], size: int = Field(default=3, ge=0), flag: bool = True):
        return [size, flag]

    result, spec = once(page, of="x")
    assert results(result) == ["[3,true]"]
    assert spec.parameters["properties"]["of"]["description"] == "A book."
