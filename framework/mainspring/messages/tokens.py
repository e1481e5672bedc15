"""How many tokens text takes, estimated without a tokenizer, and rather too many than too few."""

import json
import string
from collections.abc import Iterable

from mainspring.messages.parts import File, Image, Part, ToolCall

FOR_A_MESSAGE = 4
FOR_AN_ATTACHMENT = 1500

_DIGITS, _PUNCTUATION = string.digits.encode(), (string.punctuation + "\n").encode()
_ASCII = bytes(range(128))


def tokens_in(text: str) -> int:
    """Words pack four characters into a token. Many models take digits one by one."""
    data = text.encode(errors="replace")
    digits, punctuation, plain = (
        len(data) - len(data.translate(None, kind)) for kind in (_DIGITS, _PUNCTUATION, _ASCII)
    )
    letters = plain - digits - punctuation
    return round(letters / 4 + digits * 1.25 + punctuation * 0.75 + (len(data) - plain) / 2.5)


def tokens_in_data(value: object) -> int:
    return tokens_in(json.dumps(value, ensure_ascii=False, default=str))


def tokens_in_parts(parts: Iterable[Part]) -> int:
    return FOR_A_MESSAGE + sum(map(_tokens_in_part, parts))


def _tokens_in_part(part: Part) -> int:
    if isinstance(part, ToolCall):
        return FOR_A_MESSAGE + tokens_in_data([part.name, part.arguments])
    if isinstance(part, Image):
        return FOR_AN_ATTACHMENT
    text = part.as_text() if isinstance(part, File) else part.text
    return FOR_AN_ATTACHMENT if text is None else tokens_in(text)
