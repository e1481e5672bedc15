"""What a tool returned, as text for the model."""

from typing import Any

from mainspring.core.log import Log
from mainspring.core.messages import Image
from mainspring.core.redaction import Redactor, whereabouts
from mainspring.core.text import defuse, to_json, well_formed
from mainspring.tools.tool import ToolResult

log = Log(__name__)

# A secret that straddles the cut must be masked before the cut is made.
_REDACTION_MARGIN = 10_000


def encode_result(value: Any, redactor: Redactor, max_chars: int) -> ToolResult:
    """An `Image`, alone or in a list, is shown to the model as a picture."""
    items = value if isinstance(value, list | tuple) else [value]
    if images := tuple(item for item in items if isinstance(item, Image)):
        rest = [item for item in items if not isinstance(item, Image)]
        value = rest[0] if len(rest) == 1 else rest or "The tool returned the attached images."
    try:
        text = value if type(value) is str else to_json(value)
    except Exception as error:
        log.warning("result_not_encodable", kind=type(value).__name__, error=whereabouts(error))
        text = f"The tool ran, but its result (a {type(value).__name__}) cannot be shown."
    return ToolResult(for_model(text or '""', redactor, max_chars), images=images)


def for_model(text: str, redactor: Redactor, max_chars: int) -> str:
    shown = redactor.text(well_formed(text[: max_chars + _REDACTION_MARGIN]))
    if len(text) > max_chars:
        note = f"[The tool ran. Its result is cut to {max_chars:,} of {len(text):,} characters.]"
        shown = f"{shown[:max_chars]}\n{note}"
    return defuse(shown)
