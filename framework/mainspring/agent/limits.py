"""Budgets, and the rules that keep a model from repeating a write."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

from mainspring.agent.settings import AgentSettings
from mainspring.agent.state import RunState
from mainspring.core.errors import BudgetError
from mainspring.core.messages import Message, ToolCall
from mainspring.tools.managed import ManagedTool


def check_budget(state: RunState, settings: AgentSettings) -> None:
    for name, limit, spent in (
        ("max_tokens", settings.max_tokens, state.usage.total_tokens),
        ("max_tool_calls", settings.max_tool_calls, state.calls_made),
        ("max_cost", settings.max_cost, state.usage.cost),
    ):
        if limit is not None and spent > limit:
            setting = f"agents.{state.info.agent}.{name}"
            raise BudgetError(
                f"The run is over its budget: {spent:g} against {setting}: {limit:g}."
            )


def is_same_call(
    tool: ManagedTool, call: ToolCall, values: dict[str, Any], other: ToolCall
) -> bool:
    """Also when it is spelled differently, as with "5" for 5 or a default written out."""
    if other.name != call.name or other.error:
        return False
    try:
        return other.arguments == call.arguments or tool.validate(other.arguments) == values
    except Exception:
        return False


def objection_to(
    same: Callable[[ToolCall], bool],
    messages: Sequence[Message],
    unknown: Sequence[ToolCall],
    max_repeats: int,
) -> str | None:
    """Why a call that changes things must not run, as the model is told it."""
    turns = (message.tool_calls for message in reversed(messages) if message.role == "assistant")
    this_turn = next(turns)
    if any(map(same, unknown)):
        return "The same call was made before, and its outcome is unknown. Tell the user."
    if unknown and unknown[-1] in this_turn:
        return "Skipped, because the outcome of an earlier call in this turn is unknown."
    earlier = list(islice(turns, max_repeats))
    if len(earlier) == max_repeats and all(any(map(same, calls)) for calls in earlier):
        return f"The same call was made in each of the last {max_repeats} turns. Use its result."
    return None
