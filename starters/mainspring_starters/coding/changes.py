"""A change to one file: its diff, and its bytes in the file's own line endings."""

import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, repeat

from mainspring_starters.coding.files import BOM, TextFile, lines_of, plain

CONTEXT_LINES = 3
# Matching lines takes quadratic time, so a longer stretch is shown as replaced whole.
MAX_LINE_PAIRS = 3000**2


@dataclass(frozen=True, slots=True)
class Change:
    name: str
    before: TextFile | None
    after: str

    @property
    def basis(self) -> str:
        """Ends the diff's first line, and so ties an approval to one version of the file."""
        return f"(version {self.before.version})" if self.before else "(new file)"

    def diff(self) -> str:
        old, new = lines_of(self.before.text if self.before else ""), lines_of(plain(self.after))
        lines = [f"--- {self.name} {self.basis}\n", f"+++ {self.name}\n", *_hunks(old, new)]
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in lines
        )

    def encoded(self) -> bytes:
        """A line that stays, or replaces one, keeps its ending. Others get the usual ending."""
        if self.before is None or not self.before.exact:
            return self.after.encode()
        exact = lines_of(self.before.exact.removeprefix(BOM))
        old, new = lines_of(self.before.text), lines_of(plain(self.after))
        head, tail = _common_ends(old, new)
        known, usual = dict(zip(old, exact, strict=True)), _usual_ending(exact)
        endings = chain(map(_ending, exact[head : len(exact) - tail]), repeat(usual))
        middle = [
            known.get(line) or line.replace("\n", ending or usual)
            for line, ending in zip(new[head : len(new) - tail], endings, strict=False)
        ]
        mark = BOM if self.before.exact.startswith(BOM) else ""
        return "".join([mark, *exact[:head], *middle, *exact[len(exact) - tail :]]).encode()


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    head, tail = (max(0, count - CONTEXT_LINES) for count in _common_ends(old, new))
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > MAX_LINE_PAIRS:
        lines = _one_hunk(old, new)
    else:
        lines = islice(difflib.unified_diff(old, new, n=CONTEXT_LINES), 2, None)
    return (_shifted(line, head) if line.startswith("@@") else line for line in lines)


def _one_hunk(old: list[str], new: list[str]) -> Iterator[str]:
    head, tail = _common_ends(old, new)
    yield f"@@ -1,{len(old)} +1,{len(new)} @@\n"
    yield from (f" {line}" for line in old[:head])
    yield from (f"-{line}" for line in old[head : len(old) - tail])
    yield from (f"+{line}" for line in new[head : len(new) - tail])
    yield from (f" {line}" for line in old[len(old) - tail :])


def _shifted(opening: str, lines: int) -> str:
    return re.sub(r"(?<=[-+])\d+", lambda number: str(int(number[0]) + lines), opening)


def _common_ends(old: list[str], new: list[str]) -> tuple[int, int]:
    """How many lines are the same at the start, and how many of the rest at the end."""
    shorter = min(len(old), len(new))
    head = next((i for i in range(shorter) if old[i] != new[i]), shorter)
    tail = next((i for i in range(shorter - head) if old[~i] != new[~i]), shorter - head)
    return head, tail


def _ending(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _usual_ending(lines: list[str]) -> str:
    endings = Counter(filter(None, map(_ending, lines)))
    return endings.most_common(1)[0][0] if endings else "\n"
