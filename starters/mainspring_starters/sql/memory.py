"""Conversations in the database."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, func, select

from mainspring import ChatMemory, Conversation, Message, Principal, RunInfo
from mainspring_starters.sql import tables
from mainspring_starters.sql.codec import Codec
from mainspring_starters.sql.database import Database
from mainspring_starters.sql.links import delete_linked

MESSAGE = Codec(Message)

_conversation, _message = tables.conversations.c, tables.messages.c
_is_it, _is_in_it = (
    _conversation.id == bindparam("key"),
    _message.conversation_id == bindparam("key"),
)

# Built once: building a statement costs more than running it.
_GET = select(tables.conversations).where(_is_it)
_TOUCH = tables.conversations.update().where(_is_it)
_BODIES = select(_message.body).where(_is_in_it).order_by(_message.id)
_ADDED = select(func.count()).where(_is_in_it, _message.run_id == bindparam("run"))
_ADD = tables.messages.insert()


class SqlMemory(ChatMemory):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._create = database.insert_if_absent(tables.conversations)

    async def open(self, conversation_id: str, owner: str | None, title: str) -> Conversation:
        def create(connection: Connection) -> Conversation:
            self._ensure(connection, conversation_id, owner, title)
            return Conversation(*connection.execute(_GET, {"key": conversation_id}).one())

        return await self.get(conversation_id) or await self._database.write(create)

    async def get(self, conversation_id: str) -> Conversation | None:
        row = await self._database.read(lambda c: c.execute(_GET, {"key": conversation_id}).first())
        return Conversation(*row) if row else None

    async def messages(self, conversation_id: str) -> Sequence[Message]:
        def read(connection: Connection) -> list[Message]:
            bodies = connection.scalars(_BODIES, {"key": conversation_id}).all()
            return [MESSAGE.decode(body) for body in bodies]

        return await self._database.read(read)

    async def append(self, run: RunInfo, messages: Sequence[Message]) -> None:
        key, messages = run.conversation_id or "", list(messages)

        def add(connection: Connection) -> None:
            # Updating the conversation first makes other writers to it wait.
            if not connection.execute(_TOUCH, {"key": key, "updated_at": time.time()}).rowcount:
                self._ensure(connection, key, run.owner, "")
            added = connection.execute(_ADDED, {"key": key, "run": run.run_id}).scalar_one()
            if rows := message_rows(
                messages[added:], added, conversation_id=key, run_id=run.run_id
            ):
                connection.execute(_ADD, rows)

        await self._database.write(add)

    async def conversations(
        self, *, of: Principal | None = None, limit: int = 100
    ) -> list[Conversation]:
        query = select(tables.conversations).order_by(_conversation.updated_at.desc()).limit(limit)
        if of:
            query = query.where(_conversation.owner == of.key)
        return await self._database.read(lambda c: [Conversation(*row) for row in c.execute(query)])

    async def delete(self, conversation_id: str) -> None:
        await self._database.write(lambda connection: delete_messages(connection, conversation_id))
        await self._database.erase_deleted()

    def _ensure(self, connection: Connection, key: str, owner: str | None, title: str) -> None:
        row = {"id": key, "owner": owner, "title": title, "updated_at": time.time()}
        connection.execute(self._create, row)


def message_rows(messages: Sequence[Message], first: int, **keys: str) -> list[dict[str, object]]:
    """`first` is the position of the first of these messages in its run."""
    return [
        {**keys, "position": position, "body": MESSAGE.encode(message)}
        for position, message in enumerate(messages, first)
    ]


def has_conversation(connection: Connection, conversation_id: str) -> bool:
    return connection.execute(_GET, {"key": conversation_id}).first() is not None


def delete_messages(connection: Connection, conversation_id: str) -> None:
    delete_linked(connection, "conversation", [conversation_id])
    connection.execute(tables.conversations.delete().where(_is_it), {"key": conversation_id})
    connection.execute(tables.messages.delete().where(_is_in_it), {"key": conversation_id})
