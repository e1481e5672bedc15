"""Conversations in the database."""

import time
from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Select, bindparam, func, select, tuple_

from mainspring import Conversation, Message, Principal, RunInfo
from mainspring.stores import IndexedMemory, Place
from mainspring_starters.sql import tables
from mainspring_starters.sql.backend import Fetch
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.links import delete_linked
from mainspring_starters.sql.windows import MESSAGE, Window, Windows, decoded

Query = TypeVar("Query", bound=Select[*tuple[Any, ...]])

_conversation, _message = tables.conversations.c, tables.messages.c
_is_it, _is_in_it = (
    _conversation.id == bindparam("key"),
    _message.conversation_id == bindparam("key"),
)

# Built once: building a statement costs more than running it.
_GET = select(tables.conversations).where(_is_it)
_TOUCH = tables.conversations.update().where(_is_it)
_ADDED = select(func.count()).where(_is_in_it, _message.run_id == bindparam("run"))
_ADD = tables.messages.insert()


class SqlMemory(IndexedMemory):
    def __init__(self, database: Database, windows: Windows) -> None:
        self.database, self.windows = database, windows
        self._create = database.insert_if_absent(tables.conversations)

    async def open(self, conversation_id: str, owner: str | None, title: str) -> Conversation:
        def create(connection: Connection) -> Conversation:
            self._ensure(connection, conversation_id, owner, title)
            return Conversation(*connection.execute(_GET, {"key": conversation_id}).one())

        return await self.get(conversation_id) or await self.database.write(create)

    async def get(self, conversation_id: str) -> Conversation | None:
        row = await self.database.read(lambda c: c.execute(_GET, {"key": conversation_id}).first())
        return Conversation(*row) if row else None

    async def messages(self, conversation_id: str) -> Sequence[Message]:
        def read(fetch: Fetch) -> list[Message]:
            return [decoded(row[-1]) for row in Window().rows_lacked(fetch, conversation_id)][::-1]

        return await self.database.fetch(read)

    async def recent(self, conversation_id: str) -> Sequence[Message]:
        known = self.windows.get(conversation_id)
        window = await self.database.fetch(lambda fetch: known.up_to_date(fetch, conversation_id))
        self.windows.keep(conversation_id, window)
        return window.messages

    async def append(self, run: RunInfo, messages: Sequence[Message]) -> None:
        key, messages = run.conversation_id or "", list(messages)

        def add(connection: Connection) -> None:
            # Updating the conversation first makes other writers to it wait.
            if not connection.execute(_TOUCH, {"key": key, "updated_at": time.time()}).rowcount:
                self._ensure(connection, key, run.owner, "")
            added = count_joined(connection, key, run.run_id)
            rows = [
                {
                    "conversation_id": key,
                    "run_id": run.run_id,
                    "position": position,
                    "body": MESSAGE.encode(message),
                }
                for position, message in enumerate(messages[added:], added)
            ]
            if rows:
                connection.execute(_ADD, rows)

        await self.database.write(add)

    async def conversations(
        self, *, of: Principal | None = None, limit: int = 100
    ) -> list[Conversation]:
        return await self.page(of, None, limit)

    async def page(
        self, of: Principal | None, before: Place | None, limit: int
    ) -> list[Conversation]:
        place = _conversation.updated_at, _conversation.id
        query = newest_first(select(tables.conversations), place, before).limit(limit)
        if of:
            query = query.where(_conversation.owner == of.key)
        return await self.database.read(lambda c: [Conversation(*row) for row in c.execute(query)])

    async def delete(self, conversation_id: str) -> None:
        await self.database.write(lambda connection: delete_messages(connection, conversation_id))
        self.windows.forget(conversation_id)
        await self.database.erase_deleted()

    def _ensure(self, connection: Connection, key: str, owner: str | None, title: str) -> None:
        row = {"id": key, "owner": owner, "title": title, "updated_at": time.time()}
        connection.execute(self._create, row)


def newest_first(query: Query, place: Sequence[ColumnElement[Any]], before: Place | None) -> Query:
    """`place` is the columns of a row's time and its id."""
    ordered = query.order_by(*(column.desc() for column in place))
    return ordered.where(tuple_(*place) < tuple(before)) if before else ordered


def count_joined(connection: Connection, conversation_id: str, run_id: str) -> int:
    """How many of a run's messages the conversation has."""
    return connection.execute(_ADDED, {"key": conversation_id, "run": run_id}).scalar_one()


def has_conversation(connection: Connection, conversation_id: str) -> bool:
    return connection.execute(_GET, {"key": conversation_id}).first() is not None


def delete_messages(connection: Connection, conversation_id: str) -> None:
    delete_linked(connection, "conversation", [conversation_id])
    connection.execute(tables.conversations.delete().where(_is_it), {"key": conversation_id})
    connection.execute(tables.messages.delete().where(_is_in_it), {"key": conversation_id})
