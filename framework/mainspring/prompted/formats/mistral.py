"""`[TOOL_CALLS]` and then a JSON list, or `[TOOL_CALLS]NAME[ARGS]{…}`."""

from mainspring.prompted.text_format import NAME, SPACE, named_json, opener

_MARKER = r"\[TOOL_CALLS\]"
_CALL_ID = r"(?:\[CALL_ID\][\w-]{1,64})?"

FORMATS = [
    named_json(rf"{_MARKER} ?({NAME}){_CALL_ID} ?(?:\[ARGS\]|(?={SPACE}\{{))"),
    opener(_MARKER),
]
