"""One reply being read: what a format's reader works with."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from mainspring.messages.parts import ToolCall
from mainspring.messages.turn import Schema
from mainspring.prompted.arguments import as_arguments
from mainspring.prompted.cursor import Cursor, Pattern
from mainspring.prompted.visible import Visible
from mainspring.support.text import MAX_CALLS

LEAD_IN_CHARS = 160

_MORE_THAN_WRAPPING = re.compile(r"[^\s;,`~*]")
_NEW_PARAGRAPH = re.compile(r"\n[ \t\r]*\n")
_NEW_LINE = re.compile(r"\n")

# Gets the text that follows a call, and says why the call may have been misread, if it may.
SequelCheck = Callable[[str], str | None]


class NotACall(Exception):
    """What the reader has consumed is ordinary text after all."""


class Malformed(Exception):
    """The text is meant as a call but cannot be read. The model is told why."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Expectations:
    """What is known of a reply before it is read."""

    taught: bool = False  # the prompt asked for a text protocol
    labelled_answer: bool = False  # in that protocol an answer has a label or an envelope
    data: bool = False  # the answer itself is to be JSON
    bare_channels: bool = False  # Harmony's channel names may come without their tokens
    reasoning_markers: bool = True  # the model may write them, and its server's template may too
    was_corrected: bool = False  # the model has been told that its last reply was no answer


class Scan(Cursor):
    """A reply being read. A format's reader consumes its text, and reports what it finds."""

    def __init__(self, tools: Mapping[str, Schema], openings: Pattern, expects: Expectations):
        super().__init__()
        self.tools = tools
        self.openings = openings
        self.expects = expects
        self.visible = Visible()
        self.thought_over = self.reasoning_may_be_prose = False
        self._restart()

    def _restart(self) -> None:
        self.calls: list[ToolCall] = []
        self.directives: set[str] = set()  # ids of the calls that are in a dialect's own shape
        self.prose_before = self.prose_after = False  # the first call
        self.name = ""  # of the call being read, for the error if it cannot be
        self.is_directive = False  # of the call being read
        self.marked = False  # a tag or label has promised a call
        self.in_fence = False  # inside a code fence that was opened around protocol text
        self.answering = False
        self.stopped_at: int | None = None
        self.last_call_end: int | None = None  # set once later calls do not count
        self.reply_start = self.start = self._settled = self._shown_to = self.position
        self._thought_start: int | None = None
        self._holding = self._failed = False
        self._sequels: list[tuple[int, int, SequelCheck]] = []

    # Where the reader is.

    def open(self, opening: re.Match[str]) -> None:
        self.start, self.is_directive = self.position, False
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
        return not self._holding and self._line_has_begun

    @property
    def after_prose(self) -> bool:
        return bool(self.visible.answer)

    @property
    def in_illustration(self) -> bool:
        """In a code fence that prose has introduced."""
        return self.in_fence and self.after_prose

    @property
    def may_be_reasoning(self) -> bool:
        """Whether a closing marker would show that all the text so far was reasoning."""
        return self.expects.reasoning_markers and not self.thought_over

    @property
    def in_thought(self) -> bool:
        return self._thought_start is not None

    @property
    def _line_has_begun(self) -> bool:
        return bool(self.lead_in.rpartition("\n")[2].strip())

    # What the reader found.

    def say(self, text: str) -> None:
        """Ordinary text. After a call, or a promise of one, it is noted and not yet shown."""
        if self.calls or self.marked:
            if not self.in_thought and _MORE_THAN_WRAPPING.search(text):
                self.prose_after = True
            return
        if self._holding:
            if text.isspace():
                return
            self._holding = False
            text = self.between(self._settled, self.position)
        if self.in_thought and self.expects.taught:
            self.visible.think(text)
        else:
            self.visible.say(text)
            self.prose_before |= self.after_prose and not self.in_thought

    def say_consumed(self) -> None:
        self.say(self.between(self.start, self.position))

    def show_ahead(self) -> None:
        """Stream what was consumed, which will almost surely turn out to be ordinary text."""
        if not (self.calls or self.marked or self.in_thought):
            start = max(self._shown_to, self._settled)
            text = self.between(start, self.position).rstrip()
            self._shown_to = start + len(text)
            self.visible.foresee(text)

    def hold(self) -> None:
        """Keep what was consumed back, until what follows shows whether it is protocol."""
        self._holding = True

    def begin_thought(self) -> None:
        """A model that was taught no labels may be writing ordinary text, so that is shown."""
        self.end_thought()
        self._thought_start = self.position
        if not self.expects.taught:
            self.say_consumed()
        self._holding = False

    def end_thought(self) -> None:
        """A label covers a paragraph, or a line if it was not taught. The rest may be prose."""
        start, self._thought_start = self._thought_start, None
        limit = _NEW_PARAGRAPH if self.expects.taught else _NEW_LINE
        if start is not None and limit.search(self.between(start, self._settled).strip()):
            self.doubt()

    def doubt(self) -> None:
        """Nothing in this reply runs unless the model confirms it."""
        self.prose_after = True

    def promise_call(self) -> None:
        self._leave_thought()
        self.marked = self._holding = True

    def call(self, name: str, arguments: Any) -> None:
        self.name = name = name if name in self.tools else name.strip().removeprefix("functions.")
        if len(self.calls) >= MAX_CALLS:
            raise Malformed(f"a reply may hold {MAX_CALLS:,} calls")
        self._add(ToolCall(name, as_arguments(arguments, self.schema(name))))

    def check_sequel(self, check: SequelCheck) -> None:
        """At the end, `check` gets the text from here to the next call that asks for this."""
        self._sequels.append((self.start, self.position, check))

    def schema(self, name: str) -> Schema:
        return self.tools.get(name, {})

    def takes_arguments(self, name: str) -> bool:
        return name not in self.tools or bool(self.tools[name].get("properties"))

    def begin_answer(self) -> None:
        """What came before was the model's thinking."""
        if draft := "".join(self.visible.answer):
            self.visible.think(draft)
        self.visible.reset()
        self.visible.trimming = self.answering = True
        self.marked = self._holding = False
        self._thought_start = None

    def take_no_more_calls(self) -> None:
        """A further call could only rest on a result that the model does not have."""
        if self.last_call_end is None:
            self.last_call_end = self.position

    def stop(self, *, before_opening: bool = False) -> None:
        """The rest is not the model's to write, as with results that it has made up."""
        self.end_thought()
        self.stopped_at = self.start if before_opening else self.position
        self.marked = self.marked and not self.calls

    def retract(self, problem: str) -> None:
        """Later text shows that the calls so far may have been misread."""
        self.calls = [
            replace(call, error=call.error or _unreadable(problem)) for call in self.calls
        ]

    def fail(self, problem: str) -> None:
        if self.answering:
            self.visible.reset()
        raw = self.between(self._settled, self.position)
        self.last_call_end, self._failed = None, True
        self._add(ToolCall(self.name[:80] or "unreadable", raw=raw, error=_unreadable(problem)))
        self.stop()

    def end_thinking(self) -> None:
        """All that came before, calls included, was rehearsal."""
        self.visible.reset()
        if not self.thought_over:
            self.begin_line()
        self.visible.trimming = self.thought_over = True
        self._restart()

    def finish(self) -> None:
        """The reply has ended."""
        if self.marked:
            self.fail("no complete call follows its opening")
        if self._holding:
            self.say(self.between(self._settled, self.position))
        if self.in_thought and not (self.calls or self.after_prose or self.expects.labelled_answer):
            self.visible.say(self.between(self.reply_start, self.size))  # the label was just a word
        if self.in_thought and self.calls:  # second thoughts
            self.doubt()
        self._settled = self.size
        self.end_thought()
        self._check_sequels()
        if self._failed:
            self._weigh_failure()

    def _check_sequels(self) -> None:
        ends = [*(start for start, _, _ in self._sequels[1:]), self.size]
        for (_, position, check), end in zip(self._sequels, ends, strict=False):
            if problem := check(self.between(position, end)):
                return self.retract(problem)
        return None

    def _weigh_failure(self) -> None:
        """Reading stopped at a broken call, so any text after it may be prose."""
        has_sequel = self.prose_after or bool(self.between(self.stopped_at or 0, self.size).strip())
        if has_sequel or self.prose_before:
            self.retract("another call in this reply is broken")
        if not (has_sequel and self.prose_before):  # it opens with a call, or breaks off in one
            self.prose_before = self.prose_after = False

    def _leave_thought(self) -> None:
        if self.in_thought and self._line_has_begun:  # the thought may only be quoting it
            self.doubt()
        self.end_thought()

    def _add(self, call: ToolCall) -> None:
        self._leave_thought()
        self.visible.withdraw_foreseen()
        if self.last_call_end is None:
            self.calls.append(call)
        if self.is_directive and not self.in_illustration:
            self.directives.add(call.id)
        self.marked = self._holding = False
        self.name = ""


def _unreadable(problem: str) -> str:
    return f"The call could not be read: {problem}."
