"""Where the notes are kept."""

import json
from pathlib import Path


class Notes:
    def __init__(self, path: Path) -> None:
        self._path = path

    async def add(self, author: str, text: str) -> None:
        self._path.write_text(json.dumps([*await self.all(), (author, text)]))

    async def all(self) -> list[tuple[str, str]]:
        rows = json.loads(self._path.read_text()) if self._path.exists() else []
        return [(author, text) for author, text in rows]
