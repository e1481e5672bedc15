"""A request's JSON Schema, as a grammar for the engine."""

from mainspring.messages import Schema
from mainspring.support import TAGGED_CALLS, to_json

# JSON on one line, spaced as models have mostly read it. Free whitespace costs tokens, and a small
# model can loop in it. `lenient` skips keywords that the grammar cannot enforce.
_JSON_OPTIONS = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "coerce_one_of": True,
    "lenient": True,
}

# Text may not begin as a call does, or a call could be written outside the grammar.
_TEXT = r"/[^<\[{\s](.|\n)*/"


def as_lark(schema: Schema) -> str:
    if not (tagged := schema.get(TAGGED_CALLS)):
        return f"start: {_json(schema)}"
    answer = _json(tagged["answer"]) if tagged["answer"] else _TEXT
    if not tagged["calls"]:
        return f"start: {answer}"
    return (
        f"start: answer | {to_json(tagged['open'])} calls {to_json(tagged['close'])}\n"
        f"answer: {answer}\n"
        f"calls: {_json(tagged['calls'])}"
    )


def _json(schema: Schema) -> str:
    return f"%json {to_json({'x-guidance': _JSON_OPTIONS, **schema})}"
