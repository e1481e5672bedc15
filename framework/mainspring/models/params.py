"""The fields of a request that `params` cannot set, because Mainspring fills them."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator

from mainspring.context.config.untyped import FreeForm

_REMEDIES = {
    "model": "Set `model` on a provider, and choose among providers with provider=",
    "messages": "Use history= or an advisor",
    "input": "Use history= or an advisor",
    "stream": "Call agent.stream()",
}


def reserved_param(names: Iterable[str]) -> str | None:
    """What is wrong with these names, if anything."""
    name = next((name for name in names if name in _REMEDIES), None)
    return name and f"'{name}' is set by Mainspring. {_REMEDIES[name]}."


def without_reserved(params: dict[str, Any]) -> dict[str, Any]:
    if problem := reserved_param(params):
        raise ValueError(problem)
    return params


Params = Annotated[FreeForm, AfterValidator(without_reserved)]
