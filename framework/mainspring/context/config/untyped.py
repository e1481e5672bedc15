"""Settings that came from the environment, where everything is a string."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from mainspring.support.text import from_json


class Untyped(str):
    """Text that may stand for a number or a boolean. A typed field decides for itself."""

    __slots__ = ()


def from_variable(text: str) -> Any:
    """Lists and mappings are written as JSON."""
    return _typed(Untyped(text)) if text.startswith(("[", "{")) else Untyped(text)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _typed(item) for key, item in value.items()}
    if isinstance(value, Untyped):
        try:
            return from_json(value)
        except ValueError:
            return str(value)
    return value


# A mapping with no schema, in which `0.6` from the environment must still become a number.
FreeForm = Annotated[dict[str, Any], BeforeValidator(_typed)]
