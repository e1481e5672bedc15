"""Fixtures for pytest, which finds them by itself."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

import pytest

from mainspring.context.starter import Starter
from mainspring.core.chat import ChatClient
from mainspring.testing.scripted import ScriptedModel


@pytest.fixture
def scripted_model() -> ScriptedModel:
    """The model of every application that `start_app` opens. Script it with `.then(...)`."""
    return ScriptedModel()


@pytest.fixture
def start_app(scripted_model: ScriptedModel) -> Iterator[Callable[..., Any]]:
    """`start_app(Support, beans={Repository: fake})` is open until the test ends."""
    with ExitStack() as stack:

        def start(application: type[Starter], **options: Any) -> Starter:
            options["beans"] = {ChatClient: scripted_model, **options.get("beans", {})}
            return stack.enter_context(application(**options))

        yield start
