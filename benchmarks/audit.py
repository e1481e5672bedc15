"""What the audit trail adds to a step, and whether that grows with the trail.

python -m benchmarks.audit
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from mainspring import ChatClient
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AgentStarter, AuditStarter, SqlStarter
from mainspring_starters.audit import AuditFilter, AuditLog, AuditRecord

STEPS, ROUNDS, FILLER = 10, 40, 10_000


async def restock(item: str, count: int) -> int:
    """Add to the stock."""
    return count


def application(*bases, folder, tools=(restock,), **settings):
    if SqlStarter in bases:
        settings["sql"] = {"url": f"sqlite:///{folder}/db"}
    kind = type("App", bases, {"tools": tools})
    return kind(config=settings, config_dir=folder, beans={ChatClient: ScriptedModel()})


async def cost_per_step(apps):
    """Median wall and CPU microseconds by name. The applications take turns, to share the noise."""
    samples = {name: [] for name in apps}
    for _ in range(ROUNDS):
        for name, app in apps.items():
            calls = [call("restock", item="tea", count=n) for n in range(STEPS)]
            app.get(ChatClient).then(*calls, "Done.")
            wall, cpu = time.perf_counter(), time.process_time()
            result = await app.agent.run("Go.")
            samples[name].append((time.perf_counter() - wall, time.process_time() - cpu))
            assert [m.outcome for m in result.messages[2::2]] == ["success"] * STEPS
    return {
        name: [statistics.median(column) / STEPS * 1e6 for column in zip(*rows, strict=True)]
        for name, rows in samples.items()
    }


def report(costs, baseline_of):
    print(f"{'per step':34}{'wall us':>9}{'CPU us':>9}{'wall ratio':>12}  to")
    for name, (wall, cpu) in costs.items():
        baseline = baseline_of(name)
        print(f"{name:34}{wall:9.0f}{cpu:9.0f}{wall / costs[baseline][0]:12.2f}  {baseline}")


async def fill(log):
    for n in range(FILLER):
        await log.append(AuditRecord(call_id=f"c{n}", run_id=f"r{n}", tool="t", outcome="success"))


async def time_queries(name, log):
    for label, where in {"newest 100": AuditFilter(), "no match": AuditFilter(tool="x")}.items():
        await log.query(where)
        began = time.perf_counter()
        await log.query(where)
        print(f"query {name}, {label}: {(time.perf_counter() - began) * 1e3:.1f} ms")


async def main():
    variants = {
        "memory": (AgentStarter,),
        "memory, audit": (AuditStarter,),
        "memory, audit, 10,000 records": (AuditStarter,),
        "sqlite": (SqlStarter,),
        "sqlite, audit": (SqlStarter, AuditStarter),
        "sqlite, audit, 10,000 records": (SqlStarter, AuditStarter),
    }
    async with AsyncExitStack() as stack:
        apps = {}
        for name, bases in variants.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            apps[name] = await stack.enter_async_context(application(*bases, folder=folder))
            if name.endswith("records"):
                await fill(apps[name].get(AuditLog))
                await time_queries(name.partition(",")[0], apps[name].get(AuditLog))
        report(await cost_per_step(apps), lambda name: name.rpartition(", ")[0] or name)


if __name__ == "__main__":
    asyncio.run(main())
