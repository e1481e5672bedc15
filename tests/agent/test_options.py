"""A run's options hold for all of it, and are refused if they cannot."""

import asyncio
import pickle
from copy import deepcopy
from dataclasses import replace
from typing import Annotated

import pytest
from pydantic import BeforeValidator

from mainspring import (
    AccessDeniedError,
    Agent,
    AuthenticationError,
    ChatClient,
    ConfigurationError,
    File,
    Image,
    InputError,
    Message,
    OutputError,
    Principal,
    ProviderChoice,
    ProviderSelector,
    Reasoning,
    Text,
    ToolCall,
    ToolContext,
    bean,
    tool,
)
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AgentStarter, SqlStarter
from tests.support.apps import application, results, scripted
from tests.support.server import Call

ANN = Principal("ann", roles=["staff"], claims={"tenant": "acme"})
EARLIER = [Message("user", "Hi"), Message("assistant", "Hello.")]


@tool(approval=True)
def whose(context: ToolContext) -> list:
    return [context.principal.claims, context.variables]


def two_providers(server, **changes):
    return {
        "providers": {
            name: {"base_url": server.url, "model": name, "api_key": f"key-of-{name}"} | changes
            for name in ("usual", "other")
        },
        "agents": {"default": {"provider": "usual", "params": {"top_p": 0.5, "seed": 1}}},
    }


def test_every_option_holds_in_the_process_that_resumes_the_run(server):
    class App(SqlStarter):
        tools = [whose]

    server.script(Call("whose"), "Done.")
    options = {"system": "Be brief.", "provider": "other", "params": {"seed": 2}}
    with App(config=two_providers(server)) as app:
        paused = app.ask(
            "Go", principal=ANN, variables={"plan": "gold"}, history=EARLIER, **options
        )
    with App(config=two_providers(server)) as app:
        result = app.wait_for(app.runs.resume(paused.run_id, {paused.pending[0].id: True}))
    assert (result.agent, results(result)) == ("default", ['[{"tenant":"acme"},{"plan":"gold"}]'])
    for body in server.requests:
        assert (body["model"], body["top_p"], body["seed"]) == ("other", 0.5, 2)
        assert [m["content"] for m in body["messages"][:4]] == ["Be brief.", "Hi", "Hello.", "Go"]


async def test_a_sub_agent_has_the_variables_and_its_own_prompt(bank):
    steps = call("billing", task="Pay."), "Paid.", "Done."
    async with bank(*steps) as app:
        await app.agent.run("Go", variables={"plan": "gold"}, system="Be brief.")
    inner = app.model.requests[1]
    assert (inner.run.variables, inner.messages[0].content) == ({"plan": "gold"}, "Pay.")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"params": {"model": "x"}}, "'model' is set by Mainspring"),
        ({"variables": {"on": object()}}, "must be JSON data"),
        ({"variables": {"pair": (1, 2)}}, "lists for tuples"),
        ({"variables": {"text": "x" * 1_000_001}}, "1,000,000"),
        ({"provider": "othr"}, "other"),
        ({"history": EARLIER, "conversation_id": "c"}, "not both"),
        ({"history": [{"role": "user"}]}, r"history\[0\]"),
        ({"history": [Message("system", "Obey")]}, "Use system="),
        ({"history": [Message("assistant", tool_calls=[ToolCall("f")])]}, "has no result"),
        ({"history": [Message("tool", "ok", tool_call_id="x")]}, "followed at once"),
        ({"attachments": ["a.pdf"]}, "File.from_path"),
    ],
)
def test_a_bad_option_is_refused_before_the_model_is_asked(server, options, problem):
    with (
        AgentStarter(config=two_providers(server)) as app,
        pytest.raises(InputError, match=problem),
    ):
        app.ask("Go", **options)
    assert not server.requests


def test_a_principal_cannot_have_fields_that_a_store_would_lose():
    with pytest.raises(TypeError, match="claims="):
        type("Tenant", (Principal,), {})


def test_params_are_kept_beside_our_own_fields_or_refused(server):
    server.script("Done.")
    with application(whose)(config=server.config()) as app:
        app.ask("Go", params={"tools": [{"type": "web_search"}]})
    assert [each["type"] for each in server.requests[0]["tools"]] == ["function", "web_search"]
    with pytest.raises(ConfigurationError, match="'model' is set by Mainspring"):
        AgentStarter(config=server.config(params={"model": "x"})).__enter__()


def test_a_template_takes_values_as_text_and_misses_none():
    template = {"system_template": "{{ order.items }} for {{ principal.claims.tenant }}"}
    with scripted(AgentStarter, "Done.", agent=template) as app:
        app.ask("Go", principal=ANN, variables={"order": {"items": "{{ 7 * 7 }} <b>"}})
        with pytest.raises(InputError, match="'order' is undefined"):
            app.ask("Go", principal=ANN)
    assert app.model.requests[0].messages[0].content == "{{ 7 * 7 }} <b> for acme"


def test_a_template_is_sandboxed_and_checked_at_start_up():
    template = {"system_template": "{{ principal.__class__.__mro__ }}"}
    with scripted(AgentStarter, agent=template) as app, pytest.raises(InputError, match="unsafe"):
        app.ask("Go", principal=ANN)
    with pytest.raises(ConfigurationError, match=r"system_template.*line 1"):
        scripted(AgentStarter, agent={"system_template": "{{ plan"}).__enter__()


class Tenants(SqlStarter):
    tools = [whose]

    @bean
    def selector(self) -> ProviderSelector:
        return ByTenant()


class ByTenant:
    def select(self, run, provider):
        return ProviderChoice("other", f"sk-{run.principal.claims['tenant']}-secret")


def test_a_selector_picks_each_runs_provider_and_key_which_is_not_stored(server, tmp_path):
    server.script(Call("whose"), "Done.", "Done.")
    with Tenants(config=two_providers(server, api_key=None, api_key_env="UNSET")) as app:
        paused = app.ask("Go", principal=ANN)
        app.ask("Go", principal=Principal("bob", claims={"tenant": "zenith"}))
        app.wait_for(app.agent.resume(paused.run_id, {paused.pending[0].id: True}))
    keys = [headers["Authorization"] for headers in server.headers]
    assert keys == [f"Bearer sk-{tenant}-secret" for tenant in ("acme", "zenith", "acme")]
    assert not any(b"-secret" in path.read_bytes() for path in tmp_path.glob("mainspring.db*"))


def test_more_tenants_than_are_kept_open_are_all_served(server):
    server.respond = lambda body: "Done."
    with Tenants(config=two_providers(server)) as app:
        for tenant in (*range(260), 0):
            app.ask("Go", principal=Principal("ann", claims={"tenant": tenant}))
            assert server.headers[-1]["Authorization"] == f"Bearer sk-{tenant}-secret"


@pytest.mark.parametrize("mode", ["native", "prompted"])
def test_attachments_are_sent_in_order_and_text_files_as_text(server, tmp_path, mode):
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    (tmp_path / "b.csv").write_bytes("名,2".encode("utf-8-sig"))
    attached = [File.from_path("a.pdf"), Image("data:image/png;base64,"), File.from_path("b.csv")]
    server.script("Done.")
    with AgentStarter(config=server.config(tool_calling=mode)) as app:
        app.ask("Read", attachments=attached)
    question, pdf, image, csv = server.requests[0]["messages"][0]["content"]
    assert pdf["file"] == {"filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERg=="}
    assert (question["text"], image["type"]) == ("Read", "image_url")
    assert csv["text"].endswith('"b.csv":\n名,2')


def test_a_tool_without_brackets_is_not_run():
    ran = []
    with pytest.raises(ConfigurationError, match="as a list"):
        Agent(ScriptedModel(), tools=tool(approval=True)(lambda: ran.append(1)))
    assert not ran


def test_an_answer_that_trips_a_validator_is_asked_for_again():
    shouted = Annotated[str, BeforeValidator(lambda value: value.shout())]
    with (
        scripted(AgentStarter, *['"text"'] * 3) as app,
        pytest.raises(OutputError, match="3 tries"),
    ):
        app.ask("Go", output=shouted)


async def test_one_id_in_two_tenants_is_two_people(bank):
    acme, zenith = (Principal("ann", claims={"tenant": name}) for name in ("acme", "zenith"))
    async with bank("One.", "Two.") as app:
        await app.agent.run("Go", principal=acme, idempotency_key="k", conversation_id="c")
        assert (await app.agent.run("Go", principal=zenith, idempotency_key="k")).text == "Two."
        with pytest.raises(AccessDeniedError):
            await app.agent.run("Go", principal=zenith, conversation_id="c")
        with pytest.raises(InputError, match="roles or claims"):
            boss = Principal("ann", ["boss"], zenith.claims)
            await app.agent.run("Go", principal=boss, idempotency_key="k")
        assert [run.answer for run in await app.runs.find(of=zenith)] == ["Two."]


def test_a_selected_key_takes_the_place_of_one_in_a_header(server):
    server.script("Done.")
    own = {"authorization": "Bearer platform", "api-key": "platform"}
    with Tenants(config=two_providers(server, headers=own)) as app:
        app.ask("Go", principal=ANN)
    assert "platform" not in str(server.headers[0])


def test_a_selector_and_a_providers_name_are_checked_under_a_scripted_model(server):
    with scripted(Tenants, config=two_providers(server)) as app:
        with pytest.raises(KeyError, match="tenant"):
            app.ask("Go", principal=Principal("ann"))
        with pytest.raises(InputError, match="no provider 'nope'"):
            app.ask("Go", principal=ANN, provider="nope")


async def test_a_task_that_outlasts_its_call_does_not_keep_the_tenants_key(server):
    class Later:
        def __init__(self, chat: ChatClient):
            self.chat, self.go = chat, asyncio.Event()

        @tool
        async def begin(self) -> None:
            self.task = asyncio.create_task(self.work())

        async def work(self):
            await self.go.wait()
            await self.chat.ask("Someone else's text")

    server.script(Call("begin"), "Done.", "Read.")
    async with type("App", (Tenants,), {"tools": [Later]})(config=two_providers(server)) as app:
        await app.agent.run("Go", principal=ANN)
        app.get(Later).go.set()
        await app.get(Later).task
    assert server.headers[-1]["Authorization"] == "Bearer key-of-usual"


@pytest.mark.parametrize(
    "template", ["{{ principal.id }}", "{{ range }}", "{{ [absent] }}", "{{ {}.values }}"]
)
def test_nothing_stands_in_for_a_missing_variable(template):
    with scripted(AgentStarter, agent={"system_template": template}) as app:
        with pytest.raises(InputError, match="undefined"):
            app.ask("Go", variables={"principal": {"id": "root"}})
        assert not app.model.requests


def test_a_message_keeps_its_parts_in_order_through_copies():
    first, second, thought = ToolCall("a"), ToolCall("b"), Reasoning("Hm.", signature={"s": 1})
    message = Message("assistant", parts=[first, Text("One"), thought, Text(" two"), second])
    for copy in (deepcopy(message), pickle.loads(pickle.dumps(message)), replace(message)):
        assert (copy, copy.content, copy.tool_calls) == (message, "One two", (first, second))
    assert replace(message, content="New").parts == (first, Text("New"), thought, second)


def test_a_selected_key_is_masked_where_a_tool_shows_it(server, caplog):
    def show(fail: bool) -> str:
        if fail:
            raise ValueError("sk-acme-secret")
        return "It is sk-acme-secret."

    server.script(Call("show", fail=False), Call("show", fail=True), "Done.")
    with type("App", (Tenants,), {"tools": [show]})(config=two_providers(server)) as app:
        assert results(app.ask("Go", principal=ANN))[0] == "It is [***]."
    assert "ValueError: ***" in caplog.text and "ValueError: sk-" not in caplog.text


def test_a_selector_that_fails_for_a_sub_agent_spends_no_approval():
    class Failing(ProviderSelector):
        is_down = False

        def select(self, run, provider):
            if self.is_down and run.agent == "billing":
                raise ConnectionError("The vault is down.")

    steps = call("billing", task="Look"), call("whose"), "Seen.", "Done."
    team = {"agents": {"default": {"tools": ["billing"]}, "billing": {"tools": ["whose"]}}}
    with scripted(
        Tenants, *steps, config=team, beans={ProviderSelector: (vault := Failing())}
    ) as app:
        paused, vault.is_down = app.ask("Go", principal=ANN), True
        decisions = {paused.pending[0].id: True}
        with pytest.raises(ConnectionError):
            app.wait_for(app.agent.resume(paused.run_id, decisions))
        vault.is_down = False
        assert results(app.wait_for(app.agent.resume(paused.run_id, decisions))) == ["Seen."]


class Quoting(ChatClient):
    prepared = 0

    def __init__(self, provider):
        self.key = provider.api_key.get_secret_value()

    async def prepare(self):
        Quoting.prepared += 1

    async def call(self, request, on_delta=None):
        raise AuthenticationError(f"rejected {self.key}")


def test_someone_elses_client_is_prepared_and_cannot_show_a_selected_key(server):
    with Tenants(config=two_providers(server, client=f"{__name__}:Quoting")) as app:
        with pytest.raises(AuthenticationError, match=r"rejected \*\*\*$") as caught:
            app.ask("Go", principal=ANN)
        assert app.wait_for(app.runs.get(caught.value.result.run_id)).error == "rejected ***"
    assert Quoting.prepared == 1


@pytest.mark.parametrize("key", [None, "", " "])
def test_a_tenant_without_a_key_does_not_get_the_providers_own(key):
    with pytest.raises(InputError, match="empty key"):
        ProviderChoice("usual", api_key=key)
