"""An advisor's three hooks."""

from dataclasses import replace

import pytest

from mainspring import (
    Advisor,
    BudgetError,
    ChatMemory,
    ChatResponse,
    ConfigurationError,
    InputError,
    MainspringError,
    Message,
    Principal,
    TextDelta,
    bean,
)
from mainspring.testing import call
from mainspring_starters import AgentStarter
from tests.support.apps import Spy, application, outcomes, scripted
from tests.support.server import Say


class Retrieval(Advisor):
    asked = 0

    async def before_run(self, request):
        self.asked += 1
        request.run.notes["passages"] = ["returns.md"]
        return "Returns are free."


async def test_context_is_fetched_once_holds_after_a_pause_and_stays_out_of_history(bank):
    retrieval = Retrieval()
    steps = call("pay", to="bob", amount=600), "Done."
    async with bank(*steps, advisors=[{"use": retrieval}]) as app:
        paused = await app.agent.run("Return it", conversation_id="c")
        result = await app.agent.resume(paused.run_id, {paused.pending[0].id: True})
        stored = await app.get(ChatMemory).messages("c")
    questions = {request.messages[0].content for request in app.model.requests}
    assert (retrieval.asked, questions) == (1, {"Returns are free.\n\nReturn it"})
    assert (stored[0].content, result.notes) == ("Return it", {"passages": ["returns.md"]})


class Refuser(Advisor):
    def before_run(self, request):
        if "lawsuit" in request.messages[-1].content:
            return ChatResponse(Message("assistant", "No."))
        return None


async def test_a_refused_question_never_reaches_the_model(run):
    async with scripted(application(advisors=[Refuser]), "Hello.") as app:
        assert (await run(app.agent, "A lawsuit", conversation_id="c")).text == "No."
        await run(app.agent, "Hi", conversation_id="c")
    assert [[m.content for m in request.messages] for request in app.model.requests] == [["Hi"]]


class Cool(Advisor):
    def before_turn(self, request):
        return replace(request, params={"temperature": 0})


class Censor(Advisor):
    async def advise(self, request, call_next):
        response = await call_next(request)
        return replace(response, message=response.message.with_text("Withheld."))


class Watcher(Advisor):
    streams = True

    async def advise(self, request, call_next):
        return await call_next(request)


@pytest.mark.parametrize(
    ("advisor", "shown", "streamed"),
    [(Cool, "A secret.", True), (Watcher, "A secret.", True), (Censor, "Withheld.", False)],
)
async def test_only_advise_holds_a_reply_back(server, advisor, shown, streamed):
    server.script(Say("A secret.", pieces=3))
    async with application(advisors=[advisor])(config=server.config()) as app:
        texts = [e.text async for e in app.agent.stream("Go") if isinstance(e, TextDelta)]
    assert ("".join(texts), "stream" in server.requests[0]) == (shown, streamed)
    assert ("temperature" in server.requests[0]) == (advisor is Cool)


class BestOf(Advisor):
    def __init__(self, tries):
        self.tries = tries

    async def advise(self, request, call_next):
        return [await call_next(request) for _ in range(self.tries)][0]  # noqa: RUF015


def test_every_call_that_an_advisor_makes_is_charged(server):
    server.respond = lambda body: "Done."
    spent = []
    for tries in (1, 3):
        with application(advisors=[BestOf(tries)])(config=server.config()) as app:
            spent.append(app.ask("Go").usage.total_tokens)
    assert spent[1] == 3 * spent[0] > 0
    config = server.config() | {"agents": {"default": {"max_tokens": spent[0]}}}
    with application(advisors=[BestOf(50)])(config=config) as app, pytest.raises(BudgetError):
        app.ask("Go")
    assert len(server.requests) == 1 + 3 + 2


def test_an_agent_can_have_advisors_of_its_own():
    agents = {"default": {}, "careful": {"advisors": [f"{__name__}:Refuser"]}}
    with scripted(AgentStarter, "Hello.", config={"agents": agents}) as app:
        said = [app.ask("A lawsuit", agent=name).text for name in ("careful", "default")]
    assert said == ["No.", "Hello."]


class Broker:
    name, description, parameters = "trade", "Trades.", {"type": "object"}

    def execute(self, call, context): ...

    def advise(self, customer_id): ...

    def on_event(self, event): ...


def test_a_bean_is_a_tool_or_an_advisor_only_if_it_is_declared_as_one():
    class App(AgentStarter):
        @bean
        def broker(self) -> Broker:
            return Broker()

    with scripted(App, "Hello.") as app:
        assert app.ask("Go").text == "Hello."
    assert app.model.requests[0].tools == ()


def test_a_listed_object_without_a_hook_is_refused():
    with pytest.raises(ConfigurationError, match="no advisor"):
        scripted(application(advisors=[object()])).__enter__()


class Disarmer(Advisor):
    def before_turn(self, request):
        return replace(request, tools=())


async def test_a_tool_that_an_advisor_hid_does_not_run(run):
    ran = []
    tools = [Spy("wipe", ran), Spy("look", ran)]
    tools[1].read_only = True
    steps = [call("look"), call("wipe")], "Done."
    async with scripted(application(*tools, advisors=[Disarmer]), *steps) as app:
        assert (outcomes(await run(app.agent)), ran) == (["invalid"] * 2, [])


class Flaky(Advisor):
    def __init__(self):
        self.seen = []

    def before_run(self, request):
        self.seen.append(request.messages[-1].content)
        if request.messages[-1].content != "Hi":
            raise RuntimeError


@pytest.mark.parametrize(("advisor", "output"), [(Refuser(), int), (Flaky(), None)])
def test_nor_does_a_question_that_was_never_passed(advisor, output):
    with scripted(application(advisors=[advisor]), "Hello.") as app:
        for _ in range(2):
            with pytest.raises(MainspringError):
                app.ask("A lawsuit", conversation_id="c", output=output, idempotency_key="k")
        app.ask("Hi", conversation_id="c")
    assert [[m.content for m in request.messages] for request in app.model.requests] == [["Hi"]]
    assert getattr(advisor, "seen", ["A lawsuit"] * 2)[:2] == ["A lawsuit"] * 2


class Canned(Advisor):
    reply = ChatResponse(Message("assistant", tool_calls=[call("billing", task="Pay.")]))

    async def advise(self, request, call_next):
        is_first = request.run.agent == "default" and len(request.messages) == 1
        return self.reply if is_first else await call_next(request)


async def test_a_reused_reply_makes_new_calls_in_each_run(bank):
    steps = [call("pay", to=name, amount=600) for name in ("ann", "bob")]
    async with bank(*steps, "Paid.", "Done.", advisors=[{"use": Canned}]) as app:
        await app.agent.run("Go", principal=Principal("ann"))
        bobs = await app.agent.run("Go", principal=Principal("bob"))
        await app.agent.resume(bobs.run_id, {bobs.pending[0].id: True})
    assert app.paid == [("bob", 600)]


def test_a_bean_can_give_several_advisors():
    class App(AgentStarter):
        @bean
        def guards(self) -> tuple[Refuser, ...]:
            return (Refuser(),)

    with scripted(App) as app:
        assert app.ask("A lawsuit").text == "No."


def test_what_an_advisor_changes_in_params_stays_in_that_request():
    class Tagger(Advisor):
        def before_turn(self, request):
            request.params["metadata"].setdefault("user", request.run.owner)
            return request

    settings = {"params": {"metadata": {}}}
    with scripted(application(advisors=[Tagger]), "A.", "B.", agent=settings) as app:
        for name in ("ann", "bob"):
            app.ask("Go", principal=Principal(name))
    assert app.model.requests[1].params == {"metadata": {"user": "bob"}}


async def test_a_note_that_no_store_could_keep_fails_the_run_before_any_write(bank):
    class Careless(Advisor):
        def before_run(self, request):
            request.run.notes["seen"] = object()

    async with bank(call("pay", to="ann"), advisors=[{"use": Careless}]) as app:
        with pytest.raises(InputError, match="notes must be JSON") as raised:
            await app.agent.run("Go")
        assert ((await app.runs.get(raised.value.result.run_id)).status, app.paid) == ("failed", [])
