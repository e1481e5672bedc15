"""Mainspring beside its peers: `make benchmark`, or `compare.py agno --store sqlite` for a part.

Each contender has an environment of its own. The figure is the client process's CPU per run.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import tomllib
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from chart import draw
from serving import mock_server
from workloads import STORED, UNSTORED

HERE = Path(__file__).resolve().parent
ROOT, WORK = HERE.parents[1], HERE.parent / ".work"
PASSES = {"short": 11, "crowd": 5, "cold": 11}  # the briefest figures are the noisiest
USUAL_PASSES = 3

PEERS = {
    "agno": ["agno[sqlite,postgres]", "openai"],
    "pydantic_ai": ["pydantic-ai-slim[openai]"],
    "openai_agents": ["openai-agents"],
    "langchain": ["langchain", "langchain-openai", "langgraph-checkpoint-sqlite"],
}
REQUIREMENTS = {"mainspring": ["-e", f"{ROOT}[sql,postgres]"], **PEERS, "floor": ["aiohttp"]}


class Store(NamedTuple):
    title: str
    workloads: dict
    contenders: list


STORES = {
    "sqlite": Store("SQLite", STORED, ["mainspring", "agno", "openai_agents", "langchain"]),
    "postgres": Store("PostgreSQL", STORED, ["mainspring", "agno"]),
    "none": Store("No store", UNSTORED, list(REQUIREMENTS)),
}


def interpreter(contender):
    folder = WORK / contender
    python, stamp = folder / "bin" / "python", folder / "installed"
    wanted = repr(REQUIREMENTS[contender])
    if contender == "mainspring":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        wanted += repr([project["dependencies"], project["optional-dependencies"]])
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {contender}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS[contender]], check=True)
        stamp.write_text(wanted)
    return python


@contextmanager
def databases(store):
    """A function that gives a contender's last arguments: an empty database's URL, or none."""
    if store == "sqlite":
        with tempfile.TemporaryDirectory() as folder:
            yield lambda: [f"sqlite:///{folder}/{uuid4().hex}.db"]
    elif store == "postgres":
        sys.path.append(str(ROOT))
        from tests.support.postgres import Postgres

        with Postgres(durable=True) as server:
            yield lambda: [server.new_database()]
    else:
        yield list


def measure(contenders, workload, url, database, count):
    """The contenders take turns, so that the machine's slow spells fall on all of them."""

    def once(contender):
        command = [interpreter(contender), HERE / "workloads.py", contender, workload, url]
        return json.loads(subprocess.check_output(command + database(), cwd=WORK).splitlines()[-1])

    count = count or PASSES.get(workload, USUAL_PASSES)
    passes = [{contender: once(contender) for contender in contenders} for _ in range(count)]
    return {
        contender: {key: statistics.median(p[contender][key] for p in passes) for key in figures}
        for contender, figures in passes[0].items()
    }


def report(title, results, contenders):
    print(f"| {title} | {' | '.join(contenders)} | Against the fastest peer |")
    print("|---" * (len(contenders) + 2) + "|")
    rows = [(name, "cpu", 1000, "ms") for name in results]
    rows += [(name, "peak_mb", 1, "MB") for name in ("short", "crowd") if name in results]
    for name, key, scale, unit in rows:
        values = {contender: result[key] * scale for contender, result in results[name].items()}
        cells = " | ".join(
            f"{value:,.{1 if value < 100 else 0}f} {unit}" for value in values.values()
        )
        peers = [values[peer] for peer in PEERS if peer in values]
        ratio = f"{min(peers) / values['mainspring']:.1f}×" if peers else "-"
        print(f"| {name}{', peak memory' if unit == 'MB' else ''} | {cells} | {ratio} |")
    print(flush=True)


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", default=list(PEERS), help="`mainspring` for no peer")
    parser.add_argument("--store", action="append", choices=STORES, help="may be repeated")
    parser.add_argument("--workload", action="append", choices=STORED | UNSTORED, help="likewise")
    parser.add_argument("--passes", type=int, help="processes for each figure")
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    options = parser.parse_args()
    if unknown := set(options.peers) - REQUIREMENTS.keys():
        parser.error(f"no such peer: {', '.join(unknown)} (choose from {', '.join(PEERS)})")
    return options


def main():
    options, results = parse_options(), {}
    with mock_server(interpreter("mainspring")) as url:
        for store, (title, workloads, able) in STORES.items():
            names = [name for name in workloads if name in (options.workload or workloads)]
            if not names or store not in (options.store or STORES):
                continue
            contenders = [name for name in able if name in options.peers or name not in PEERS]
            with databases(store) as database:
                results[title] = {
                    name: measure(contenders, name, url, database, options.passes) for name in names
                }
            report(title, results[title], contenders)
    if not results:
        raise SystemExit("Those stores have none of those workloads.")
    if options.chart:
        options.chart.write_text(draw(results))


if __name__ == "__main__":
    main()
