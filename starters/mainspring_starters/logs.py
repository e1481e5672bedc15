"""The `logging` section. Without it, the process's logging is left as it is."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BeforeValidator

from mainspring import Config, Redactor
from mainspring.context import Settings, bind
from mainspring.support import fields_of

__all__ = ["LoggingSettings", "announce", "configured_logging"]

TEXT_FORMAT = "%(levelname)s %(message)s"

# Only our own loggers get louder: HTTP libraries log URLs, which can hold keys.
_OURS = ("mainspring", "mainspring_starters")

Level = Annotated[
    Literal["debug", "info", "warning", "error"], BeforeValidator(lambda given: str(given).lower())
]


class LoggingSettings(Settings):
    """How records are written to stderr, and from which level Mainspring's are."""

    format: Literal["text", "json"] | None = None
    level: Level | None = None


@contextmanager
def configured_logging(config: Config, *, always: bool = False) -> Iterator[LoggingSettings]:
    """Apply the section until the block ends. `always` writes warnings even without it."""
    settings, root = bind(config, "logging", LoggingSettings), logging.getLogger()
    with ExitStack() as undo:
        if level := settings.level or (always and "warning"):
            for logger in map(logging.getLogger, _OURS):
                undo.callback(logger.setLevel, logger.level)
                logger.setLevel(level.upper())
        if settings.format or (level and not root.handlers):
            handler = logging.StreamHandler(sys.stderr)
            is_json = settings.format == "json"
            handler.setFormatter(_Json(config) if is_json else logging.Formatter(TEXT_FORMAT))
            undo.enter_context(_in_place_of_console(handler))
        yield settings


def announce(config: Config, text: str, *, failure: bool = False) -> None:
    """A command's own line on stderr, in the format of the logs and whatever their level."""
    if config.get("logging.format") == "json":
        level = logging.ERROR if failure else logging.INFO
        text = _json_line(
            logging.LogRecord("mainspring", level, "", 0, text, (), None),
            Redactor(config.secrets()),
        )
    print(text, file=sys.stderr, flush=True)


def _json_line(record: logging.LogRecord, redactor: Redactor) -> str:
    """One line of ASCII, so that no value can begin another."""
    fields = fields_of(record)
    fields.pop("color_message", None)  # uvicorn's copy of its message
    if error := record.exc_info and record.exc_info[1]:
        fields["exception"] = redactor.traceback(error)
    is_ours = record.name.partition(".")[0] in _OURS  # whose message only repeats the fields
    line = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "event": (is_ours and fields.pop("event", None)) or record.getMessage(),
    }
    line |= {
        f"{name}_" if name in line else name: _as_json(value) for name, value in fields.items()
    }
    return json.dumps(redactor.data(line))


def _as_json(value: object) -> object:
    try:
        return json.loads(json.dumps(value, default=str, allow_nan=False))
    except (TypeError, ValueError):
        return str(value)


class _Json(logging.Formatter):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self._config = config
        self._redactors: dict[int, Redactor] = {}

    def format(self, record: logging.LogRecord) -> str:
        return _json_line(record, self._redactor())

    def _redactor(self) -> Redactor:
        """Made anew whenever more settings are known to be secret."""
        known = len(self._config.secret_paths)
        if known not in self._redactors:
            self._redactors = {known: Redactor(self._config.secrets())}
        return self._redactors[known]


@contextmanager
def _in_place_of_console(handler: logging.Handler) -> Iterator[None]:
    """Handlers for files and services stay. One for the console would write each record again."""
    root, console = logging.getLogger(), (sys.stderr, sys.stdout)
    # Silenced rather than removed, so that applications can close in any order.
    others = [each for each in root.handlers if getattr(each, "stream", None) in console]

    def silence(_: logging.LogRecord) -> bool:
        return False

    for other in others:
        other.addFilter(silence)
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)
        for other in others:
            other.removeFilter(silence)
