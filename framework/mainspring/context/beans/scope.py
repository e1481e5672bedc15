"""Beans that last for one tool call, or for one `app.scope()`."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

from mainspring.context.beans.definition import Definition
from mainspring.context.beans.opening import enter, opener_of
from mainspring.context.beans.recipe import Recipe
from mainspring.context.lifetime import HomeLoop
from mainspring.messages.errors import ConfigurationError, MainspringError

T = TypeVar("T")

Values = dict[Definition, Any]

_values: ContextVar[Values] = ContextVar("mainspring_scope")


def value_in_scope(definition: Definition) -> Any:
    """What a call-scoped bean's provider gives."""
    if definition not in (values := _values.get({})):
        raise ConfigurationError(
            f"{definition.label} is call-scoped. Take it as Inject[...], or from app.scope()."
        )
    return values[definition]


@dataclass(frozen=True, slots=True)
class Plan:
    """The call-scoped beans that something needs, each after its own dependencies."""

    steps: Sequence[Recipe]
    request: Recipe  # makes what was asked for, by parameter name

    @asynccontextmanager
    async def open(self) -> AsyncIterator[dict[str, Any]]:
        async with AsyncExitStack() as stack:
            yield await self.fill({}, stack)

    @contextmanager
    def open_in_thread(self, loop: asyncio.AbstractEventLoop) -> Iterator[dict[str, Any]]:
        with ExitStack() as stack:
            yield self.fill_in_thread({}, stack, loop)

    async def fill(self, values: Values, stack: AsyncExitStack) -> Any:
        for definition, made in self._missing(values):
            bean = await made if inspect.iscoroutine(made) else made
            entered = await enter(stack, opener_of(definition, bean))
            values[definition] = entered if definition.yields else bean
        return _make(self.request, values)

    def fill_in_thread(
        self, values: Values, stack: ExitStack, loop: asyncio.AbstractEventLoop
    ) -> Any:
        """For blocking code, whose beans may block or belong to the thread that made them."""

        def on_loop(work: Coroutine[Any, Any, Any]) -> Any:
            return asyncio.run_coroutine_threadsafe(work, loop).result()

        for definition, made in self._missing(values):
            bean = on_loop(made) if inspect.iscoroutine(made) else made
            opener = opener_of(definition, bean)
            if isinstance(opener, AbstractContextManager):
                entered = stack.enter_context(opener)
            else:
                entered = on_loop(opener.__aenter__())
                stack.push(lambda *error, opened=opener: on_loop(opened.__aexit__(*error)))
            values[definition] = entered if definition.yields else bean
        return _make(self.request, values)

    def _missing(self, values: Values) -> Iterator[tuple[Definition, Any]]:
        for step in self.steps:
            if step.definition in values:
                continue
            if step.provider.overridden:  # whoever overrode it opens and closes it
                values[step.definition] = step.provider()
            else:
                yield step.definition, _make(step, values)


def _make(recipe: Recipe, values: Values) -> Any:
    token = _values.set(values)
    try:
        return recipe.maker()
    finally:
        _values.reset(token)


Planner = Callable[[Any], Coroutine[Any, Any, Plan]]


class Scope:
    """What `async with app.scope()` gives. Each call-scoped bean is made once in it."""

    def __init__(self, plan: Planner, stack: AsyncExitStack) -> None:
        self._plan, self._stack = plan, stack
        self._values: Values = {}
        self._making = asyncio.Lock()

    async def get(self, kind: Callable[..., T]) -> T:
        """The bean of this type, as a tool would get it."""
        async with self._making:
            plan = await self._plan(kind)
            bean: T = (await plan.fill(self._values, self._stack))["bean"]
        return bean


class BlockingScope:
    """What `with app.scope()` gives. Its beans are made in the caller's thread."""

    def __init__(self, plan: Planner, stack: ExitStack, loop: asyncio.AbstractEventLoop) -> None:
        self._plan, self._stack, self._loop = plan, stack, loop
        self._values: Values = {}

    def get(self, kind: Callable[..., T]) -> T:
        """The bean of this type, as a tool would get it."""
        plan = asyncio.run_coroutine_threadsafe(self._plan(kind), self._loop).result()
        bean: T = plan.fill_in_thread(self._values, self._stack, self._loop)["bean"]
        return bean


class ScopeOpener:
    """Opens a scope with `async with` or `with`. Its beans see the exception that ends it."""

    def __init__(self, plan: Planner, home: HomeLoop) -> None:
        self._plan, self._home = plan, home
        self._async_stack, self._stack = AsyncExitStack(), ExitStack()
        self._is_closed = False

    async def __aenter__(self) -> Scope:
        self._home.check_is_current()
        return Scope(self._plan_while_open, self._async_stack)

    async def __aexit__(self, *error: Any) -> None:
        self._is_closed = True
        await self._async_stack.__aexit__(*error)

    def __enter__(self) -> BlockingScope:
        self._home.check_may_block()
        return BlockingScope(self._plan_while_open, self._stack, self._home.loop)

    def __exit__(self, *error: Any) -> None:
        self._is_closed = True
        self._stack.__exit__(*error)

    async def _plan_while_open(self, kind: Any) -> Plan:
        if self._is_closed:  # or it would begin a transaction that nothing commits
            raise MainspringError("This scope is closed. Open another with app.scope().")
        return await self._plan(kind)
