"""`NotesStarter`."""

from acme_notes.store import SCHEMA, Notes
from mainspring import bean
from mainspring_starters import SqlStarter
from mainspring_starters.sql import Database, Schema
from mainspring_starters.web import Routes


class NotesStarter(SqlStarter):
    @bean
    def notes_schema(self) -> Schema:
        return SCHEMA

    @bean
    def notes(self, database: Database) -> Notes:
        return Notes(database)

    @bean(if_bean="web_service")
    def note_routes(self, notes: Notes) -> Routes:
        from acme_notes.routes import NoteRoutes  # needs FastAPI

        return NoteRoutes(notes)
