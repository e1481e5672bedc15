"""Every error that Mainspring raises on purpose. No message holds a configured secret."""

import difflib
from collections.abc import Iterable

from mainspring.messages.runs import RunResult


class MainspringError(Exception):
    """`retryable` says that asking again is safe and may help. `result` is what the run did."""

    retryable: bool = False
    result: RunResult | None = None

    def attach(self, result: RunResult | None, *, has_key: bool) -> None:
        """Without an idempotency key, asking again begins a new run, which would write again."""
        self.result = result
        if result and result.wrote and not has_key:
            self.retryable = False


class ToolError(Exception):
    """Raised by a tool to tell the model what went wrong. The model sees this text."""


class OutcomeUnknownError(ToolError):
    """Raised by a tool that cannot say whether it had its effect, as after a lost connection."""


class ConfigurationError(MainspringError):
    """The settings, beans or tools cannot work as declared."""


class InputError(MainspringError, ValueError):
    """An argument to a run is not acceptable."""


class ModelError(MainspringError):
    """A provider gave no usable reply."""

    def __init__(
        self, message: str, *, status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


class ModelUnavailableError(ModelError):
    """An outage, a broken connection, or a reply that stopped part way."""

    retryable = True


class RateLimitError(ModelUnavailableError):
    """The provider asks for fewer requests."""


class AuthenticationError(ModelError):
    """The provider refused the key."""


class BillingError(ModelError):
    """The account has no credit."""


class ContextOverflowError(ModelError):
    """The request does not fit the model's context."""


class ToolsUnsupportedError(ModelError):
    """The model or its server has no function calling."""


class ContentFilterError(ModelError):
    """The provider's filter, or the model itself, refused."""


class OutputError(MainspringError):
    """The model's answer stayed empty, cut off or invalid after it was asked again."""


class LimitError(MainspringError):
    """A run reached one of its limits."""


class StepLimitError(LimitError):
    """The model did not answer within `max_steps` turns."""


class BudgetError(LimitError):
    """The run spent its tokens, tool calls or money."""


class RunTimeoutError(LimitError):
    """The run took longer than its `timeout`."""

    retryable = True


class StoreError(MainspringError):
    """A conversation or run could not be read or saved."""

    retryable = True


class NotFoundError(MainspringError):
    """There is no such agent, run or conversation."""


class AccessDeniedError(MainspringError):
    """The conversation belongs to another principal."""


class RunConflictError(MainspringError):
    """Someone else holds the run, or it has already moved on."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right ones."""
    names = sorted(known)
    if nearest := difflib.get_close_matches(name[:100], names, n=1):
        return f"Did you mean '{nearest[0]}'?"
    return f"Choose from: {', '.join(names[:30])}." if names else "There are none."
