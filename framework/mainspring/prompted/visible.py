"""The part of a reply that the user sees."""

from itertools import groupby

from mainspring.messages.events import Delta, ReasoningDelta, TextDelta, TextReset


class Visible:
    """Collects answer text, reasoning and deltas. White space beside protocol text is dropped."""

    def __init__(self) -> None:
        self.answer: list[str] = []
        self.reasoning: list[str] = []
        self.trimming = False
        self._gap: list[str] = []
        self._foreseen = 0  # characters that were streamed before they were said
        self._deltas: list[Delta] = []

    def say(self, text: str) -> None:
        words = text.rstrip() if self.trimming or (text.isspace() and not self.answer) else text
        if words:
            self.answer.append(said := self._after_gap(words))
            self._gap = []
            if unseen := said[self._foreseen :]:
                self._deltas.append(TextDelta(unseen))
            self._foreseen = max(self._foreseen - len(said), 0)
        if len(words) < len(text):
            self._gap.append(text[len(words) :])

    def foresee(self, text: str) -> None:
        """Stream text now that is to be said later, or else withdrawn."""
        if text:
            streamed = text if self._foreseen else self._after_gap(text)
            self._foreseen += len(streamed)
            self._deltas.append(TextDelta(streamed))

    def withdraw_foreseen(self) -> None:
        if self._foreseen:
            self._foreseen = 0
            self._deltas += [TextReset(), *map(TextDelta, self.answer)]

    def think(self, text: str) -> None:
        self.reasoning.append(text)
        self._deltas.append(ReasoningDelta(text))

    def reset(self) -> None:
        """What was said so far turns out to be a draft."""
        if self.answer or self._foreseen:
            self._deltas.append(TextReset())
        self.answer, self._gap, self._foreseen = [], [], 0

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

    def _after_gap(self, words: str) -> str:
        text = "".join([*self._gap, words])
        return text.lstrip() if self.trimming and not self.answer else text
