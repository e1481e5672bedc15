"""One way of teaching tools in a prompt, and of writing history as text."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mainspring.messages.parts import ToolCall
from mainspring.messages.turn import ChatRequest, Schema, ToolSpec
from mainspring.prompted.text_format import TextFormat
from mainspring.support.schema import inline_references
from mainspring.support.text import to_json


@dataclass(frozen=True, slots=True, kw_only=True)
class Wording:
    """A dialect in one language."""

    prompt: str  # `{tools}` stands for the tools
    role: str = ""  # opens the prompt when the agent has no system text
    cue: str = ""  # follows a turn's results
    error_cue: str = ""  # follows them instead when a call could not be run as written
    must_call: str = ""  # follows the prompt when a call is required


def observation(text: str) -> str:
    return f"Observation: {text}"


def describe(tool: ToolSpec) -> Schema:
    parameters = inline_references(tool.parameters)
    return {"name": tool.name, "description": tool.description, "parameters": parameters}


def tools_as_json(tools: Sequence[ToolSpec]) -> str:
    return "\n".join(to_json(describe(tool)) for tool in tools)


@dataclass(frozen=True, slots=True, kw_only=True, eq=False)
class Dialect:
    """How a model without function calling is told about tools, and about their results."""

    name: str
    wordings: Mapping[str, Wording]  # by language; "en" is required
    write_calls: Callable[[Sequence[ToolCall]], str]
    write_answer: Callable[[str], str] = str
    write_result: Callable[[str], str] = observation  # gets one line, with no control tokens
    write_tools: Callable[[Sequence[ToolSpec]], str] = tools_as_json
    grammar: Callable[[ChatRequest], Schema] | None = None  # for constrained decoding
    formats: Sequence[TextFormat] = ()  # read only under this dialect
    prose_formats: Sequence[TextFormat] = ()  # and these only when it was really taught
