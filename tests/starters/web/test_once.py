"""Over HTTP too, a write runs once, on the values shown, and a pause stands."""

import asyncio

import httpx2
import pytest

from mainspring import RateLimitError, StoreError
from mainspring.testing import call
from tests.starters.web.desk import SSE, Till, events_in, problem

KEY = {"Idempotency-Key": "k"}


PAY = call("pay", order="A1", amount=5)


@pytest.mark.parametrize(
    "error", [RateLimitError("Slow down.", retry_after=3), StoreError("Gone.")]
)
async def test_without_a_key_no_reply_invites_a_retry_after_a_write(serve, error):
    http = await serve(PAY, error, kind=Till)
    response = await http.post("/ask", content="Pay")
    assert response.status_code in (500, 502) and "Retry-After" not in response.headers
    assert response.json()["retryable"] is False


@pytest.mark.parametrize("accept", [{}, SSE])
async def test_a_retry_with_the_key_goes_on_and_then_gives_the_result(serve, accept):
    http = await serve(PAY, RateLimitError("Slow down."), PAY, "Done.", kind=Till)
    assert problem(await http.post("/ask", content="Pay", headers=KEY), 502)["retryable"]
    for _ in range(2):
        reply = await http.post("/ask", content="Pay", headers=KEY | accept)
        assert (events_in(reply)[-1]["result"]["text"] if accept else reply.text) == "Done."
    other = await http.post("/ask", content="Pay twice", headers=KEY | accept)
    assert "another question" in problem(other, 422)["detail"]
    assert http.app.refunds == [("A1", 5)]


async def test_a_client_that_timed_out_joins_its_run(serve):
    http = await serve(call("restock"), "Done.")
    with pytest.raises(httpx2.TimeoutException):
        await http.post("/ask", json={"question": "Go"}, headers=KEY, timeout=0.3)
    await http.app.working.wait()
    again = asyncio.create_task(http.post("/ask", json={"question": "Go"}, headers=KEY))
    http.app.may_finish.set()
    assert [made["outcome"] for made in (await again).json()["tool_calls"]] == ["success"]


async def test_approvals_show_a_default_and_say_why_a_call_in_doubt_waits(serve):
    lost = call("pay", order="lost", amount=5)
    http = await serve(call("pay", order="A1"), lost, "Unsure.", lost, kind=Till)
    for conversation in "abb":
        await http.post(f"/ask?conversation={conversation}", content="Pay")
    [doubted], [plain] = (run["pending"] for run in (await http.get("/approvals")).json())
    assert (plain["arguments"], plain["warning"]) == ({"order": "A1", "amount": 600}, None)
    assert "may have had its effect" in doubted["warning"]


async def test_a_client_that_leaves_at_the_pause_leaves_it_standing(serve):
    http = await serve(call("pay", order="A1"), "Done.", kind=Till)
    async with http.stream("POST", "/ask?conversation=c", content="Pay", headers=SSE) as response:
        async for line in response.aiter_lines():
            if line == "event: tool_paused":
                break
    [run] = (await http.get("/approvals")).json()
    body = {"decisions": {run["pending"][0]["id"]: True}}
    assert (await http.post(f"/runs/{run['run_id']}/decisions", json=body)).json()[
        "text"
    ] == "Done."


async def test_a_secret_in_a_sub_agents_task_is_in_no_view(serve):
    agents = {"default": {"tools": ["till"]}, "till": {"tools": ["unlock"]}}
    steps = call("till", task="Use 4711."), call("unlock", pin="4711"), "4711 failed.", "Not 4711."
    http = await serve(*steps, config={"agents": agents})
    await http.post("/ask?conversation=c", content="Open it")
    for path in ("/audit", "/conversations/c"):
        shown = (await http.get(path)).text
        assert "Use ***." in shown and "4711." not in shown


async def test_settings_show_no_header_and_no_key_in_an_address(serve):
    headers = {"Helicone-Auth": "Bearer sk-one", "x-functions-key": "two==", "X-Team": "three"}
    url = "https://me:four@llm.example/v1?api-version=1&api_key=five&code=six&sig=seven"
    http = await serve(
        "Hi.", config={"providers": {"p": {"base_url": url, "model": "m", "headers": headers}}}
    )
    shown = {each["key"]: each["value"] for each in (await http.get("/settings")).json()}
    assert [shown[f"providers.p.headers.{name}"] for name in headers] == ["***"] * 3
    assert shown["providers.p.base_url"] == (
        "https://me:***@llm.example/v1?api-version=1&api_key=***&code=***&sig=***"
    )
