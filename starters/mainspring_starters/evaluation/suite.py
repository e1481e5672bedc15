"""An evaluation file. A mistake in it is an error, never a lower score."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from mainspring import Config, ConfigurationError
from mainspring.context import Layer, Settings, bind, read_yaml
from mainspring.messages import suggest
from mainspring.support import InvalidArguments, SchemaCheck
from mainspring.tools import ManagedTool

_OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Texts = Annotated[list[Text], _OneOrMore]


class ExpectedCall(Settings):
    tool: Text
    arguments: dict[str, Any] = {}  # those left out may have any value
    result: Any = "Done."  # what the model is told, unless the tool really runs

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"tool": value} if isinstance(value, str) else value


class Case(Settings):
    question: Text
    calls: Annotated[list[ExpectedCall] | None, _OneOrMore] = None  # these, and no others
    ordered: bool = False
    answer: Texts = []  # each is in the answer

    @model_validator(mode="after")
    def _expects_something(self) -> Self:
        if self.calls is None and not self.answer:
            raise ValueError("give `calls`, `answer` or both; `calls: []` expects no call")
        return self


class Suite(Settings):
    version: Literal[1] = 1
    agent: Text = "default"
    principal: Text | None = None
    roles: Texts = []
    providers: Texts = []
    dialects: Texts = []
    execute: Texts = []  # the tools that really run
    threshold: Annotated[float, Field(ge=0, le=1)] = 1
    cases: Annotated[list[Case], Field(min_length=1)]

    @model_validator(mode="after")
    def _roles_have_an_owner(self) -> Self:
        if self.roles and not self.principal:
            raise ValueError("`roles` needs `principal`")
        return self


def load_suite(path: Path) -> Suite:
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise ConfigurationError(
            f"{path}: give a mapping, with the questions listed under `cases`."
        )
    # This layer only names the file in errors. A question may hold `${...}`, which stays text.
    keys = dict.fromkeys([*Suite.model_fields, *map(str, document)])
    return bind(Config([Layer(str(path), keys)], variables={}), (), Suite, document)


def check_tools(suite: Suite, path: Path, tools: Mapping[str, ManagedTool]) -> None:
    """Refuse an expectation that no model could meet."""
    expected = [(f"{path}: execute", ExpectedCall(tool=name)) for name in suite.execute]
    for index, case in enumerate(suite.cases):
        expected += [(f"{path}: cases.{index}.calls", call) for call in case.calls or ()]
    for where, call in expected:
        if call.tool not in tools:
            hint = suggest(call.tool, tools)
            raise ConfigurationError(f"{where}: the agent has no tool '{call.tool}'. {hint}")
        try:
            SchemaCheck(tools[call.tool].spec.parameters | {"required": []}).checked(call.arguments)
        except InvalidArguments as problem:
            raise ConfigurationError(f"{where}: {call.tool}: {problem}.") from None
