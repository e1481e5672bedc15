"""Running a validated call: its thread, its beans, its time-out and its retries."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import tenacity

from mainspring.context.beans.injection import CallScope, Injector
from mainspring.messages.errors import ConfigurationError, OutcomeUnknownError, ToolError
from mainspring.support.tasks import awaited
from mainspring.tools.call_context import Paused, ToolContext
from mainspring.tools.managed import ManagedTool
from mainspring.tools.results import Returned, Unencodable
from mainspring.tools.threads import ThreadPool

MAX_WAITING_APPROVERS = 256

# How call-scoped beans get at the context of their call.
current_call: ContextVar[ToolContext] = ContextVar("mainspring_call")
_holds_a_place: ContextVar[bool] = ContextVar("mainspring_place", default=False)


class BeanNotOpened(Exception):
    """A call-scoped bean failed before the tool was ever entered."""

    def __init__(self, cause: Exception) -> None:
        self.cause = cause


class _Entry:
    """Enters a tool, and remembers that it has."""

    def __init__(self, tool: ManagedTool, values: dict[str, Any], context: ToolContext) -> None:
        self.tool, self._values, self._context = tool, values, context
        self.entered = False

    def __call__(self, beans: dict[str, Any]) -> Any:
        self.entered = True
        return self.tool.invoke(self._values, self._context, beans)


class Invoker:
    def __init__(self, *, injector: Injector | None, max_threads: int) -> None:
        self._threads = ThreadPool(max_threads)
        self._waiters = ThreadPool(MAX_WAITING_APPROVERS)  # apart, so that they starve no tool
        self._injector = injector
        self._scopes: WeakKeyDictionary[ManagedTool, CallScope] = WeakKeyDictionary()

    def close(self) -> None:
        self._threads.close()
        self._waiters.close()

    def check_parameters(self, tool: ManagedTool) -> None:
        for name, kind in tool.asked.items():
            if self._injector and self._injector.is_component(kind):
                raise ConfigurationError(
                    f"The tool {tool.name}: the model would write '{name}', but {kind.__name__} "
                    f"is a bean. Declare it as Inject[{kind.__name__}]."
                )

    async def prepare(self, tool: ManagedTool) -> CallScope | None:
        """Resolve the tool's `Inject[T]` parameters, once."""
        if not tool.injected:
            return None
        if tool not in self._scopes:
            if self._injector is None:
                raise ConfigurationError(f"The tool {tool.name} takes beans, but there are none.")
            self._scopes[tool] = await self._injector.call_scope(tool.name, tool.injected)
        return self._scopes[tool]

    def place_for(self, tool: ManagedTool) -> AbstractAsyncContextManager[object]:
        """A call made from within a call needs none: its caller may hold the last."""
        return nullcontext() if tool.is_async or _holds_a_place.get() else self._threads.places

    async def invoke(
        self, tool: ManagedTool, values: dict[str, Any], context: ToolContext
    ) -> Returned:
        token, enter = current_call.set(context), _Entry(tool, values, context)
        try:
            return await (self._with_retries if tool.options.retries else self._attempt)(enter)
        except Exception as error:
            if enter.entered:
                raise
            raise BeanNotOpened(error) from None
        finally:
            current_call.reset(token)

    async def _with_retries(self, enter: _Entry) -> Returned:
        may_have_acted = False

        def note_doubt(_: object) -> None:
            nonlocal may_have_acted
            may_have_acted = enter.entered and not enter.tool.read_only

        retrying = tenacity.AsyncRetrying(
            stop=tenacity.stop_after_attempt((enter.tool.options.retries or 0) + 1),
            wait=tenacity.wait_random_exponential(multiplier=0.1, max=5),
            retry=tenacity.retry_if_exception(_may_pass),
            before_sleep=note_doubt,
            reraise=True,
        )
        try:
            return await retrying(self._attempt, enter)
        except ToolError as error:
            if may_have_acted:  # a refusal such as "duplicate" may be the first attempt's doing
                raise OutcomeUnknownError(f"{error} An earlier attempt broke off.") from error
            raise

    async def ask(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Call user code, sync or async, without blocking the loop."""
        if inspect.iscoroutinefunction(function):
            return await function(*arguments)
        async with self._waiters.places:
            answer = await self._waiters.run(partial(function, *arguments))
        return await awaited(answer)

    async def _attempt(self, enter: _Entry) -> Returned:
        scope = await self.prepare(enter.tool)
        if not enter.tool.is_async:
            loop = asyncio.get_running_loop()
            value = await self._threads.run(partial(_in_thread, enter, scope, loop))
            return value if isinstance(value, Returned) else await _finished(value)
        if scope is None:
            return await Returned.of_async(await enter({}))
        async with scope.open() as beans:
            return await Returned.of_async(await enter(beans))
        raise _swallowed(enter.tool)


def _in_thread(enter: _Entry, scope: CallScope | None, loop: asyncio.AbstractEventLoop) -> Any:
    _holds_a_place.set(True)
    with scope.open_in_thread(loop) if scope else nullcontext({}) as beans:
        value = enter(beans)
        if not (inspect.isawaitable(value) or isinstance(value, AsyncIterator)):
            return Returned.of(value)
        return asyncio.run_coroutine_threadsafe(_finished(value), loop).result() if scope else value
    raise _swallowed(enter.tool)


async def _finished(value: Any) -> Returned:
    """What a sync wrapper around an async function gives."""
    return await Returned.of_async(await awaited(value))


def _swallowed(tool: ManagedTool) -> Exception:
    return RuntimeError(f"{tool.name} failed, and a call-scoped bean swallowed the exception")


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, Exception) and not isinstance(error, ToolError | Paused | Unencodable)
