"""`python -m benchmarks.bfcl [METHOD]...`: run what has no saved reply, and print the scores."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import click

from benchmarks.bfcl import agent, baselines
from benchmarks.bfcl.cases import KINDS, PER_KIND, WORK, Case, load
from mainspring import Provider
from mainspring_starters.local.client import LocalChatClient

PARAMS = {"temperature": 0, "max_tokens": 400}
READERS = {
    "react": baselines.read_react,
    "trained": baselines.read_trained,
    "mainspring": agent.read_mainspring,
}


@asynccontextmanager
async def asker(method: str) -> AsyncIterator[Callable[[Case], Awaitable[str]]]:
    if method == "mainspring":
        async with agent.Benchmarked(config={"providers": {"local": {"params": PARAMS}}}) as app:
            yield partial(agent.ask_mainspring, app.agent)
    else:
        async with LocalChatClient(Provider(model=baselines.MODEL, params=PARAMS)) as client:
            yield partial(
                baselines.ask_react if method == "react" else baselines.ask_trained, client
            )


def saved(path: Path) -> dict[str, str]:
    rows = map(json.loads, path.read_bytes().splitlines() if path.exists() else [])
    return {row["id"]: row["reply"] for row in rows}


async def complete(method: str, cases: Sequence[Case], path: Path) -> None:
    done = saved(path)
    async with asker(method) as ask:
        for case in (case for case in cases if case.id not in done):
            click.echo(f"{method}: {case.id}", err=True)
            began = time.monotonic()
            row = {"id": case.id, "reply": await ask(case)}
            with path.open("a", encoding="utf-8") as file:
                print(json.dumps(row | {"seconds": round(time.monotonic() - began, 1)}), file=file)


def scores(method: str, cases: Sequence[Case], replies: dict[str, str]) -> list[int]:
    right = [case.kind for case in cases if case.accepts(READERS[method](replies[case.id], case))]
    return [*map(right.count, KINDS), len(right)]


@click.command()
@click.argument("methods", nargs=-1, type=click.Choice(list(READERS)))
@click.option("--split", type=click.Choice(["report", "tune"]), default="report")
@click.option("--per-kind", type=click.IntRange(1, PER_KIND), default=PER_KIND)
@click.option("--again", is_flag=True, help="Discard these methods' saved replies first.")
def main(methods: Sequence[str], split: str, per_kind: int, again: bool) -> None:
    cases = load(split)[: per_kind * len(KINDS)]
    table: list[Sequence[object]] = [("", *KINDS, f"of {len(cases)}")]
    for method in methods or READERS:
        path = WORK / f"{split}-{method}.jsonl"
        if again:
            path.unlink(missing_ok=True)
        asyncio.run(complete(method, cases, path))
        table.append((method, *scores(method, cases, saved(path))))
    for row in table:
        click.echo("".join(f"{cell!s:>15}" for cell in row))


if __name__ == "__main__":
    main()
