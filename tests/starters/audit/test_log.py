import asyncio
import json
import stat
import subprocess
import sys
from contextlib import aclosing
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mainspring import StoreError
from mainspring_starters import AuditStarter, SqlStarter
from mainspring_starters.audit import AuditFilter, AuditLog, AuditRecord
from mainspring_starters.audit.file import FileAuditLog
from tests.support.postgres import shared_postgres

PATH = Path("audit.jsonl")
VERSION_1 = (
    '{"version":1,"time":"2027-01-04T11:00:00Z","call_id":"a","tool":"refund","outcome":"success",'
    '"reason":null,"duration":0.5,"principal":"ann","roles":["customer"],"agent":"default",'
    '"run_id":"r","parent_run_id":null,"conversation_id":"c","approved":true,"decided_by":"boss",'
    '"decision_reason":null,"arguments":{"note":"退款"},"raw":null,"error":null}'
)


def entry(call_id, outcome="success", **fields):
    return AuditRecord(call_id=str(call_id), outcome=outcome, **{"tool": "t"} | fields)


async def ids(log, limit=10_000, **where):
    return [record.call_id for record in await log.query(AuditFilter(**where), limit=limit)]


@pytest.fixture
async def log(Audited):
    async with Audited(only=[AuditLog]) as app:
        yield app.get(AuditLog)


async def test_a_filter_sees_only_the_latest_entry_of_each_call(log):
    for each in [entry("a", "unknown"), entry("b", "unknown"), entry("a"), entry("c", tool="x")]:
        await log.append(each)

    assert await ids(log) == ["c", "a", "b"]
    assert await ids(log, outcome="unknown") == ["b"]
    assert await ids(log, outcome="success", tool="t") == ["a"]
    assert await ids(log, limit=1) == ["c"]


async def test_since_includes_its_moment_and_before_does_not(log):
    days = [datetime(2027, 1, day, tzinfo=UTC) for day in (1, 2, 3)]
    for day in days:
        await log.append(entry(day.day, time=day))
    assert await ids(log, since=days[1], before=days[2]) == ["2"]


async def test_records_come_back_whole_across_batches(log):
    odd = {"text": "退\x00\n\u2028\x9b" + "x" * 200_000, "n": 2**70}
    written = [entry(n, arguments=odd if n % 200 == 0 else {}) for n in range(520)]
    for each in written:
        await log.append(each)
    assert await log.query(limit=1000) == written[::-1]


async def test_tail_gives_what_was_appended_since_it_began(log):
    await log.append(entry("old"))
    async with aclosing(log.tail()) as tail:
        assert await anext(tail) == []
        await log.append(new := entry("new"))
        assert [await anext(tail), await anext(tail)] == [[new], []]


async def test_tail_finds_a_row_that_postgres_commits_late():
    class App(AuditStarter, SqlStarter): ...

    url, slow = shared_postgres().new_database(), entry("slow")
    async with App(config={"sql": {"url": url}}, only=[AuditLog]) as app:
        log = app.get(AuditLog)
        async with aclosing(log.tail()) as tail:
            await anext(tail)
            with psycopg.connect(url) as other:
                insert = "INSERT INTO mainspring_audit (time, record) VALUES (0, %s)"
                other.execute(insert, [slow.to_json()])
                await log.append(quick := entry("quick"))
                assert await anext(tail) == [quick]
            assert await anext(tail) == [slow]


async def test_tail_follows_a_rotated_file_and_waits_for_half_a_line():
    log = FileAuditLog(PATH)
    async with aclosing(log.tail()) as tail:
        await anext(tail)
        await log.append(entry("a"))
        seen = await anext(tail)
        await log.append(entry("b"))
        PATH.rename("audit.jsonl.1")
        line = entry("c").to_json() + "\n"
        for text in (line[:20], line):
            PATH.write_text(text)
            seen += [*await anext(tail), *await anext(tail)]
    assert [each.call_id for each in seen] == ["a", "b", "c"]


@settings(max_examples=25)
@given(cut=st.integers(1, len(VERSION_1.encode())))
def test_a_line_torn_anywhere_costs_no_other_record(cut):
    async def scenario():
        log = FileAuditLog(PATH)
        PATH.write_bytes(f"{entry('before').to_json()}\n".encode() + VERSION_1.encode()[:cut])
        torn = await ids(log)
        await log.append(entry("after"))
        return torn, await ids(log)

    assert asyncio.run(scenario()) == (["before"], ["after", "before"])


async def test_processes_share_one_file():
    program = """
import asyncio, pathlib, sys
from mainspring_starters.audit import AuditRecord
from mainspring_starters.audit.file import FileAuditLog
async def main():
    log = FileAuditLog(pathlib.Path("audit.jsonl"))
    print(flush=True), input()
    for n in range(300):
        await log.append(AuditRecord(
            call_id=f"{sys.argv[1]}{n}", tool="t", outcome="success", raw="x" * 9000))
asyncio.run(main())
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", program, name], **pipes) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    await asyncio.gather(*(asyncio.to_thread(writer.communicate, b"\n") for writer in writers))

    written = [json.loads(line)["call_id"] for line in PATH.read_text().splitlines()]
    assert sorted(written) == sorted(f"{name}{n}" for name in "abc" for n in range(300))


async def test_the_file_is_private_whether_new_old_or_rotated():
    log = FileAuditLog(PATH)
    PATH.touch(0o644)
    log.prepare()
    old = PATH.rename("audit.jsonl.1")
    await log.append(entry("a"))
    assert {stat.S_IMODE(path.stat().st_mode) for path in (old, PATH)} == {0o600}


def test_version_1_is_read_and_written_as_it_was():
    assert AuditRecord.from_json(VERSION_1).to_json() == VERSION_1


async def test_a_record_from_a_newer_release_is_refused_rather_than_skipped():
    PATH.write_text(VERSION_1.replace('"version":1', '"version":2') + "\n", encoding="utf-8")
    with pytest.raises(StoreError, match="version 2"):
        await FileAuditLog(PATH).query()
