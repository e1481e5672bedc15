"""Every list has a cursor, and a tenant's staff see only that tenant."""

import pytest

from mainspring import Principal, RunStore, bean, tool
from mainspring.testing import call
from mainspring_starters import AuditStarter, SqlStarter, WebStarter
from mainspring_starters.sql import Database
from mainspring_starters.web import Authenticator
from tests.support.postgres import shared_postgres


@tool(approval=True)
async def pay() -> str:
    return "Paid."


def paying(request):
    return "Done." if request.messages[-1].role == "tool" else call("pay")


class ByHeader(Authenticator):
    def authenticate(self, request):
        tenant = request.headers.get("tenant")
        return Principal("ann", ["approver", "auditor"], {"tenant": tenant})


class Office(WebStarter, AuditStarter):
    tools = [pay]

    @bean
    def authenticator(self) -> Authenticator:
        return ByHeader()


class StoredOffice(Office, SqlStarter):
    pass


class WrappedOffice(Office):
    @bean
    def plain(self, real: RunStore) -> RunStore:
        return type("Plain", (), {"__getattr__": lambda _, name: getattr(real, name)})()


@pytest.fixture(params=["in process", "wrapped", "sqlite", "postgres"])
async def http(request, serve):
    kind = {"in process": Office, "wrapped": WrappedOffice}.get(request.param, StoredOffice)
    config = (
        {"sql": {"url": shared_postgres().new_database()}} if request.param == "postgres" else {}
    )
    return await serve(*[paying] * 20, kind=kind, config=config)


async def ask(http, conversation, **headers):
    body = {"question": "Pay", "conversation": conversation}
    return (await http.post("/ask", json=body, headers=headers)).json()


@pytest.mark.parametrize("path", ["/runs", "/approvals", "/conversations", "/audit"])
async def test_pages_add_up_to_the_list_while_it_grows(http, path):
    for number in range(7):
        await ask(http, f"c{number}")
    whole, paged, query = (await http.get(path)).json(), [], {"limit": 3}
    while page := (await http.get(path, params=query)).json():
        paged += page
        query["cursor"] = page[-1]["cursor"]
        await ask(http, f"new{len(paged)}")
    assert len(whole) == 7 and paged == whole
    assert (await http.get(path, params={"cursor": "junk"})).status_code == 422


async def test_staff_of_a_tenant_see_and_decide_only_its_calls(http):
    tenants = ["acme", "Acme", 'acme", "ann', "zenith"]
    runs = [await ask(http, f"c{n}", tenant=tenant) for n, tenant in enumerate(tenants)]
    for path in ("/approvals", "/audit"):
        assert len((await http.get(path)).json()) == 4
        for tenant, run in zip(tenants, runs, strict=True):
            [only] = (await http.get(path, headers={"tenant": tenant})).json()
            assert (only["run_id"], only["tenant"]) == (run["run_id"], tenant)
    decisions = {"decisions": {runs[0]["pending"][0]["id"]: True}}
    path = f"/runs/{runs[0]['run_id']}/decisions"
    statuses = [
        (await http.post(path, json=decisions, headers={"tenant": t})).status_code
        for t in ("zenith", "acme")
    ]
    assert statuses == [404, 200]


async def test_lists_read_no_messages(serve):
    http = await serve(call("pay"), kind=StoredOffice)
    await ask(http, "c")
    await http.app.get(Database).write(
        lambda c: c.exec_driver_sql("DROP TABLE mainspring_run_messages").close()
    )
    for path in ("/runs", "/approvals", "/conversations"):
        assert len((await http.get(path)).json()) == 1
