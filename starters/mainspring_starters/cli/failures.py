"""Any failure as one message, without the application's secrets."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from traceback import extract_tb, format_exception_only

import click

from mainspring import Config, MainspringError, Redactor
from mainspring.support import Log
from mainspring_starters.agent import Providers
from mainspring_starters.cli.terminal import printable
from mainspring_starters.logs import announce

log = Log(__name__)

_CLICKS_OWN = (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError)


@contextmanager
def readable_failures(configs: list[Config]) -> Iterator[None]:
    """`configs` is read only after a failure, by when it may have grown."""
    try:
        yield
    except _CLICKS_OWN:
        raise
    except Exception as error:
        redactor = Redactor(secret for config in configs for secret in _secrets(config))
        log.debug("command_failed", error=redactor.traceback(error))
        message = printable(redactor.text(explain(error)))
        if configs and configs[-1].get("logging.format") == "json":
            announce(configs[-1], message, failure=True)
            raise click.exceptions.Exit(1) from None
        raise click.ClickException(message) from None


def explain(error: BaseException) -> str:
    """Our own errors speak for themselves. Others need their type and their line."""
    if isinstance(error, MainspringError):
        return str(error)
    if isinstance(error, BaseExceptionGroup):
        return "\n".join(map(explain, error.exceptions))
    text = "".join(format_exception_only(error)).strip()
    frames = extract_tb(error.__traceback__)
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    if own and not isinstance(error, SyntaxError | ImportError):
        return f"{text}\nRaised at {own[-1].filename}:{own[-1].lineno}, in {own[-1].name}."
    return text


def _secrets(config: Config) -> set[str]:
    secrets = config.secrets()
    with suppress(MainspringError):  # the failure may be in this very section
        secrets |= Providers(config).keys()
    return secrets
