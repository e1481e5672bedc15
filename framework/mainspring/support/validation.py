"""Checking a model's arguments against a tool's schema."""

import itertools
from typing import Any, TypeVar

from pydantic import ValidationError

from mainspring._internal.branching import check_branches
from mainspring.messages.turn import Schema
from mainspring.support.schema import alternatives, children, types_of
from mainspring.support.text import from_json

T = TypeVar("T")

MAX_PROBLEMS = 5
MAX_PROBLEM_CHARS = 300


class InvalidArguments(Exception):
    """The text tells the model what to correct."""


class SchemaCheck:
    """Validates JSON data against a JSON Schema."""

    def __init__(self, schema: Schema) -> None:
        import jsonschema_rs  # 8 MB, which valid calls to functions never need

        check_branches(schema)
        self._schema = schema
        self._validator = jsonschema_rs.validator_for(schema, offline=True)

    def checked(self, arguments: T) -> T:
        """`arguments`, with a quoted "15" read as 15 where the schema allows no string."""
        if self._validator.is_valid(arguments):
            return arguments
        root = self._schema
        unquoted: T = _unquote(arguments, alternatives(root, root), root)
        errors = itertools.islice(self._validator.iter_errors(unquoted), MAX_PROBLEMS)
        if problems := [_problem(error.instance_path, error.message) for error in errors]:
            raise InvalidArguments("; ".join(problems))
        return unquoted


def explain(invalid: ValidationError) -> str:
    problems = invalid.errors(include_input=False, include_url=False)[:MAX_PROBLEMS]
    return "; ".join(_problem(problem["loc"], problem["msg"]) for problem in problems)


def _problem(path: Any, message: str) -> str:
    if len(message) > MAX_PROBLEM_CHARS:  # it opens with the value, which may be a long secret
        message = "the value is not what the schema allows"
    return f"{'.'.join(map(str, path))}: {message}" if path else message


def _unquote(value: Any, schemas: list[Schema], root: Schema) -> Any:
    if isinstance(value, str) and (types := types_of(schemas)) and "string" not in types:
        try:
            value = from_json(value.lower() if value in ("True", "False") else value)
        except ValueError:
            return value
    if isinstance(value, dict):
        return {k: _unquote(v, children(schemas, k, root), root) for k, v in value.items()}
    if isinstance(value, list):
        return [_unquote(v, children(schemas, i, root), root) for i, v in enumerate(value)]
    return value
