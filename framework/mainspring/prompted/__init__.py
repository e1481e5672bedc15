"""Tool calling for any model: tools written into the prompt, and calls read back from text."""

from mainspring.prompted.cursor import Pattern, Reading
from mainspring.prompted.dialects import STANDARD_DIALECTS
from mainspring.prompted.dialects.dialect import Dialect, Wording
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.simulator import ToolCallSimulator
from mainspring.prompted.text_format import TextFormat, named_json

__all__ = [
    "STANDARD_DIALECTS",
    "Dialect",
    "Malformed",
    "NotACall",
    "Pattern",
    "Reading",
    "Scan",
    "TextFormat",
    "ToolCallSimulator",
    "Wording",
    "named_json",
]
