"""One `mainspring serve` process under many streams, and the time it adds before a first token.

    python benchmarks/web.py [--streams 500] [--rounds 8]

The model is a mock in a process of its own, and everything is on loopback. It needs Linux's /proc.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import resource
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import aiohttp
from aiohttp import web

TOKEN = "benchmark-token-0123456789"
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Accept": "text/event-stream"}
PIECES = 20
MAX_GROWTH = 1.05  # of memory over the second half of the rounds


def chunk(delta: dict[str, str], finish: str | None = None) -> bytes:
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def echo(questions: list[str]) -> list[str]:
    """A reply that names every question of its conversation, so a crossed one shows."""
    return [f"{'+'.join(questions)}/{n} " for n in range(PIECES)]


def run_model(listener: socket.socket, streams: int) -> None:
    everyone = asyncio.Barrier(streams)

    async def complete(request: web.Request) -> web.StreamResponse:
        questions = [
            m["content"] for m in (await request.json())["messages"] if m["role"] == "user"
        ]
        first, *rest = echo(questions)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        await response.write(chunk({"content": first}))
        if questions != ["alone"]:
            await everyone.wait()  # no stream goes on until all of them are open at once
        for piece in rest if questions != ["alone"] else ():
            await asyncio.sleep(0.05)
            await response.write(chunk({"content": piece}))
        await response.write(chunk({}, "stop") + b"data: [DONE]\n\n")
        return response

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=2048)


@contextmanager
def model_server(streams: int) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
        process = multiprocessing.Process(target=run_model, args=(listener, streams))
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
        finally:
            process.kill()
            process.join()


@contextmanager
def service(model_url: str) -> Iterator[tuple[str, int]]:
    config = {
        "providers": {"mock": {"base_url": model_url, "model": "m"}},
        "retry": {"max_attempts": 1},  # a retry would hide an error
        "web": {"port": 0, "gateway": True, "tokens": {"user": {"token": TOKEN}}},
    }
    command = [sys.executable, "-m", "mainspring_starters.cli", "serve"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "application.yml").write_text(json.dumps(config))
        with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
            assert process.stderr
            try:
                yield process.stderr.readline().split()[-1], process.pid
            finally:
                process.terminate()
                print(process.stderr.read(), end="", file=sys.stderr)


def memory_and_cpu(pid: int) -> tuple[float, float]:
    """Resident megabytes, and CPU seconds so far."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return int(fields[21]) * resource.getpagesize() / 1e6, seconds


async def stream(http: aiohttp.ClientSession, url: str, body: object) -> tuple[float, str]:
    """The seconds until the first token, and the whole text."""
    began, first, text = time.perf_counter(), 0.0, ""
    async with http.post(url, json=body) as response:
        async for line in response.content:
            event = json.loads(line[6:]) if line.startswith(b"data: {") else {}
            if event.get("type") == "error":
                raise aiohttp.ClientError(event["detail"])
            choices = event.get("choices")
            if piece := choices[0]["delta"].get("content") if choices else event.get("text"):
                first, text = first or time.perf_counter() - began, text + piece
    return first, text


async def first_token(http: aiohttp.ClientSession, model_url: str, url: str) -> None:
    completion = {
        "model": "mock",
        "stream": True,
        "messages": [{"role": "user", "content": "alone"}],
    }
    ways = {
        "the model itself": (f"{model_url}/chat/completions", completion),
        "POST /ask": (f"{url}/ask", {"question": "alone"}),
        "the gateway": (f"{url}/v1/chat/completions", completion),
    }
    times: dict[str, list[float]] = {way: [] for way in ways}
    for _ in range(320):
        for way, request in ways.items():
            times[way].append((await stream(http, *request))[0] * 1000)
    direct = statistics.median(times["the model itself"][20:])
    print("First token, one request at a time (300 each, interleaved)")
    for way, taken in times.items():
        median, slow = statistics.median(taken[20:]), statistics.quantiles(taken[20:], n=20)[-1]
        added = f"adds {median - direct:.2f} ms, {median / direct:.1f}x"
        print(f"  {way:17} median {median:.2f} ms, p95 {slow:.2f} ms, {added}")


async def converse(http: aiohttp.ClientSession, url: str, name: str) -> tuple[list[float], bool]:
    """Two questions: their times to a first token, and whether both replies were its own."""
    questions, times, own = [], [], True
    for question in (f"{name}a", f"{name}b"):
        questions.append(question)
        first, text = await stream(http, f"{url}/ask", {"question": question, "conversation": name})
        times.append(first)
        own &= text == "".join(echo(questions))
    async with http.delete(f"{url}/conversations/{name}"):  # stored history is meant to grow
        return times, own


async def crowd(http: aiohttp.ClientSession, url: str, pid: int, streams: int, rounds: int) -> bool:
    print(f"{streams} streams at once, twice a round, {PIECES} tokens each")
    faults, sizes = 0, []
    for number in range(1, rounds + 1):
        _, before = memory_and_cpu(pid)
        talks = (converse(http, url, f"r{number}c{n}") for n in range(streams))
        results = await asyncio.gather(*talks, return_exceptions=True)
        ended = [result for result in results if not isinstance(result, BaseException)]
        errors, crossed = streams - len(ended), sum(not own for _, own in ended)
        first = statistics.median([t for times, _ in ended for t in times] or [0])
        size, after = memory_and_cpu(pid)
        faults, sizes = faults + errors + crossed, [*sizes, size]
        print(
            f"  round {number}: {errors} errors, {crossed} crossed, {size:.1f} MB, "
            f"{(after - before) / streams / 2 * 1000:.1f} ms of CPU a stream, "
            f"median first token {first * 1000:.0f} ms"
        )
    growth = sizes[-1] / sizes[(rounds - 1) // 2]
    print(f"  memory over the second half: {growth:.3f}x")
    return not faults and growth <= MAX_GROWTH


async def measure(model_url: str, url: str, pid: int, streams: int, rounds: int) -> bool:
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
        timeout=aiohttp.ClientTimeout(total=120),
        headers=HEADERS,
        raise_for_status=True,
    ) as http:
        await first_token(http, model_url, url)
        return await crowd(http, url, pid, streams, rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=8)
    options = parser.parse_args()
    with model_server(options.streams) as model_url, service(model_url) as (url, pid):
        held = asyncio.run(measure(model_url, url, pid, options.streams, options.rounds))
    sys.exit(0 if held else "There were errors or crossed conversations, or memory grew.")


if __name__ == "__main__":
    main()
