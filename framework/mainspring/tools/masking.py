"""A call as listeners, logs and approvers may see it."""

from collections.abc import Mapping

from mainspring.core.messages import ToolCall
from mainspring.core.redaction import MASK, Redactor
from mainspring.tools.managed import ManagedTool


def mask(call: ToolCall, tools: Mapping[str, ManagedTool], redactor: Redactor) -> ToolCall:
    tool = tools.get(call.name)
    if tool and tool.has_secrets:
        arguments = tool.redactor_for(call, redactor).data(call.arguments, tool.spec.parameters)
        raw = None
    elif not tool and any(other.has_secrets for other in tools.values()):
        arguments, raw = dict.fromkeys(call.arguments, MASK), None  # it may be meant for that one
    else:
        arguments, raw = redactor.data(call.arguments), call.raw and redactor.text(call.raw)
    return ToolCall(redactor.text(call.name), arguments, call.id, call.provider_id, raw, call.error)
