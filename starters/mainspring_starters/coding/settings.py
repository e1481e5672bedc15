"""The `coding` section."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from mainspring import settings
from mainspring.core.provider import Settings


@settings("coding")
class CodingSettings(Settings):
    root: Path = Path()
    approval: Literal["changes", "all", "none"] = "changes"
    closed: list[str] = [".git", ".env", ".env.*", "*.env", ".envrc"]
    unlisted: list[str] = ["node_modules", "__pycache__", ".venv", "venv", ".*_cache"]
    max_file_bytes: PositiveInt = 1_000_000
