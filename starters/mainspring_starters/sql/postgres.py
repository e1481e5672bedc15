"""A PostgreSQL server, shared by any number of machines.

All of a process's advisory locks are held by one session. If that session is lost, so are they:
another process may then take a run over, and the run's epoch stops this one at its next save.
"""

import math
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import lru_cache
from typing import Any, cast

import orjson
import psycopg
from sqlalchemy import URL, Connection, Insert, Table, TextClause, create_engine, event, text
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DBAPIError, DisconnectionError

from mainspring_starters.sql.backend import Backend, Fetch, lock_number
from mainspring_starters.sql.changes import Batch, Conflict, Refused, Row, Write
from mainspring_starters.sql.settings import SqlSettings
from mainspring_starters.sql.watchdog import Watchdog, is_readable

_TRY_LOCK = text("SELECT pg_try_advisory_lock(:number)")
_UNLOCK = text("SELECT pg_advisory_unlock(:number)")
_LOCK_FOR_TRANSACTION = text("SELECT pg_advisory_xact_lock(:number)")


class Postgres(Backend):
    driver_error = psycopg.Error
    locks_block = True

    def __init__(self, url: URL, settings: SqlSettings) -> None:
        self.name = url.set(query={}).render_as_string()
        self.max_writers = settings.pool_size
        self._timeout = settings.timeout
        defaults = {"connect_timeout": math.ceil(self._timeout), "client_encoding": "utf8"}
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={key: value for key, value in defaults.items() if key not in url.query},
            isolation_level="READ COMMITTED",
            pool_size=settings.pool_size + 1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        event.listen(self._engine, "checkout", self._check)
        self._watchdog = Watchdog(settings.timeout)
        self._session: Connection | None = None
        self._held: set[int] = set()
        self._turn = threading.Lock()

    def open(self, migrate: Callable[[Connection], None]) -> None:
        self._watchdog.start()
        with self.transaction(writing=True) as connection:
            connection.execute(_LOCK_FOR_TRANSACTION, {"number": lock_number("schema")})
            migrate(connection)

    @contextmanager
    def transaction(self, *, writing: bool) -> Iterator[Connection]:
        with self._engine.connect() as connection, self._watched(connection), connection.begin():
            yield connection

    def commit(self, batch: Batch) -> None:
        with self._driver() as connection:
            try:
                connection.execute(_statement(tuple(batch)), [*map(_as_json, batch.values())])
            except (psycopg.IntegrityError, psycopg.errors.DivisionByZero) as error:
                raise Conflict from error
            except psycopg.Error as error:
                if connection.broken or not error.sqlstate:
                    raise
                raise Refused from error

    @contextmanager
    def fetching(self) -> Iterator[Fetch]:
        with self._driver() as connection:
            yield lambda query, values: connection.execute(_in_our_style(query), values).fetchall()

    def insert_if_absent(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def rebuild(self) -> None:
        """The server's files are its own affair."""

    def try_empty_log(self, patience: float) -> bool:
        return True

    def try_lock(self, number: int) -> bool:
        with self._turn:
            if self._session:
                with suppress(DBAPIError):  # such as after a restart, which a new session mends
                    return self._try_lock(self._session, number)
            self._session = self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            lost, self._held = self._held, set()
            for each in lost:
                self._try_lock(self._session, each)
            return self._try_lock(self._session, number)

    def unlock(self, number: int) -> None:
        with self._turn, suppress(DBAPIError, TimeoutError):  # a lost session holds nothing
            if number in self._held:
                self._held.remove(number)
                if self._session:
                    self._ask(self._session, _UNLOCK, number)

    def close(self) -> None:
        self._drop_session()
        self._engine.dispose()
        self._watchdog.stop()

    def _try_lock(self, session: Connection, number: int) -> bool:
        if taken := self._ask(session, _TRY_LOCK, number):
            self._held.add(number)
        return taken

    def _ask(self, session: Connection, statement: TextClause, number: int) -> bool:
        try:
            with self._watched(session):
                return bool(session.scalar(statement, {"number": number}))
        except (DBAPIError, TimeoutError) as error:
            # A server with no room for one more lock still holds the others.
            if isinstance(error, TimeoutError) or session.invalidated:
                self._drop_session()
            raise

    def _drop_session(self) -> None:
        session, self._session = self._session, None
        if session:
            session.invalidate()
            session.close()

    @contextmanager
    def _driver(self) -> Iterator[psycopg.Connection[Any]]:
        """Each statement on it is a transaction of its own."""
        with closing(self._engine.raw_connection()) as pooled:
            connection = cast(psycopg.Connection[Any], pooled.driver_connection)
            try:
                with self._watchdog.watching(connection.fileno()):
                    connection.autocommit = True
                    yield connection
            finally:
                if connection.closed:
                    pooled.invalidate()
                else:
                    connection.autocommit = False

    def _watched(self, connection: Connection) -> AbstractContextManager[None]:
        return self._watchdog.watching(connection.connection.fileno())

    def _configure(self, connection: Any, _: object) -> None:
        """Have the server free the locks of a machine that has vanished, in about 30 seconds."""
        with self._watchdog.watching(connection.fileno()):
            connection.execute(
                "SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; "
                "SET tcp_keepalives_count = 3; SET tcp_user_timeout = 30000; "
                f"SET idle_in_transaction_session_timeout = {math.ceil(self._timeout * 1000)}"
            )
            connection.commit()

    def _check(self, connection: Any, *_: object) -> None:
        """`pool_pre_ping` with no round trip: a server speaks unasked only to say goodbye."""
        if is_readable(connection.fileno()):
            raise DisconnectionError


@lru_cache(maxsize=256)
def _statement(writes: tuple[Write, ...]) -> str:
    """A whole batch in one round trip. Each write's rows are one parameter, as JSON.

    An update that misses a row divides by zero, since SQL has no other way to undo the rest.
    """
    steps, checks = [], ["1"]
    for number, write in enumerate(writes):
        table, given = write.table, f"given{number}"
        steps.append(f"{given} AS (SELECT * FROM json_populate_recordset(NULL::{table}, %s::json))")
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
    return f"WITH {', '.join(steps)} SELECT {', '.join(checks)}"


def _as_json(rows: list[Row]) -> str:
    return orjson.dumps(rows).decode()


@lru_cache(maxsize=64)
def _in_our_style(query: str) -> str:
    return re.sub(r":(\w+)", r"%(\1)s", query)
