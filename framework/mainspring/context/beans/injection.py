"""How a tool asks for beans, without the tools knowing the container."""

import asyncio
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from typing import Annotated, Any, Protocol, TypeAlias, TypeVar

T = TypeVar("T")


INJECTED = "mainspring.inject"

# `session: Inject[Session]` hides a tool's parameter from the model and fills it with a bean.
Inject: TypeAlias = Annotated[T, INJECTED]


class CallScope(Protocol):
    """Makes one call's beans, by parameter name, and closes them when the call ends."""

    def open(self) -> AbstractAsyncContextManager[dict[str, Any]]: ...

    def open_in_thread(
        self, loop: asyncio.AbstractEventLoop
    ) -> AbstractContextManager[dict[str, Any]]: ...


class Injector(Protocol):
    """The container, as the executor sees it."""

    async def call_scope(self, owner: str, hints: Mapping[str, Any]) -> CallScope: ...

    def is_component(self, hint: Any) -> bool:
        """Whether this is an application's class that is declared as a bean or as settings."""
