"""Calls that are JSON objects: `react_json`, and the bodies of several other formats.

JSON is also ordinary data. An object is a call if a tag promised one, if its keys could mean
nothing else, or if it stands by itself and names a tool that was offered.
"""

import re
from dataclasses import dataclass
from typing import Any

from mainspring.prompted.cursor import Reading, Sink
from mainspring.prompted.loose_json import BadJson, LooseJson
from mainspring.prompted.scan import Malformed, NotACall, Scan
from mainspring.prompted.text_format import SPACE, TextFormat
from mainspring.support.text import to_json

_OBJECT = rf"\{{{SPACE}(?:[\"'“‘]|/[/*]|(?:action|name|tool_name)[ ]?[:：])"
OPENING = rf"{_OBJECT}|\[{SPACE}{_OBJECT}"

_NAME_KEYS = ("action", "tool_name", "name", "tool", "function")
_ARGUMENT_KEYS = ("action_input", "parameters", "arguments", "args", "tool_input", "input")
_WIRE_KEYS = {"type", "id", "index", "tool_calls"}
_THOUGHT_KEYS = {"thought", "thoughts", "reasoning", "reason"}
_ANSWER_NAMES = ("final answer", "final_answer", "finalanswer", "最终答案")


@dataclass(frozen=True, slots=True)
class _Envelope:
    name: str
    arguments: Any
    unmistakable: bool  # its keys are a protocol's own
    complete: bool  # it has a key for the arguments
    others: list[str]  # its remaining keys

    def strays(self, scan: Scan) -> list[str]:
        """Keys that cannot be dropped, since they may hold arguments."""
        parameters = scan.schema(self.name).get("properties", {})
        given = self.arguments if isinstance(self.arguments, dict) else {}
        misplaced = set() if given else parameters.keys()
        return [k for k in self.others if k in misplaced or k not in _WIRE_KEYS | _THOUGHT_KEYS]


def _envelope(value: Any) -> _Envelope | None:
    if not isinstance(value, dict):
        return None
    if isinstance(inner := value.get("function"), dict):  # as on OpenAI's wire
        value = {k: v for k, v in value.items() if k not in {"function", *_WIRE_KEYS}} | inner
    name_key = next((key for key in _NAME_KEYS if isinstance(value.get(key), str)), None)
    arguments_key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    if name_key is None:
        return None
    return _Envelope(
        value[name_key],
        value.get(arguments_key),
        (name_key, arguments_key) in (("action", "action_input"), ("tool_name", "parameters")),
        arguments_key is not None,
        [key for key in value if key not in (name_key, arguments_key)],
    )


def _is_answer(scan: Scan, name: object) -> bool:
    return isinstance(name, str) and name.lower() in _ANSWER_NAMES and name not in scan.tools


def _read(scan: Scan, _: re.Match[str]) -> Reading[None]:
    scan.back_to_opening()
    alone = not (scan.after_prose or scan.expects.data)
    is_quoted = scan.in_illustration if scan.expects.taught else scan.after_prose
    may_answer = not (scan.calls or is_quoted)

    def stream_answer(members: dict[str, Any], key: str) -> Sink | None:
        if may_answer and key == "action_input" and _is_answer(scan, members.get("action")):
            scan.begin_answer()
            scan.visible.trimming = False
            return scan.visible.say
        return None

    reader = LooseJson(scan, stream_answer)
    try:
        value = yield from _value_shown_if_data(scan, reader)
    except BadJson:
        if scan.marked or scan.answering or _was_meant_as_call(scan, reader.outer, alone):
            raise
        raise NotACall from None
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list) and alone:
        if value.get("content"):
            scan.doubt()
        value = value["tool_calls"]
    items = value if isinstance(value, list) else [value]
    envelopes = [envelope for item in items if (envelope := _envelope(item))]
    if envelopes and _is_answer(scan, envelopes[0].name):
        return _answer(scan, envelopes[0], may_answer)
    if not (scan.marked or _are_calls(scan, envelopes, alone)):
        raise NotACall
    if not envelopes or len(envelopes) < len(items):
        raise Malformed("it does not name a tool")
    is_taught_shape = scan.expects.taught and envelopes[0].unmistakable
    if scan.expects.data and not (scan.marked or is_taught_shape):
        scan.doubt()  # it may be the typed answer, which describes a call
    return _calls(scan, envelopes)


def _value_shown_if_data(scan: Scan, reader: LooseJson) -> Reading[Any]:
    """A JSON answer streams from the first key that no call would have."""
    reading, is_data = reader.value(), False
    while True:
        try:
            next(reading)
        except StopIteration as done:
            return done.value
        is_data = not scan.answering and (is_data or _begins_like_data(scan, reader.outer))
        if is_data:
            scan.show_ahead()
        yield


def _begins_like_data(scan: Scan, members: dict[str, Any]) -> bool:
    if not members or next(reversed(members)) in _NAME_KEYS:
        return False
    names = [name for key in _NAME_KEYS if isinstance(name := members.get(key), str)]
    if any(name in scan.tools or _is_answer(scan, name) for name in names):
        return False
    usual = {*_NAME_KEYS, *_ARGUMENT_KEYS, *_WIRE_KEYS}
    if scan.expects.taught:
        return not members.keys() <= usual | _THOUGHT_KEYS
    return bool(names) or not members.keys() <= usual


def _was_meant_as_call(scan: Scan, members: dict[str, Any], alone: bool) -> bool:
    taught = scan.expects.taught
    if envelope := _envelope(members):
        scan.name = envelope.name
        if envelope.name in scan.tools and "description" not in members:
            return taught or envelope.complete or scan.exhausted
        is_protocol = envelope.unmistakable or _is_answer(scan, envelope.name)
        return taught and (is_protocol or (alone and envelope.complete))
    usual = {*_NAME_KEYS, *_WIRE_KEYS, *_THOUGHT_KEYS}
    cut_at_the_name = scan.exhausted and bool(taught or members) and members.keys() <= usual
    return (cut_at_the_name and (alone or bool(scan.calls))) or "action_input" in members


def _are_calls(scan: Scan, envelopes: list[_Envelope], alone: bool) -> bool:
    taught = scan.expects.taught
    for envelope in envelopes:
        offered = envelope.name in scan.tools
        if envelope.unmistakable and (taught or offered or (alone and scan.tools)):
            return True
        if "description" in envelope.others:  # a tool's definition
            return False
        if offered and (envelope.complete or (alone and taught)):
            return True
        if envelope.complete and alone and taught and not envelope.strays(scan):
            return True
    return False


def _calls(scan: Scan, envelopes: list[_Envelope]) -> None:
    for envelope in envelopes:
        scan.name = envelope.name
        if _is_answer(scan, envelope.name):
            return scan.doubt()
        if strays := envelope.strays(scan):
            raise Malformed(f"'{strays[0][:80]}' stands outside the arguments")
        scan.call(envelope.name, envelope.arguments)
    return None


def _answer(scan: Scan, envelope: _Envelope, may_answer: bool) -> None:
    if not (may_answer and (scan.expects.taught or envelope.unmistakable)):
        raise NotACall
    if not (scan.answering and isinstance(envelope.arguments, str)):
        scan.begin_answer()
        answer = "" if envelope.arguments is None else envelope.arguments
        scan.visible.say(answer if isinstance(answer, str) else to_json(answer))
    return scan.stop()


FORMATS = [TextFormat(OPENING, _read)]
