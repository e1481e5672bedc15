import asyncio

import httpx2
import pytest

from mainspring import ChatClient, ConfigurationError, Principal, bean
from mainspring.testing import ScriptedModel, call
from mainspring_starters.web import Authenticator
from tests.starters.web.desk import SSE, TOKENS, Desk, problem, signed


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
async def test_a_foreign_page_or_name_cannot_drive_a_local_agent(serve, headers):
    http = await serve("Hi.")
    problem(await http.post("/ask", content="Go", headers=headers), 403)
    assert http.model.requests == []


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8080", "127.0.0.1:80", "[::1]:8080"])
async def test_the_services_own_pages_are_served(serve, host):
    http = await serve("Hi.")
    headers = {"Host": host, "Origin": f"http://{host.lower()}"}
    assert (await http.post("/ask", content="Go", headers=headers)).text == "Hi."


async def test_without_authentication_a_remote_peer_is_refused_whatever_host_it_names():
    async with Desk(beans={ChatClient: ScriptedModel()}) as app:
        transport = httpx2.ASGITransport(app.asgi(), client=("192.0.2.1", 1))
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
            assert "web.tokens" in problem(await http.get("/me"), 403)["detail"]


async def test_a_token_allows_any_host_but_no_foreign_origin(serve):
    http = await serve(tokens=TOKENS)
    assert (await http.get("/me", headers=signed("ann", Host="shop.example"))).json()["id"] == "ann"
    problem(await http.get("/me", headers=signed("ann", Origin="https://other.example")), 403)


async def test_a_listed_origin_passes_its_preflight_and_can_read_the_reply(serve):
    http = await serve("Hi.", origins=["https://Shop.example/"])
    origin = {"Origin": "https://shop.example"}
    asked = origin | {"Access-Control-Request-Method": "POST"}
    for response in (
        await http.options("/ask", headers=asked),
        await http.post("/ask", content="Go", headers=origin),
    ):
        assert response.status_code == 200
        assert response.headers["access-control-allow-origin"] == "https://shop.example"


@pytest.mark.parametrize(
    "credentials", ["", "Bearer", "Bearer wrong", "Basic ann-token-0123456789"]
)
async def test_every_route_but_the_probes_needs_a_valid_token(serve, credentials):
    http = await serve(tokens=TOKENS, gateway=True)
    paths = (await http.get("/openapi.json")).json()["paths"]
    headers = {"Authorization": credentials}
    served = {
        path
        for path, methods in paths.items()
        for method in methods
        if (await http.request(method, path, headers=headers)).status_code != 401
    }
    assert served == {"/health", "/ready"}


@pytest.mark.parametrize(
    ("path", "holder"),
    [("approvals", "boss"), *((path, "ops") for path in ("audit", "beans", "tools", "settings"))],
)
async def test_a_privileged_view_needs_its_role(serve, path, holder):
    http = await serve(tokens=TOKENS)
    statuses = {name: (await http.get(path, headers=signed(name))).status_code for name in TOKENS}
    assert statuses == dict.fromkeys(TOKENS, 403) | {holder: 200}


async def test_the_local_callers_roles_can_be_taken_away(serve):
    http = await serve(local={"id": "me", "roles": []})
    problem(await http.get("/settings"), 403)


async def test_a_caller_sees_only_their_own_conversations_and_runs(serve):
    http = await serve("Private.", tokens=TOKENS)
    question = {"question": "Mine", "conversation": "c"}
    run_id = (await http.post("/ask", json=question, headers=signed("ann"))).json()["run_id"]
    for other in map(signed, ("bob", "boss", "ops")):
        for path in ("/conversations", "/runs", "/runs?conversation=c"):
            assert (await http.get(path, headers=other)).json() == []
        problem(await http.get("/conversations/c", headers=other), 404)
        problem(await http.delete("/conversations/c", headers=other), 404)
        problem(await http.get(f"/runs/{run_id}", headers=other), 404)
        problem(await http.post(f"/runs/{run_id}/cancel", headers=other), 404)
        problem(await http.post("/ask", json=question, headers=other | SSE), 403)
    assert len((await http.get("/conversations/c", headers=signed("ann"))).json()["messages"]) == 2


async def test_an_authenticator_bean_names_the_principal(serve):
    class Sessions(Authenticator):
        async def authenticate(self, request):
            return {"s1": Principal("carol", ["customer"]), "s2": True}.get(request.cookies["id"])

    class Site(Desk):
        @bean
        def sessions(self) -> Sessions:
            return Sessions()

    http = await serve(kind=Site)
    assert (await http.get("/me", headers={"Cookie": "id=s1"})).json()["roles"] == ["customer"]
    problem(await http.get("/me", headers={"Cookie": "id=s2"}), 401)
    problem(await http.get("/me", headers={"Cookie": "id=s3"}), 401)
    problem(await http.get("/me"), 500)


@pytest.mark.parametrize(
    ("web", "cause"),
    [
        ({"tokens": {"ann": {"token": "short"}}}, "16 or more"),
        ({"tokens": {"ann": TOKENS["ann"], "bob": TOKENS["ann"]}}, "same token"),
        ({"origins": ["*"]}, "a scheme and a host"),
    ],
)
def test_an_unsafe_setting_stops_start_up(web, cause):
    with pytest.raises(ConfigurationError, match=cause):
        Desk(config={"web": web}).asgi()


async def test_too_large_a_body_is_refused_whether_or_not_it_says_its_length(serve):
    async def pieces():
        yield b"x" * 100
        yield b"x"

    http = await serve("Fits.", max_body_bytes=100, gateway=True)
    for path in ("/ask", "/runs/r/decisions", "/v1/chat/completions"):
        problem(await http.post(path, content=b"x" * 101), 413)
        problem(await http.post(path, content=pieces()), 413)
    assert (await http.post("/ask", content=b"x" * 100)).text == "Fits."


@pytest.mark.parametrize(("length", "status"), [(10**12, b"413"), (10, b"408")])
async def test_a_body_that_never_comes_is_not_waited_for(serve, length, status):
    http = await serve(client_timeout=0.05)
    reader, writer = await asyncio.open_connection("127.0.0.1", http.base_url.port)
    writer.write(b"POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % length)
    assert status in await reader.readline()
    writer.close()


async def test_a_run_past_the_limit_is_refused_until_there_is_room(serve):
    http = await serve(call("restock"), "First.", "Second.", max_runs=1)
    first = asyncio.create_task(http.post("/ask", content="Go"))
    await http.app.working.wait()
    refused = await http.post("/ask", content="Me too", headers=SSE)
    assert problem(refused, 429)["retryable"] and refused.headers["retry-after"]
    http.app.may_finish.set()
    assert (await first).text == "First."
    assert (await http.post("/ask", content="Me too")).text == "Second."
