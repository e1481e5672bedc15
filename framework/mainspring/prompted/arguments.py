"""A call's arguments, where the text alone does not settle them and the tool's schema does."""

import re
from typing import Any

from mainspring.messages.turn import Schema
from mainspring.prompted.loose_json import BadJson, parse_loose
from mainspring.support.schema import alternatives, children, types_of

_NOTHING = ("", "none", "null", "n/a", "无")


def as_arguments(value: Any, schema: Schema) -> dict[str, Any]:
    """An object as it is or encoded twice; a plain value fills the one required parameter."""
    required = schema.get("required", ())
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_loose(value)
    if isinstance(value, dict):
        return value
    if value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING):
        return {}
    names = "|".join(map(re.escape, schema.get("properties", ())))
    labelled = isinstance(value, str) and re.match(rf"\W?(?:{names})\W?\s*[=:：>]", value)
    if len(required) != 1 or labelled:
        raise BadJson("the arguments must be a JSON object")
    return {required[0]: value}


def typed(text: str, key: str, schema: Schema) -> Any:
    """A value from a format that has no quotes. It stays text wherever text is allowed."""
    types = types_of(children(alternatives(schema, schema), key, schema))
    if "string" in types:
        return None if "null" in types and text in ("null", "None") else text
    try:
        return parse_loose(text)
    except BadJson:
        return text
