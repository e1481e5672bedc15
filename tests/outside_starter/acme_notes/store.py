"""Where the notes are kept."""

from sqlalchemy import Column, MetaData, Table, select

from mainspring_starters.sql import AnyText, Database, Schema, Serial

notes = Table(
    "acme_notes",
    MetaData(),
    Column("id", Serial, primary_key=True),
    Column("author", AnyText),
    Column("text", AnyText),
)

SCHEMA = Schema("NotesStarter", notes.metadata)


class Notes:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def add(self, author: str, text: str) -> None:
        insert = notes.insert().values(author=author, text=text)
        await self._database.write(lambda connection: connection.execute(insert))

    async def all(self) -> list[tuple[str, str]]:
        query = select(notes.c.author, notes.c.text).order_by(notes.c.id)
        return await self._database.read(lambda connection: [*connection.execute(query).tuples()])
