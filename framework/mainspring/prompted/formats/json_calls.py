"""Calls that are JSON objects: `react_json`, and the bodies of several other formats.

JSON is also ordinary data. An object is a call if a tag promised one, if its keys could mean
nothing else, or if it stands by itself and names a tool that was offered.
"""

import re
from dataclasses import dataclass
from typing import Any

from mainspring.core.text import to_json
from mainspring.prompted.cursor import Pattern, Reading, Sink
from mainspring.prompted.loose_json import BadJson, LooseJson
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import SPACE, TextFormat

_OBJECT = rf"\{{{SPACE}(?:[\"'“‘]|/[/*]|(?:action|name|tool_name)[ ]?[:：])"
OPENING = rf"{_OBJECT}|\[{SPACE}{_OBJECT}"

_NAME_KEYS = ("action", "tool_name", "name", "tool", "function")
_ARGUMENT_KEYS = ("action_input", "parameters", "arguments", "args", "tool_input", "input")
_HARMLESS_KEYS = {"type", "id", "index", "thought", "thoughts", "reasoning", "reason"}
_ANSWER_NAMES = ("final answer", "final_answer", "finalanswer", "最终答案")
_SENTENCE_GOES_ON = Pattern(r"[ \t]{0,8}[^\s;<{`]")


@dataclass(frozen=True, slots=True)
class _Envelope:
    name: str
    arguments: Any
    unmistakable: bool  # its keys are a protocol's own
    complete: bool  # it has a key for the arguments
    strays: list[str]


def _envelope(value: Any) -> _Envelope | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]  # as on OpenAI's wire
    if not isinstance(value, dict):
        return None
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    if name_key is None:
        return None
    return _Envelope(
        value[name_key],
        value.get(arguments_key),
        (name_key, arguments_key) in (("action", "action_input"), ("tool_name", "parameters")),
        arguments_key is not None,
        [key for key in value if key not in (name_key, arguments_key, *_HARMLESS_KEYS)],
    )


def _is_answer(scan: Scan, name: object) -> bool:
    return isinstance(name, str) and name.lower() in _ANSWER_NAMES and name not in scan.tools


def _read(scan: Scan, _: re.Match[str]) -> Reading[None]:
    scan.back_to_opening()
    may_answer = scan.reads_labels and not scan.calls
    alone = not (scan.after_prose or scan.expects_data)

    def stream_answer(members: dict[str, Any], key: str) -> Sink | None:
        if may_answer and key == "action_input" and _is_answer(scan, members.get("action")):
            scan.begin_answer()
            scan.visible.trimming = False
            return scan.visible.say
        return None

    reader = LooseJson(scan, stream_answer)
    try:
        value = yield from reader.value()
    except BadJson:
        if scan.marked or _was_meant_as_call(scan, reader.outer, alone):
            raise
        raise NotACall from None
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list) and alone:
        value = value["tool_calls"]
    items = value if isinstance(value, list) else [value]
    envelopes = [envelope for item in items if (envelope := _envelope(item))]
    if envelopes and _is_answer(scan, envelopes[0].name):
        return _answer(scan, envelopes[0], may_answer)
    if not (scan.marked or (yield from _are_calls(scan, envelopes, alone))):
        raise NotACall
    if not envelopes or len(envelopes) < len(items):
        raise Malformed("it does not name a tool")
    return _calls(scan, envelopes)


def _was_meant_as_call(scan: Scan, members: dict[str, Any], alone: bool) -> bool:
    if envelope := _envelope(members):
        scan.name = envelope.name
        if envelope.unmistakable or (envelope.name in scan.tools and "description" not in members):
            return True
        return _is_answer(scan, envelope.name) or (alone and scan.taught and envelope.complete)
    cut_at_the_name = scan.exhausted and members.keys() <= {*_NAME_KEYS, *_HARMLESS_KEYS}
    return (cut_at_the_name and (alone or bool(scan.calls))) or "action_input" in members


def _are_calls(scan: Scan, envelopes: list[_Envelope], alone: bool) -> Reading[bool]:
    if any(e.unmistakable and (scan.taught or alone or e.name in scan.tools) for e in envelopes):
        return True
    if scan.after_prose and scan.mid_line and (yield from scan.peek(_SENTENCE_GOES_ON)):
        return False
    for envelope in envelopes:
        offered = envelope.name in scan.tools
        if "description" in envelope.strays:  # a tool's definition
            return False
        if envelope.complete and (offered or (alone and scan.taught and not envelope.strays)):
            return True
        if offered and alone and scan.taught:
            return True
    return False


def _calls(scan: Scan, envelopes: list[_Envelope]) -> None:
    for envelope in envelopes:
        scan.name = envelope.name
        if _is_answer(scan, envelope.name):
            return scan.stop()
        if envelope.strays:
            raise Malformed(f"'{envelope.strays[0][:80]}' stands outside the arguments")
        scan.call(envelope.name, envelope.arguments)
    return None


def _answer(scan: Scan, envelope: _Envelope, may_answer: bool) -> None:
    if scan.calls:
        return scan.stop(before_opening=True)
    if not may_answer:
        raise NotACall
    if not (scan.answering and isinstance(envelope.arguments, str)):
        scan.begin_answer()
        answer = "" if envelope.arguments is None else envelope.arguments
        scan.visible.say(answer if isinstance(answer, str) else to_json(answer))
    return scan.stop()


FORMATS = [TextFormat(OPENING, _read)]
