"""DeepSeek's V3 and V3.1 tokens. V3 writes `function` before the name, and fences its JSON."""

from mainspring.prompted.text_format import NAME, SPACE, closer, named_json, opener, stray


def _token(*words: str) -> str:
    return "<[|｜]" + "[▁_ ]".join(["tool", *words]) + "[|｜]>"


_BEGIN, _SEPARATOR = _token("call", "begin") + SPACE, SPACE + _token("sep")

FORMATS = [
    named_json(rf"{_BEGIN}function{_SEPARATOR} ?({NAME})"),
    named_json(rf"{_BEGIN}({NAME}){_SEPARATOR}"),
    opener(_token("calls", "begin")),
    closer(_token("calls?", "end")),
    stray(_token("sep")),
]
