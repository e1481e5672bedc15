"""`NotesStarter`."""

from acme_notes.store import Notes
from mainspring import Config, bean
from mainspring_starters import AgentStarter
from mainspring_starters.web import Routes


class NotesStarter(AgentStarter):
    @bean
    def notes(self, config: Config) -> Notes:
        return Notes(config.directory / "notes.json")

    @bean(if_bean="web_service")
    def note_routes(self, notes: Notes) -> Routes:
        from acme_notes.routes import NoteRoutes  # needs FastAPI

        return NoteRoutes(notes)
