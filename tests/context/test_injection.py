"""What can be injected, and when beans are made."""

import os
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import asynccontextmanager, closing
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import httpx2
import pytest
import sqlalchemy as sa
from dependency_injector import providers
from fastapi import Depends, FastAPI
from fastapi.testclient import TestClient
from pydantic import BaseModel
from sqlalchemy import orm

from mainspring import (
    Agent,
    ChatClient,
    ConfigurationError,
    Inject,
    MainspringError,
    Qualifier,
    RunConflictError,
    Starter,
    Tool,
    ToolContext,
    Toolset,
    bean,
    tool,
)
from mainspring.testing import call
from mainspring_starters import AgentStarter
from tests.support.apps import Spy, application, outcomes, results, scripted
from tests.support.server import Call

T = TypeVar("T")


class Label(BaseModel):
    kind: str


class Classifier:
    def __init__(
        self, chat: ChatClient, billing: Annotated[Agent, Qualifier("billing")], main: Agent
    ):
        self.chat, self.billing, self.main = chat, billing, main

    @tool(read_only=True)
    async def classify(self, text: str) -> list[str]:
        label = await self.chat.ask(text, output=Label)
        return [label.kind, (await self.billing.run(text)).agent, self.main.name]


def test_a_tool_class_gets_agents_and_a_client_whose_calls_are_charged(server):
    server.script(Call("classify", text="Hi"), "junk", '{"kind": "bug"}', "Paid.", "Done.", "One.")
    config = server.config() | {"agents": {"billing": {"tools": []}}}
    with application(Classifier)(config=config) as app:
        result = app.ask("Go")
        assert result.usage.total_tokens == 4 * app.ask("Go").usage.total_tokens
    assert results(result) == ['["bug","billing","default"]']


def test_a_client_is_named_by_its_provider_and_a_test_replaces_them_all(server):
    class Asker:
        def __init__(self, chat: Annotated[ChatClient, Qualifier("small")]):
            self.chat = chat

    class App(AgentStarter):
        @bean
        def asker(self, asker: Annotated[ChatClient, Qualifier("small")]) -> Asker:
            return Asker(asker)

    named = {name: {"base_url": server.url, "model": name} for name in ("big", "small")}
    config = {"providers": named, "agents": {"default": {"provider": "big"}}}
    server.respond = lambda body: body["model"]
    with App(config=config) as app:
        clients = app.get(Asker).chat, app.get(ChatClient)
        assert [app.wait_for(client.ask("Who?")) for client in clients] == ["small", "big"]
    with scripted(App, "Scripted.", config=config) as app:
        assert app.wait_for(app.get(Asker).chat.ask("Who?")) == "Scripted."


class Tickets:
    def __init__(self, database: sqlite3.Connection):
        self.database = database

    @tool
    def add(self, text: str) -> None:
        self.database.execute("insert into tickets values (?)", [text])
        if text == "bad":
            raise ValueError(text)

    @tool(read_only=True)
    def each(self):
        return (text for (text,) in self.database.execute("select * from tickets"))


class Desk(AgentStarter):
    tools = [Tickets]

    @bean(scope="call")
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect("tickets.db", check_same_thread=False)) as connection:
            connection.execute("create table if not exists tickets (text)")
            with connection:
                yield connection


def test_a_class_that_needs_a_call_scoped_bean_is_made_for_each_call():
    steps = call("add", text="good"), call("add", text="bad"), call("each"), "Done."
    with scripted(Desk, *steps) as app:
        assert results(app.ask("Go"))[-1] == '["good"]'
        with pytest.raises(ConfigurationError, match=r"app\.scope"):
            app.get(Tickets)


async def test_a_scope_shares_its_beans_and_rolls_back():
    async with scripted(Desk) as app:
        with pytest.raises(ValueError, match="bad"):
            async with app.scope() as scope:
                tickets = await scope.get(Tickets)
                assert tickets.database is await scope.get(sqlite3.Connection)
                tickets.add("bad")
        async with app.scope() as scope:
            assert [*(await scope.get(Tickets)).each()] == []


def test_a_script_has_a_blocking_scope():
    with scripted(Desk) as app:
        with app.scope() as scope:
            scope.get(Tickets).add("good")
        with app.scope() as scope:
            assert [*scope.get(Tickets).each()] == ["good"]


def test_a_route_has_one_transaction_for_its_beans():
    app = scripted(Desk)

    @asynccontextmanager
    async def lifespan(_):
        async with app:
            yield

    site = FastAPI(lifespan=lifespan)

    @site.post("/{text}")
    async def add(
        text: str,
        tickets: Annotated[Tickets, Depends(app.provide(Tickets))],
        database: Annotated[sqlite3.Connection, Depends(app.provide(sqlite3.Connection))],
    ):
        tickets.add(text)
        return [row for (row,) in database.execute("select * from tickets")]

    with TestClient(site, raise_server_exceptions=False) as http:
        assert http.post("/bad").status_code == 500
        assert http.post("/good").json() == ["good"]


class Redis: ...


class Stripe: ...


class Caching(Starter):
    @bean
    def client(self) -> Redis:
        return Redis()


class Paying(Starter):
    @bean
    def client(self) -> Iterator[Stripe]:
        yield Stripe()

    @bean
    def till(self, stripe: Stripe) -> list:
        return [stripe]


@pytest.mark.parametrize("bases", [(Caching, Paying), (Paying, Caching)])
def test_two_starters_beans_of_one_name_stay_apart(bases):
    with type("App", bases, {})() as app:
        assert [type(app.get(Redis)), type(app.get(list)[0])] == [Redis, Stripe]


def test_a_provider_that_is_overridden_before_opening_reaches_its_dependants():
    app = Paying()
    app.container.client.override(fake := Stripe())
    with app:
        assert app.get(list) == [fake]


def test_overriding_a_call_scoped_provider_reaches_the_next_call():
    other = sqlite3.connect(":memory:", check_same_thread=False)
    other.executescript("create table tickets (text); insert into tickets values ('other')")
    with closing(other), scripted(Desk, *[call("each"), "Done."] * 2) as app:
        with app.container.transaction.override(other):
            assert results(app.ask("Go")) == ['["other"]']
        assert results(app.ask("Go")) == ["[]"]


def test_provide_works_in_an_applications_modules(monkeypatch):
    Path("wired_shop.py").write_text(
        "from dependency_injector.wiring import Provide, inject\n"
        "from mainspring import bean\n"
        "from mainspring_starters import AgentStarter\n"
        "@inject\n"
        "def greet(name: str, word: str = Provide['greeting']): return f'{word} {name}'\n"
        "class Shop(AgentStarter):\n"
        "    tools = [greet]\n"
        "    @bean\n"
        "    def greeting(self) -> str: return 'Hello'\n"
    )
    monkeypatch.syspath_prepend(".")
    with scripted(__import__("wired_shop").Shop, call("greet", name="Ann"), "Done.") as app:
        assert results(app.ask("Go")) == ["Hello Ann"]
        with pytest.raises(ConfigurationError, match="still open"):
            scripted(type(app)).__enter__()
    assert [*app.model.requests[0].tools[0].parameters["properties"]] == ["name"]
    del sys.modules["wired_shop"]


def test_a_librarys_class_must_be_declared():
    class Weather:
        def __init__(self, http: httpx2.AsyncClient): ...

    with pytest.raises(ConfigurationError, match="Declare a @bean method that returns AsyncClient"):
        scripted(application(Weather)).__enter__()


class Book(BaseModel):
    title: str


class Store(Generic[T]): ...


class BookStore(Store[Book]): ...


class Saving(Generic[T]):
    def __init__(self, store: Store[T]):
        self.store = store

    @tool
    def save(self, items: list[T]) -> list[str]:
        return [type(each).__name__ for each in (self.store, *items)]


class BookTools(Saving[Book]): ...


def test_inherited_type_variables_are_resolved():
    class App(AgentStarter):
        tools = [BookTools]

        @bean
        def books(self) -> BookStore:
            return BookStore()

        @bean
        def labels(self) -> Store[Label]:
            return Store()

    steps = call("save", items=["junk"]), call("save", items=[{"title": "A"}]), "Done."
    with scripted(App, *steps) as app:
        result = app.ask("Go")
    assert (outcomes(result)[0], results(result)[1]) == ("invalid", '["BookStore","Book"]')


def test_a_bean_can_give_a_list_of_tools_or_a_toolset_that_changes():
    class App(AgentStarter):
        @bean
        def api(self) -> list[Tool]:
            return [Spy("one", []), Spy("two", [])]

        @bean
        def plugins(self) -> Toolset:
            return Toolset("plugins", [Spy("old", [])])

    with scripted(App, "A.", "B.", agent={"tools": ["one", "two", "plugins"]}) as app:
        app.ask("Go")
        app.get(Toolset).tools = [Spy("new", [])]
        app.ask("Go")
    offered = [[each.name for each in request.tools] for request in app.model.requests]
    assert offered == [["one", "two", "old"], ["one", "two", "new"]]


class Entity(orm.DeclarativeBase): ...


class Order(Entity):
    __tablename__ = "orders"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)


@pytest.mark.parametrize(
    ("query", "text"),
    [
        (lambda session: session.scalars(sa.select(Order)).all(), '[{"id":1}]'),
        (lambda session: session.execute(sa.select(Order.id)), '[{"id":1}]'),
        (lambda session: session.execute(sa.text("select 1 a, 2 a")), '[[["a",1],["a",2]]]'),
        (lambda session: session.execute(sa.select(Order.id)).mappings().all(), '[{"id":1}]'),
        (
            lambda session: object(),
            "Error: The tool ran, but its result (a object) cannot be shown.",
        ),
    ],
)
def test_rows_are_read_while_their_session_is_open(query, text):
    @tool(read_only=True)
    def orders(session: Inject[orm.Session]):
        return query(session)

    class App(AgentStarter):
        tools = [orders]

        @bean(scope="call")
        def session(self) -> Iterator[orm.Session]:
            Entity.metadata.create_all(engine := sa.create_engine("sqlite://"))
            with orm.Session(engine) as session, session.begin():
                session.add(Order(id=1))
                yield session
            engine.dispose()

    with scripted(App, call("orders"), "Done.") as app:
        assert results(app.ask("Go")) == [text]


def test_a_tool_can_ask_with_the_pool_full_but_not_in_its_own_conversation():
    def inner() -> str:
        return "Inner."

    def outer(context: ToolContext) -> str:
        with pytest.raises(RunConflictError, match="its own conversation"):
            app.ask("Again", conversation_id=context.conversation_id)
        return results(app.ask("Nested"))[0]

    steps = call("outer"), call("inner"), "Done.", "Done."
    with scripted(
        application(inner, outer), *steps, config={"executor": {"max_threads": 1}}
    ) as app:
        assert results(app.ask("Go", conversation_id="c")) == ["Inner."]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_asking_after_a_fork_fails_at_once():
    with scripted(AgentStarter, "Hello.") as app:
        if (child := os.fork()) == 0:
            try:
                app.ask("Go")
            except MainspringError as error:
                os._exit(7 if "forked" in str(error) else 1)
            finally:
                os._exit(1)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
        assert app.ask("Go").text == "Hello."


class Recurring:
    def __init__(self, agent: Agent):
        self.agent = agent

    @tool(read_only=True)
    async def consult(self, conversation: str | None = None) -> str:
        try:
            return (await self.agent.run("Go", conversation_id=conversation)).text
        except MainspringError as error:
            return str(error)


def last_result(request):
    return request.messages[-1].content


def test_an_injected_agent_repeats_no_write_of_the_run_that_asks_it():
    ran = []
    steps = call("refund"), call("consult"), call("refund"), last_result, last_result
    with scripted(application(Spy("refund", ran), Recurring), *steps) as app:
        assert app.ask("Go").text.startswith("Error: Not repeated")
    assert len(ran) == 1


@pytest.mark.parametrize(
    ("calls", "problem"),
    [
        ([call("consult")] * 6, "nested more than 5 deep"),
        ([call("consult", conversation=name) for name in "dc"], "its own conversation, 'c'"),
    ],
)
def test_runs_inside_runs_neither_recur_without_end_nor_wait_for_themselves(calls, problem):
    with scripted(application(Recurring), *calls, *[last_result] * len(calls)) as app:
        assert problem in app.ask("Go", conversation_id="c").text


def test_a_wrapper_cannot_send_every_agent_to_one_provider(server):
    class App(AgentStarter):
        @bean
        def logged(self, inner: ChatClient) -> ChatClient:
            return inner

    with pytest.raises(ConfigurationError, match="would wrap every ChatClient"):
        App(config=server.config()).__enter__()


def test_an_agent_that_does_not_exist_stops_start_up(server):
    named = {name: {"base_url": server.url, "model": name} for name in "ab"}
    config = {"providers": named, "agents": {"billing": {"provider": "a"}}}
    with pytest.raises(ConfigurationError, match="no agent 'default'"):
        application(Recurring)(config=config).__enter__()


def test_namesakes_of_one_type_both_stay_and_each_starter_gets_its_own():
    class Refunding(Starter):
        @bean
        def client(self) -> Stripe:
            return Stripe()

        @bean
        def desk(self, stripe: Stripe, every: list[Stripe]) -> tuple:
            return stripe, every

    with type("App", (Refunding, Paying), {})() as app:
        own, every = app.get(tuple)
        assert every == [app.get(list)[0], own]


def test_an_override_is_made_once_in_a_scope_and_a_closed_scope_makes_nothing():
    with scripted(Desk) as app:
        app.container.transaction.override(providers.Factory(object))
        with app.scope() as scope:
            assert scope.get(Tickets).database is scope.get(sqlite3.Connection)
        with pytest.raises(MainspringError, match="closed"):
            scope.get(Tickets)
