"""Routes and console pages that a starter declares as beans."""

import asyncio

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from mainspring import ChatClient, ConfigurationError, bean
from mainspring.testing import ScriptedModel
from mainspring_starters.web import Routes, route
from tests.starters.web.desk import TOKENS, Desk, problem, signed
from tests.starters.web.notes import NoteRoutes, Office


async def test_a_beans_route_has_the_callers_and_roles_of_ours(serve):
    http = await serve(kind=Office, tokens=TOKENS)
    problem(await http.post("/notes", json={"text": "Hi"}), 401)
    problem(await http.post("/notes", headers=signed("ann", Origin="https://other.example")), 403)
    assert (
        await http.post("/notes", json={"text": "Hi"}, headers=signed("ann"))
    ).status_code == 201
    assert http.app.get(NoteRoutes).notes == [("ann", "Hi")]
    problem(await http.get("/notes", headers=signed("ann")), 403)
    assert (await http.get("/notes?word=H&skip=0", headers=signed("ops"))).json() == ["Hi"]
    assert {"/notes", "/audit"} <= set((await http.get("/openapi.json")).json()["paths"])


async def test_its_failures_are_problems(serve):
    http = await serve(kind=Office)
    assert problem(await http.get("/notes/1"), 404)["detail"] == "No such note."
    assert "hunter2" not in problem(await http.get("/notes/0"), 500)["detail"]
    assert "word" in problem(await http.get("/notes?wrod=a"), 422)["detail"]
    problem(await http.post("/notes", json={}), 422)


async def test_it_has_the_limits_of_ours(serve):
    http = await serve(kind=Office, max_body_bytes=10, max_runs=1)
    routes = http.app.get(NoteRoutes)
    problem(await http.put("/notes", content="x" * 11), 413)
    first = asyncio.create_task(http.put("/notes", content="abc"))
    await routes.begun.wait()
    problem(await http.put("/notes", content="abc"), 429)
    routes.may_end.set()
    assert (await first).json() == 3


async def test_a_page_is_for_its_role_and_masks_secrets(serve):
    http = await serve(kind=Office, tokens=TOKENS)
    await http.post("/notes", json={"text": TOKENS["ann"]["token"]}, headers=signed("ann"))
    assert (await http.get("/me", headers=signed("ann"))).json()["pages"] == []
    problem(await http.get("/pages/notes", headers=signed("ann")), 403)
    pages = (await http.get("/me", headers=signed("ops"))).json()["pages"]
    assert {page["name"]: page["filters"] for page in pages} == {
        "audit": ["tool", "principal"],
        "notes": ["author"],
    }
    [row] = (await http.get("/pages/notes?author=ann", headers=signed("ops"))).json()["rows"]
    assert row[2] == {"text": "***", "detail": "***", "style": "text"}


def test_in_your_own_server_each_opening_serves_its_own_beans():
    site = FastAPI()
    site.include_router(Office(beans={ChatClient: ScriptedModel()}).router(), prefix="/office")
    for text in ("first", "second"):
        with TestClient(site, base_url="http://localhost") as client:
            client.post("/office/notes", json={"text": text})
            assert client.get("/office/notes").json() == [text]
    problem(client.get("/office/notes"), 503)


@pytest.mark.parametrize("line", ["POST /ask", "GET /runs/stats", "GET /audit"])
async def test_a_path_that_another_route_answers_stops_the_start(line):
    class Late(Routes):
        @route(line, public=True)
        async def late(self) -> None: ...

    class App(Desk):
        @bean
        def late(self) -> Routes:
            return Late()

    app = App(beans={ChatClient: ScriptedModel()})
    app.asgi()
    with pytest.raises(ConfigurationError, match=r"Late\.late: .* is already answered"):
        await app.__aenter__()


async def test_an_override_keeps_the_role(serve):
    class Quiet(NoteRoutes):
        def find(self):
            return "overridden"

    class App(Office):
        def note_routes(self):
            return Quiet()

    http = await serve(kind=App, tokens=TOKENS)
    problem(await http.get("/notes", headers=signed("ann")), 403)
    assert (await http.get("/notes", headers=signed("ops"))).json() == "overridden"
