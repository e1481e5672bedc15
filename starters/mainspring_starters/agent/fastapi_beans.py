"""Beans for the routes of an application's own FastAPI site."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from fastapi import Depends

from mainspring import BlockingScope, Starter

T = TypeVar("T")


class RequestBeans:
    """FastAPI resolves a dependency once for a request, so its beans share one scope.

    These dependencies are sync, so that it opens and closes blocking beans in its threads.
    """

    def __init__(self, application: Starter) -> None:
        async def check_loop() -> None:
            application.check_loop()

        def open_scope(_: Annotated[None, Depends(check_loop)]) -> Iterator[BlockingScope]:
            with application.scope() as scope:
                yield scope

        # It closes before the response is sent, so that a failed commit is not reported as done.
        self._scope: Any = Depends(open_scope, scope="function")

    def dependency(self, kind: Callable[..., T]) -> Callable[..., T]:
        def bean(scope: BlockingScope = self._scope) -> T:
            return scope.get(kind)

        return bean
