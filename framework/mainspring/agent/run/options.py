"""What a caller can say about a run, checked before anything is done."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypedDict

from mainspring.agent.run.idempotency import run_id_for
from mainspring.agent.run.job import Job
from mainspring.agent.run.run import live_run
from mainspring.agent.run.runtime import AgentParts, Runtime
from mainspring.messages.errors import ConfigurationError, InputError, suggest
from mainspring.messages.json_data import json_object
from mainspring.messages.message import Message
from mainspring.messages.parts import File, Image, new_id
from mainspring.messages.runs import NO_RUN, Decision, Principal, RunInfo
from mainspring.models.params import reserved_param
from mainspring.stores.run_state import RunRequest
from mainspring.support.text import well_formed

MAX_ID_CHARS = 200

Decisions = Mapping[str, bool | Decision]


class RunOptions(TypedDict, total=False):
    """The keywords of `run`, `stream` and `ask`. All but `tools` are stored with the run."""

    conversation_id: str | None  # without one, nothing is remembered
    history: Sequence[Message]  # in place of a conversation, for callers who keep their own
    principal: Principal | None
    variables: Mapping[str, Any] | None  # JSON data for tools, advisors and templates
    system: str | None  # in place of the agent's own
    provider: str | None  # in place of the agent's own, and of its fallbacks
    params: Mapping[str, Any] | None  # laid over the agent's and the provider's
    tools: Sequence[Any]  # offered for this run, beside the agent's own
    images: Sequence[Image]
    attachments: Sequence[Image | File]
    idempotency_key: str | None  # asking again with it gives the same run


class ResumeOptions(TypedDict, total=False):
    """The keywords of `resume`."""

    by: Principal | None  # who decided
    tools: Sequence[Any]  # code, which a store cannot keep


def first_job(
    runtime: Runtime, agent: AgentParts, question: str, output: object, options: RunOptions
) -> Job:
    for name in options.keys() - RunOptions.__optional_keys__:
        raise TypeError(
            f"A run has no option '{name}'. {suggest(name, RunOptions.__annotations__)}"
        )
    conversation_id = _id(options.get("conversation_id"), "A conversation id")
    key = _id(options.get("idempotency_key"), "An idempotency key")
    caller = run.state.info if (run := live_run()) else NO_RUN  # its tool may be who asks
    principal = options.get("principal", caller.principal)
    if not isinstance(principal, Principal | None):
        raise InputError(f"Give the principal as Principal({principal!r}).")
    info = RunInfo(
        run_id_for(key, principal) if key else new_id("run"),
        agent.name,
        principal,
        conversation_id,
        variables=_data(options.get("variables", caller.variables or None), "variables"),
    )
    return Job(
        runtime,
        agent,
        info,
        _question(question, options),
        tools=listed_tools(options.get("tools", ())),
        output=output,
        request=_request(options),
        by_key=key is not None,
    )


def checked_decisions(decisions: Decisions | None, by: Principal | None) -> dict[str, Decision]:
    if not isinstance(decisions, Mapping | None) or not isinstance(by, Principal | None):
        raise InputError("Write resume(run_id, {call_id: True}, by=Principal(name)).")
    return {call_id: _decision(given, by) for call_id, given in (decisions or {}).items()}


def listed_tools(tools: Any) -> list[Any]:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise ConfigurationError(
            f"Give tools as a list: tools=[{getattr(tools, '__name__', '...')}]."
        )
    return list(tools)


def _question(question: str, options: RunOptions) -> Message:
    attached = (*options.get("images", ()), *options.get("attachments", ()))
    if not isinstance(question, str) or not (question.strip() or attached):
        raise InputError("The question must be text, and not empty.")
    if not all(isinstance(each, Image | File) for each in attached):
        raise InputError(
            "Give images and files as Image.from_path(), File.from_path() and the like."
        )
    return Message("user", well_formed(question), parts=attached)


def _request(options: RunOptions) -> RunRequest:
    system, provider = options.get("system"), options.get("provider")
    if not (isinstance(system, str | None) and isinstance(provider, str | None)):
        raise InputError("system= takes text, and provider= takes a name from `providers`.")
    params = _data(options.get("params"), "params")
    if problem := reserved_param(params):
        raise InputError(f"params: {problem}")
    history = tuple(options.get("history") or ())
    if history and options.get("conversation_id"):
        raise InputError("Give history= or conversation_id=, not both.")
    _check_history(history)
    return RunRequest(system and well_formed(system), provider, params, history)


def _check_history(history: Sequence[Message]) -> None:
    awaited: deque[str] = deque()
    for position, message in enumerate(history):
        at = f"history[{position}]"
        if not isinstance(message, Message):
            raise InputError(f'{at}: give each message as Message("user", "Hi").')
        if message.role not in ("user", "assistant", "tool"):
            raise InputError(
                f"{at}: the role is user, assistant or tool. Use system= for a prompt."
            )
        answers = message.tool_call_id or "" if message.role == "tool" else None
        if answers != (awaited.popleft() if awaited else None):
            raise InputError(f"{at}: each call is followed at once by its result, in order.")
        awaited.extend(call.id for call in message.tool_calls)
    if awaited:
        raise InputError(f"history: the call {awaited[0]} has no result.")


def _data(value: object, name: str) -> dict[str, Any]:
    try:
        return json_object(value, name)
    except TypeError as error:
        raise InputError(str(error)) from None


def _id(value: str | None, name: str) -> str | None:
    if value is None or (
        isinstance(value, str) and 0 < len(value) <= MAX_ID_CHARS and value.isprintable()
    ):
        return value
    raise InputError(f"{name} is 1 to {MAX_ID_CHARS} printable characters.")


def _decision(given: bool | Decision, by: Principal | None) -> Decision:
    if isinstance(given, bool):
        return Decision(given, by=by)
    if isinstance(given, Decision):
        return replace(given, by=given.by or by)
    raise InputError(f"A decision is True, False or Decision(approved, reason), not {given!r}.")
