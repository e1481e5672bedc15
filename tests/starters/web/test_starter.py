import asyncio
import subprocess
import sys

import pytest
from fastapi import Depends, FastAPI

from mainspring import ChatClient, RunStore, StoreError, bean
from mainspring.stores import InProcessRunStore
from mainspring.testing import ScriptedModel, call
from mainspring_starters import WebStarter
from mainspring_starters.web import HttpMiddleware
from tests.starters.web.desk import SSE, TOKENS, Desk, events_in, listening, problem, signed
from tests.support.services import until


def desk(*steps, **web):
    return Desk(config={"web": web}, beans={ChatClient: ScriptedModel(*steps)})


async def test_the_lifespan_opens_and_closes_the_application():
    app = desk()
    async with listening(app.asgi()) as http:
        assert (await http.get("/ready")).json() == {"status": "ok"}
    assert not app.started


async def test_an_application_that_is_open_already_is_left_open():
    async with desk("Hi.") as app:
        async with listening(app.asgi()) as http:
            assert (await http.post("/ask", content="Go")).text == "Hi."
        assert app.started


async def test_the_router_brings_its_guards_and_errors_into_another_app():
    site = FastAPI()
    site.get("/own")(lambda: "untouched")
    site.include_router(desk("Hi.", tokens=TOKENS, max_body_bytes=9).router(), prefix="/agent")
    async with listening(site) as http:
        assert (await http.get("/own")).json() == "untouched"
        assert (await http.post("/agent/ask", content="Go", headers=signed("ann"))).text == "Hi."
        problem(await http.post("/agent/ask", content="Go"), 401)
        problem(await http.post("/agent/ask", content="x" * 10, headers=signed("ann")), 413)
        problem(await http.get("/agent/runs?limit=0", headers=signed("ann")), 422)
        problem(await http.get("/agent/me", headers=signed("ann", Origin="null")), 403)


async def test_another_apps_dependency_can_read_its_own_query_parameter():
    def in_tenant(tenant: str): ...

    site = FastAPI()
    site.include_router(desk("Hi.").router(), dependencies=[Depends(in_tenant)])
    async with listening(site) as http:
        assert (await http.post("/ask?tenant=a", content="Go")).text == "Hi."


async def test_a_mounted_app_whose_lifespan_never_ran_says_so():
    site = FastAPI()
    site.mount("/agent", desk().asgi())
    async with listening(site) as http:
        assert "lifespan" in problem(await http.get("/agent/ready"), 503)["detail"]


async def test_a_wrong_path_or_method_is_a_problem_too(serve):
    http = await serve(console=False)
    for path in ("/nowhere", "/", "/docs", "/v1/models"):
        problem(await http.get(path), 404)
    problem(await http.get("/ask"), 405)


async def test_middleware_beans_wrap_a_request_in_order(serve):
    seen = []

    class Noting(HttpMiddleware):
        def __init__(self, name):
            self.name = name

        def wrap(self, app):
            async def noted(scope, receive, send):
                seen.append((self.name, scope["path"]))
                await app(scope, receive, send)

            return noted

    class Traced(Desk):
        @bean
        def outer(self) -> HttpMiddleware:
            return Noting("outer")

        @bean
        def inner(self) -> HttpMiddleware:
            return Noting("inner")

    await (await serve("Hi.", kind=Traced)).post("/ask", content="Go")
    assert seen == [("outer", "/ask"), ("inner", "/ask")]


def test_without_fastapi_the_contracts_load_and_the_command_names_the_extra():
    script = (
        "import sys; sys.modules.update(fastapi=None, starlette=None, uvicorn=None)\n"
        "from mainspring_starters.web import Authenticator, HttpMiddleware\n"
        "from mainspring_starters.cli import main; main(['serve'])"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stderr.endswith("Install mainspring[web].\n")


async def test_settings_are_shown_with_secrets_masked(serve, server):
    http = await serve(config=server.config(api_key="sk-provider-key"), tokens=TOKENS)
    shown = {
        s["key"]: s["value"] for s in (await http.get("/settings", headers=signed("ops"))).json()
    }
    assert shown["providers.mock.model"] == "m"
    assert shown["providers.mock.api_key"] == shown["web.tokens.ann.token"] == "***"


async def test_beans_and_tools_are_described(serve):
    http = await serve()
    beans = {each["name"]: each for each in (await http.get("/beans")).json()}
    assert "AgentStarter.named_agents" in beans["WebStarter.web_service"]["dependencies"]
    tools = {each["name"]: each for each in (await http.get("/tools")).json()}
    assert (tools["refund"]["approval"], tools["find_order"]["read_only"]) == ("always", True)


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ("tool=refund", 0),
        ("outcome=success&principal=local", 1),
        ("before=2001-01-01T00:00:00Z", 0),
        ("since=2001-01-01T00:00:00%2B08:00", 1),
    ],
)
async def test_the_audit_trail_is_filtered(serve, query, count):
    http = await serve(call("find_order", order_id="A-17"), "A kettle.")
    await http.post("/ask", content="Go")
    response = await http.get(f"/audit?{query}")
    assert (response.status_code, len(response.json())) == (200, count)


async def test_a_time_at_the_end_of_the_calendar_is_a_time_like_any_other(serve):
    http = await serve(call("find_order", order_id="A-17"), "Done.")
    await http.post("/ask", content="Where is it?")
    assert len((await http.get("/audit?before=9999-12-31T23:59:59-23:00")).json()) == 1


async def test_without_an_audit_trail_there_is_no_such_route(serve):
    http = await serve(kind=WebStarter)
    problem(await http.get("/audit"), 404)


async def test_a_service_whose_store_is_down_is_alive_but_not_ready(serve):
    class Down(InProcessRunStore):
        async def load(self, run_id):
            raise StoreError("db.internal is down.")

    class Stranded(Desk):
        @bean
        def run_store(self) -> RunStore:
            return Down()

    http = await serve(kind=Stranded)
    assert (await http.get("/health")).status_code == 200
    assert "db.internal" not in problem(await http.get("/ready"), 503)["detail"]


@pytest.mark.parametrize(("grace", "ending"), [(30, "run_finished"), (0.05, "error")])
async def test_closing_refuses_new_runs_and_gives_the_others_a_bounded_time(serve, grace, ending):
    http = await serve(call("restock"), "Done.", shutdown_timeout=grace)
    running = asyncio.create_task(http.post("/ask", content="Go", headers=SSE))
    await http.app.working.wait()
    closing = asyncio.create_task(http.app.__aexit__())

    async def not_ready():
        return (await http.get("/ready")).status_code == 503

    await until(not_ready)
    problem(await http.post("/ask", content="Me too"), 503)
    if ending == "run_finished":
        http.app.may_finish.set()
    await closing
    assert events_in(await running)[-1]["type"] == ending
