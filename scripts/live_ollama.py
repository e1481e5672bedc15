"""Runs the sample shop against a real Ollama server. Not part of CI.

    python -m scripts.live_ollama [--model HUB_ID_OR_FOLDER] [--dialect NAME] [--modes MODE ...]

Ollama and its data stay in .tools/, which git ignores. It listens on loopback with its cloud
features off and pulls nothing: the model is imported from the Hugging Face cache, into which it is
downloaded if missing. The exit status is 1 if a question was not answered from the right tool.
"""

import argparse
import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import tenacity

from mainspring import (
    MainspringError,
    Principal,
    RunFinished,
    RunResult,
    TextDelta,
    TextReset,
    TurnStarted,
)
from mainspring_starters.local.prepare import download
from sample_app.application import Shop

ROOT = Path(__file__).resolve().parents[1]
PROGRAM = ROOT / ".tools/ollama/bin/ollama"
DATA = ROOT / ".tools/ollama-data"
CUSTOMER = Principal("demo")

Ask = Callable[[Shop, str], Awaitable[RunResult]]

# Ollama offers function calling if a template mentions .Tools, and learns how calls begin from
# the text that follows .ToolCalls. This is the form that SmolLM2 is trained to write.
WITH_TOOLS = """\
<|im_start|>system
{{ .System }}
{{- if .Tools }}

You are an expert in composing functions. Make one or more function calls to answer the question.

You have access to the following tools:
<tools>{{ .Tools }}</tools>

Write calls in exactly this format, with no other text:
<tool_call>[{"name": "func_name1", "arguments": {"argument1": "value1"}}, ...]</tool_call>
{{- end }}<|im_end|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ else if eq .Role "tool" }}<|im_start|>user
Result: {{ .Content }}
Now answer my question in a plain sentence, from this result.<|im_end|>
{{ else if eq .Role "assistant" }}<|im_start|>assistant
{{ .Content }}
{{- if .ToolCalls }}<tool_call>[{{ range $i, $call := .ToolCalls }}{{ if $i }}, {{ end -}}
{"name": "{{ $call.Function.Name }}", "arguments": {{ $call.Function.Arguments }}}
{{- end }}]</tool_call>{{ end }}<|im_end|>
{{ end }}
{{- end }}<|im_start|>assistant
"""

WITHOUT_TOOLS = """\
{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""

# Each value of `tool_calling`, and the tag of the model that it is tried on.
MODES = {"native": "tools", "prompted": "tools", "auto": "no-tools"}


@dataclass(frozen=True)
class Question:
    text: str
    tool: str
    answer: str


QUESTIONS = [
    Question("Where is order A-17?", "find_order", "Rotterdam"),
    Question("What is 129 * 17?", "calculate", "2193"),
    Question("What is the status of order A-19?", "find_order", "packed"),
]


def install() -> None:
    if PROGRAM.exists():
        return
    if not shutil.which("micromamba"):
        sys.exit("Ollama is installed with micromamba. Put that on PATH.")
    channel = ["--override-channels", "--channel", "conda-forge"]
    create = ["micromamba", "create", "--yes", "--prefix", str(PROGRAM.parents[1])]
    subprocess.run([*create, *channel, "ollama=*=cpu*"], check=True)


class Ollama:
    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        self._environment = {
            "PATH": os.defpath,
            "HOME": str(DATA),
            "OLLAMA_HOST": self.address,
            "OLLAMA_NO_CLOUD": "1",  # or it asks ollama.com for recommendations as it starts
            "OLLAMA_CONTEXT_LENGTH": "4096",
            "OMP_WAIT_POLICY": "passive",  # threads that spin crawl on a busy machine
        }

    @contextmanager
    def serving(self) -> Iterator[None]:
        DATA.mkdir(parents=True, exist_ok=True)
        with (
            (DATA / "server.log").open("wb") as log,
            subprocess.Popen(
                [PROGRAM, "serve"], env=self._environment, stdout=log, stderr=log
            ) as server,
        ):
            try:
                self._wait_until_up()
                yield
            finally:
                server.terminate()

    def run(self, *arguments: str) -> str:
        command = [str(PROGRAM), *arguments]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(f"ollama {arguments[0]}: {done.stderr[-500:]} See {DATA}/server.log")
        return done.stdout

    def import_model(self, source: str) -> str:
        """The name under which `source` has both tags. Its weights are converted only once."""
        name = Path(source).name.lower()
        if f"{name}:weights" not in self.run("list").split():
            with _files_of(source) as folder:
                self._create(f"{name}:weights", folder, WITHOUT_TOOLS, "--quantize", "q8_0")
        self._create(f"{name}:tools", f"{name}:weights", WITH_TOOLS)
        self._create(f"{name}:no-tools", f"{name}:weights", WITHOUT_TOOLS)
        return name

    def _create(self, name: str, source: str, template: str, *options: str) -> None:
        recipe = DATA / "Modelfile"
        text = f'FROM {source}\nTEMPLATE """{template}"""\nPARAMETER stop <|im_end|>\n'
        recipe.write_text(text, encoding="utf-8")
        self.run("create", name, "--file", str(recipe), *options)

    @tenacity.retry(stop=tenacity.stop_after_delay(60), wait=tenacity.wait_fixed(0.3), reraise=True)
    def _wait_until_up(self) -> None:
        self.run("list")


@contextmanager
def _files_of(source: str) -> Iterator[str]:
    """A copy, since the cache holds links, and Ollama refuses those that leave the folder."""
    files = source if Path(source).is_dir() else download(source)
    with tempfile.TemporaryDirectory(dir=DATA) as folder:
        yield shutil.copytree(files, folder, dirs_exist_ok=True)


async def plain(shop: Shop, question: str) -> RunResult:
    return await shop.agent.run(question, principal=CUSTOMER)


async def streamed(shop: Shop, question: str) -> RunResult:
    shown = ""
    async for event in shop.agent.stream(question, principal=CUSTOMER):
        if isinstance(event, TurnStarted | TextReset):
            shown = ""
        elif isinstance(event, TextDelta):
            shown += event.text
    if not isinstance(event, RunFinished) or shown != event.result.text:
        raise MainspringError(f"The stream showed {shown!r}, which is not the answer.")
    return event.result


def judge(question: Question, result: RunResult) -> tuple[bool, str]:
    succeeded = {m.tool_call_id for m in result.messages if m.outcome == "success"}
    ran = [call.name for call in result.tool_calls if call.id in succeeded]
    right = question.tool in ran and question.answer in result.text.replace(",", "")
    calls = " ".join(f"{call.name}({call.arguments})" for call in result.tool_calls)
    return right, f"{calls or 'no calls'}; {result.status}: {result.text!r}"


async def check(shop: Shop, question: Question, ask: Ask) -> bool:
    started = time.monotonic()
    try:
        right, detail = judge(question, await ask(shop, question.text))
    except MainspringError as error:
        right, detail = False, f"{type(error).__name__}: {error}"
    verdict, seconds = "ok" if right else "FAIL", time.monotonic() - started
    print(f"  {verdict:4} {ask.__name__:8} {seconds:3.0f} s  {question.text} {detail}", flush=True)
    return right


async def check_all(provider: dict[str, object], questions: list[Question]) -> list[bool]:
    tools = ["find_order", "refund", "search_products", "calculate"]  # weather calls public hosts
    agent = {"provider": "ollama", "tools": tools, "max_steps": 4}
    config = {"providers": {"ollama": provider}, "agents": {"default": agent}}
    async with Shop(config_dir=ROOT / "sample_app", config=config) as shop:
        return [await check(shop, each, ask) for each in questions for ask in (plain, streamed)]


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run the sample shop against a real Ollama.")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--dialect", default="react_json", help="what the prompt teaches")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    counts = range(1, len(QUESTIONS) + 1)
    parser.add_argument("--questions", type=int, choices=counts, default=len(QUESTIONS))
    return parser.parse_args()


def main() -> int:
    chosen = options()
    install()
    ollama, verdicts = Ollama(), []
    with ollama.serving(), tempfile.TemporaryDirectory() as scratch:
        name = ollama.import_model(chosen.model)
        print(f"{ollama.run('--version').strip()}, dialect {chosen.dialect}", flush=True)
        for mode in chosen.modes:
            provider = {
                "base_url": f"http://{ollama.address}/v1",
                "model": f"{name}:{MODES[mode]}",
                "tool_calling": mode,
                "dialect": chosen.dialect,
                "params": {"temperature": 0, "max_tokens": 128},
            }
            print(f"{mode}, on {provider['model']}", flush=True)
            with chdir(scratch):  # the shop makes its databases in the working directory
                verdicts += asyncio.run(check_all(provider, QUESTIONS[: chosen.questions]))
    print(f"{sum(verdicts)} of {len(verdicts)} right")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
