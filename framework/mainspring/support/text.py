"""Text on its way to or from a model."""

import json
import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NoReturn

import pydantic_core

_EXACT_DIGITS = 15

MAX_NESTING = 64
MAX_REPLY_CHARS = 16_000_000
MAX_CALLS = 10_000  # in one reply

_SPECIAL_TOKEN = re.compile(
    r"<(?=/?[|｜][^<>\n]{1,60}>"
    r"|/?(?:s|think|tool_call|tool_response|start_of_turn|end_of_turn|eos|bos)>|</?SYS>>)"
    r"|\[(?=/?(?:INST|SYSTEM_PROMPT|TOOL_CALLS|TOOL_RESULTS|AVAILABLE_TOOLS)\])"
)


def to_json(value: Any, fallback: Callable[[Any], Any] | None = None) -> str:
    """The one encoder for results, arguments and records. Chinese stays readable."""
    return pydantic_core.to_json(
        value, bytes_mode="base64", inf_nan_mode="strings", fallback=fallback
    ).decode()


def from_json(text: str) -> Any:
    """Strict JSON: what could be read in two ways, or not be written back, is a `ValueError`."""
    try:
        value = _DECODER.decode(text)
    except RecursionError:
        raise ValueError(f"nested more than {MAX_NESTING} deep") from None
    if text.count("{") + text.count("[") > MAX_NESTING:
        _check_nesting(value, MAX_NESTING)
    if "\\ud" in text or "\\uD" in text:
        to_json(value)  # refuses half of a surrogate pair
    return value


def well_formed(text: str) -> str:
    """`text` without lone surrogates, which no encoder takes."""
    return text if text.isascii() else text.encode(errors="replace").decode()


ESCAPES = ("\\u003c", "\\u005b")  # what `defuse` writes


def defuse(text: str) -> str:
    """Escape chat templates' control tokens, so that data cannot open a turn of its own."""
    if "<" not in text and "[" not in text:
        return text
    return _SPECIAL_TOKEN.sub(lambda token: f"\\u{ord(token[0]):04x}", text)


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is given twice")
    return members


def exact_float(text: str) -> float:
    """An amount must not change on its way to a tool."""
    number = float(text)
    if not math.isfinite(number):
        _refuse(text)
    if len(text) > _EXACT_DIGITS and Decimal(text) != Decimal(repr(number)):
        raise ValueError(f"{text[:80]} has too many digits for a number; round it, or quote it")
    return number


def _refuse(text: str) -> NoReturn:
    raise ValueError(f"{text} is not a JSON number")


def _check_nesting(value: Any, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise ValueError(f"nested more than {MAX_NESTING} deep")
        for child in value.values() if isinstance(value, dict) else value:
            _check_nesting(child, room - 1)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_float=exact_float, parse_constant=_refuse, strict=False
)
