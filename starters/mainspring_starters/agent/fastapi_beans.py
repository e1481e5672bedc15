"""Beans for the routes of an application's own FastAPI site."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any, TypeVar

from fastapi import Depends

from mainspring import Scope, Starter

T = TypeVar("T")


class RequestBeans:
    """FastAPI resolves a dependency once for a request, so its beans share one scope."""

    def __init__(self, application: Starter) -> None:
        async def open_scope() -> AsyncIterator[Scope]:
            async with application.scope() as scope:
                yield scope

        # It closes before the response is sent, so that a failed commit is not reported as done.
        self._scope: Any = Depends(open_scope, scope="function")

    def dependency(self, kind: Callable[..., T]) -> Callable[..., Awaitable[T]]:
        async def bean(scope: Scope = self._scope) -> T:
            return await scope.get(kind)

        return bean
