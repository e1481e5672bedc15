"""A secret argument is masked in whatever was said before or around the call that passed it."""

import pytest
from pydantic import SecretStr

from mainspring import RunStore, tool
from mainspring.testing import call
from mainspring_starters import WebStarter
from tests.starters.web.desk import SSE

PASSWORD = "hunter2-Xy9"
LOGIN = call("login", password=PASSWORD)
MAIL = call("mail", body="Hello")
TASK = call("billing", task=f"Log in with {PASSWORD}")
TEAM = {"agents": {"default": {"tools": ["billing"]}, "billing": {"tools": ["login", "mail"]}}}


def login(password: SecretStr) -> str:
    return "Signed in."


@tool(approval=True)
def mail(body: str) -> str:
    return "Sent."


class Bank(WebStarter):
    tools = [login, mail]


async def everything_shown(http, question, headers=None):
    body = {"question": question, "conversation": "c"}
    replies = [await http.post("/ask", json=body, headers=headers)]
    [run] = (await http.get("/runs")).json()
    paths = ["/conversations", "/conversations/c", "/runs", f"/runs/{run['run_id']}", "/approvals"]
    replies += [await http.get(path) for path in paths]
    assert {reply.status_code for reply in replies} == {200}
    return "".join(reply.text for reply in replies)


@pytest.mark.parametrize("headers", [None, SSE], ids=["plain", "streamed"])
@pytest.mark.parametrize(
    ("steps", "config"),
    [
        ([LOGIN, "Done."], None),
        ([LOGIN, MAIL], None),
        ([TASK, LOGIN, MAIL], TEAM),
        ([TASK, LOGIN, "Done.", f"I used {PASSWORD}."], TEAM),
    ],
    ids=["completed", "paused", "a sub-agent pauses", "a sub-agent ends"],
)
async def test_no_route_shows_the_password(serve, steps, config, headers):
    http = await serve(*steps, kind=Bank, config=config)
    shown = await everything_shown(http, f"My password is {PASSWORD}", headers)
    assert "hunter2" not in shown and "My password is ***" in shown


async def test_a_title_that_was_cut_within_the_password_shows_none_of_it(serve):
    http = await serve(LOGIN, "Done.", kind=Bank)
    assert "hunter" not in await everything_shown(http, f"{'x' * 72} {PASSWORD}")


async def test_without_secret_arguments_a_list_of_conversations_reads_no_run(serve, monkeypatch):
    http = await serve("Hello.", kind=WebStarter)
    await http.post("/ask?conversation=c", content="Hi")
    monkeypatch.setattr(http.app.get(RunStore), "find", None)
    assert [each["title"] for each in (await http.get("/conversations")).json()] == ["Hi"]
