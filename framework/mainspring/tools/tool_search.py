"""Finding a few tools among hundreds, by the words in their names and descriptions."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from mainspring.messages.runs import Principal
from mainspring.tools.managed import ManagedTool

_WORD = re.compile(r"[\u3400-\u9fff]+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_NAME_WEIGHT = 3
_MAX_QUERY_CHARS = 2000


class ToolIndex:
    """Ranks by BM25's rare-word weighting, without its length term: descriptions are short."""

    def __init__(self, tools: Iterable[ManagedTool]) -> None:
        self._postings: dict[str, dict[ManagedTool, int]] = defaultdict(dict)
        self._size = 0
        for tool in tools:
            self._size += 1
            parameters = " ".join(tool.spec.parameters.get("properties", ()))
            text = f"{tool.name} " * _NAME_WEIGHT + f"{tool.spec.description} {parameters}"
            for term, count in Counter(_terms(text)).items():
                self._postings[term][tool] = count

    def search(self, query: str, principal: Principal | None, limit: int) -> list[ManagedTool]:
        scores: dict[ManagedTool, float] = defaultdict(float)
        for term in dict.fromkeys(_terms(query[:_MAX_QUERY_CHARS])):
            holders = self._postings.get(term, {})
            rarity = math.log(1 + (self._size - len(holders) + 0.5) / (len(holders) + 0.5))
            for tool, count in holders.items():
                scores[tool] += rarity * count / (count + 1.2)
        allowed = (tool for tool in scores if tool.allows(principal))
        return heapq.nlargest(limit, allowed, key=scores.__getitem__)


def _terms(text: str) -> Iterator[str]:
    for word in _WORD.findall(text):
        if "\u3400" <= word[0] <= "\u9fff":  # Chinese has no spaces, so pairs stand for words
            yield from (word[i : i + 2] for i in range(max(1, len(word) - 1)))
        else:
            yield word.lower().removesuffix("s") or word
