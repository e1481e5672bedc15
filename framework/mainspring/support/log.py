"""structlog over the standard library's loggers, which the application configures."""

import logging
from functools import cached_property, partialmethod
from typing import Any


class Log:
    """Imports structlog with the first record that anyone will see: most runs have none."""

    def __init__(self, name: str) -> None:
        self._logger = logging.getLogger(name)

    def log(self, level: int, event: str, **fields: object) -> None:
        if self._logger.isEnabledFor(level):
            self._structured.log(level, event, **fields)

    debug = partialmethod(log, logging.DEBUG)
    info = partialmethod(log, logging.INFO)
    warning = partialmethod(log, logging.WARNING)
    error = partialmethod(log, logging.ERROR)

    @cached_property
    def _structured(self) -> Any:
        import structlog

        # Values are written as reprs, so no text can forge a line or act on a terminal.
        render = structlog.processors.KeyValueRenderer(key_order=["event"])
        return structlog.wrap_logger(
            self._logger,
            processors=[structlog.contextvars.merge_contextvars, render],
            wrapper_class=structlog.stdlib.BoundLogger,
        ).bind()
