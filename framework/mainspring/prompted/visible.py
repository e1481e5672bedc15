"""The part of a reply that the user sees."""

from itertools import groupby

from mainspring.core.events import Delta, ReasoningDelta, TextDelta, TextReset


class Visible:
    """Collects answer text, reasoning and deltas. White space beside protocol text is dropped."""

    def __init__(self) -> None:
        self.answer: list[str] = []
        self.reasoning: list[str] = []
        self.trimming = False
        self._gap: list[str] = []
        self._deltas: list[Delta] = []

    def say(self, text: str) -> None:
        words = text.rstrip() if self.trimming or (text.isspace() and not self.answer) else text
        if words:
            said = "".join([*self._gap, words])
            self._gap = []
            self.answer.append(said.lstrip() if self.trimming and not self.answer else said)
            self._deltas.append(TextDelta(self.answer[-1]))
        if len(words) < len(text):
            self._gap.append(text[len(words) :])

    def think(self, text: str) -> None:
        self.reasoning.append(text)
        self._deltas.append(ReasoningDelta(text))

    def add(self, delta: Delta) -> None:
        self._deltas.append(delta)

    def reset(self, *, announce: bool = False) -> None:
        """What was said so far turns out to be a draft."""
        if self.answer or announce:
            self._deltas.append(TextReset())
        self.answer, self._gap = [], []

    def drain(self) -> list[Delta]:
        deltas, self._deltas = self._deltas, []
        if len(deltas) < 2:
            return deltas
        joined: list[Delta] = []
        for kind, run in groupby(deltas, type):
            if kind is TextDelta or kind is ReasoningDelta:
                joined.append(kind("".join(getattr(delta, "text", "") for delta in run)))
            else:
                joined.extend(run)
        return joined
