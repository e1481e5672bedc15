"""`<|tool_call_begin|>functions.NAME:0<|tool_call_argument_begin|>{…}<|tool_call_end|>`."""

from mainspring.prompted.text_format import NAME, SPACE, closer, named_json, opener, stray

_ARGUMENTS = r"<\|tool_call_argument_begin\|>"

FORMATS = [
    named_json(rf"<\|tool_call_begin\|>{SPACE}({NAME})(?::\d{{1,9}})?{SPACE}{_ARGUMENTS}"),
    opener(r"<\|tool_calls?_section_begin\|>|<[|｜]tool[_▁]call[_▁]begin[|｜]>"),
    closer(r"<\|tool_calls?_section_end\|>"),
    stray(_ARGUMENTS),
]
