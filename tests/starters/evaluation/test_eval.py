import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.commands import mainspring, write_project
from tests.support.server import Call, Http, Say, wire_call

SOURCE = """
from decimal import Decimal
from pathlib import Path
from mainspring import tool
from mainspring_starters import AuditStarter

@tool(read_only=True)
def find(order: str, full: bool = False) -> str:
    return f"{order} is in Rotterdam"

@tool(approval=lambda args: args["amount"] > 500)
def refund(amount: Decimal) -> str:
    Path("refunded").touch()
    return "refunded"

class App(AuditStarter):
    tools = [find, refund]
"""


@pytest.fixture(autouse=True)
def project(isolated, server):
    write_project(server, SOURCE)


def evaluate(*cases, options=(), **suite):
    cases = [{"question": "Go.", **case} for case in cases]
    Path("suite.yml").write_text(json.dumps({"cases": cases, **suite}))
    return mainspring("eval", "suite.yml", *options)


def table(result):
    """Without the seconds."""
    return [" ".join(line.split()[:-1]) for line in result.stdout.splitlines()]


def told(server):
    return [m["content"] for m in server.requests[-1]["messages"] if m["role"] == "tool"]


def finds(*orders):
    return Say(calls=[wire_call("find", {"order": order}, id=order) for order in orders])


def expect(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def test_progress_a_table_and_the_threshold(server):
    cases = [{"calls": ["find"]}, {"question": "Hi", "calls": [], "answer": "hello"}]
    server.script(*[finds("A"), "Found.", finds("B"), "Bye."] * 2)
    result = evaluate(*cases)
    assert table(result) == [
        "PROVIDER DIALECT RIGHT ACCURACY STEPS TOKENS",
        "mock as configured 1/2 50.0% 2.0 30",
    ]
    assert [line.strip() for line in result.stderr.splitlines()[1:]] == [
        *("1/2 ✓ Go.", "2/2 ✗ Hi", "expected no call", 'but got find(order="B")'),
        *("no 'hello' in: Bye.", "Under the threshold of 100%."),
    ]
    assert (result.exit_code, evaluate(*cases, threshold=0.5).exit_code) == (1, 0)


def test_by_default_no_tool_runs_and_nothing_is_audited(server):
    server.script(Call("refund", amount=5), Call("refund", amount=900), "Done.")
    result = evaluate({"calls": ["refund", {**expect("refund", amount=900), "result": "sent"}]})
    assert (result.exit_code, told(server)) == (0, ["Done.", "sent"])
    assert not Path("refunded").exists()
    assert not Path("audit.jsonl").exists() or Path("audit.jsonl").read_text() == ""


def test_only_the_tools_named_really_run(server):
    server.script(finds("A"), Call("refund", amount=5), "Done.")
    evaluate({"answer": "Done"}, execute=["find"])
    assert told(server) == ["A is in Rotterdam", "Done."]
    assert "find" in Path("audit.jsonl").read_text()
    assert not Path("refunded").exists()


def test_a_tool_that_really_runs_still_needs_its_approval(server):
    server.script(Call("refund", amount=900))
    result = evaluate({"answer": "Done"}, execute=["refund"])
    assert "paused for approval" in result.stderr
    assert not Path("refunded").exists()


@pytest.mark.parametrize(
    ("case", "replies", "right"),
    [
        ({"calls": [expect("refund", amount=10)]}, [Call("refund", amount="10.00")], True),
        ({"calls": [expect("refund", amount=10)]}, [Call("refund", amount=100)], False),
        ({"calls": [expect("find", full=False)]}, [finds("A")], True),
        ({"calls": [expect("find", full=True)]}, [finds("A")], False),
        ({"calls": ["find", expect("find", order="A")]}, [finds("A", "B")], True),
        ({"calls": [expect("find", order="A")] * 2}, [finds("A", "B")], False),
        ({"calls": ["find", expect("find", order="A")], "ordered": True}, [finds("A", "B")], False),
        ({"calls": ["find"]}, [finds("A"), finds("A")], False),
        ({"calls": ["find"]}, [Call("find"), Call("fnd"), finds("A")], True),
        ({"calls": ["find"]}, [], False),
    ],
)
def test_calls_are_judged_as_the_tool_would_get_them(server, case, replies, right):
    server.script(*replies, "Done.")
    assert evaluate(case).exit_code == (0 if right else 1)


def test_answers_are_matched_by_whole_numbers_and_words(server):
    pairs = {
        "✓": [
            (24, "$24.00."),
            (2193, "2,193"),
            (200, "１００，２００"),
            ("rain", "Light RAIN."),
            ("北京", "在北京市"),
        ],
        "✗": [(4, "48"), (24, "24.50"), (5, "-5"), ("no", "I know"), (["a", "b"], "a")],
    }
    cases = [(verdict, *pair) for verdict, some in pairs.items() for pair in some]
    server.script(*(said for _, _, said in cases))
    progress = evaluate(*({"answer": wanted} for _, wanted, _ in cases)).stderr
    assert [c for c in progress if c in "✓✗"] == [verdict for verdict, _, _ in cases]


def test_each_provider_is_scored_in_each_dialect(server):
    def respond(body):
        if body["model"] == "dull":
            return "No idea."
        if len(body["messages"]) > 2:
            return "Found."
        return finds("A") if "tools" in body else '{"action": "find", "action_input": "A"}'

    server.respond = respond
    providers = {name: {"base_url": server.url, "model": name} for name in ("sharp", "dull")}
    write_project(server, SOURCE, providers=providers)
    options = ["--dialect", "native", "--dialect", "hermes", "--jobs", "2"]
    result = evaluate(*[{"calls": ["find"]}] * 2, providers=list(providers), options=options)
    assert [row.split()[:3] for row in table(result)[1:]] == [
        *(["sharp", "native", "2/2"], ["sharp", "hermes", "2/2"]),
        *(["dull", "native", "0/2"], ["dull", "hermes", "0/2"]),
    ]
    assert "<tool_call>" in server.requests[-1]["messages"][0]["content"]
    assert result.exit_code == 1


def test_a_failed_run_fails_its_case_and_no_fallback_answers_for_it(server):
    providers = {name: {"base_url": server.url, "model": name} for name in ("main", "spare")}
    agents = {"default": {"provider": "main", "fallbacks": ["spare"]}}
    write_project(server, SOURCE, providers=providers, agents=agents, retry={"max_attempts": 1})
    server.script(Http(503), "Fine.")
    result = evaluate({"calls": []}, {"calls": []})
    assert "1/2" in result.stdout and "ModelUnavailableError" in result.stderr
    assert {request["model"] for request in server.requests} == {"main"}


def test_a_secret_argument_that_the_answer_repeats_is_not_shown(server):
    source = SOURCE.replace("order: str", "order: SecretStr")
    write_project(server, f"from pydantic import SecretStr\n{source}")
    server.script(finds("hunter2"), "It is hunter2.")
    shown = evaluate({"calls": [], "answer": "Rotterdam"}).output
    assert "It is ***." in shown and "hunter2" not in shown


def test_a_sub_agent_that_really_runs_leaves_no_run_in_the_database(server):
    agents = {"default": {"tools": ["clerk"]}, "clerk": {"tools": ["find"]}}
    write_project(server, SOURCE.replace("AuditStarter", "SqlStarter"), agents=agents)
    server.script(Call("clerk", task="Find A."), "Found.", "Found.")
    assert evaluate({"calls": ["clerk"]}, execute=["clerk"]).exit_code == 0
    with closing(sqlite3.connect("mainspring.db")) as database:
        assert database.execute("SELECT id FROM mainspring_runs").fetchall() == []


def test_a_question_keeps_its_placeholders_as_text(server):
    server.script("Fine.")
    evaluate({"question": "What is ${HOME}?", "calls": []})
    assert server.requests[0]["messages"][-1]["content"] == "What is ${HOME}?"


@pytest.mark.parametrize(
    ("case", "suite", "message"),
    [
        ({"anwser": "x"}, {}, "suite.yml: cases.0.anwser: unknown key. Did you mean 'answer'?"),
        ({}, {}, "give `calls`, `answer` or both"),
        (
            {"calls": ["fnd"]},
            {},
            "cases.0.calls: the agent has no tool 'fnd'. Did you mean 'find'?",
        ),
        ({"calls": [expect("find", ordr="A")]}, {}, "'ordr' was unexpected"),
        ({"calls": [expect("find", order=17)]}, {}, 'order: 17 is not of type "string"'),
        ({"calls": []}, {"execute": ["fnd"]}, "execute: the agent has no tool 'fnd'"),
        ({"calls": []}, {"threshold": 80}, "threshold: Input should be less than or equal to 1"),
        ({"calls": []}, {"agent": "triage"}, "There is no agent 'triage'"),
        ({"calls": []}, {"providers": ["mok"]}, "Did you mean 'mock'?"),
        ({"calls": []}, {"dialects": ["native", "hermez"]}, "Did you mean 'hermes'?"),
    ],
)
def test_a_mistake_in_the_file_is_an_error_before_any_model_is_asked(server, case, suite, message):
    result = evaluate(case, **suite)
    assert (result.exit_code, result.stdout, server.requests) == (1, "", [])
    assert message in result.stderr
