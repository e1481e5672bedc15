"""Mainspring beside its peers: `make benchmark`, or `compare.py agno` for one peer.

Each contender has an environment of its own. The figure is the client process's CPU per run.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from chart import draw
from serving import mock_server
from workloads import WORKLOADS

HERE = Path(__file__).parent
WORK = HERE.parent / ".work"
PASSES, COLD_PASSES = 5, 11

PEERS = {
    "agno": ["agno", "openai"],
    "pydantic_ai": ["pydantic-ai-slim[openai]"],
    "openai_agents": ["openai-agents"],
    "langchain": ["langchain", "langchain-openai"],
}
REQUIREMENTS = {"mainspring": ["-e", str(HERE.parents[1])], **PEERS, "floor": ["aiohttp"]}


def interpreter(contender):
    folder = WORK / contender
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        print(f"Installing {contender}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *REQUIREMENTS[contender]], check=True)
        (folder / "installed").touch()
    return python


def measure(contenders, workload, url):
    """The contenders take turns, so that the machine's slow spells fall on all of them."""

    def once(contender):
        command = [interpreter(contender), HERE / "workloads.py", contender, workload, url]
        return json.loads(subprocess.check_output(command, cwd=WORK).splitlines()[-1])

    count = COLD_PASSES if workload == "cold" else PASSES
    passes = [{contender: once(contender) for contender in contenders} for _ in range(count)]
    return {
        contender: {key: statistics.median(p[contender][key] for p in passes) for key in figures}
        for contender, figures in passes[0].items()
    }


def report(results, peers):
    contenders = list(results["short"])
    print(f"| Workload | {' | '.join(contenders)} | Against the fastest peer |")
    print("|---" * (len(contenders) + 2) + "|")
    rows = [(name, "cpu", 1000, "ms") for name in results]
    rows += [(name, "peak_mb", 1, "MB") for name in ("short", "crowd")]
    for name, key, scale, unit in rows:
        values = {contender: result[key] * scale for contender, result in results[name].items()}
        cells = " | ".join(
            f"{value:,.{1 if value < 100 else 0}f} {unit}" for value in values.values()
        )
        ratio = min(values[peer] for peer in peers) / values["mainspring"]
        print(f"| {name}{', peak memory' if unit == 'MB' else ''} | {cells} | {ratio:.1f}× |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peers", nargs="*", default=list(PEERS))
    parser.add_argument("--chart", type=Path, help="write an SVG chart here")
    options = parser.parse_args()
    contenders = ["mainspring", *options.peers, "floor"]
    for contender in contenders:
        interpreter(contender)
    with mock_server(interpreter("mainspring")) as url:
        results = {name: measure(contenders, name, url) for name in WORKLOADS}
    report(results, options.peers)
    if options.chart:
        options.chart.write_text(draw(results))


if __name__ == "__main__":
    main()
