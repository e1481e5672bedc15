"""The work that every contender does, and the measuring of it. Standard library only."""

import asyncio
import importlib
import json
import resource
import statistics
import sys
import time
from typing import NamedTuple
from uuid import uuid4

SYSTEM = "You answer questions about orders."


class Workload(NamedTuple):
    steps: int
    tools: int
    chunks: int = 0
    together: int = 1
    repeats: int = 1  # in each round
    rounds: int = 3
    sync: bool = False
    drip: bool = False
    earlier: int | None = None  # turns before this one, if it is in a conversation

    @property
    def stored(self):
        return self.earlier is not None

    @property
    def question(self):
        return f"steps={self.steps} chunks={self.chunks} drip={self.drip:d} recall={self.stored:d}"

    @property
    def answer(self):
        text = "word " * self.chunks + f"total {sum(range(1, self.steps + 1))}"
        if self.stored:
            text += f" after {self.earlier} questions and {self.earlier * self.steps} results"
        return text


STORED = {
    "short": Workload(steps=1, tools=5, repeats=15, earlier=0),
    "long": Workload(steps=30, tools=50, earlier=0),
    "turn 51": Workload(steps=1, tools=5, rounds=5, earlier=50),
    "crowd": Workload(steps=2, tools=5, together=100, earlier=0),
}
UNSTORED = {
    "short": Workload(steps=1, tools=5, repeats=40),
    "short, sync tools": Workload(steps=1, tools=5, repeats=40, sync=True),
    "long": Workload(steps=30, tools=50, repeats=2),
    "stream": Workload(steps=0, tools=5, chunks=2000, repeats=2),
    "stream, dripped": Workload(steps=0, tools=5, chunks=2000, repeats=2, drip=True),
    "crowd": Workload(steps=1, tools=5, together=200),
    "cold": Workload(steps=1, tools=5),
}


def make_tool(number, sync=True):
    def lookup(order_id: str, count: int, urgent: bool = False) -> str:
        """Look up an order and count its items.

        Args:
            order_id: The order's number.
            count: How many items were seen so far.
            urgent: Whether to skip the cache.
        """
        return str(count + 1)

    async def async_lookup(order_id: str, count: int, urgent: bool = False) -> str:
        return lookup(order_id, count, urgent)

    tool = lookup if sync else async_lookup
    tool.__name__ = tool.__qualname__ = f"tool_{number}"
    tool.__doc__ = lookup.__doc__
    return tool


async def cpu_per_run(answer, workload):
    """The median over the rounds, in seconds, after warming up."""

    async def checked(conversation, turn=workload):
        asked = answer(turn.question, conversation) if turn.stored else answer(turn.question)
        if (text := await asked) != turn.answer:
            raise SystemExit(f"Wrong answer: {text[-80:]!r}, not {turn.answer[-80:]!r}")

    async def new_conversation():
        conversation = uuid4().hex
        for earlier in range(workload.earlier or 0):
            await checked(conversation, workload._replace(earlier=earlier))
        return conversation

    async def one_round():
        batches = [
            [await new_conversation() for _ in range(workload.together)]
            for _ in range(workload.repeats)
        ]
        start = time.process_time()
        for batch in batches:
            await (asyncio.gather(*map(checked, batch)) if len(batch) > 1 else checked(*batch))
        return (time.process_time() - start) / (workload.repeats * workload.together)

    if not workload.earlier:  # earlier turns warm up by themselves
        await checked(first := await new_conversation())
        if workload.stored:  # only a second turn shows that the first was kept
            await checked(first, workload._replace(earlier=1))
    if workload is UNSTORED["cold"]:
        return time.process_time()
    return statistics.median([await one_round() for _ in range(workload.rounds)])


async def main(contender, name, url, *database):
    workload = (STORED if database else UNSTORED)[name]
    tools = [make_tool(number, workload.sync) for number in range(workload.tools)]
    async with contender.agent(url, SYSTEM, tools, *database) as (run, stream):
        cpu = await cpu_per_run(stream if workload.chunks else run, workload)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(json.dumps({"cpu": cpu, "peak_mb": peak}))


if __name__ == "__main__":
    asyncio.run(main(importlib.import_module(f"contenders.with_{sys.argv[1]}"), *sys.argv[2:]))
