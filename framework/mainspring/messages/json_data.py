"""An application's own data, in a form that every store gives back unchanged."""

import json
from collections.abc import Mapping
from typing import Any

MAX_JSON_CHARS = 1_000_000


def json_object(value: object, what: str) -> dict[str, Any]:
    """A copy of `value`, which must be JSON data: a tuple or a date would come back changed."""
    if value is None:
        return {}
    if not isinstance(value, Mapping):
        raise TypeError(f"{what} must be a dict, not {type(value).__name__}.")
    try:
        text = json.dumps(dict(value), allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"{what} must be JSON data. {error}.") from None
    if len(text) > MAX_JSON_CHARS:
        raise TypeError(f"{what} must fit in {MAX_JSON_CHARS:,} characters of JSON.")
    copy: dict[str, Any] = json.loads(text)
    if changed := [key for key in value if key not in copy or copy[key] != value[key]]:
        raise TypeError(
            f"{what} must be JSON data, with lists for tuples and text for keys: {changed[0]!r}."
        )
    return copy
