"""What a run costs at each stage of deployment, with a model and tools that take no time.

A run is four model turns and three audited calls, in a conversation of its own. Linux only.

python -m benchmarks.fleet
"""

import asyncio
import os
import statistics
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

from mainspring import ChatClient, bean
from mainspring.messages import new_id
from mainspring_starters import AuditStarter, SqlStarter, TemporalStarter
from tests.support.postgres import Postgres
from tests.support.refunds import Clerk, start_command
from tests.support.temporal import Temporal

ALONE, TOGETHER, AT_ONCE = 20, 200, 20


async def refund(order: str) -> str:
    """Refund an order."""
    return order


class InMemory(AuditStarter):
    tools = [refund]

    @bean
    def clerk(self) -> ChatClient:
        return Clerk()


class Stored(InMemory, SqlStarter):
    pass


class OnFleet(Stored, TemporalStarter):
    pass


def cpu_seconds(pid, *, with_children=False):
    total = 0
    for path in Path("/proc").glob("[0-9]*/stat") if with_children else [Path(f"/proc/{pid}/stat")]:
        with suppress(OSError):  # it has just ended
            fields = path.read_text().rpartition(")")[2].split()
            if pid in (int(path.parent.name), int(fields[1])):
                total += sum(map(int, fields[11:15] if with_children else fields[11:13]))
    return total / os.sysconf("SC_CLK_TCK")


async def latencies(app, count):
    seconds = []
    for _ in range(count):
        began = time.perf_counter()
        result = await app.agent.run("a b c", conversation_id=new_id("conversation"))
        seconds.append(time.perf_counter() - began)
        assert result.text == "Handled 3."
    return seconds


async def measure(stage, application, **pids):
    def spent():
        others = {k: cpu_seconds(pid, with_children=k == "postgres") for k, pid in pids.items()}
        return {"application": time.process_time(), **others}

    async with application as app:
        latency = statistics.median(await latencies(app, ALONE))
        before, began = spent(), time.perf_counter()
        await asyncio.gather(*(latencies(app, TOGETHER // AT_ONCE) for _ in range(AT_ONCE)))
        rate = TOGETHER / (time.perf_counter() - began)
        cpu = ", ".join(f"{k} {(v - before[k]) / TOGETHER * 1e3:.1f}" for k, v in spent().items())
    print(f"{stage:10}{latency * 1e3:10.1f}{rate:8.0f}  {cpu}")


async def main(postgres, temporal):
    print(f"{'stage':10}{'ms alone':>10}{'runs/s':>8}  CPU ms per run, {AT_ONCE} at once")
    config = {"sql": {"url": postgres.new_database()}}
    await measure("memory", InMemory())
    await measure("sqlite", Stored())
    await measure("postgres", Stored(config=config), postgres=postgres.pid)
    config["temporal"] = temporal.settings()
    worker = start_command("worker", config | {"application": "benchmarks.fleet:OnFleet"})
    try:
        servers = {"postgres": postgres.pid, "temporal": temporal.process.pid}
        await measure("temporal", OnFleet(config=config), worker=worker.pid, **servers)
    finally:
        worker.kill()


if __name__ == "__main__":
    with (
        Postgres(durable=True) as database,
        Temporal() as server,
        tempfile.TemporaryDirectory() as folder,
        chdir(folder),
    ):
        asyncio.run(main(database, server))
