"""The tools that change files.

Approval can take hours, and the files do not stand still. So a change is worked out again when
the call runs, and is made only if it loses nothing that the approver did not see.
"""

import os
import stat
import sys
from abc import ABC, abstractmethod
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from mainspring import Config, Redactor, ToolContext, ToolError
from mainspring.support import MASK, defuse
from mainspring_starters.coding import files
from mainspring_starters.coding.changes import Change
from mainspring_starters.coding.files import TextFile, changed_meanwhile, plain
from mainspring_starters.coding.workspace import Workspace, explained

Arguments = dict[str, Any]


def _strings(*names: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {name: {"type": "string"} for name in names},
        "required": list(names),
        "additionalProperties": False,
    }


class _WritingTool(ABC):
    def __init__(self, workspace: Workspace, redactor: Redactor, config: Config) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._settings = workspace.settings
        self._config_dir = config.directory.resolve()

    def approval(self, arguments: Arguments) -> bool:
        try:
            path = self._workspace.locate(arguments["path"])
        except ToolError:
            return False  # there is nothing to approve: `execute` will refuse it too
        return self._is_guarded(path, exists=os.path.lexists(path))

    def preview(self, arguments: Arguments) -> str:
        with explained(arguments["path"]):
            return self._change(self._workspace.locate(arguments["path"]), arguments).diff()

    def execute(self, arguments: Arguments, context: ToolContext) -> str:
        with self._workspace.writing, explained(arguments["path"]):
            path = self._workspace.locate(arguments["path"])
            change = self._change(path, arguments)
            if context.preview is None:
                if self._is_guarded(path, exists=change.before is not None):
                    raise changed_meanwhile(path)
            elif not self._is_covered(change, context.preview):
                raise changed_meanwhile(path)
            return self._apply(path, change)

    @abstractmethod
    def _rewritten(self, before: TextFile | None, arguments: Arguments) -> str: ...

    def _is_covered(self, change: Change, approved: str) -> bool:
        return approved.partition("\n")[0].endswith(change.basis)

    def _is_guarded(self, path: Path, *, exists: bool) -> bool:
        if self._settings.approval != "changes":
            return self._settings.approval == "all"
        configures = path.parent == self._config_dir and path.match("application*.y*ml")
        return exists or configures or _replaces_a_module(path)

    def _change(self, path: Path, arguments: Arguments) -> Change:
        limit, name = self._settings.max_file_bytes, self._workspace.name(path)
        before = TextFile.read(path, limit) if os.path.lexists(path) else None
        after = self._rewritten(before, arguments)
        if "\0" in after or len(after.encode()) > limit:
            raise ToolError(f"Only text of up to {limit:,} bytes can be written.")
        if before and not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
            raise ToolError(f"{name} is read-only.")
        if before:
            self._refuse_stand_ins(before.text, after)
        return Change(name, before, after)

    def _refuse_stand_ins(self, before: str, after: str) -> None:
        """The model reads secrets masked and control tokens escaped. Neither is written back."""
        hidings = {MASK: self._redactor.text, "\\u003c": defuse, "\\u005b": defuse}
        for mark, hide in hidings.items():
            if after.count(mark) > before.count(mark) and hide(before) != before:
                raise ToolError(
                    f"Part of this file was shown to you as {mark}, which is not its real text. "
                    "Use edit_file, and leave those parts out of old_text and new_text."
                )

    def _apply(self, path: Path, change: Change) -> str:
        if change.before is None:
            files.create(path, change.encoded())
            return f"Created {change.name}."
        files.replace(path, change.encoded(), expected=change.before)
        return f"Changed {change.name}."


class WriteFile(_WritingTool):
    name = "write_file"
    description = "Create a text file, or replace all of its content."
    parameters = _strings("path", "content")

    def _rewritten(self, before: TextFile | None, arguments: Arguments) -> str:
        if arguments["path"].endswith(("/", "\\")):
            raise ToolError("Give a file's path. Its folders are made with it.")
        return str(arguments["content"])


class EditFile(_WritingTool):
    name = "edit_file"
    description = "Replace old_text, which must occur exactly once in the file, with new_text."
    parameters = _strings("path", "old_text", "new_text")

    def _rewritten(self, before: TextFile | None, arguments: Arguments) -> str:
        if before is None:
            raise ToolError(f"There is no file {arguments['path']}. Create it with write_file.")
        text, old = before.text, plain(arguments["old_text"])
        if old not in text:
            raise ToolError("old_text is not in the file. Read it, and copy the text exactly.")
        if text.find(old) != text.rfind(old):
            raise ToolError("old_text occurs more than once. Include the lines around it.")
        return text.replace(old, plain(arguments["new_text"]))

    def _is_covered(self, change: Change, approved: str) -> bool:
        """What was approved is one replacement, which leaves any other change in place."""
        return True


def _replaces_a_module(path: Path) -> bool:
    """This process would run such a file in place of a library that it has yet to import."""
    if path.suffix != ".py":
        return False
    module = path.parent if path.stem == "__init__" else path.with_suffix("")
    if not module.name.isidentifier() or module.parent not in (Path(p).resolve() for p in sys.path):
        return False
    if module.name in sys.modules:
        return True
    found = find_spec(module.name)
    return found is not None and found.origin is not None
