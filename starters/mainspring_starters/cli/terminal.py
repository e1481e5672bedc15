"""Text from models, tools and users, made safe to print."""

import re
from collections.abc import Iterable, Sequence
from unicodedata import category

_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Shows control characters as escapes, so that none acts on the terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def spelled_out(text: str) -> str:
    """One line, whole, with line breaks and invisible characters as escapes too."""
    if text.isprintable():
        return text
    return "".join(ascii(c)[1:-1] if category(c) in _UNSEEN else c for c in text)


def one_line(text: str, limit: int = 200) -> str:
    """`printable`, cut short, and unable to pass for further lines of output."""
    line = printable(" ".join(text[: limit * 4].split()))
    return line if len(line) <= limit and len(text) <= limit * 4 else f"{line[: limit - 1]}…"


def columns(rows: Iterable[Sequence[object]], *, indent: str = "") -> str:
    """Rows as lines, with their cells aligned."""
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
