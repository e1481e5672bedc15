import traceback
from pathlib import Path

import pytest
from pydantic import BaseModel, SecretStr

from mainspring import (
    ConfigurationError,
    Inject,
    MainspringError,
    Starter,
    ToolCallListener,
    bean,
    settings,
    tool,
)
from mainspring.testing import call
from mainspring_starters import AgentStarter, DeepSeekStarter
from tests.support.apps import application, scripted

SECRET = "sk-very-secret-1234"


class Limits(BaseModel):
    rows: int = 1


@settings("store")
class StoreSettings(BaseModel):
    name: str = ""
    limits: Limits = Limits()
    pin: SecretStr | None = None


class App(Starter):
    defaults = {"store": {"name": "default"}}

    @bean
    def name(self, store: StoreSettings) -> str:
        return store.name


def write(name, text, encoding="utf-8"):
    Path(name).write_bytes(text.encode(encoding))


def bound(**options):
    with App(**options) as app:
        return app.get(StoreSettings)


def failure_of(kind=App, **options):
    with pytest.raises(ConfigurationError) as raised, kind(**options):
        pass
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


def test_each_layer_overrides_the_one_before(monkeypatch):
    assert bound().name == "default"
    write("application.yml", "store: {name: base, limits: {rows: 7}}")
    assert bound().name == "base"
    write("application-prod.yml", "store: {name: profile}")
    monkeypatch.setenv("MAINSPRING_PROFILES", "prod")
    assert bound().name == "profile"
    write(".env", "MAINSPRING_STORE__NAME=dotenv")
    assert bound().name == "dotenv"
    monkeypatch.setenv("MAINSPRING_STORE__NAME", "environment")
    assert bound().name == "environment"
    assert bound(config={"store": {"name": "code"}}) == StoreSettings(
        name="code", limits={"rows": 7}
    )


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("${SHOP}", "from dotenv"),
        ("a ${SHOP:x} b", "a from dotenv b"),
        ("${UNSET:http://h:1/x}", "http://h:1/x"),
        ("${UNSET:${SHOP}}", "from dotenv"),
        ("$${SHOP}", "${SHOP}"),
        ("no", "no"),
        ("007", "007"),
        ("2027-01-04", "2027-01-04"),
        ("北京小店", "北京小店"),
    ],
)
def test_values_survive_a_bom_and_crlf(written, value):
    write(".env", f"SHOP=from dotenv\r\nOTHER_PROGRAM_KEY={SECRET}\r\n", "utf-8-sig")
    write("application.yml", f"# 配置\r\nstore:\r\n  name: {written}\r\n", "utf-8-sig")
    assert bound().name == value


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("store: {limits: {row: 1}}", ["store.limits.row", "'rows'"]),
        ("stor: {}", ["stor", "'store'"]),
        (f"store: {{pinn: {SECRET}}}", ["store.pinn", "'pin'"]),
        (f"store: {{limits: {{rows: {SECRET}}}}}", ["store.limits.rows", "integer"]),
        (f"store:\n  pin: {SECRET}: x", ["line 2"]),
        (f"store:\n  pin: *{SECRET}", ["line 2"]),
        ("store:\n\tname: x", ["line 2", "tabs"]),
        ("store:\n  name:\u00a0x\n  pin: y", ["line 3", "no-break"]),
        ("store: {}\nstore: {}", ["line 2", "twice"]),
        ("store: {name: '${UNSET}'}", ["store.name", "UNSET"]),
        ("- store", ["sections"]),
        ("store: &a {name: *a}", ["nested"]),
        ("profiles: prood", ["application-prood.yml"]),
    ],
)
def test_a_mistake_is_named_with_its_file_and_without_its_value(text, fragments):
    write("application.yml", text)
    message = failure_of()
    assert all(fragment in message for fragment in ["application.yml", *fragments]), message


@pytest.mark.parametrize("name", ["application.yml", ".env"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "gbk"])
def test_another_encoding_is_refused_by_name(name, encoding):
    write(name, "# 配置\n", encoding)
    assert "Save it as UTF-8" in failure_of()


def test_a_mistyped_variable_is_named(monkeypatch):
    monkeypatch.setenv("MAINSPRING_STORE__NAEM", "x")
    assert "MAINSPRING_STORE__NAEM" in failure_of()


def test_described_settings_have_origins_and_no_secrets():
    write("application.yml", f"store: {{pin: '1234', name: 'postgres://u:{SECRET}@h/db'}}")
    with App() as app:
        described = {
            key: (value, Path(origin).name) for key, value, origin in app.config.describe()
        }
    assert described == {
        "store.pin": ("***", "application.yml"),
        "store.name": ("postgres://u:***@h/db", "application.yml"),
    }


def test_variables_reach_a_provider_whatever_its_spelling_and_keep_numbers(server, monkeypatch):
    write("application.yml", f"providers: {{My-Model: {{base_url: '{server.url}', model: a}}}}")
    monkeypatch.setenv("MAINSPRING_PROVIDERS__MY_MODEL__MODEL", "b")
    monkeypatch.setenv("MAINSPRING_PROVIDERS__MY_MODEL__PARAMS__TEMPERATURE", "0.5")
    server.script("Hi.")
    with AgentStarter() as app:
        app.ask("Hello")
    question = {"role": "user", "content": "Hello"}
    assert server.requests == [{"model": "b", "temperature": 0.5, "messages": [question]}]


def test_only_a_provider_in_use_needs_its_key(server):
    assert "DEEPSEEK_API_KEY" in failure_of(DeepSeekStarter)
    config = server.config() | {"agents": {"default": {"provider": "mock"}}}
    config["providers"]["other"] = {"api_key": "${UNSET}", "base_url": "${UNSET}"}
    server.script("Hi.")
    with DeepSeekStarter(config=config) as app:
        assert app.ask("Hello").text == "Hi."


@pytest.mark.parametrize(
    ("config", "fragment"),
    [
        ({"providers": {"deepseek": {"modle": "x"}}}, "'model'"),
        ({"providers": {"x": {"preset": "olama"}}}, "'ollama'"),
        ({"providers": {"deepseek": {"dialect": "hermess"}}}, "'hermes'"),
        ({"providers": {"deepseek": {"base_url": "localhost:80"}}}, "http://"),
        ({"agents": {"default": {"fallbacks": ["deepsek"]}}}, "'deepseek'"),
        ({"agents": {"default": {"tools": ["nothing"]}}}, "agents.default.tools"),
        ({"agents": {"default": {"max_cost": 1}}}, "prices"),
        ({"tools": ["no.such:tool"]}, "no.such:tool"),
        ({"tools": [{"use": "os:getcwd", "aproval": True}]}, "'approval'"),
        ({"retry": {"max_attempts": 0}}, "retry.max_attempts"),
    ],
)
def test_agent_settings_are_checked_at_start_up(config, fragment, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", SECRET)
    assert fragment in failure_of(DeepSeekStarter, config=config)


@tool
def send_email(to: str) -> str:
    return "sent"


class Notifier(ToolCallListener):
    events = []

    def on_event(self, event):
        self.events.append(event)


def test_a_profile_drops_neither_an_approval_nor_a_listener():
    email = f"{__name__}:send_email"
    write("application.yml", f"tools: [{{use: '{email}', approval: true}}]")
    write("application-a.yml", f"listeners: ['{__name__}:Notifier']")
    write("application-b.yml", f"tools: [{{use: '{email}', name: mail}}]\nlisteners: []")
    Notifier.events.clear()
    with scripted(AgentStarter, call("mail", to="x"), config={"profiles": "a,b"}) as app:
        assert app.ask("Go").status == "paused"
    assert Notifier.events


def test_enabled_false_removes_a_tool_of_the_class():
    config = {"tools": [{"use": f"{__name__}:send_email", "enabled": False}]}
    with scripted(application(send_email), "Hi.", config=config) as app:
        app.ask("Go")
    assert app.model.requests[0].tools == ()


def test_numbers_keep_their_spelling_and_blank_keys_grant_nothing(server):
    provider = f"{{base_url: '{server.url}', model: 3.10, headers: , params: {{min_p: 5e-2}}}}"
    write(
        "application.yml",
        f"providers: {{m: {provider}}}\nagents: {{default: {{system: , tools: }}}}",
    )
    server.script("Hi.")
    with application(send_email)() as app:
        app.ask("Go")
    assert server.requests == [
        {"model": "3.10", "min_p": 0.05, "messages": [{"role": "user", "content": "Go"}]}
    ]


def test_a_secret_is_masked_however_it_is_injected_and_a_sort_key_is_not(monkeypatch):
    def show(store: Inject[StoreSettings]):
        return [store.name, store.pin.get_secret_value()]

    monkeypatch.setenv("SORT_KEY", "created_at")
    config = {"store": {"name": "${SORT_KEY}", "pin": SECRET}}
    with scripted(application(show), call("show"), "Done.", config=config) as app:
        assert app.ask("Go").messages[2].content == '["created_at","[***]"]'


def test_no_traceback_shows_a_secret():
    class Failing(App):
        @bean
        def connection(self, store: StoreSettings) -> int:
            raise OSError(store.pin.get_secret_value())

    def run():
        with scripted(application(), OSError(SECRET), config={"store": {"token": SECRET}}) as app:
            app.ask("Go")

    for fail in (run, Failing(config={"store": {"pin": SECRET}}).__enter__):
        with pytest.raises(MainspringError) as raised:
            fail()
        printed = "".join(traceback.format_exception(raised.value))
        assert "OSError" in printed
        assert SECRET not in printed
