"""Two `mainspring serve` processes on one PostgreSQL."""

import asyncio

import httpx2
import pytest

from tests.support.refunds import refunded, start_command
from tests.support.services import free_port
from tests.support.temporal import shared_temporal


async def ready(http):
    async with asyncio.timeout(60):
        while True:
            try:
                return (await http.get("/ready")).raise_for_status()
            except httpx2.TransportError:
                await asyncio.sleep(0.05)


@pytest.fixture(params=["Refunds", "FleetRefunds"], ids=["alone", "with a worker"])
async def replicas(request, url_of):
    config = {"application": f"tests.support.refunds:{request.param}"}
    config["sql"] = {"url": url_of("postgres")}
    started, ports = [], [free_port(), free_port()]
    if request.param == "FleetRefunds":
        config["temporal"] = shared_temporal().settings()
        started.append(start_command("worker", config))
    started += [start_command("serve", config | {"web": {"port": port}}) for port in ports]
    one, two = (
        httpx2.AsyncClient(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
        for port in ports
    )
    try:
        async with one, two:
            await asyncio.gather(ready(one), ready(two))
            yield one, two
    finally:
        for process in started:
            process.kill()


async def test_replicas_share_conversations_and_approvals(replicas):
    one, two = replicas
    await one.post("/ask", json={"question": "a", "conversation": "c"})
    streamed = {"Accept": "text/event-stream"}
    asked = await two.post("/ask", json={"question": "big1", "conversation": "c"}, headers=streamed)
    [waiting] = (await one.get("/approvals")).json()
    assert waiting["pending"][0]["id"] in asked.text

    url, body = f"/runs/{waiting['run_id']}/decisions", {waiting["pending"][0]["id"]: True}
    replies = await asyncio.gather(*(http.post(url, json={"decisions": body}) for http in replicas))
    assert sorted(reply.status_code for reply in replies) == [200, 409]
    assert refunded() == ["a", "big1"]

    first, second = [(await http.get("/conversations/c")).json() for http in replicas]
    assert first == second
    assert [m["content"] for m in first["messages"] if m["role"] == "user"] == ["a", "big1"]
