"""The default model, through the public agent and a real tool call."""

import pytest
from pydantic import BaseModel

from mainspring_starters import LocalStarter

pytestmark = pytest.mark.timeout(1800)  # the first run downloads and quantises 3.4 GB


class Shelf(BaseModel):
    shelf: int


@pytest.fixture(scope="module")
def library():
    asked = []

    def find_book(title: str) -> str:
        """Find which shelf a book is on."""
        asked.append(title)
        return f"{title} is on shelf 4172."

    class Library(LocalStarter):
        tools = [find_book]

    with Library() as app:
        yield app, asked


def test_it_answers_from_a_tool_that_ran_once(library):
    app, asked = library
    asked.clear()

    assert "4172" in app.ask("Which shelf is the book Dune on?").text
    assert asked == ["Dune"]


def test_its_answer_can_be_typed(library):
    app, _ = library

    assert app.ask("Which shelf is the book Dune on?", output=Shelf).output == Shelf(shelf=4172)


def test_a_greeting_runs_no_tool(library):
    app, _ = library
    result = app.ask("Hello!")

    assert result.text
    assert not result.tool_calls
