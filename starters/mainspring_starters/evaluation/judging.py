"""Whether a run did what its case expects."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal

from mainspring import RunResult, ToolCall
from mainspring.tools import ManagedTool
from mainspring_starters.evaluation.suite import Case, ExpectedCall

Tools = Mapping[str, ManagedTool]

_NUMBER = re.compile(r"(?:(?<![\w)])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?", re.ASCII)


def valid_calls(result: RunResult, tools: Tools) -> list[ToolCall]:
    """A call that the model had to write again costs a step, and is not judged."""
    named = (call for call in result.tool_calls if call.name in tools and not call.error)
    return [call for call in named if _values(tools[call.name], call.arguments) is not None]


def calls_agree(case: Case, calls: Sequence[ToolCall], tools: Tools) -> bool:
    if case.calls is None:
        return True
    if len(case.calls) != len(calls):
        return False
    fitting = [{i for i, call in enumerate(calls) if fits(e, call, tools)} for e in case.calls]
    if case.ordered:
        return all(i in candidates for i, candidates in enumerate(fitting))
    return _can_pair(fitting)


def fits(expected: ExpectedCall, call: ToolCall, tools: Tools) -> bool:
    """Compared as the tool would receive them, so 10 is "10.00" and a default need not be sent."""
    if expected.tool != call.name:
        return False
    tool = tools[call.name]
    return _values(tool, call.arguments | expected.arguments) == _values(tool, call.arguments)


def missing_texts(case: Case, answer: str) -> Iterator[str]:
    return (wanted for wanted in case.answer if not _mentions(answer, wanted))


def _values(tool: ManagedTool, arguments: dict[str, object]) -> dict[str, object] | None:
    try:
        return tool.validate(arguments)
    except Exception:  # a user's validator can raise anything
        return None


def _can_pair(fitting: list[set[int]]) -> bool:
    """Whether each expectation can have a call of its own. A loose one may have to give way."""
    holders: dict[int, int] = {}

    def place(expectation: int, untried: set[int]) -> bool:
        for call in sorted(fitting[expectation] & untried):
            if call in untried:
                untried.remove(call)
                if call not in holders or place(holders[call], untried):
                    holders[call] = expectation
                    return True
        return False

    return all(place(each, set(range(len(fitting)))) for each in range(len(fitting)))


def _mentions(answer: str, wanted: str) -> bool:
    """As a whole number or whole words: 4 is not in 48, nor "no" in "know"."""
    answer, wanted = _plain(answer), _plain(wanted)
    if _NUMBER.fullmatch(wanted):
        return _number(wanted) in map(_number, _NUMBER.findall(answer))
    # Only ASCII counts as a word's inside, since Chinese has no spaces.
    start, end = (r"\b" if c.isascii() and c.isalnum() else "" for c in (wanted[0], wanted[-1]))
    return bool(re.search(start + re.escape(wanted) + end, answer, re.ASCII))


def _plain(text: str) -> str:
    """A full-width comma parts two numbers, and must not become one that joins their digits."""
    text = unicodedata.normalize("NFKC", text.replace("，", ", ").replace("−", "-"))
    return " ".join(text.casefold().split())


def _number(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))
