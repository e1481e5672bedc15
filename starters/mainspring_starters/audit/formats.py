"""Records as lines for a terminal, a program or a spreadsheet. In each, their text stays text."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from datetime import datetime

from mainspring.support import to_json
from mainspring_starters.audit.record import AuditRecord
from mainspring_starters.cli import printable, spelled_out

MAX_SHOWN_CHARS = 200

_COLUMNS = [field.name for field in fields(AuditRecord) if field.name != "version"]
# Spreadsheets skip leading blanks, and some read the full-width signs as operators too.
_FORMULA = re.compile(r"[\s\ufeff\u200b]*[-=+@－＝＋＠]|\t")


@dataclass(frozen=True, slots=True)
class Format:
    line: Callable[[AuditRecord], str]
    heading: str | None = None


def _text_line(record: AuditRecord) -> str:
    given = record.raw or to_json(record.arguments)
    shown = given if len(given) <= MAX_SHOWN_CHARS else f"{given[:MAX_SHOWN_CHARS]}..."
    parts = [
        f"{record.time.astimezone():%Y-%m-%d %H:%M:%S}",
        f"{record.outcome:12}",
        record.run_id,
        record.principal or "-",
        f"{record.tool[:MAX_SHOWN_CHARS]} {shown}",
        f"{record.duration:.3f} s" if record.duration else "",
        _verdict(record),
    ]
    return spelled_out("  ".join(filter(None, parts)))


def _verdict(record: AuditRecord) -> str:
    if record.decided_by is None:
        return ""
    return f"{'approved' if record.approved else 'denied'} by {record.decided_by}"


def _csv_line(record: AuditRecord) -> str:
    return _csv_row(_cell(getattr(record, column)) for column in _COLUMNS)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    text = printable("" if value is None else value if isinstance(value, str) else to_json(value))
    return f"'{text}" if _FORMULA.match(text) else text


def _csv_row(cells: Iterable[str]) -> str:
    row = io.StringIO()
    csv.writer(row, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return row.getvalue()


FORMATS = {
    "text": Format(_text_line),
    "json": Format(AuditRecord.to_json),
    "csv": Format(_csv_line, heading=_csv_row(_COLUMNS)),
}
