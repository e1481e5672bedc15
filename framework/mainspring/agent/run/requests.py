"""What a run's model is sent in each turn."""

from collections.abc import Collection
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from mainspring.agent.run.history import History
from mainspring.agent.run.runtime import ChosenClient
from mainspring.messages.message import Message, tokens_of
from mainspring.messages.turn import ChatRequest
from mainspring.models.middleware.trimming import fitted
from mainspring.stores.run_state import RunState
from mainspring.tools.toolbox import MAX_FOUND, Toolbox


@dataclass(frozen=True, slots=True)
class Model:
    """Whom a run asks, and how."""

    chosen: ChosenClient
    system: str = ""
    params: dict[str, Any] = field(default_factory=dict)


class Requests:
    def __init__(
        self,
        model: Model,
        state: RunState,
        history: History,
        toolbox: Toolbox,
        *,
        system: str,
        bound: int | None,
    ) -> None:
        self._model, self._state, self._history = model, state, history
        self._toolbox, self._bound = toolbox, bound
        self._specs = toolbox.specs(state.info.principal, state.found_tools)
        self._opening = [Message("system", system)] if system else []

    def next(self) -> ChatRequest:
        request = ChatRequest(
            [*self._opening, *self._history.to_send()],
            self._specs,
            output_schema=self._state.output_schema,
            params=deepcopy(self._model.params) if self._model.params else {},
            run=self._state.info,
            can_be_cut=self._history.can_be_cut,
        )
        if self._bound:  # this run's own results can pass it
            return fitted(request, self._bound + tokens_of(self._opening))
        return request

    def room_for_history(self) -> int | None:
        """In tokens, for all messages but the system prompt."""
        window = self._model.chosen.window
        if not (room := window and window.room(self._specs, self._model.params)):
            return self._bound
        room = max(room - tokens_of(self._opening), room // 4)
        return min(room, self._bound or room)

    def reveal(self, tool_names: Collection[str]) -> None:
        state = self._state
        earlier = [name for name in state.found_tools if name not in tool_names]
        state.found_tools = [*earlier, *tool_names][-MAX_FOUND:]
        self._specs = self._toolbox.specs(state.info.principal, state.found_tools)
