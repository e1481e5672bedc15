"""One reply being read: what a format's reader works with."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mainspring.core.events import ToolAnnounced
from mainspring.core.messages import ToolCall
from mainspring.core.schema import Schema
from mainspring.core.text import MAX_CALLS
from mainspring.prompted.arguments import as_arguments
from mainspring.prompted.cursor import Cursor, Pattern
from mainspring.prompted.quoting import introduces_example, takes_back
from mainspring.prompted.visible import Visible

LEAD_IN_CHARS = 160


class NotACall(Exception):
    """What the reader has consumed is ordinary text after all."""


class Malformed(Exception):
    """The text is meant as a call but cannot be read. The model is told why."""


class Scan(Cursor):
    def __init__(
        self, tools: Mapping[str, Schema], openings: Pattern, *, taught: bool, expects_data: bool
    ) -> None:
        super().__init__()
        self.tools = tools
        self.openings = openings
        self.taught = taught  # the prompt asked for a text protocol
        self.expects_data = expects_data  # the answer itself is to be JSON
        self.visible = Visible()
        self.thought_over = False
        self._restart()

    def _restart(self) -> None:
        self.calls: list[ToolCall] = []
        self.name = ""  # of the call being read, for the error if it cannot be
        self.marked = False  # a tag or label has promised a call
        self.in_fence = False  # inside a code fence that was opened around protocol text
        self.in_thought = False
        self.answering = False
        self.stopped_at: int | None = None
        self.reply_start = self.start = self._settled = self._calls_end = self.position
        self._holding = self._quoting = False

    # Where the reader is.

    def open(self, opening: re.Match[str]) -> None:
        self.start = self.position
        if not self._holding:
            self._settled = self.start
        self.index = opening.end()

    def back_to_opening(self) -> None:
        """Only before the reader has waited for text."""
        self.index -= self.position - self.start

    @property
    def lead_in(self) -> str:
        """The text just in front of this markup."""
        return self.between(max(self.reply_start, self._settled - LEAD_IN_CHARS), self._settled)

    @property
    def mid_line(self) -> bool:
        return not self._holding and bool(self.lead_in.rpartition("\n")[2].strip())

    @property
    def after_prose(self) -> bool:
        return bool(self.visible.answer)

    @property
    def quoted(self) -> bool:
        if self._quoting or not self.after_prose:
            return self._quoting
        return introduces_example(self.lead_in)

    @property
    def reads_labels(self) -> bool:
        """In an ordinary reply, a line such as "Final answer: 42" is just a line."""
        return (self.taught or not self.after_prose) and not self.quoted

    # What the reader found.

    def say(self, text: str) -> None:
        """Ordinary text. After a call, or a promise of one, there is no answer to show."""
        if self.calls or self.marked or (self._holding and text.isspace()):
            return
        if self._holding:
            self._holding = False
            text = self.between(self._settled, self.position)
        (self.visible.think if self.in_thought else self.visible.say)(text)

    def say_consumed(self) -> None:
        self.say(self.between(self.start, self.position))

    def hold(self) -> None:
        """Keep what was consumed back, until what follows shows whether it is protocol."""
        self._holding = True

    def begin_thought(self) -> None:
        self.in_thought, self._holding = True, False

    def flush(self) -> None:
        if self._holding:
            self.say(self.between(self._settled, self.position))

    def reconsider(self) -> None:
        """At the end: the words after the calls can show that the whole reply is an answer."""
        if not self.calls or self.stopped_at is not None:
            return
        if takes_back(self.between(self._calls_end, self._calls_end + LEAD_IN_CHARS)):
            self.calls = []
            self.visible.reset(announce=True)
            self.visible.say(self.between(self.reply_start, self.size))

    def promise_call(self) -> None:
        self._refuse_if_quoted()
        self.marked = self._holding = True

    def call(self, name: str, arguments: Any) -> None:
        self._refuse_if_quoted()
        self.name = name = name if name in self.tools else name.strip().removeprefix("functions.")
        known = name in self.tools or isinstance(arguments, dict)
        if len(self.calls) >= MAX_CALLS:
            raise Malformed(f"a reply may hold {MAX_CALLS:,} calls")
        self._add(ToolCall(name, as_arguments(arguments, self.schema(name)) if known else {}))

    def schema(self, name: str) -> Schema:
        return self.tools.get(name, {})

    def begin_answer(self) -> None:
        """What came before was the model's thinking."""
        if draft := "".join(self.visible.answer):
            self.visible.think(draft)
        self.visible.reset()
        self.visible.trimming = self.answering = True
        self.marked = self._holding = self.in_thought = False

    def stop(self, *, before_opening: bool = False) -> None:
        """The rest is not the model's to write, as with results that it has made up."""
        self.stopped_at = self.start if before_opening else self.position
        self.marked = self.marked and not self.calls

    def retract(self, problem: str) -> None:
        """Later text shows that the calls so far may have been misread."""
        self.calls = [replace(call, error=_unreadable(problem)) for call in self.calls]

    def fail(self, problem: str) -> None:
        if self.answering:
            self.visible.reset()
        raw = self.between(self._settled, self.position)
        self._add(ToolCall(self.name[:80] or "unreadable", raw=raw, error=_unreadable(problem)))
        self.stop()

    def end_thinking(self) -> None:
        """All that came before, calls included, was rehearsal."""
        self.visible.reset(announce=bool(self.calls))
        if not self.thought_over:
            self.begin_line()
        self.visible.trimming = self.thought_over = True
        self._restart()

    def _add(self, call: ToolCall) -> None:
        self.calls.append(call)
        self.visible.add(ToolAnnounced(call))
        self.marked = self._holding = False
        self.name, self._calls_end = "", self.position

    def _refuse_if_quoted(self) -> None:
        if not self.calls and not self.marked and self.quoted:
            self._quoting = True
            raise NotACall


def _unreadable(problem: str) -> str:
    return f"The call could not be read: {problem}."
