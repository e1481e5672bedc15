"""`<|python_tag|>` before JSON calls, and `<function=NAME>{…}</function>`."""

from mainspring.prompted.text_format import NAME, SPACE, closer, named_json, opener

FORMATS = [
    opener(r"<\|python_tag\|>"),
    named_json(rf"<function=({NAME})>?(?={SPACE}\{{)"),
    closer(r"</function>", common=True),
]
