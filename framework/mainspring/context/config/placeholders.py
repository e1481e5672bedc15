"""`${VAR}` and `${VAR:default}` in settings."""

import re
from collections.abc import Mapping
from typing import Any

from mainspring.context.config.untyped import Untyped

_PLACEHOLDER = re.compile(r"\$\$\{|\$\{(\w+)(?::((?:[^{}]|\{[^{}]*\})*))?\}")


class Unresolved(str):
    """The name of a variable that is not set: an error only once the setting is needed."""

    __slots__ = ()


def expand(value: Any, variables: Mapping[str, str], used: set[str]) -> Any:
    """`value` with its placeholders filled. The names that filled them are added to `used`."""
    if isinstance(value, dict):
        return {str(key): expand(item, variables, used) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, variables, used) for item in value]
    if not isinstance(value, str) or "${" not in value:
        return value

    def fill(match: re.Match[str]) -> str:
        name, default = match.groups()
        if name is None:
            return "${"
        used.add(name)
        if default is None:
            return variables[name]
        return variables.get(name) or _PLACEHOLDER.sub(fill, default)

    try:
        filled = _PLACEHOLDER.sub(fill, value)
    except KeyError as missing:
        return Unresolved(missing.args[0])
    return Untyped(filled) if _PLACEHOLDER.fullmatch(value) else filled


def without_unresolved(values: dict[str, Any]) -> dict[str, Any]:
    """The values less those whose `${VARIABLE}` is not set."""
    return {
        key: without_unresolved(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if not isinstance(value, Unresolved)
    }
