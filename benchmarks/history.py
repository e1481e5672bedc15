"""What a run costs at 10,000 stored messages against one at the bound, and what a list holds.

python -m benchmarks.history
"""

import asyncio
import statistics
import tempfile
import time
import tracemalloc
from collections import defaultdict
from contextlib import chdir

from mainspring import ChatClient, ChatMemory, ChatResponse, Message, RunInfo
from mainspring_starters import AgentStarter, SqlStarter
from tests.support.postgres import Postgres

SIZES, ROUNDS = (200, 10_000), 30
TURN = [Message("user", "Where is my order? " * 5), Message("assistant", "It has left. " * 5)]
BOUND = sum(message.tokens for message in TURN) * SIZES[0] // 2


class Brief(ChatClient):
    async def call(self, request, on_delta=None):
        return ChatResponse(TURN[1])


def application(url):
    config = {"agents": {"default": {"history": {"max_tokens": BOUND}}}}
    config |= {"sql": {"url": url}} if url else {}
    return (SqlStarter if url else AgentStarter)(config=config, beans={ChatClient: Brief()})


async def cpu_of_run(app, size):
    began = time.process_time()
    await app.agent.run(TURN[0].content, conversation_id=f"c{size}")
    return (time.process_time() - began) * 1000


async def report(name, url):
    samples = defaultdict(list)
    async with application(url) as app:
        for size in SIZES:
            earlier = RunInfo("earlier", "default", None, f"c{size}")
            await app.get(ChatMemory).append(earlier, TURN * (size // 2))
        for turn in range(1 + ROUNDS):
            for size in SIZES:
                samples["later runs" if turn else "the first cut", size].append(
                    await cpu_of_run(app, size)
                )
    for _ in range(ROUNDS // 3 if url else 0):
        async with application(url) as app:
            await cpu_of_run(app, "other")
            for size in SIZES:
                samples["with nothing decoded", size].append(await cpu_of_run(app, size))
    for case in dict.fromkeys(case for case, _ in samples):
        short, long = (statistics.median(samples[case, size]) for size in SIZES)
        print(f"| {name}, {case} | {short:.1f} ms | {long:.1f} ms | {long / short:.2f} |")


async def report_list():
    async with SqlStarter(beans={ChatClient: Brief()}) as app:
        for number in range(300):
            await app.agent.run("x" * 1_000_000, conversation_id=f"large{number}")
        tracemalloc.start()
        found = await app.runs.page(limit=300)
        peak = tracemalloc.get_traced_memory()[1]
        print(f"\nListing {len(found)} runs of 1 MB takes {peak / 1e6:.1f} MB.")


async def main(postgres):
    urls = {"In process": None, "SQLite": "sqlite:///a.db", "PostgreSQL": postgres.new_database()}
    for name, url in urls.items():
        await report(name, url)
    await report_list()


if __name__ == "__main__":
    with Postgres(durable=True) as server, tempfile.TemporaryDirectory() as folder, chdir(folder):
        asyncio.run(main(server))
