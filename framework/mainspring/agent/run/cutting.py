"""Keeping a conversation within its bound, by replacing its older turns with a summary.

A cut leaves half of the room free. So cuts are seldom, and between them each request begins with
the last one, which providers' caches reward.
"""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import replace

from mainspring.agent.run.run import Run
from mainspring.agent.run.summarizing import summaries
from mainspring.agent.run.writes import calls_in_doubt, stand_ins_in
from mainspring.messages.message import Message, Summary, tokens_of
from mainspring.models.middleware.trimming import is_mostly_results
from mainspring.support.log import Log

log = Log(__name__)


async def fit_history(run: Run) -> None:
    """Before a turn."""
    if run.history.can_be_cut and (room := run.requests.room_for_history()):
        earlier, own = run.history.earlier_and_own()
        if is_mostly_results(own, room):  # its results will be shortened, whatever is cut
            if tokens_of(earlier) > room // 2:
                await _cut(run, room, keeping=room // 4)
        elif tokens_of(earlier) + tokens_of(own) > room:
            await _cut(run, room, keeping=room // 2 - tokens_of(own))


async def cut_after_overflow(run: Run) -> None:
    earlier, own = map(tokens_of, run.history.earlier_and_own())
    await _cut(run, earlier + own, keeping=(earlier - own) // 2)


async def _cut(run: Run, room: int, *, keeping: int) -> None:
    """Each stage is noted as it is reached, so that a run which ends here leaves its progress."""
    history = run.history
    start, before = history.first_turn_within(keeping), history.summary or Summary("", 0)
    leaving = history.uncut()[max(history.start - before.unread, 0) : start]
    summary = _with_records(before, run, history.conversation)
    log.info("history_cut", run_id=run.state.info.run_id, messages=start - history.start)
    if run.settings.history.summarize:
        async for text, unread in summaries(run, before.text, leaving, room):
            history.cut(start, replace(summary, text=text, unread=unread))
    else:
        history.cut(start, replace(summary, unread=0))
    run.check_budgets()


def _with_records(summary: Summary, run: Run, conversation: Sequence[Message]) -> Summary:
    """Later runs will not read the older turns, but their rules must still hold."""
    in_doubt = {each.call.id: replace(each, result="") for each in calls_in_doubt(conversation)}
    known = ChainMap(
        run.toolbox.tools, *(each.toolbox().tools for each in run.runtime.agents.values())
    )
    return replace(
        summary,
        in_doubt=tuple(in_doubt.values()),
        with_secrets=run.secrets.calls_with_secrets(conversation, known),
        stand_ins=tuple(sorted(stand_ins_in(conversation))),
    )
