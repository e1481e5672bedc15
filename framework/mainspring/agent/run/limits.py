"""A run's budgets and its steps."""

from mainspring.agent.settings import AgentSettings
from mainspring.messages.errors import BudgetError, StepLimitError
from mainspring.stores.run_state import RunState


def check_steps(state: RunState, settings: AgentSettings) -> None:
    if state.steps >= settings.max_steps:
        raise StepLimitError(
            f"The model gave no answer in {state.steps} turns. "
            f"If the task needs more, raise agents.{state.info.agent}.max_steps."
        )


def check_budget(state: RunState, settings: AgentSettings) -> None:
    if settings.max_tokens is settings.max_tool_calls is settings.max_cost is None:
        return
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
