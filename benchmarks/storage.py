"""What storage adds to a step, and whether a write costs more in a long history.

python -m benchmarks.storage
"""

import asyncio
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack, chdir

from benchmarks.audit import cost_per_step, report, restock
from mainspring import ChatClient, ChatMemory, Message, RunInfo, RunState, RunStore
from mainspring.testing import ScriptedModel
from mainspring_starters import AgentStarter, AuditStarter, SqlStarter
from tests.support.postgres import Postgres

SIZES, ROUNDS = (100, 10_000), 40
MESSAGE = Message("user", "Where is my order? " * 10)


def application(*bases, url=None):
    kind = type("App", bases, {"tools": [restock]})
    return kind(config={"sql": {"url": url}} if url else {}, beans={ChatClient: ScriptedModel()})


async def cost_by_size(app):
    """Median microseconds by operation and size. The sizes take turns, to share the noise."""
    runs, memory, samples = app.get(RunStore), app.get(ChatMemory), defaultdict(list)
    states = {n: RunState(RunInfo(f"r{n}", "default", None, f"c{n}"), [MESSAGE] * n) for n in SIZES}
    for state in states.values():
        await runs.save(state)
        await memory.append(state.info, state.messages)
    for turn in range(ROUNDS):
        for size, state in states.items():
            state.messages.append(MESSAGE)
            next_run = RunInfo(f"r{size}-{turn}", "default", None, f"c{size}")
            await timed(samples["save a step", size], runs.save(state))
            await timed(samples["add a run's messages", size], memory.append(next_run, [MESSAGE]))
    for size in SIZES * 5:
        await timed(samples["read the history", size], memory.messages(f"c{size}"))
    return {key: statistics.median(seconds) * 1e6 for key, seconds in samples.items()}


async def timed(samples, work):
    began = time.perf_counter()
    await work
    samples.append(time.perf_counter() - began)


async def main(postgres):
    variants = {
        "memory": application(AgentStarter),
        "sqlite": application(SqlStarter, url="sqlite:///plain.db"),
        "sqlite, audit": application(SqlStarter, AuditStarter, url="sqlite:///audited.db"),
        "postgres": application(SqlStarter, url=postgres.new_database()),
        "postgres, audit": application(SqlStarter, AuditStarter, url=postgres.new_database()),
    }
    async with AsyncExitStack() as stack:
        apps = {name: await stack.enter_async_context(app) for name, app in variants.items()}
        report(await cost_per_step(apps), lambda name: name.rpartition(", ")[0] or "memory")
        print(f"\n{'wall us at':34}{SIZES[0]:9,}{SIZES[1]:9,}{'ratio':>12}")
        for name in ("sqlite", "postgres"):
            costs = await cost_by_size(apps[name])
            for operation in dict.fromkeys(operation for operation, _ in costs):
                short, long = (costs[operation, size] for size in SIZES)
                print(f"{f'{name}, {operation}':34}{short:9.0f}{long:9.0f}{long / short:12.2f}")


if __name__ == "__main__":
    with Postgres(durable=True) as server, tempfile.TemporaryDirectory() as folder, chdir(folder):
        asyncio.run(main(server))
