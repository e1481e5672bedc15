"""A starter with routes and a console page of its own."""

import asyncio
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import BaseModel

from mainspring import NotFoundError, bean
from mainspring_starters import AgentStarter
from mainspring_starters.web import Caller, Cell, Routes, Table, console_page, route
from tests.starters.web.desk import Desk


class Note(BaseModel):
    text: str


class Search(BaseModel):
    word: str = ""


def offset(skip: int = 0) -> int:
    return skip


class NoteRoutes(Routes):
    def __init__(self):
        self.notes = []
        self.begun, self.may_end = asyncio.Event(), asyncio.Event()

    @route("POST /notes", status_code=201)
    async def add(self, note: Note, caller: Caller) -> None:
        self.notes.append((caller.id, note.text))

    @route("GET /notes", role="auditor")
    def find(self, search: Annotated[Search, Query()], skip: Annotated[int, Depends(offset)]):
        return [text for _, text in self.notes if search.word in text][skip:]

    @route("GET /notes/{number}", public=True)
    async def get(self, number: int) -> str:
        raise NotFoundError("No such note.") if number else KeyError("hunter2")

    @route("PUT /notes")
    async def upload(self, request: Request) -> int:
        size = sum([len(piece) async for piece in request.stream()])
        self.begun.set()
        await self.may_end.wait()
        return size

    @console_page("notes", "Notes")
    async def page(self, author: str | None = None) -> Table:
        """What people wrote."""
        when = datetime(2027, 1, 4, tzinfo=UTC)
        rows = [[when, who, Cell(text, text)] for who, text in self.notes if author in (None, who)]
        return Table(["When", "Author", "Note"], rows)


class NotesStarter(AgentStarter):
    @bean
    def note_routes(self) -> NoteRoutes:
        return NoteRoutes()


class Office(NotesStarter, Desk):
    pass
