"""The one owner of each call's status, and of the rules on which calls may run.

    open ──> waiting ──> decided ──> started ──> ended ──> recorded
      └──────────────────────────────^   ↕
                                     delegated

A call can end from any earlier status. The entries are part of the run's state, so a rule holds
across a pause, a crash and a move to another process.
"""

from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from mainspring.agent.run.writes import Identity, Writes, identities_of
from mainspring.messages.message import EndedCall, Message, ended_calls
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision
from mainspring.stores.run_state import CallEntry, CallStatus, RunState
from mainspring.support.log import Log
from mainspring.tools.call_context import ToolResult
from mainspring.tools.executor import NOT_RUN
from mainspring.tools.managed import ManagedTool
from mainspring.tools.values import Clearance, Validated, with_earlier_defaults

log = Log(__name__)

MAX_RECALLED_CHARS = 2000
IN_DOUBT = "The same call was made earlier in this conversation, and may have had its effect."

_REPEATED = "Not repeated: the same call has already been made, and it succeeded. Its result: "
_COPIED = (
    "Its arguments hold {}, which an earlier result showed in place of text that is hidden from "
    "you. Leave that part out, or tell the user."
)
_OPEN = CallEntry()
_COMES_FROM: dict[CallStatus, tuple[CallStatus, ...]] = {
    "waiting": ("open", "waiting"),
    "decided": ("waiting",),
    "started": ("open", "waiting", "decided", "delegated"),
    "delegated": ("started",),
    "ended": ("open", "waiting", "decided", "started", "delegated"),
}


class Ledger:
    def __init__(self, state: RunState, tools: Mapping[str, ManagedTool], writes: Writes) -> None:
        self._state, self._tools, self._entries, self.writes = state, tools, state.calls, writes
        self.open = deque(state.open_calls())  # of the last turn, until history has their results
        self._cleared: dict[str, Validated] = {}  # the values of writes, until they end
        self._delegated: dict[str, dict[str, EndedCall]] = {}
        self._ended: set[str] = set()  # those of the last turn that history has
        self._skips_later_writes = False
        self.moves = 0  # rises with every change that must be saved
        if len(state.messages) > 1:
            self._take_up()

    def __getitem__(self, call_id: str) -> CallEntry:
        return self._entries.get(call_id, _OPEN)

    def has_ended(self, call: ToolCall) -> bool:
        return call.id in self._ended or self[call.id].status in ("ended", "recorded")

    # The rules.

    def clear(self, call: ToolCall, tool: ManagedTool) -> Clearance:
        """Validate a call whose turn has come, and say on what terms it may run."""
        terms = self._terms(call, tool)
        is_exclusive = tool.writes and not (tool.repeatable or terms.refusal)
        if is_exclusive and not self.writes.in_run.claim(call, terms.validated):
            return _refused(terms, "The same call is being made already.")
        return terms

    def _terms(self, call: ToolCall, tool: ManagedTool) -> Clearance:
        entry = self[call.id]
        validated = _as_it_was_shown(call, tool, entry)
        terms = Clearance(validated, entry.decision, entry.preview)
        if _differs_from_shown(validated, entry):
            return _refused(terms, "Its values are no longer those that were put to approval.")
        if self._skips_later_writes and not tool.read_only:
            return _refused(
                terms, "Skipped: the outcome of an earlier call in this turn is unknown."
            )
        if not tool.writes:
            return terms
        self._cleared[call.id] = validated
        if stand_in := self.writes.stand_in_within(call.arguments):
            return _refused(terms, _COPIED.format(stand_in))
        earlier = self.writes.in_run.find(tool, call, validated)
        if earlier and earlier.outcome == "unknown":
            return _refused(terms, "The same call was made before, and its outcome is unknown.")
        if earlier and not tool.repeatable:
            _advise_once(tool)
            return replace(terms, refusal=_REPEATED + earlier.result[:MAX_RECALLED_CHARS])
        if self.writes.is_in_doubt(tool, call, validated):
            return replace(terms, warning=IN_DOUBT)
        return terms

    def clear_ahead(self, call: ToolCall, tool: ManagedTool, before: set[Identity]) -> Clearance:
        """`clear` for a call whose turn has not come. `before` gathers the writes ahead of it."""
        terms = self._terms(call, tool)
        identities = {(tool.name, each) for each in identities_of(call, terms.validated)}
        is_repeat = tool.writes and not (tool.repeatable or before.isdisjoint(identities))
        before |= identities
        return _refused(terms, "The same call comes earlier in this turn.") if is_repeat else terms

    # The transitions.

    def add(self, message: Message) -> None:
        """A reply's calls are open."""
        self._state.messages.append(message)
        self.open.extend(message.tool_calls)
        self._ended.clear()
        self.moves += 1
        self._skips_later_writes = False
        self._record()  # some may have started early, and ended

    def pause(self, shown: ToolCall, terms: Clearance) -> None:
        """The call waits for a decision on exactly these values."""
        self.writes.in_run.release(shown.id)
        asked = {"digest": terms.validated.digest(), "preview": terms.preview}
        self._move(shown.id, "waiting", shown=shown, warning=terms.warning, **asked)

    def decide(self, decisions: Mapping[str, Decision]) -> None:
        for call_id, decision in decisions.items():
            self._move(call_id, "decided", decision=decision)

    def start(self, call: ToolCall, decision: Decision | None) -> None:
        """Once this is saved, a crash leaves the call's outcome unknown."""
        self._move(call.id, "started", decision=decision)

    def wait_for_sub_agent(self, call_id: str, waiting: Iterable[CallEntry]) -> None:
        """The calls that the sub-agent waits for are decided through this run."""
        self._move(call_id, "delegated")
        self._forget_undecided(call_id)
        for entry in waiting:
            assert entry.shown
            self._entries[entry.shown.id] = replace(entry, caller=call_id)

    def note_sub_agent(self, call_id: str, calls: Iterable[EndedCall]) -> None:
        """What the sub-agent did is kept with the result of the call that started it."""
        self._delegated.setdefault(call_id, {}).update(
            (ended.call.id, replace(ended, result=ended.result[:MAX_RECALLED_CHARS]))
            for ended in calls
        )

    def note_asked(self, call_id: str, run_id: str) -> None:
        """The tool has asked an agent. Once this is saved, a crash cannot hide what that did."""
        self._entries[call_id] = replace(self[call_id], asked=(*self[call_id].asked, run_id))
        self.moves += 1

    def end(self, call: ToolCall, result: ToolResult) -> None:
        stand_ins = self.writes.note_stand_ins(result.stand_ins, result.content)
        message = Message(
            "tool",
            result.content,
            result.images or None,
            tool_call_id=call.id,
            outcome=result.outcome,
            delegated=tuple(self._delegated.pop(call.id, {}).values()),
            stand_ins=stand_ins,
        )
        self._move(call.id, "ended", result=message)
        self._note_outcome(EndedCall(call, result.outcome, result.content))
        if call.name not in self._tools or self._tools[call.name].delegates:
            self._forget_undecided(call.id)
        self._record()

    def discard(self, call_id: str) -> None:
        """A read that started early belongs to a reply that is void."""
        self._entries.pop(call_id, None)

    # Keeping the books.

    def _move(self, call_id: str, status: CallStatus, **changes: Any) -> None:
        entry = self[call_id]
        current = "ended" if call_id in self._ended else entry.status
        if current not in _COMES_FROM[status]:
            raise RuntimeError(f"The call {call_id} is {current}, and cannot become {status}")
        self._entries[call_id] = replace(entry, status=status, **changes)
        self.moves += 1

    def _note_outcome(self, ended: EndedCall) -> None:
        self.writes.in_run.release(ended.call.id)
        validated = self._cleared.pop(ended.call.id, None)  # None if another process began it
        if ended.outcome == "unknown" or (validated and ended.may_have_acted):
            self.writes.in_run.add(ended, validated)
        self._skips_later_writes |= self._leaves_doubt(ended)

    def _leaves_doubt(self, ended: EndedCall) -> bool:
        tool = self._tools.get(ended.call.name)
        return ended.outcome == "unknown" and not (tool and tool.read_only)

    def _record(self) -> None:
        """History takes results in the order of the calls. What was put to approval is kept."""
        while self.open and (entry := self[self.open[0].id]).result:
            self._ended.add((call := self.open.popleft()).id)
            self._state.messages.append(entry.result)
            if entry.shown:
                self._entries[call.id] = replace(entry, status="recorded", result=None)
            else:
                del self._entries[call.id]

    def _forget_undecided(self, caller: str) -> None:
        for call_id, entry in list(self._entries.items()):
            if entry.caller == caller and entry.status == "waiting":
                del self._entries[call_id]

    def _take_up(self) -> None:
        messages = self._state.messages
        self.writes.adopt(ended_calls(messages), messages)
        turn = next((i for i in reversed(range(len(messages))) if messages[i].role != "tool"), 0)
        self._skips_later_writes = any(map(self._leaves_doubt, ended_calls(messages[turn:])))
        real = {call.id for call in self.open}
        for call_id, entry in list(self._entries.items()):
            if call_id not in real and not (entry.shown or entry.decision or entry.preview):
                self.discard(call_id)


def _refused(terms: Clearance, why: str) -> Clearance:
    return replace(terms, refusal=f"{why} {NOT_RUN}")


def _advise_once(tool: ManagedTool) -> None:
    if not tool.repeat_was_refused:
        tool.repeat_was_refused = True
        remedy = "if it may repeat, declare @tool(repeatable=True), or `repeatable: true` in config"
        log.warning("write_not_repeated", tool=tool.name, remedy=remedy)


def _differs_from_shown(validated: Validated, entry: CallEntry) -> bool:
    if entry.digest:
        return entry.digest != validated.digest()
    filled = {name for name, value in validated.data.items() if value is not None}
    return entry.shown is not None and not filled <= entry.shown.arguments.keys()


def _as_it_was_shown(call: ToolCall, tool: ManagedTool, entry: CallEntry) -> Validated:
    """A default can differ by now: it is made for each call, or the code has changed."""
    validated = tool.check(call.arguments)
    if entry.shown and entry.digest not in (None, validated.digest()):
        with suppress(Exception):
            pinned = with_earlier_defaults(call.arguments, entry.shown.arguments, validated.data)
            return tool.check(pinned)
    return validated
