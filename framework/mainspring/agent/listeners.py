"""Observers of runs."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

from mainspring.agent.queued import Queued, QueuedRecords
from mainspring.messages.errors import ConfigurationError, suggest
from mainspring.messages.events import Event, ToolFailed, ToolStarted, ToolSucceeded
from mainspring.support.log import Log
from mainspring.support.redaction import Redactor
from mainspring.support.tasks import cancellations, uninterrupted
from mainspring.tools.call_context import RequiredListenerError

log = Log(__name__)

HOOK_TIMEOUT = 30.0
HOOKS = {
    ToolStarted: "on_tool_start",
    ToolSucceeded: "on_tool_success",
    ToolFailed: "on_tool_error",
}
_ENDS = (ToolSucceeded, ToolFailed)
_SAVED = (ToolStarted, *_ENDS)


class ToolCallListener:
    """Override the hooks that you need, sync or async. Sync hooks run on the event loop.

    A hook's failure is logged and the run goes on. But if a `required` listener fails on a
    call's start, the tool does not run.
    """

    required: bool = False

    def on_tool_start(self, event: ToolStarted) -> Awaitable[None] | None:
        """The call is valid and allowed, and is about to run."""

    def on_tool_success(self, event: ToolSucceeded) -> Awaitable[None] | None:
        """The tool returned, and its call-scoped beans are closed."""

    def on_tool_error(self, event: ToolFailed) -> Awaitable[None] | None:
        """The call gave no result, whether or not it started."""

    def on_event(self, event: Event) -> Awaitable[None] | None:
        """Every event of every run, the three above included."""


_Hook = tuple[ToolCallListener, Callable[[Event], object]]


class Listeners:
    """Delivers each event to the hooks that were overridden, in order."""

    def __init__(
        self, listeners: Iterable[ToolCallListener] = (), redactor: Redactor | None = None
    ) -> None:
        # The required ones come first, so that no other can delay or prevent their record.
        self.members = sorted(listeners, key=lambda listener: not _is_required(listener))
        for listener in self.members:
            if not any(hasattr(listener, hook) for hook in ("on_event", *HOOKS.values())):
                raise ConfigurationError(f"{listener!r} is no listener. Subclass ToolCallListener.")
            for name in dir(listener):
                if name.startswith("on_tool_") and name not in HOOKS.values():
                    problem = f"{type(listener).__name__}.{name} is no hook."
                    raise ConfigurationError(f"{problem} {suggest(name, HOOKS.values())}")
        self._redactor = redactor or Redactor()
        self._general = self._hooks("on_event")
        self._by_type: dict[type[Event], list[_Hook]] = {
            kind: self._hooks(name) + self._general for kind, name in HOOKS.items()
        }

    async def notify(self, event: Event, queued: QueuedRecords | None = None) -> None:
        """A cancellation cuts one hook short, and is raised once the others have heard."""
        if not (hooks := self._by_type.get(type(event), self._general)):
            return
        before, has_queued = cancellations(), False
        for listener, hook in hooks:
            if has_queued and queued and isinstance(event, _ENDS) and not _is_required(listener):
                has_queued = False
                with suppress(asyncio.CancelledError):
                    await queued.land_now()  # so that no other listener can prevent a record
            try:
                outcome = hook(event)
                if isinstance(outcome, Queued) and queued is not None and isinstance(event, _SAVED):
                    queued.add(event, outcome, partial(self._failed, listener, event))
                    has_queued = True
                elif outcome is not None and inspect.isawaitable(outcome):
                    bounded = _bounded(outcome)
                    await (uninterrupted(bounded) if _is_required(listener) else bounded)
            except (Exception, asyncio.CancelledError) as error:
                if not (isinstance(error, asyncio.CancelledError) and cancellations() > before):
                    self._failed(listener, event, error)
        if cancellations() > before:
            raise asyncio.CancelledError

    def _failed(self, listener: ToolCallListener, event: Event, error: BaseException) -> None:
        name = type(listener).__name__
        log.error("listener_failed", listener=name, error=self._redactor.traceback(error))
        if isinstance(event, ToolStarted) and _is_required(listener):
            raise RequiredListenerError(f"{name} could not record the call") from None

    def _hooks(self, name: str) -> list[_Hook]:
        inherited = getattr(ToolCallListener, name)
        hooks = ((listener, getattr(listener, name, None)) for listener in self.members)
        return [(who, h) for who, h in hooks if h and getattr(h, "__func__", h) is not inherited]


def _is_required(listener: ToolCallListener) -> bool:
    return bool(getattr(listener, "required", False))


async def _bounded(hook: Awaitable[object]) -> None:
    async with asyncio.timeout(HOOK_TIMEOUT):
        await hook
