"""Keeping a conversation within its bound, by replacing its older turns with a summary.

A cut leaves half of the room free. So cuts are seldom, and between them each request begins with
the last one, which providers' caches reward.
"""

from collections.abc import Sequence
from dataclasses import replace

from mainspring.agent.run.run import Run
from mainspring.agent.run.summarizing import summarized
from mainspring.agent.run.writes import calls_in_doubt, stand_ins_in
from mainspring.messages.message import Message, Summary, tokens_of
from mainspring.support.log import Log

log = Log(__name__)


async def fit_history(run: Run) -> None:
    """Before a turn."""
    if run.history.can_be_cut and (room := run.room_for_history()) and _tokens_sent(run) > room:
        await _cut(run, room)


async def cut_after_overflow(run: Run) -> None:
    await _cut(run, _tokens_sent(run))


def _tokens_sent(run: Run) -> int:
    return tokens_of(run.history.to_send())


async def _cut(run: Run, room: int) -> None:
    history = run.history
    start, before = history.first_turn_within(room // 2), history.summary or Summary("", 0)
    text, unread = before.text, 0
    if run.settings.history.summarize:
        leaving = history.uncut()[max(history.start - before.unread, 0) : start]
        text, unread = await summarized(run, before.text, leaving, room)
    log.info("history_cut", run_id=run.state.info.run_id, messages=start - history.start)
    history.cut(start, _with_records(Summary(text, 0, unread), run, history.conversation))
    run.check_budgets()


def _with_records(summary: Summary, run: Run, conversation: Sequence[Message]) -> Summary:
    """Later runs will not read the older turns, but their rules must still hold."""
    in_doubt = {each.call.id: replace(each, result="") for each in calls_in_doubt(conversation)}
    return replace(
        summary,
        in_doubt=tuple(in_doubt.values()),
        with_secrets=run.secrets.calls_with_secrets(conversation),
        stand_ins=tuple(sorted(stand_ins_in(conversation))),
    )
