"""What is declared is used as declared, and nothing else is."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import pytest
from pydantic import BaseModel

from mainspring import Advisor, ChatResponse, ConfigurationError, Message, Starter, bean, settings
from mainspring_starters import AgentStarter
from tests.support.apps import scripted


class Refusing(Advisor):
    def before_run(self, request):
        return ChatResponse(Message("assistant", "No."))


@pytest.mark.parametrize("kind", [Iterable, Collection, set, frozenset])
def test_any_collection_of_advisors_counts(kind):
    class App(AgentStarter):
        @bean
        def guards(self) -> kind[Advisor]:
            return {Refusing()}

    with scripted(App, "Yes.") as app:
        assert app.ask("Go").text == "No."


def test_a_text_bean_does_not_fill_the_options_of_an_undeclared_class():
    class Client:
        def __init__(self, project: str | None = None):
            self.project = project

    class App(Starter):
        @bean
        def dsn(self) -> str:
            return "postgresql://app:password@db"

        @bean
        def project(self, client: Client) -> tuple:
            return (client.project,)

    with App() as app:
        assert app.get(tuple) == (None,)


@dataclass
class Mode:
    read_only: bool = False
    size: int = 1


@settings("quarry")
class Quarry(BaseModel):
    enabled: bool = True
    mode: Mode = Mode(read_only=True)
    sizes: dict[str, int] = {"smallStone": 1}
    accessToken: str = ""


class Works(Starter):
    @bean(when="quarry.enabled")
    def working(self, quarry: Quarry) -> list[Quarry]:
        return [quarry]


def test_a_condition_sees_the_default_of_its_setting():
    def names(**config):
        with Works(config={"quarry": config}) as app:
            return [each.name for each in app.describe_beans()]

    assert "Works.working" in set(names()) - set(names(enabled=False))


def test_a_variable_changes_one_field_of_a_dataclass_or_one_key_of_a_mapping(monkeypatch):
    monkeypatch.setenv("MAINSPRING_QUARRY__MODE__SIZE", "7")
    monkeypatch.setenv("MAINSPRING_QUARRY__SIZES__SMALLSTONE", "2")
    with Works() as app:
        assert (app.get(Quarry).mode, app.get(Quarry).sizes) == (Mode(True, 7), {"smallStone": 2})


@pytest.mark.parametrize("quote", ["", '"', "'"])
def test_a_password_in_dotenv_keeps_what_only_looks_like_a_variable(quote):
    Path(".env").write_text(f"MAINSPRING_QUARRY__ACCESSTOKEN={quote}pa${{ss}}word{quote}")
    with Works() as app:
        assert app.get(Quarry).accessToken == "pa${ss}word"


def test_a_key_is_given_twice_whatever_its_case():
    Path(".env").write_text("MAINSPRING_QUARRY__ENABLED=1\nmainspring_quarry__enabled=0")
    with pytest.raises(ConfigurationError, match="twice"):
        Works().__enter__()


@pytest.mark.parametrize("name", ["appkey", "authKey", "token[]", "clientSecret"])
def test_a_secret_is_known_by_its_name_in_any_spelling(name):
    config = {"quarry": {"accessToken": "s3cr3t", "url": f"https://x.example/?{name}=0th3r"}}
    assert [value for _, value, _ in Works(config=config).config.describe()] == [
        "***",
        f"https://x.example/?{name}=***",
    ]
