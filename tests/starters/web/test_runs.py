import asyncio

import pytest

from mainspring.testing import call
from tests.starters.web.desk import SSE, TOKENS, Desk, events_in, problem, signed
from tests.support.services import until

REFUND = call("refund", order_id="A-17", amount=649)
WITH_CLERK = {"agents": {"default": {"tools": ["clerk"]}, "clerk": {"tools": ["refund"]}}}


async def paused(http, headers=None):
    """The address at which a new paused run is decided, and the id of its call."""
    question = {"question": "A private matter", "conversation": "c"}
    run = (await http.post("/ask", json=question, headers=headers)).json()
    return f"/runs/{run['run_id']}/decisions", run["pending"][0]["id"]


async def test_an_approver_finds_a_call_and_approves_it_on_the_record(serve):
    http = await serve(REFUND, "Done.", tokens=TOKENS)
    url, call_id = await paused(http, signed("ann"))
    [waiting] = (await http.get("/approvals", headers=signed("boss"))).json()
    assert (waiting["principal"], waiting["pending"][0]["id"]) == ("ann", call_id)
    await http.post(url, json={"decisions": {call_id: True}}, headers=signed("boss"))
    [record] = (await http.get("/audit?tool=refund", headers=signed("ops"))).json()
    assert (record["principal"], record["decided_by"]) == ("ann", "boss")
    assert http.app.refunds == [("A-17", 649)]


async def test_an_approver_learns_the_outcome_of_a_sub_agents_call(serve):
    script = call("clerk", task="Refund."), REFUND, "Refunded.", "Done."
    http = await serve(*script, config=WITH_CLERK, tokens=TOKENS)
    url, call_id = await paused(http, signed("ann"))
    reply = await http.post(url, json={"decisions": {call_id: True}}, headers=signed("boss"))
    assert [(c["id"], c["outcome"]) for c in reply.json()["tool_calls"]] == [(call_id, "success")]


@pytest.mark.parametrize(("named", "status"), [([], 404), (["clerk"], 200)])
async def test_a_sub_agent_is_served_only_if_it_is_named(serve, named, status):
    http = await serve("Hello.", config=WITH_CLERK, agents=named)
    assert (await http.post("/ask?agent=clerk", content="Hi.")).status_code == status
    assert (await http.get("/me")).json()["agents"] == (named or ["default"])


async def test_a_mistyped_query_parameter_is_refused(serve):
    http = await serve()
    reply = await http.post("/ask?conversation_id=c", content="Hi.")
    assert "Did you mean 'conversation'?" in problem(reply, 422)["detail"]
    problem(await http.get("/audit?user=ann"), 422)


async def test_an_owner_without_the_role_cannot_approve(serve):
    http = await serve(REFUND, tokens=TOKENS)
    url, call_id = await paused(http, signed("ann"))
    problem(await http.post(url, json={"decisions": {call_id: True}}, headers=signed("ann")), 403)
    assert http.app.refunds == []


@pytest.mark.parametrize("accept", [{}, SSE], ids=["plain", "streamed"])
async def test_an_approver_learns_the_outcome_and_nothing_that_was_said(serve, accept):
    http = await serve(REFUND, "A private answer.", tokens=TOKENS)
    url, call_id = await paused(http, signed("ann"))
    headers = signed("boss", **accept)
    response = await http.post(url, json={"decisions": {call_id: True}}, headers=headers)
    assert '"outcome":"success"' in response.text
    assert "private" not in response.text


async def test_the_model_is_told_why_a_call_was_denied(serve):
    http = await serve(REFUND, "Sorry.")
    url, call_id = await paused(http)
    verdict = {"approved": False, "reason": "Too late."}
    events = events_in(await http.post(url, json={"decisions": {call_id: verdict}}, headers=SSE))
    assert events[-1]["result"]["text"] == "Sorry."
    assert "Too late." in http.model.requests[1].messages[-1].content
    assert http.app.refunds == []


@pytest.mark.parametrize("verdict", ["false", "yes", 1, None, {}, {"approved": "no"}])
async def test_only_a_boolean_decides(serve, verdict):
    http = await serve(REFUND)
    url, call_id = await paused(http)
    problem(await http.post(url, json={"decisions": {call_id: verdict}}), 422)
    assert http.app.refunds == []


async def test_simultaneous_approvals_refund_once(serve):
    http = await serve(REFUND, "Done.")
    url, call_id = await paused(http)
    posts = (http.post(url, json={"decisions": {call_id: True}}) for _ in range(4))
    assert sorted(r.status_code for r in await asyncio.gather(*posts)) == [200, 409, 409, 409]
    assert len(http.app.refunds) == 1


async def test_an_approved_call_finishes_though_the_approver_leaves(serve):
    http = await serve(call("write_off"), "Done.")
    url, call_id = await paused(http)
    async with http.stream("POST", url, json={"decisions": {call_id: True}}, headers=SSE):
        await http.app.working.wait()
    await http.get("/health")  # by now the server has seen the connection close
    http.app.may_finish.set()

    async def ended():
        return (await http.get("/runs?status=completed&status=cancelled")).json()

    assert (await until(ended))[0]["status"] == "completed"


async def test_an_approver_is_shown_the_tools_preview(serve):
    class Rewrite:
        name, description, parameters, approval = "rewrite", "Rewrite a file.", {}, True

        def preview(self, arguments):
            return "-old\n+new"

        def execute(self, arguments, context):
            return "Written."

    class Editor(Desk):
        tools = [Rewrite()]

    http = await serve(call("rewrite"), kind=Editor)
    asked = (await http.post("/ask", json={"question": "Go"})).json()
    [listed] = (await http.get("/approvals")).json()
    assert asked["pending"][0]["preview"] == listed["pending"][0]["preview"] == "-old\n+new"


async def test_an_owner_cancels_a_paused_run(serve):
    http = await serve(REFUND)
    url, call_id = await paused(http)
    assert (await http.post(url.replace("decisions", "cancel"))).json()["status"] == "cancelled"
    problem(await http.post(url, json={"decisions": {call_id: True}}), 409)


async def test_a_conversation_shows_the_run_that_waits(serve):
    http = await serve(REFUND)
    _, call_id = await paused(http)
    conversation = (await http.get("/conversations/c")).json()
    assert conversation["unfinished"]["pending"][0]["id"] == call_id


async def test_a_conversation_of_any_name_is_listed_read_and_deleted_with_its_runs(serve):
    http = await serve("Hello.")
    await http.post("/ask", json={"question": "Hi", "conversation": "team/订单 1?"})
    assert [c["title"] for c in (await http.get("/conversations")).json()] == ["Hi"]
    path = "/conversations/team%2F订单%201%3F"
    assert [m["content"] for m in (await http.get(path)).json()["messages"]] == ["Hi", "Hello."]
    assert (await http.delete(path)).status_code == 204
    assert (await http.get("/conversations")).json() == (await http.get("/runs")).json() == []
