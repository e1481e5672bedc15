"""Beans that must be opened and closed."""

from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    nullcontext,
)
from typing import Any, cast

from mainspring.context.beans.definition import Definition

Opener = AbstractContextManager[Any] | AbstractAsyncContextManager[Any]


def opener_of(definition: Definition, made: Any) -> Opener:
    # Entering a lock would hold it for as long as the bean lives.
    is_lock = hasattr(made, "acquire") and hasattr(made, "release") and not hasattr(made, "close")
    is_opener = isinstance(made, AbstractContextManager | AbstractAsyncContextManager)
    if definition.managed and is_opener and not is_lock:
        return cast(Opener, made)
    return nullcontext(made)


async def enter(stack: AsyncExitStack, opener: Opener) -> Any:
    if isinstance(opener, AbstractAsyncContextManager):
        return await stack.enter_async_context(opener)
    return stack.enter_context(opener)
