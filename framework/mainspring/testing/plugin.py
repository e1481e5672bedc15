"""Fixtures for pytest, which finds them by itself."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from mainspring.context.starter import Starter
from mainspring.models.chat_client import ChatClient
from mainspring.testing.scripted import ScriptedModel


@pytest.fixture
def scripted_model() -> ScriptedModel:
    """The model of every application that `start_app` opens. Script it with `.then(...)`."""
    return ScriptedModel()


@pytest.fixture
def start_app(
    scripted_model: ScriptedModel, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Any]]:
    """`start_app(Support, beans={Repository: fake})` is open until the test ends."""
    folder = tmp_path_factory.mktemp("mainspring")
    with ExitStack() as stack:

        def start(application: type[Starter], **options: Any) -> Starter:
            options["beans"] = {ChatClient: scripted_model, **options.get("beans", {})}
            config = options["config"] = dict(options.get("config") or {})
            for _, settings in application.declared("scratch"):
                for dotted, value in settings.items():
                    section, key = dotted.split(".")
                    config[section] = {key: value.format(folder=folder), **config.get(section, {})}
            return stack.enter_context(application(**options))

        yield start
