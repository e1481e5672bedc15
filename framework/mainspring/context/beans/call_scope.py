"""Beans that last for one tool call."""

import asyncio
import inspect
from collections.abc import AsyncIterator, Coroutine, Iterator, Mapping
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from typing import Any

from dependency_injector import providers

from mainspring.context.beans.definition import Definition
from mainspring.context.beans.graph import Link
from mainspring.context.beans.opening import enter, opener_of


class CallScope:
    """The beans of one tool, made afresh for each call, in dependency order."""

    def __init__(
        self,
        steps: Mapping[Definition, dict[str, Link]],
        singletons: Mapping[Definition, providers.Provider[Any]],
        request: Definition,
    ) -> None:
        self._steps = steps
        self._singletons = singletons
        self._request = request

    @asynccontextmanager
    async def open(self) -> AsyncIterator[dict[str, Any]]:
        values: dict[Definition, Any] = {}
        async with AsyncExitStack() as stack:
            for step in self._steps:
                made = self._make(step, values)
                made = await made if inspect.iscoroutine(made) else made
                entered = await enter(stack, opener_of(step, made))
                values[step] = entered if step.yields else made
            yield values[self._request]

    @contextmanager
    def open_in_thread(self, loop: asyncio.AbstractEventLoop) -> Iterator[dict[str, Any]]:
        """For a sync tool, whose beans may block or belong to the thread that made them."""

        def on_loop(work: Coroutine[Any, Any, Any]) -> Any:
            return asyncio.run_coroutine_threadsafe(work, loop).result()

        values: dict[Definition, Any] = {}
        with ExitStack() as stack:
            for step in self._steps:
                made = self._make(step, values)
                made = on_loop(made) if inspect.iscoroutine(made) else made
                opener = opener_of(step, made)
                if isinstance(opener, AbstractContextManager):
                    entered = stack.enter_context(opener)
                else:
                    entered = on_loop(opener.__aenter__())
                    stack.push(lambda *error, opened=opener: on_loop(opened.__aexit__(*error)))
                values[step] = entered if step.yields else made
            yield values[self._request]

    def _make(self, step: Definition, values: Mapping[Definition, Any]) -> Any:
        def value(link: Link) -> Any:
            if isinstance(link, list):
                return [value(member) for member in link]
            return link and (values[link] if link in values else self._singletons[link]())

        return step.factory(**{name: value(link) for name, link in self._steps[step].items()})
