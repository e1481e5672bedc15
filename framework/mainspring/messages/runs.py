"""Who a run is for, and what came of it."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, final

from typing_extensions import TypeVar

from mainspring.messages.json_data import json_object
from mainspring.messages.message import Message
from mainspring.messages.parts import ToolCall
from mainspring.messages.usage import Usage

RunStatus = Literal["running", "paused", "completed", "failed", "cancelled"]

OutputT = TypeVar("OutputT", covariant=True, default=Any)


@final
@dataclass(frozen=True, slots=True, init=False)
class Principal:
    """The person or system on whose behalf a run acts. `claims` is JSON data."""

    id: str
    roles: tuple[str, ...]
    claims: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)

    def __init__(
        self, id: str, roles: Collection[str] = (), claims: Mapping[str, Any] | None = None
    ) -> None:
        names = (roles,) if isinstance(roles, str) else tuple(roles)
        if not all(isinstance(text, str) for text in (id, *names)):
            raise TypeError(f"A principal's id and roles are strings, not {id!r} and {names!r}.")
        object.__setattr__(self, "id", id)
        object.__setattr__(self, "roles", names)
        object.__setattr__(self, "claims", json_object(claims, "A principal's claims"))

    @property
    def tenant(self) -> str | None:
        """Its claim `tenant`, as text."""
        tenant = self.claims.get("tenant")
        return tenant if isinstance(tenant, str | None) else json.dumps(tenant, sort_keys=True)

    @property
    def key(self) -> str:
        """What its runs and conversations are kept under: its id, within its claim `tenant`."""
        tenant = self.tenant
        return self.id if tenant is None else json.dumps([tenant, self.id], ensure_ascii=False)

    def __init_subclass__(cls) -> None:
        raise TypeError(
            f"{cls.__name__}: a stored run would lose a subclass's fields. "
            "Put them in Principal(id, roles, claims={...})."
        )


def start_of_keys(tenant: str) -> str:
    """What the `key` of each of this tenant's principals begins with."""
    return Principal("", claims={"tenant": tenant}).key.removesuffix('"]')


@dataclass(frozen=True, slots=True)
class Decision:
    """An answer to a request for approval. The model sees the reason."""

    approved: bool
    reason: str | None = None
    by: Principal | None = None

    def __post_init__(self) -> None:
        expected = (self.approved, bool), (self.reason, str | None), (self.by, Principal | None)
        if not all(isinstance(value, kind) for value, kind in expected):
            raise TypeError("A Decision takes a bool, then a reason as text, then a Principal.")


@dataclass(frozen=True, slots=True)
class RunInfo:
    """What tools, advisors and listeners know of a run. All of it is stored with the run."""

    run_id: str
    agent: str
    principal: Principal | None = None
    conversation_id: str | None = None
    parent_run_id: str | None = None
    variables: dict[str, Any] = field(default_factory=dict, hash=False, repr=False)  # the caller's
    # JSON data that advisors and tools keep for later turns, and for the result.
    notes: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def owner(self) -> str | None:
        return self.principal.key if self.principal else None

    @property
    def tenant(self) -> str | None:
        return self.principal.tenant if self.principal else None


NO_RUN = RunInfo("", "")


@dataclass(frozen=True, slots=True)
class RunResult(Generic[OutputT]):
    """What came of a run, or of its part so far."""

    run_id: str
    status: RunStatus
    text: str
    output: OutputT  # of the type given as `output=`, else the text; None until completed
    messages: list[Message] = field(repr=False)  # this run's, beginning with the question
    tool_calls: list[ToolCall] = field(repr=False)  # all that the model made, run or not
    pending: list[ToolCall]  # the calls that wait for approval
    usage: Usage
    steps: int
    wrote: bool = False  # a tool that is not read-only has begun, here or in a sub-agent
    agent: str = "default"  # who answered
    notes: dict[str, Any] = field(default_factory=dict, repr=False)  # see `RunInfo.notes`
