"""What a console page shows. It is data: no text in it can become markup."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from mainspring import Redactor
from mainspring.support import well_formed


@dataclass(frozen=True, slots=True)
class Cell:
    """Text with a smaller line below it. "good", "warn", "bad" and "idle" make it a badge."""

    text: str
    detail: str | None = None
    style: Literal["text", "code", "time", "good", "warn", "bad", "idle"] = "text"


@dataclass(frozen=True, slots=True)
class Table:
    """Rows of one value for each column: a `Cell`, a `datetime`, None, or anything, as its text."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    empty: str = "There is nothing to show."


@dataclass(frozen=True, slots=True)
class TableView:
    columns: list[str]
    rows: list[list[Cell]]
    empty: str


def table_view(table: Table, redactor: Redactor) -> TableView:
    def shown(text: object) -> str:
        return redactor.text(well_formed(str(text)))

    def cell(value: object) -> Cell:
        if isinstance(value, Cell):
            return Cell(shown(value.text), shown(value.detail or "") or None, value.style)
        if isinstance(value, datetime):
            return Cell(value.isoformat(), style="time")
        return Cell("–" if value is None else shown(value))

    rows = [[cell(value) for value in row] for row in table.rows]
    return TableView([shown(column) for column in table.columns], rows, shown(table.empty))
