"""The parts of a message. Each has a `kind`, by which a store tells them apart."""

import base64
import mimetypes
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator

MAX_FILE_BYTES = 50_000_000


def new_id(kind: str) -> str:
    """A random id, such as `run_…` for the kind "run"."""
    return f"{kind}_{os.urandom(12).hex()}"


@dataclass(frozen=True, slots=True)
class Text:
    """What someone wrote, or a tool returned."""

    text: str
    kind: Literal["text"] = field(default="text", kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Reasoning:
    """A model's thinking. It goes back only to the provider that wrote it."""

    text: str = ""
    origin: str = "text"  # the field of the reply that it came in
    signature: Any = None  # JSON that the provider needs back unchanged
    kind: Literal["reasoning"] = field(default="reasoning", kw_only=True, repr=False)


@dataclass(frozen=True, slots=True)
class Image:
    """A picture in a question or a tool's result: a `data:` URL, or one the provider fetches."""

    url: str
    kind: Literal["image"] = field(default="image", kw_only=True, repr=False)

    @classmethod
    def from_bytes(cls, data: bytes, media_type: str) -> Self:
        return cls(_data_url(data, media_type))

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        media_type = mimetypes.guess_type(path)[0] or ""
        if not media_type.startswith("image/"):
            raise ValueError(f"{path} is not named like an image. Use Image.from_bytes().")
        return cls.from_bytes(Path(path).read_bytes(), media_type)


@dataclass(frozen=True, slots=True)
class File:
    """A document in a question. Text is sent as text; other kinds need a model that takes them."""

    name: str
    url: str = field(repr=False)  # a `data:` URL
    kind: Literal["file"] = field(default="file", kw_only=True, repr=False)

    @classmethod
    def from_bytes(cls, data: bytes, media_type: str, name: str = "attachment") -> Self:
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"{name} is larger than {MAX_FILE_BYTES:,} bytes.")
        file = cls(name, _data_url(data, media_type))
        try:
            file.as_text()
        except UnicodeDecodeError:
            raise ValueError(f"{name} is not UTF-8. Save it as UTF-8.") from None
        return file

    @classmethod
    def from_path(cls, path: str | Path) -> Self:
        if (media_type := mimetypes.guess_type(path)[0]) is None:
            raise ValueError(f"The name of {path} gives no media type. Use File.from_bytes().")
        with Path(path).open("rb") as file:
            return cls.from_bytes(file.read(MAX_FILE_BYTES + 1), media_type, Path(path).name)

    def as_text(self) -> str | None:
        """None unless its media type is one of text."""
        if not self.url.startswith(_TEXT_TYPES):
            return None
        return base64.b64decode(self.url.partition(",")[2]).decode("utf-8-sig")


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A model's request to run a tool. One that has an `error` never runs."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: new_id("call"))  # ours: unique, the idempotency key
    provider_id: str | None = None  # theirs: can repeat from turn to turn
    raw: str | None = None  # the text that could not be read
    error: str | None = None
    provider_fields: dict[str, Any] | None = None  # such as Gemini's thought signature
    kind: Literal["call"] = field(default="call", kw_only=True, repr=False)


Part = Annotated[Text | Reasoning | Image | File | ToolCall, Discriminator("kind")]

_TEXT_TYPES = (
    "data:text/",
    "data:application/json",
    "data:application/xml",
    "data:application/yaml",
)


def _data_url(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
