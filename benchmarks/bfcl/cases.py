"""The leaderboard's cases and its own checker, both read from the `bfcl-eval` wheel.

They are the work of the Gorilla project at UC Berkeley (Apache 2.0), and are never committed.
"""

import json
import subprocess
import sys
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

VERSION = "2026.3.23"
WORK = Path(__file__).parents[1] / ".work" / "bfcl"
KINDS = ("simple_python", "multiple", "parallel", "irrelevance")
PER_KIND = 25
JSON_TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": "string"}

Calls = list[dict[str, Any]]  # each is {name: arguments}


@dataclass(frozen=True)
class Case:
    id: str
    kind: str
    question: str
    functions: list[dict[str, Any]]
    expected: Calls

    @property
    def tools(self) -> list[dict[str, Any]]:
        """The functions, with Python's type names turned into JSON Schema's."""
        return [{**f, "parameters": _json_schema(f["parameters"])} for f in self.functions]

    def accepts(self, calls: Calls) -> bool:
        if self.kind == "irrelevance":
            return not calls
        return bool(_checker()(self.functions, calls, self.expected, self.kind)["valid"])


def load(split: str) -> list[Case]:
    """Cases spread evenly over each kind: odd-numbered to `report`, even-numbered to `tune`."""
    columns = []
    for kind in KINDS:
        half = _cases(kind)[split == "report" :: 2]
        columns.append([half[i * len(half) // PER_KIND] for i in range(PER_KIND)])
    return [case for row in zip(*columns, strict=True) for case in row]


def _cases(kind: str) -> list[Case]:
    answers = [] if kind == "irrelevance" else _rows(f"possible_answer/BFCL_v4_{kind}.json")
    expected = {row["id"]: row["ground_truth"] for row in answers}
    return [
        Case(
            row["id"],
            kind,
            row["question"][0][-1]["content"],
            row["function"],
            expected.get(row["id"], []),
        )
        for row in _rows(f"BFCL_v4_{kind}.json")
    ]


def _rows(name: str) -> list[Any]:
    with zipfile.ZipFile(_wheel()) as wheel:
        return [json.loads(line) for line in wheel.read(f"bfcl_eval/data/{name}").splitlines()]


def _wheel() -> Path:
    wheel = WORK / f"bfcl_eval-{VERSION}-py3-none-any.whl"
    if not wheel.exists():
        download = ["pip", "download", "--no-deps", "--dest", str(WORK), f"bfcl-eval=={VERSION}"]
        subprocess.run(download, check=True)
    return wheel


@cache
def _checker() -> Any:
    # The real table of models imports every vendor's SDK. The checker reads one flag from it.
    models: Any = defaultdict(lambda: SimpleNamespace(underscore_to_dot=False))
    table: Any = SimpleNamespace(MODEL_CONFIG_MAPPING=models)
    sys.modules["bfcl_eval.constants.model_config"] = table
    sys.path.append(str(_wheel()))
    from bfcl_eval.constants.enums import Language  # type: ignore[import-not-found]
    from bfcl_eval.eval_checker.ast_eval import ast_checker  # type: ignore[import-not-found]

    return lambda functions, calls, expected, kind: ast_checker.ast_checker(
        functions, calls, expected, Language.PYTHON, kind, "local"
    )


def _json_schema(node: dict[str, Any]) -> dict[str, Any]:
    schema = {key: value for key, value in node.items() if key != "optional"}
    if "type" in node:
        schema["type"] = JSON_TYPES.get(node["type"], node["type"])
    if "items" in node:
        schema["items"] = _json_schema(node["items"])
    if "properties" in node:
        schema["properties"] = {k: _json_schema(v) for k, v in node["properties"].items()}
    return schema
