"""The work that every contender does, and the measuring of it. Standard library only."""

import asyncio
import importlib
import json
import resource
import statistics
import sys
import time
from typing import NamedTuple

ROUNDS = 3
SYSTEM = "You answer questions about orders."


class Workload(NamedTuple):
    steps: int
    tools: int
    chunks: int = 0
    together: int = 1
    repeats: int = 1  # in each round

    @property
    def question(self):
        return f"steps={self.steps} chunks={self.chunks}"

    @property
    def answer(self):
        return "word " * self.chunks + f"total {sum(range(1, self.steps + 1))}"


WORKLOADS = {
    "short": Workload(steps=1, tools=5, repeats=40),
    "long": Workload(steps=30, tools=50, repeats=2),
    "stream": Workload(steps=0, tools=5, chunks=2000, repeats=2),
    "crowd": Workload(steps=1, tools=5, together=200),
    "cold": Workload(steps=1, tools=5),
}


def make_tool(number):
    def lookup(order_id: str, count: int, urgent: bool = False) -> str:
        """Look up an order and count its items.

        Args:
            order_id: The order's number.
            count: How many items were seen so far.
            urgent: Whether to skip the cache.
        """
        return str(count + 1)

    lookup.__name__ = lookup.__qualname__ = f"tool_{number}"
    return lookup


async def cpu_per_run(answer, workload):
    """The median over the rounds, in seconds, after one run to warm up."""

    async def checked():
        if (text := await answer(workload.question)) != workload.answer:
            raise SystemExit(f"Wrong answer: {text[-80:]!r}")

    async def one_round():
        start = time.process_time()
        for _ in range(workload.repeats):
            if workload.together == 1:
                await checked()
            else:
                await asyncio.gather(*(checked() for _ in range(workload.together)))
        return (time.process_time() - start) / (workload.repeats * workload.together)

    await checked()
    if workload is WORKLOADS["cold"]:
        return time.process_time()
    return statistics.median([await one_round() for _ in range(ROUNDS)])


async def main(contender, name, url):
    workload = WORKLOADS[name]
    tools = [make_tool(number) for number in range(workload.tools)]
    async with contender.agent(url, SYSTEM, tools) as (run, stream):
        cpu = await cpu_per_run(stream if workload.chunks else run, workload)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"cpu": cpu, "peak_mb": peak}))


if __name__ == "__main__":
    asyncio.run(main(importlib.import_module(f"contenders.with_{sys.argv[1]}"), *sys.argv[2:]))
