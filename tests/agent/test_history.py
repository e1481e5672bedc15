"""A conversation is sent within its bound, with a summary in place of its older turns."""

from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from mainspring import (
    Advisor,
    BudgetError,
    ChatMemory,
    ChatResponse,
    ContentFilterError,
    Message,
    ModelUnavailableError,
    RunInfo,
    Usage,
    bean,
)
from mainspring.testing import call
from mainspring_starters import AgentStarter
from tests.support.apps import outcomes, scripted
from tests.support.bank import Secrets
from tests.support.server import Events, Say

HERE = {"conversation_id": "c"}
FILLER = " word" * 40


def bounded(**history):
    return {"default": {"history": {"max_tokens": 600, **history}, "tools": ["*"]}}


class Model:
    """Its summary lists the numbers of the questions that it has read. `steps` come first."""

    def __init__(self):
        self.steps, self.summaries, self.turns, self.is_down = [], [], [], False

    def __call__(self, request):
        text = request.messages[-1].content
        if "Write a summary" not in text:
            self.turns.append(request.messages)
            return self.steps.pop(0) if self.steps else "Done."
        self.summaries.append(text)
        if self.is_down:
            raise ModelUnavailableError("Down.")
        numbers = " ".join(
            word for word in text.replace('"', " ").replace("\\n", " ").split() if word[0] == "#"
        )
        return ChatResponse(Message("assistant", numbers or "Nothing."), usage=Usage(1000, 0))

    def heard_of(self):
        return [word for m in self.turns[-1] for word in m.content.split() if word[0] == "#"]


@pytest.fixture
def model():
    return Model()


async def talk(app, numbers, **options):
    return [await app.agent.run(f"#{n}{FILLER}", **HERE | options) for n in numbers]


def numbered(count):
    return [f"#{n}" for n in range(count)]


async def test_older_turns_become_a_summary_that_is_charged_and_nothing_is_lost(bank, model):
    async with bank(*[model] * 99, agents=bounded()) as app:
        results = await talk(app, range(30))
        stored = await app.get(ChatMemory).messages("c")
    assert model.heard_of() == numbered(30)
    assert stored == [message for result in results for message in result.messages]
    assert all(sum(message.tokens for message in sent) <= 600 for sent in model.turns)
    cuts = sum(later[: len(sent)] != sent for sent, later in pairwise(model.turns))
    charged = sum(result.usage.input_tokens >= 1000 for result in results)
    assert 2 <= cuts == len(model.summaries) == charged <= 6


@pytest.mark.parametrize("bank", ["sqlite", "postgres"], indirect=True)
async def test_the_summary_is_stored_even_by_a_run_that_pauses_or_fails(bank, model):
    for number in range(30):
        async with bank(*[model] * 9, agents=bounded()) as app:
            model.steps = (
                [call("pay", to="bob", amount=600)]
                if number % 2
                else [ModelUnavailableError("Down.")]
            )
            with suppress(ModelUnavailableError):
                await talk(app, [number])
    assert model.heard_of() == numbered(30)
    read = [word for text in model.summaries for word in text.split() if word.startswith('"#')]
    assert read and len(read) == len(set(read))


async def test_a_summary_that_fails_leaves_a_plain_cut_and_is_made_up_for(bank, model):
    async with bank(*[model] * 99, agents=bounded()) as app:
        model.is_down = True
        await talk(app, range(14))
        assert "#0" not in model.heard_of() and len(model.summaries) == 1
        model.is_down = False
        await talk(app, range(14, 24))
    assert model.heard_of() == numbered(24)


async def test_without_summarize_it_only_cuts(bank, model):
    async with bank(*[model] * 99, agents=bounded(summarize=False)) as app:
        await talk(app, range(30))
    heard = model.heard_of()
    assert not model.summaries and 4 < len(heard) < 11 and heard == numbered(30)[-len(heard) :]


async def test_a_question_past_the_bound_stays_whole(bank, model):
    async with bank(*[model] * 9, agents=bounded()) as app:
        await talk(app, [0])
        await app.agent.run(question := "word " * 2000, **HERE)
    assert (model.turns[-1][-1].content, model.heard_of()) == (question, ["#0"])


async def test_a_caller_who_keeps_the_history_keeps_the_summary_with_it(model):
    history = []
    async with scripted(
        AgentStarter,
        *[model] * 99,
        config={"agents": {"default": {"history": {"max_tokens": 600}}}},
    ) as app:
        for number in range(30):
            history += (await app.agent.run(f"#{number}{FILLER}", history=history)).messages
    assert model.heard_of() == numbered(30) and len(model.summaries) <= 6


async def test_a_long_conversation_from_elsewhere_is_summarised_in_pieces_once(bank, model):
    said = [
        Message(role, f"{text}{FILLER * 10}")
        for n in range(60)
        for role, text in (("user", f"#{n}"), ("assistant", "Yes"))
    ]
    async with bank(*[model] * 99, agents=bounded(max_tokens=2000)) as app:
        await app.get(ChatMemory).append(RunInfo("old", "default", None, "c"), said)
        await talk(app, range(60, 63))
        assert len(await app.get(ChatMemory).recent("c")) < 12
    assert (model.heard_of(), len(model.summaries)) == (numbered(63), 4)


async def test_a_memory_with_only_the_contracts_methods_keeps_summaries_too(model):
    class Plain:
        def __init__(self, real):
            self.open, self.messages, self.append = real.open, real.messages, real.append

    class App(AgentStarter):
        @bean
        def plain(self, real: ChatMemory) -> ChatMemory:
            return Plain(real)

    async with scripted(App, *[model] * 99, agent={"history": {"max_tokens": 600}}) as app:
        await talk(app, range(30))
    assert model.heard_of() == numbered(30) and len(model.summaries) <= 6


async def test_a_write_in_doubt_still_needs_approval_after_its_turn_is_cut(bank, model):
    async with bank(*[model] * 99, agents=bounded()) as app:
        model.steps, app.faults = [call("pay", to="bob")], [TimeoutError()]
        await talk(app, range(30))
        model.steps = [call("pay", to="bob")]
        assert (await app.agent.run("Try again", **HERE)).status == "paused"
    assert len(app.paid) == 1 and not any(message.tool_calls for message in model.turns[-1])


async def test_a_mask_that_was_cut_is_still_not_written(bank, model):
    def show() -> str:
        return "The key is k9-Xw2-pq7."

    secret = {"providers": {"deepseek": {"api_key": "k9-Xw2-pq7"}}}
    async with bank(*[model] * 99, tools=[show], agents=bounded(), **secret) as app:
        model.steps = [call("show")]
        await talk(app, range(30))
        model.steps = [call("pay", to="[***]")]
        assert outcomes(await app.agent.run("Go", **HERE)) == ["denied"]


@pytest.mark.parametrize("order", [1, -1])
async def test_a_secret_and_its_copy_are_masked_across_cuts(bank, model, order):
    first, last = [call("sign_in", password="hunter2"), call("mail", body="It is hunter2")][::order]
    async with bank(*[model] * 99, tools=[Secrets], agents=bounded()) as app:
        model.steps = [first]
        await talk(app, range(30))
        model.steps = [last]
        await talk(app, [30])
        records = await app.trail()
    files = [path.read_text() for path in Path().glob("audit.jsonl")]
    assert len(records) == 2 and "hunter2" not in f"{records} {files}"


async def test_what_an_advisor_holds_back_is_held_back_from_the_summary_too(model):
    class Redacting(Advisor):
        def before_turn(self, request):
            return replace(
                request,
                messages=[m.with_text(m.content.replace("word", "xxxx")) for m in request.messages],
            )

    async with scripted(
        AgentStarter, *[model] * 99, agent={"history": {"max_tokens": 600}, "advisors": [Redacting]}
    ) as app:
        await talk(app, range(14))
    assert model.summaries and "word word" not in str(app.model.requests)


async def test_a_summary_counts_towards_the_budget(model):
    agent = {"history": {"max_tokens": 600}, "max_tokens": 900}
    async with scripted(AgentStarter, *[model] * 99, agent=agent) as app:
        with pytest.raises(BudgetError):
            await talk(app, range(14))


async def test_a_summary_that_trips_a_filter_does_not_break_its_conversation(model):
    def filtered(request):
        if "Earlier turns" in request.messages[0].content and len(request.messages) > 1:
            rejected.append(request)
            raise ContentFilterError("No.")
        return model(request)

    rejected = []
    async with scripted(
        AgentStarter, *[filtered] * 99, agent={"history": {"max_tokens": 600}}
    ) as app:
        assert [result.text for result in await talk(app, range(14))] == ["Done."] * 14
    assert len(rejected) == 1


async def test_summaries_leave_half_of_a_budget_for_the_question(bank, model):
    said = [Message(role, FILLER * 10) for _ in range(100) for role in ("user", "assistant")]
    agents = {"default": {"history": {"max_tokens": 2000}, "max_tokens": 4000}}
    async with bank(*[model] * 99, agents=agents) as app:
        await app.get(ChatMemory).append(RunInfo("old", "default", None, "c"), said)
        assert [result.text for result in await talk(app, range(3))] == ["Done."] * 3
    assert len(model.summaries) == 2


@pytest.mark.parametrize("fault", ["hangs", "is cut off"])
async def test_a_summary_that_goes_wrong_keeps_the_one_before(server, fault):
    def respond(body):
        if "Write a summary" not in body["messages"][-1]["content"]:
            return "Done."
        summaries.append(body)
        if len(summaries) == 1:
            return "The first summary."
        return Events(5) if fault == "hangs" else Say("The us", finish="length")

    server.respond, summaries = respond, []
    agent = {
        "history": {"max_tokens": 600},
        "timeout": 2,
        "params": {"store": False, "stop": ["."]},
    }
    async with AgentStarter(config=server.config() | {"agents": {"default": agent}}) as app:
        await talk(app, range(19))
    assert len(summaries) == 2 and summaries[0].keys() == {"model", "messages", "store"}
    assert server.requests[-1]["messages"][0]["content"].endswith("The first summary.")


async def test_the_secret_of_a_tool_given_for_one_run_outlasts_cuts_in_runs_without_it(bank, model):
    async with bank(*[model] * 99, agents=bounded()) as app:
        model.steps = [call("sign_in", password="hunter2")]
        await talk(app, [0], tools=[Secrets()])
        await talk(app, range(30))
        model.steps = [call("mail", body="It is hunter2")]
        await talk(app, [30], tools=[Secrets()])
        assert (await app.trail())[-1].arguments == {"body": "It is ***"}


@pytest.mark.parametrize("summarize", [True, False])
async def test_one_huge_result_is_shortened_and_costs_no_earlier_turn(bank, model, summarize):
    def export() -> str:
        return "word " * 10_000

    async with bank(*[model] * 9, tools=[export], agents=bounded(summarize=summarize)) as app:
        await talk(app, range(2))
        model.steps = [call("export")]
        await talk(app, [2])
    assert (model.heard_of(), model.summaries) == (numbered(3), [])
    assert 300 < model.turns[-1][-1].tokens < 450


async def test_a_huge_result_crowds_no_earlier_turn_out_of_the_summary(bank, model):
    def export() -> str:
        return "1234,5678\n" * 9000

    agents = {"default": {"history": {"max_tokens": 600}, "max_tokens": 20_000}}
    async with bank(*[model] * 20, tools=[export], agents=agents) as app:
        await talk(app, [0])
        model.steps = [call("export")]
        await talk(app, [1, 2])
    assert model.summaries and model.heard_of() == numbered(3)


async def test_what_a_guard_rail_tells_users_is_no_summary(model):
    class Guard(Advisor):
        def before_turn(self, request):
            return replace(request, messages=[*request.messages, Message("user", "Be kind.")])

        async def advise(self, request, call_next):
            await call_next(request)
            return ChatResponse(Message("assistant", "Please ask our staff."))

    agent = {"history": {"max_tokens": 600}, "advisors": [Guard]}
    async with scripted(AgentStarter, *[model] * 99, agent=agent) as app:
        await talk(app, range(14))
    assert model.summaries[0].endswith("summary alone.") and model.heard_of() == numbered(14)
