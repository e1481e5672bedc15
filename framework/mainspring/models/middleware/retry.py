"""Asking again after a fault that can pass. This is below the loop, so no tool is repeated."""

import tenacity
from pydantic import NonNegativeFloat, PositiveInt

from mainspring.context.config.settings import Settings
from mainspring.messages.errors import ModelError
from mainspring.messages.events import TextReset
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.support.log import Log

log = Log(__name__)


class RetrySettings(Settings):
    """The `retry` section."""

    max_attempts: PositiveInt = 4
    initial_wait: NonNegativeFloat = 0.5
    max_wait: NonNegativeFloat = 8
    max_retry_after: NonNegativeFloat = 120  # a server that asks for longer is given up on


class RetryingChatClient(ChatClient):
    """Asks again after a failure that may pass."""

    def __init__(self, inner: ChatClient, settings: RetrySettings) -> None:
        self._inner, self._settings = inner, settings
        first = settings.initial_wait
        self._backoff = tenacity.wait_exponential(first, settings.max_wait) + tenacity.wait_random(
            0, first / 2
        )

    async def call(self, request: ChatRequest, on_delta: OnDelta | None = None) -> ChatResponse:
        try:
            return await self._inner.call(request, on_delta)
        except ModelError as error:
            first = error
        return await self._again(request, on_delta, first)

    async def _again(
        self, request: ChatRequest, on_delta: OnDelta | None, first: ModelError
    ) -> ChatResponse:
        """tenacity costs a tenth of a run, so it joins in only now, and is told of `first`."""
        unreported = [first]

        async def attempt() -> ChatResponse:
            if unreported:
                raise unreported.pop()
            if on_delta:
                await on_delta(TextReset())
            return await self._inner.call(request, on_delta)

        retrying = tenacity.AsyncRetrying(
            stop=tenacity.stop_after_attempt(self._settings.max_attempts),
            wait=self._wait,
            retry=tenacity.retry_if_exception(self._can_pass),
            before_sleep=_log_retry,
            reraise=True,
        )
        response: ChatResponse = await retrying(attempt)
        return response

    def _can_pass(self, error: BaseException) -> bool:
        return (
            isinstance(error, ModelError)
            and error.retryable
            and (error.retry_after or 0) <= self._settings.max_retry_after
        )

    def _wait(self, state: tenacity.RetryCallState) -> float:
        asked: float | None = getattr(_error_of(state), "retry_after", None)
        return self._backoff(state) if asked is None else asked


def _error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _log_retry(state: tenacity.RetryCallState) -> None:
    wait = round(state.upcoming_sleep, 2)
    log.warning("model_retry", attempt=state.attempt_number, wait=wait, error=str(_error_of(state)))
