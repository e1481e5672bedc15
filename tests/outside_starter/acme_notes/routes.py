"""The notes over HTTP and in the console."""

from pydantic import BaseModel

from acme_notes.store import Notes
from mainspring_starters.web import Caller, Routes, Table, console_page, route


class Note(BaseModel):
    text: str


class NoteRoutes(Routes):
    def __init__(self, notes: Notes) -> None:
        self._notes = notes

    @route("POST /notes", role="writer", status_code=201)
    async def add(self, note: Note, caller: Caller) -> None:
        await self._notes.add(caller.id, note.text)

    @console_page("notes", "Notes", role="writer")
    async def page(self) -> Table:
        return Table(["Author", "Note"], await self._notes.all())
