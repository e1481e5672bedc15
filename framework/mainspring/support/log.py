"""Structured records, sent through structlog if the application has configured it."""

import logging
import sys
from contextlib import suppress
from functools import partialmethod

_STANDARD = frozenset([*vars(logging.makeLogRecord({})), "message", "asctime"])


class Log:
    """`log.info("run_finished", steps=3)`. It never loads structlog, which is slow to import."""

    def __init__(self, name: str) -> None:
        self._logger = logging.getLogger(name)

    def log(self, level: int, event: str, /, **fields: object) -> None:
        if "structlog" in sys.modules:
            import structlog

            if structlog.is_configured():
                if self._has_own_level() and not self._logger.isEnabledFor(level):
                    return
                # A processor that raises must not end a run between a tool and its record.
                with suppress(Exception):
                    method = logging.getLevelName(level).lower()
                    getattr(structlog.get_logger(self._logger.name), method)(event, **fields)
                    return
            fields = structlog.contextvars.get_contextvars() | fields
        if self._logger.isEnabledFor(level):
            fields = {"event": event} | {k: v for k, v in fields.items() if k != "event"}
            extra = {f"{k}_" if k in _STANDARD else k: v for k, v in fields.items()}
            record = self._record(level, _line(fields))
            # An application's record factory may have set one of these, so `extra=` could raise.
            vars(record).update(extra)
            self._logger.handle(record)

    debug = partialmethod(log, logging.DEBUG)
    info = partialmethod(log, logging.INFO)
    warning = partialmethod(log, logging.WARNING)
    error = partialmethod(log, logging.ERROR)

    def _record(self, level: int, message: str) -> logging.LogRecord:
        file, line, function, _ = self._logger.findCaller(stacklevel=3)
        name = self._logger.name
        return self._logger.makeRecord(name, level, file, line, message, (), None, function)

    def _has_own_level(self) -> bool:
        """The root logger's level says nothing of what structlog is meant to show."""
        logger = self._logger
        while logger.parent and not logger.level:
            logger = logger.parent
        return logger.parent is not None


def fields_of(record: logging.LogRecord) -> dict[str, object]:
    """The attributes that `Log`, or anyone's `extra=`, added to a record."""
    return {name: value for name, value in vars(record).items() if name not in _STANDARD}


def _line(fields: dict[str, object]) -> str:
    """Values are quoted and escaped, so that no text can forge a line or act on a terminal."""
    line = " ".join(f"{name}={value!r}" for name, value in fields.items())
    return (
        line
        if line.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    )
