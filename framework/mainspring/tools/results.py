"""What a tool returned, as text for the model."""

from collections.abc import AsyncIterator, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from mainspring.messages.message import Outcome
from mainspring.messages.parts import Image
from mainspring.support.redaction import MASK_FOR_MODEL, Redactor
from mainspring.support.text import ESCAPES, defuse, to_json, well_formed
from mainspring.tools.call_context import ToolResult

MAX_ITEMS = 1_000_000

# A secret that straddles the cut must be masked before the cut is made.
_REDACTION_MARGIN = 10_000


class MaskedText(str):
    """A result in which the tool has itself put `MASK_FOR_MODEL` for a secret."""

    __slots__ = ()


class Unencodable(Exception):
    """The tool returned, but its result cannot be made into text."""


@dataclass(frozen=True, slots=True)
class Returned:
    """A result as text and pictures, which need no cursor or session any more."""

    text: str
    images: tuple[Image, ...] = ()

    @classmethod
    def of(cls, value: Any) -> "Returned":
        """An `Image`, alone or in a list, is shown to the model as a picture."""
        if type(value) in (str, MaskedText):
            return cls(value)
        if isinstance(value, Iterator):
            value = _listed(value)
        items = value if isinstance(value, list | tuple) else [value]
        if images := tuple(item for item in items if isinstance(item, Image)):
            rest = [item for item in items if not isinstance(item, Image)]
            value = rest[0] if len(rest) == 1 else rest or "The tool returned the attached images."
        try:
            return cls(value if type(value) is str else to_json(value, _as_data), images)
        except Exception as error:
            raise Unencodable(type(value).__name__) from error

    @classmethod
    async def of_async(cls, value: Any) -> "Returned":
        if isinstance(value, AsyncIterator):
            source, value = value, []
            async for item in source:
                value.append(item)
                if len(value) > MAX_ITEMS:
                    raise _too_many()
        return cls.of(value)

    def for_model(self, redactor: Redactor, max_chars: int) -> ToolResult:
        result = for_model(self.text or '""', "success", redactor, max_chars)
        return replace(result, images=self.images) if self.images else result


def _as_data(value: Any) -> Any:
    """What the JSON encoder does not know: a database's rows, entities and cursors."""
    if hasattr(value, "_asdict") and hasattr(value, "_fields"):
        by_name = value._asdict()  # a join can give two columns one name, and then pairs keep both
        return by_name if len(by_name) == len(value) else [*zip(value._fields, value, strict=True)]
    if mapper := getattr(type(value), "__mapper__", None):
        names = (column.key for column in mapper.column_attrs)
        return {name: getattr(value, name) for name in names if not name.startswith("_")}
    if isinstance(value, Iterable) and hasattr(value, "keys"):  # what `dict` takes for a mapping
        return dict(value)
    if isinstance(value, Iterable):
        return _listed(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")


def _listed(items: Iterable[Any]) -> list[Any]:
    if len(listed := list(islice(items, MAX_ITEMS + 1))) > MAX_ITEMS:
        raise _too_many()
    return listed


def _too_many() -> Unencodable:
    return Unencodable(f"series of more than {MAX_ITEMS:,} items")


def for_model(text: str, outcome: Outcome, redactor: Redactor, max_chars: int) -> ToolResult:
    real = well_formed(text[: max_chars + _REDACTION_MARGIN])
    masked = redactor.text(real, mask=MASK_FOR_MODEL)
    stand_ins = [MASK_FOR_MODEL] if masked != real or isinstance(text, MaskedText) else []
    if len(text) > max_chars:
        note = f"[The tool ran. Its result is cut to {max_chars:,} of {len(text):,} characters.]"
        masked = f"{masked[:max_chars]}\n{note}"
    if (shown := defuse(masked)) != masked:
        stand_ins += [escape for escape in ESCAPES if shown.count(escape) > masked.count(escape)]
    return ToolResult(shown, outcome, stand_ins=tuple(stand_ins))
