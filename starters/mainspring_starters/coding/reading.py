"""The tools that change nothing. Whatever a result leaves out, it says so."""

import time
from collections.abc import Iterator
from itertools import accumulate, islice, takewhile
from pathlib import Path
from typing import Annotated

from pydantic import Field

from mainspring import Redactor, ToolError, tool
from mainspring.support import MASK_FOR_MODEL
from mainspring.tools import MaskedText
from mainspring_starters.coding.files import TextFile, lines_of
from mainspring_starters.coding.workspace import Workspace, explained

PAGE_CHARS = 50_000
MAX_LISTED = 500
MAX_MATCHES = 100
MATCH_CHARS = 200
SEARCH_SECONDS = 10


class ReadingTools:
    def __init__(self, workspace: Workspace, redactor: Redactor) -> None:
        self._workspace, self._redactor = workspace, redactor

    @tool(read_only=True)
    def read_file(self, path: str, start_line: Annotated[int, Field(ge=1)] = 1) -> str:
        """Read a text file."""
        with explained(path):
            lines = lines_of(text := self._text(self._workspace.locate(path)))
        if start_line > max(len(lines), 1):
            raise ToolError(f"{path} has only {len(lines)} lines.")
        return type(text)(_page(lines, start_line))

    @tool(read_only=True)
    def list_files(self, path: str = ".") -> str:
        """List the files in a folder and in the folders under it."""
        workspace = self._workspace
        with explained(path):
            entries = list(islice(workspace.walk(workspace.locate(path or ".")), MAX_LISTED + 1))
        names = sorted(
            workspace.name(Path(entry)) + "/" * entry.is_dir(follow_symlinks=False)
            for entry in entries[:MAX_LISTED]
        )
        if len(entries) > MAX_LISTED:
            names.append(f"[Only the first {MAX_LISTED} are shown. List a folder for more.]")
        return "\n".join(names) or "The folder is empty."

    @tool(read_only=True)
    def search_files(self, text: Annotated[str, Field(min_length=1)], path: str = ".") -> str:
        """Find the lines that contain a text, in any case. The text is not a pattern."""
        notes: list[str] = []
        with explained(path):
            texts = self._texts(self._workspace.locate(path or "."), notes)
            every = (
                type(content)(match)
                for name, content in texts
                for match in _matches(name, content, text.lower())
            )
            found = list(islice(every, MAX_MATCHES + 1))
        if len(found) > MAX_MATCHES:
            found[-1] = f"[Only the first {MAX_MATCHES} matches are shown.]"
        result = "\n".join([*(found or ["No line matches."]), *notes])
        return MaskedText(result) if any(type(line) is MaskedText for line in found) else result

    def _text(self, path: Path) -> str:
        """Masked before it is cut or searched, either of which could give away part of a secret."""
        file = TextFile.read(path, self._workspace.settings.max_file_bytes)
        masked = self._redactor.text(text := file.text, mask=MASK_FOR_MODEL)
        return text if masked == text else MaskedText(masked)

    def _texts(self, start: Path, notes: list[str]) -> Iterator[tuple[str, str]]:
        workspace, deadline = self._workspace, time.monotonic() + SEARCH_SECONDS
        if not start.is_dir():
            yield workspace.name(start), self._text(start)
            return
        for entry in workspace.walk(start):
            if time.monotonic() > deadline:
                notes.append("[The search ran out of time. Search a smaller folder.]")
                return
            try:
                if entry.is_file(follow_symlinks=False):
                    yield workspace.name(Path(entry)), self._text(Path(entry))
            except (ToolError, OSError):
                notes[:] = ["[Files that are binary, too large or unreadable were not searched.]"]


def _page(lines: list[str], start: int) -> str:
    rest = lines[start - 1 :]
    fitting = len(list(takewhile(lambda size: size <= PAGE_CHARS, accumulate(map(len, rest)))))
    if fitting == len(rest):
        return "".join(rest)
    if not fitting:
        return f"{rest[0][:PAGE_CHARS]}\n[Line {start} of {len(lines)} is too long, and is cut.]"
    end = start + fitting - 1
    note = f"[Lines {start} to {end} of {len(lines)}. Read on with start_line={end + 1}.]"
    return "".join([*rest[:fitting], note])


def _matches(name: str, content: str, wanted: str) -> Iterator[str]:
    if wanted in content.lower():
        for number, line in enumerate(content.split("\n"), 1):
            if (at := line.lower().find(wanted)) >= 0:
                start = max(0, at - MATCH_CHARS // 2)
                yield f"{name}:{number}: {line[start : start + MATCH_CHARS]}"
