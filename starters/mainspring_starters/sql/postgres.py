"""A PostgreSQL server, shared by any number of machines.

All of a process's advisory locks are held by one session. If that session is lost, so are they:
another process may then take a run over, and the run's epoch stops this one at its next save.
"""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from typing import Any, TypeVar, cast

import orjson
import psycopg
from sqlalchemy import (
    URL,
    Connection,
    Insert,
    PoolProxiedConnection,
    Table,
    create_engine,
    event,
    text,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import DisconnectionError

from mainspring_starters.sql.backend import Backend, Fetch, lock_number
from mainspring_starters.sql.changes import Batch, Blocked, Conflict, Refused
from mainspring_starters.sql.libpq import batch_statement, execute, fetch
from mainspring_starters.sql.settings import SqlSettings
from mainspring_starters.sql.watchdog import Watchdog, is_readable

T = TypeVar("T")

_TRY_LOCK = b"SELECT pg_try_advisory_lock($1)"
_UNLOCK = b"SELECT pg_advisory_unlock($1)"
_LOCK_FOR_TRANSACTION = text("SELECT pg_advisory_xact_lock(:number)")


class Postgres(Backend):
    driver_error = psycopg.Error
    locks_block = True

    def __init__(self, url: URL, settings: SqlSettings) -> None:
        self.name = url.set(query={}).render_as_string()
        self.max_writers = settings.pool_size
        self._timeout = settings.timeout
        defaults = {"connect_timeout": math.ceil(self._timeout)}
        self._engine = create_engine(
            url.set(drivername="postgresql+psycopg"),
            connect_args={key: value for key, value in defaults.items() if key not in url.query}
            | {"client_encoding": "utf8"},
            isolation_level="READ COMMITTED",
            pool_size=settings.pool_size + 1,
            pool_use_lifo=True,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", self._configure)
        event.listen(self._engine, "checkout", self._check)
        self._watchdog = Watchdog(settings.timeout)
        self._session: PoolProxiedConnection | None = None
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
                execute(
                    connection,
                    batch_statement(tuple(batch)),
                    *map(orjson.dumps, batch.values()),
                )
            except (psycopg.IntegrityError, psycopg.errors.DivisionByZero) as error:
                raise Conflict from error
            except psycopg.Error as error:
                if isinstance(error, psycopg.errors.LockNotAvailable):
                    raise Blocked from error
                if connection.closed or not error.sqlstate:
                    raise
                raise Refused from error

    def fetch(self, work: Callable[[Fetch], T]) -> T:
        with self._driver() as connection:
            return work(partial(fetch, connection))

    def insert_if_absent(self, table: Table) -> Insert:
        return insert(table).on_conflict_do_nothing()

    def rebuild(self) -> None:
        """The server's files are its own affair."""

    def try_empty_log(self, patience: float) -> bool:
        return True

    def try_lock(self, number: int) -> bool:
        with self._turn:
            if self._session:
                try:
                    return self._try_lock(self._session, number)
                except psycopg.Error:
                    if self._session:  # else it was lost, as by a restart, and a new one will do
                        raise
            self._session = self._engine.raw_connection()
            lost, self._held = self._held, set()
            for each in lost:
                self._try_lock(self._session, each)
            return self._try_lock(self._session, number)

    def unlock(self, number: int) -> None:
        with self._turn, suppress(psycopg.Error, TimeoutError):  # a lost session holds nothing
            if number in self._held:
                self._held.remove(number)
                if self._session:
                    self._ask(self._session, _UNLOCK, number)

    def close(self) -> None:
        self._drop_session()
        self._engine.dispose()
        self._watchdog.stop()

    def _try_lock(self, session: PoolProxiedConnection, number: int) -> bool:
        if taken := self._ask(session, _TRY_LOCK, number):
            self._held.add(number)
        return taken

    def _ask(self, session: PoolProxiedConnection, statement: bytes, number: int) -> bool:
        connection = _driver_of(session)
        try:
            with self._watchdog.watching(connection.fileno()):
                return execute(connection, statement, b"%d" % number).get_value(0, 0) == b"t"
        except (psycopg.Error, TimeoutError) as error:
            # A server with no room for one more lock still holds the others.
            if isinstance(error, TimeoutError) or connection.closed:
                self._drop_session()
            raise

    def _drop_session(self) -> None:
        session, self._session = self._session, None
        if session:
            session.invalidate()

    @contextmanager
    def _driver(self) -> Iterator[psycopg.Connection[Any]]:
        with closing(self._engine.raw_connection()) as pooled:
            connection = _driver_of(pooled)
            try:
                with self._watchdog.watching(connection.fileno()):
                    yield connection
            finally:
                if connection.closed:
                    pooled.invalidate()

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


def _driver_of(pooled: PoolProxiedConnection) -> psycopg.Connection[Any]:
    return cast("psycopg.Connection[Any]", pooled.driver_connection)
