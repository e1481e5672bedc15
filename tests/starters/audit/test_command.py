import asyncio
import csv
import io
import json
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from mainspring_starters.audit import AuditRecord
from mainspring_starters.audit.file import FileAuditLog
from tests.support.commands import mainspring


def record(call_id, outcome="success", **fields):
    entry = AuditRecord(call_id=call_id, outcome=outcome, **{"tool": "refund"} | fields)
    asyncio.run(FileAuditLog(Path("audit.jsonl")).append(entry))


def audit(*arguments):
    return mainspring("audit", *arguments)


def ids(*arguments):
    lines = audit("--format", "json", *arguments).stdout.splitlines()
    return [json.loads(line)["call_id"] for line in lines]


def test_it_filters_without_needing_a_providers_key():
    Path("application.yml").write_text("providers: {deepseek: {}}")
    record("old", principal="ann", time=datetime.now(UTC) - timedelta(days=2))
    record("bobs", principal="bob", run_id="r1")
    record("denied", "denied", principal="ann", tool="delete")

    assert ids() == ["denied", "bobs", "old"]
    assert ids("--principal", "ann", "--since", "1d") == ["denied"]
    assert ids("--tool", "refund", "--before", "1d") == ["old"]
    assert ids("--run", "r1") == ids("--outcome", "success", "-n", "1") == ["bobs"]


@pytest.mark.parametrize("zone", ["", "Z", "+23:00", "-23:00"])
def test_the_ends_of_the_calendar_are_times_like_any_other(zone):
    record("a")
    first, last = f"0001-01-01T00:00{zone}", f"9999-12-31T23:59{zone}"
    assert (ids("--since", first, "--before", last), ids("--since", last)) == (["a"], [])


def test_an_application_without_a_trail_is_told_what_to_add():
    assert "Add AuditStarter" in audit("--app", "mainspring_starters:CodingStarter").stderr


def test_a_database_that_is_not_there_is_not_shown_as_an_empty_trail():
    assert "mainspring.db does not exist" in audit("--app", "tests.support.refunds:Refunds").stderr
    assert not list(Path().iterdir())


def test_reading_creates_nothing():
    assert audit().stderr == "No records match.\n"
    assert not list(Path().iterdir())


@pytest.mark.parametrize("time", ["yesterday", "99999999999d"])
def test_a_time_that_cannot_be_read_is_explained(time):
    result = audit("--since", time)
    assert result.exit_code == 2 and "30m, 2h or 7d" in result.stderr


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " \n=1", "\t1", "＝1"])
def test_no_cell_is_a_formula(text):
    record("a", tool=text, principal=text, error=text)
    [row] = csv.DictReader(io.StringIO(audit("--format", "csv").stdout))
    assert row["tool"] == row["principal"] == row["error"] == f"'{text}"


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_control_characters_do_not_reach_the_terminal(form):
    text = "退款\x1b[2J\x9b\r\x07\u202e"
    record("a", tool=text, principal=text, arguments={text: text}, decided_by=text)
    shown = audit("--format", form).stdout_bytes.decode()
    assert "[2J" in shown and shown.replace("\n", "").isprintable()


def test_a_record_cannot_forge_a_line():
    record("a", principal="ann\n2027-01-04 success", approved=True, decided_by="boss")
    [line] = audit().stdout.splitlines()
    assert line.endswith("ann\\n2027-01-04 success  refund {}  approved by boss")


def test_following_shows_each_call_once_and_one_that_never_ends():
    record("before")
    command = [sys.executable, "-m", "mainspring_starters.cli", "audit", "-f", "--format=json"]
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # also under nohup
    with subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=interruptible) as follower:
        try:
            lines = [follower.stdout.readline()]
            record("lost", "unknown")
            record("quick", "unknown")
            record("quick")
            lines += [follower.stdout.readline(), follower.stdout.readline()]
        finally:
            follower.send_signal(signal.SIGINT)

    shown = [(r["call_id"], r["outcome"]) for r in map(json.loads, lines)]
    assert shown == [("before", "success"), ("quick", "success"), ("lost", "unknown")]
    assert follower.returncode == 0
