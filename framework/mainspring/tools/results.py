"""What a tool returned, as text for the model."""

from dataclasses import replace
from typing import Any

from mainspring.messages.message import Image, Outcome
from mainspring.support.log import Log
from mainspring.support.redaction import MASK, Redactor, whereabouts
from mainspring.support.text import ESCAPES, defuse, to_json, well_formed
from mainspring.tools.call_context import ToolResult

log = Log(__name__)

# A secret that straddles the cut must be masked before the cut is made.
_REDACTION_MARGIN = 10_000


class MaskedText(str):
    """A result in which the tool has itself masked a secret."""

    __slots__ = ()


def encode_result(value: Any, redactor: Redactor, max_chars: int) -> ToolResult:
    """An `Image`, alone or in a list, is shown to the model as a picture."""
    items = value if isinstance(value, list | tuple) else [value]
    if images := tuple(item for item in items if isinstance(item, Image)):
        rest = [item for item in items if not isinstance(item, Image)]
        value = rest[0] if len(rest) == 1 else rest or "The tool returned the attached images."
    try:
        text = value if type(value) in (str, MaskedText) else to_json(value)
    except Exception as error:
        log.warning("result_not_encodable", kind=type(value).__name__, error=whereabouts(error))
        text = f"The tool ran, but its result (a {type(value).__name__}) cannot be shown."
    result = for_model(text or '""', "success", redactor, max_chars)
    return replace(result, images=images) if images else result


def for_model(text: str, outcome: Outcome, redactor: Redactor, max_chars: int) -> ToolResult:
    real = well_formed(text[: max_chars + _REDACTION_MARGIN])
    masked = redactor.text(real)
    stand_ins = [MASK] if masked != real or isinstance(text, MaskedText) else []
    if len(text) > max_chars:
        note = f"[The tool ran. Its result is cut to {max_chars:,} of {len(text):,} characters.]"
        masked = f"{masked[:max_chars]}\n{note}"
    if (shown := defuse(masked)) != masked:
        stand_ins += [escape for escape in ESCAPES if shown.count(escape) > masked.count(escape)]
    return ToolResult(shown, outcome, stand_ins=tuple(stand_ins))
