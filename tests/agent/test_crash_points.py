"""A crash or a cancellation at every moment of a few runs, and then a model that tries again."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest

from mainspring import MainspringError
from mainspring.testing import call
from tests.support.apps import scripted
from tests.support.fate import TEAM, Shop

KEYED = {"conversation_id": "c", "idempotency_key": "k"}
DELEGATE = call("billing", task="Pay.")


def insistent(first_steps, payment):
    """Plays its steps. After `again()`, it makes the payment once more."""

    def reply(request):
        return reply.steps.pop(0) if reply.steps else "Done."

    reply.steps = list(first_steps)
    reply.again = lambda: setattr(reply, "steps", [payment, "Done."])
    return reply


async def attempt(app, mishap, work):
    async def fated():
        app.fate.begin(mishap)
        return await work()

    with suppress(MainspringError, asyncio.CancelledError):
        return await asyncio.create_task(fated())


async def each_moment(kind, steps, payment, tmp_path):
    """Yields an application whose first attempt met the mishap at one more moment each time."""
    for moment in count():
        (folder := tmp_path / str(moment)).mkdir()
        model = insistent(steps, payment)
        config = {"agents": TEAM, "audit": {"path": str(folder / "audit.jsonl")}}
        async with scripted(Shop, *[model] * 20, config=config) as app:
            await attempt(app, (kind, moment), lambda app=app: app.agent.run("Go", **KEYED))
            if app.fate.countdown >= 0:
                assert moment > 3
                return
            app.fate.begin(None)
            model.again()
            yield app


@pytest.mark.parametrize("kind", ["crash", "cancel"])
@pytest.mark.parametrize("ending", ["fine", "breaks"])
@pytest.mark.parametrize("delegated", [False, True])
async def test_a_retry_pays_at_most_once(kind, ending, delegated, tmp_path):
    payment = call("pay", amount=1, ending=ending)
    steps = [DELEGATE, payment, "Paid."] if delegated else [payment]
    async for app in each_moment(kind, steps, payment, tmp_path):
        assert (await app.agent.run("Go", **KEYED)).status == "completed"
        told_unknown = any(r.outcome == "unknown" for r in await app.trail())
        assert len(app.effects) == 1 or (told_unknown and not app.effects)


@pytest.mark.parametrize("kind", ["crash", "cancel"])
async def test_a_new_message_makes_a_doubtful_payment_only_with_approval(kind, tmp_path):
    payment = call("pay", amount=1, ending="breaks")
    async for app in each_moment(kind, [payment], payment, tmp_path):
        before = len(app.effects)
        result = await app.agent.run("Try again", conversation_id="c")
        assert len(app.effects) <= 1
        assert result.status == "paused" or not before


async def test_a_pause_that_was_saved_stands(tmp_path):
    payment, seen = call("pay", amount=600, ending="fine"), []
    async for app in each_moment("cancel", [payment], payment, tmp_path):
        seen += [state.status for state in await app.runs.find()]
        assert app.fate.saved_statuses[-1:] == ["paused"] or "paused" not in app.fate.saved_statuses
    assert "paused" in seen


async def test_a_retry_gets_the_answer_that_a_crash_kept_from_it(tmp_path):
    answered = 0
    async for app in each_moment("crash", [], "Other.", tmp_path):
        await app.agent.run("Next", conversation_id="c")
        if "Done." in [message.content for message in app.model.requests[-1].messages]:
            assert (await app.agent.run("Go", **KEYED)).text == "Done."
            answered += 1
    assert answered > 1
