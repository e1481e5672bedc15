"""Each feature at its usual size and at ten times that: `python -m benchmarks.features`.

Every case gives the CPU of this process for one run, against the mock server in another.
"""

import asyncio
import resource
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from benchmarks.peers.serving import mock_server
from benchmarks.peers.workloads import Workload, make_tool
from mainspring import ChatClient, ChatMemory, Message, RunInfo, Starter, bean
from mainspring.prompted.scan import Expectations
from mainspring.prompted.scanner import Formats, Scanner
from mainspring.testing import ScriptedModel, call
from mainspring_starters import AgentStarter

CASES = []


def case(label, *sizes):
    def register(measure):
        CASES.append((label, sizes, measure))
        return measure

    return register


async def cpu(work, rounds=7):
    async def once():
        start = time.process_time()
        await work()
        return time.process_time() - start

    await once()
    return statistics.median([await once() for _ in range(rounds)])


def application(url, *, tools=5, advisors=(), agent=None, **provider):
    members = {"tools": [make_tool(number) for number in range(tools)], "advisors": advisors}
    mock = {"base_url": url, "model": "m", **provider}
    default = {"provider": "mock", "max_steps": 1000, **(agent or {})}
    config = {"providers": {"mock": mock, "spare": mock}, "agents": {"default": default}}
    return type("App", (AgentStarter,), members)(config=config)


def scripted(*steps, **options):
    class Looping(ScriptedModel):
        async def call(self, request, on_delta=None):
            self.requests.clear()
            self.remaining = self.remaining or type(self.remaining)(steps)
            return await super().call(request, on_delta)

    return AgentStarter(beans={ChatClient: Looping()}, **options)


async def answer(agent, workload, **options):
    if workload.chunks:
        *_, last = [event async for event in agent.stream(workload.question, **options)]
        result = last.result
    else:
        result = await agent.run(workload.question, **options)
    assert result.text == workload.answer, result.text


async def steps(url, size, *, chunks=0, **options):
    async with application(url, **options) as app:
        return await cpu(partial(answer, app.agent, Workload(size, 0, chunks)))


class PassOn:
    async def advise(self, request, call_next):
        return await call_next(request)


GUARDS = {"fallbacks": ["spare"], "max_tokens": 10**9, "max_tool_calls": 10**6}

case("`agent.run`, steps", 3, 30)(steps)
case("`agent.stream`, steps", 3, 30)(partial(steps, chunks=1))
case("With a fallback, limits, budgets and an advisor, steps", 3, 30)(
    partial(steps, agent=GUARDS, advisors=[PassOn], max_concurrency=9, requests_per_minute=1e9)
)
for name in ("react_json", "type_mcp", "hermes", "smollm", "coding"):
    case(f"Prompted `{name}`, steps", 3, 30)(partial(steps, tool_calling="prompted", dialect=name))


@case("`app.ask`, steps", 3, 30)
async def blocking(url, size):
    workload = Workload(size, 0)

    async def ask():
        assert app.ask(workload.question).text == workload.answer

    with application(url) as app:
        return await cpu(ask)


@case("Streamed answer, chunks", 2000, 20_000)
async def chunks(url, size):
    return await steps(url, 0, chunks=size)


@case("Streamed answer in prompted mode, chunks", 2000, 20_000)
async def prompted_chunks(url, size):
    return await steps(url, 0, chunks=size, tool_calling="prompted")


@case("Scanning a `Final Answer` in 16-character pieces, characters", 500_000, 5_000_000)
async def scanning(url, size):
    text = '{"action": "Final Answer", "action_input": "' + "Some words here.\\n" * (size // 18)
    formats = Formats()

    async def scan():
        scanner = Scanner(formats, {}, Expectations(taught=True))
        for start in range(0, len(text), 16):
            scanner.feed(text[start : start + 16])
        scanner.feed('"}', last=True)
        assert scanner.result().text.count("\n") == size // 18

    return await cpu(scan, rounds=1)


@case("One step with tool search, tools", 101, 1010)
async def many_tools(url, size):
    return await steps(url, 1, tools=size)


@case("One step in a conversation, earlier messages", 1000, 10_000)
async def long_conversation(url, size):
    earlier = [Message(("user", "assistant")[n % 2], "Some words. " * 10) for n in range(size)]
    async with application(url) as app:
        await app.get(ChatMemory).append(RunInfo("old", "default", conversation_id="c"), earlier)
        return await cpu(partial(answer, app.agent, Workload(1, 0), conversation_id="c"))


@case("A tool's result, bytes (scripted model)", 1_000_000, 10_000_000)
async def large_result(url, size):
    rows = [{"id": n, "name": "x" * 80} for n in range(size // 100)]

    def export():
        return rows

    async with scripted(call("export"), "Done.") as app:
        return await cpu(partial(app.agent.run, "Go", tools=[export]))


@case("`output=list[int]`, items (scripted model)", 1000, 10_000)
async def typed_output(url, size):
    async with scripted(str(list(range(size)))) as app:
        return await cpu(partial(app.agent.run, "Go", output=list[int]))


@case("Sub-agents, calls (scripted model)", 3, 30)
async def sub_agents(url, size):
    script = [step for n in range(size) for step in (call("aide", task=str(n)), "Did.")]
    agents = {"default": {"tools": ["aide"], "max_steps": 99}, "aide": {}}
    async with scripted(*script, "Done.", config={"agents": agents}) as app:
        return await cpu(partial(app.agent.run, "Go"))


async def start_up(make):
    async def start():
        async with make():
            pass

    return await cpu(start, rounds=3)


@case("Start-up, tools", 100, 1000)
async def tools_start_up(url, size):
    return await start_up(partial(application, url, tools=size))


@case("Start-up, beans", 100, 1000)
async def beans_start_up(url, size):
    kinds = [type(f"Kind{n}", (), {}) for n in range(size + 1)]

    def maker(n):
        def make(self, previous: kinds[n]) -> kinds[n + 1]:
            return kinds[n + 1]()

        return bean(make)

    return await start_up(type("App", (Starter,), {f"bean_{n}": maker(n) for n in range(size)}))


def help_cpu():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.check_output([Path(sys.executable).with_name("mainspring"), "--help"])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


async def memory(url):
    """Resident megabytes after 10,000 runs and after 100,000."""
    sizes, workload = [], Workload(1, 0)
    async with application(url) as app:
        for done in range(50, 100_001, 50):
            await asyncio.gather(*(answer(app.agent, workload) for _ in range(50)))
            if done in (10_000, 100_000):
                pages = int(Path("/proc/self/statm").read_text().split()[1])
                sizes.append(round(pages * resource.getpagesize() / 2**20, 1))
    return sizes


async def main(url):
    print("| Case | Sizes | Usual | Ten times | Growth |\n|---|---|---|---|---|")
    for label, (usual, large), measure in CASES:
        small, big = await measure(url, usual), await measure(url, large)
        cells = f"{usual:,} / {large:,} | {small * 1e3:,.1f} ms | {big * 1e3:,.1f} ms"
        print(f"| {label} | {cells} | {big / small:.1f}× |", flush=True)
    print(f"\n`mainspring --help`: {min(help_cpu() for _ in range(3)) * 1e3:.0f} ms")


if __name__ == "__main__":
    with mock_server() as address:
        if "--memory" in sys.argv:
            print("MB after 10,000 and 100,000 runs:", *asyncio.run(memory(address)))
        else:
            asyncio.run(main(address))
