"""Advisors: code that stands between a run and its model."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import Any

from mainspring.messages.errors import ConfigurationError
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.support.tasks import awaited

CallNext = Callable[[ChatRequest], Awaitable[ChatResponse]]

HOOKS = ("before_run", "before_turn", "advise")


class Advisor:
    """Override any of the three hooks. The first two can be sync or async."""

    order: int = 0  # lower comes first, and so is outer
    streams: bool = False  # let consumers see a reply before `advise` has returned it

    def before_run(self, request: ChatRequest) -> Any:
        """Once for a question. Return text to add as context, or a `ChatResponse` to refuse."""

    def before_turn(self, request: ChatRequest) -> ChatRequest | Awaitable[ChatRequest]:
        """Return the request that the model is to get in this turn."""
        return request

    async def advise(self, request: ChatRequest, call_next: CallNext) -> ChatResponse:
        """Wrap a turn. `call_next` asks the model, and can be called any number of times."""
        return await call_next(request)


class Advisors:
    """An agent's advisors, in order."""

    def __init__(self, advisors: Iterable[Any] = ()) -> None:
        self._members = sorted(advisors, key=lambda advisor: getattr(advisor, "order", 0))
        for advisor in self._members:
            if isinstance(advisor, type) or not any(_has(advisor, hook) for hook in HOOKS):
                raise ConfigurationError(
                    f"{advisor!r} is no advisor. That is an object with one of: {', '.join(HOOKS)}."
                )
        wrapping = [advisor for advisor in self._members if _has(advisor, "advise")]
        self.judge_questions = any(_has(advisor, "before_run") for advisor in self._members)
        self.may_change_replies = bool(wrapping)
        self.hold_replies = not all(getattr(advisor, "streams", False) for advisor in wrapping)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)

    def __bool__(self) -> bool:
        return bool(self._members)

    async def before_run(self, request: ChatRequest) -> str | ChatResponse:
        """The context that they add, or the first refusal."""
        context = []
        for advisor in self._members:
            if _has(advisor, "before_run"):
                given = await awaited(advisor.before_run(request))
                if isinstance(given, ChatResponse) and not given.message.tool_calls:
                    return given
                if not isinstance(given, str | None):
                    raise _misused(advisor, "before_run", "text, a ChatResponse of text, or None")
                context.append(given)
        return "\n\n".join(filter(None, context))

    def around(self, ask_model: CallNext) -> CallNext:
        call_next = ask_model
        for advisor in reversed(self._members):
            if _has(advisor, "advise"):
                call_next = partial(_advise, advisor, call_next)
            if _has(advisor, "before_turn"):
                call_next = partial(_before_turn, advisor, call_next)
        return call_next


def _has(advisor: Any, hook: str) -> bool:
    method = getattr(advisor, hook, None)
    return method is not None and getattr(method, "__func__", None) is not getattr(Advisor, hook)


async def _before_turn(advisor: Advisor, call_next: CallNext, request: ChatRequest) -> ChatResponse:
    changed = await awaited(advisor.before_turn(request))
    if not isinstance(changed, ChatRequest):
        raise _misused(advisor, "before_turn", "a request, as in `return request`")
    return await call_next(changed)


async def _advise(advisor: Advisor, call_next: CallNext, request: ChatRequest) -> ChatResponse:
    response = await advisor.advise(request, call_next)
    if not isinstance(response, ChatResponse):
        raise _misused(advisor, "advise", "a reply, as in `return await call_next(request)`")
    return response


def _misused(advisor: Advisor, hook: str, expected: str) -> ConfigurationError:
    return ConfigurationError(f"{type(advisor).__name__}.{hook} must return {expected}.")
