"""Statements that every run makes, sent through psycopg's wrapper of libpq.

Each is a transaction of its own, in one round trip. A cursor would cost several times as much.
"""

import re
from functools import lru_cache
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import DiagnosticField, ExecStatus
from psycopg.pq.abc import PGresult

from mainspring_starters.sql.changes import Row, Write


def execute(connection: psycopg.Connection[Any], statement: bytes, *values: bytes) -> PGresult:
    result = connection.pgconn.exec_params(statement, values)
    if result.status == ExecStatus.TUPLES_OK:
        return result
    code = (result.error_field(DiagnosticField.SQLSTATE) or b"").decode()
    try:
        kind = psycopg.errors.lookup(code)
    except KeyError:
        kind = psycopg.OperationalError
    raise kind(result.get_error_message())


def fetch(connection: psycopg.Connection[Any], query: str, values: Row) -> list[Any]:
    statement, names = _numbered(query)
    result = execute(connection, statement, *(str(values[name]).encode() for name in names))
    loader = Transformer(connection)
    loader.set_pgresult(result)
    return loader.load_rows(0, result.ntuples, tuple)


@lru_cache(maxsize=256)
def batch_statement(writes: tuple[Write, ...]) -> bytes:
    """A whole batch in one round trip. Each write's rows are one parameter, as JSON.

    An update that misses a row divides by zero, since SQL has no other way to undo the rest.
    """
    steps, checks = [], ["set_config('lock_timeout', '50ms', true)"]
    for number, write in enumerate(writes, 1):
        table, given = write.table, f"given{number}"
        steps.append(
            f"{given} AS (SELECT * FROM json_populate_recordset(NULL::{table}, ${number}))"
        )
        if write.matching:
            changes = ", ".join(f'"{c}" = {given}."{c}"' for c in write.columns)
            same = " AND ".join(f'{table}."{c}" = {given}."{c}"' for c in write.matching)
            statement = f"UPDATE {table} SET {changes} FROM {given} WHERE {same} RETURNING 1"
            checks.append(
                f"(SELECT 1 / (count(*) / (SELECT count(*) FROM {given})) FROM done{number})"
            )
        else:
            names = ", ".join(f'"{c}"' for c in write.columns)
            statement = (
                f"INSERT INTO {table} ({names}) SELECT {names} FROM {given} {write.on_conflict}"
            )
        steps.append(f"done{number} AS ({statement})")
    return f"WITH {', '.join(steps)} SELECT {', '.join(checks)}".encode()


@lru_cache(maxsize=64)
def _numbered(query: str) -> tuple[bytes, list[str]]:
    """`$1` for `:name`, and the names in their order."""
    names = list(dict.fromkeys(re.findall(r":(\w+)", query)))
    return re.sub(r":(\w+)", lambda name: f"${names.index(name[1]) + 1}", query).encode(), names
