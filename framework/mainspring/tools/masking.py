"""Calls as listeners, logs and approvers may see them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from mainspring.messages.parts import ToolCall
from mainspring.support.redaction import MASK, Redactor
from mainspring.support.secret_fields import secrets_in
from mainspring.tools.managed import ManagedTool


def mask(
    call: ToolCall,
    tools: Mapping[str, ManagedTool],
    redactor: Redactor,
    validated: dict[str, Any] | None = None,
) -> ToolCall:
    """With the `validated` values, if there are any, in place of what the model wrote."""
    tool, arguments = tools.get(call.name), call.arguments if validated is None else validated
    if tool and tool.has_secrets:
        own = tool.redactor_for(call, redactor)
        arguments, raw = own.data(arguments, tool.spec.parameters), None
    elif not tool and any(other.has_secrets for other in tools.values()):
        arguments, raw = dict.fromkeys(arguments, MASK), None  # it may be meant for that one
    else:
        arguments, raw = redactor.data(arguments), call.raw and redactor.text(call.raw)
    return ToolCall(redactor.text(call.name), arguments, call.id, call.provider_id, raw, call.error)


def mask_copies(masked: ToolCall, used: Redactor) -> ToolCall:
    """Mask the secrets of other calls, which the model may have copied into this one."""
    raw = masked.raw and used.text(masked.raw)
    return replace(masked, arguments=used.data(masked.arguments), raw=raw)


def secret_arguments(
    calls: Iterable[ToolCall], tools: Mapping[str, ManagedTool], *, misplaced: bool = True
) -> Iterator[str]:
    """The secrets in these calls. `misplaced` adds values that fit no field of such a tool."""
    for call in calls:
        if (tool := tools.get(call.name)) and tool.has_secrets:
            yield from secrets_in(call.arguments, tool.spec.parameters, misplaced=misplaced)
