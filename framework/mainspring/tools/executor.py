"""The one gate between a model's call and a tool.

Every call that is not left waiting for approval ends in exactly one `ToolSucceeded` or
`ToolFailed`, and a tool runs only after `ToolStarted` and the host's `starting` have passed.
"""

import asyncio
import copy
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

from mainspring.context.beans.injection import Injector
from mainspring.context.beans.registry import by_declaration
from mainspring.messages.errors import OutcomeUnknownError, ToolError, suggest
from mainspring.messages.events import ToolFailed, ToolStarted, ToolSucceeded
from mainspring.messages.message import FailureReason, Outcome
from mainspring.messages.parts import ToolCall
from mainspring.messages.runs import Decision
from mainspring.support.log import Log
from mainspring.support.redaction import Redactor
from mainspring.support.tasks import cancellations
from mainspring.support.text import to_json
from mainspring.support.validation import InvalidArguments
from mainspring.tools.approval import ApprovalRequest, Approver
from mainspring.tools.call_context import Paused, RequiredListenerError, ToolContext, ToolResult
from mainspring.tools.invoker import BeanNotOpened, Invoker
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask
from mainspring.tools.results import Returned, Unencodable, for_model
from mainspring.tools.values import Clearance

log = Log(__name__)

NOT_RUN = "The tool did not run."
UNKNOWN = "Whether it took effect is unknown. Do not repeat it; check, or tell the user."


def denial(decision: Decision) -> str:
    reason = f" Reason: {decision.reason}" if decision.reason else ""
    return f"The call was denied. {NOT_RUN}{reason}"


@by_declaration
class ToolExecutor(Protocol):
    """Carries out a model's calls."""

    async def execute(self, call: ToolCall, context: ToolContext) -> ToolResult:
        """A tool's failure is a result. Only a cancellation or the host's failure is raised."""


class GuardedExecutor(ToolExecutor):
    """Finds the tool, validates, gets approval, runs it, and reports."""

    def __init__(
        self,
        *,
        approver: Approver | None = None,
        redactor: Redactor | None = None,
        injector: Injector | None = None,
        timeout: float = 300,
        max_result_chars: int = 100_000,
        max_threads: int = 32,
    ) -> None:
        self.approver = approver
        self.redactor = redactor or Redactor()
        self.invoker = Invoker(injector=injector, max_threads=max_threads)
        self.timeout = timeout
        self.max_result_chars = max_result_chars

    async def prepare(self, tools: Iterable[ManagedTool]) -> None:
        """Fail now on a bean that a tool would miss later."""
        for tool in tools:
            self.invoker.check_parameters(tool)
            await self.invoker.prepare(tool)

    def close(self) -> None:
        self.invoker.close()

    async def execute(self, call: ToolCall, context: ToolContext) -> ToolResult:
        return await _Execution(self, call, context).result()


class _Failure(Exception):
    def __init__(
        self,
        reason: FailureReason,
        message: str,
        *,
        unknown: bool = False,
        error: BaseException | None = None,
    ) -> None:
        self.reason, self.message, self.unknown, self.error = reason, message, unknown, error


class _Execution:
    """One call on its way through the gate."""

    def __init__(self, executor: GuardedExecutor, call: ToolCall, context: ToolContext) -> None:
        self.executor, self.call, self.context, self.host = executor, call, context, context.host
        self.tool = tool = context.tools.get(call.name)
        self.configured = base = self.host.widened(executor.redactor)
        self.redactor = tool.redactor_for(call, base) if tool else base
        self.data: dict[str, Any] | None = None  # the validated values
        self.decision: Decision | None = None
        self.began: float | None = None
        self.cancellations = cancellations()

    @cached_property
    def shown(self) -> ToolCall:
        """Not to be read before the arguments have been checked."""
        return mask(self.call, self.context.tools, self.configured, self.data)

    async def result(self) -> ToolResult:
        try:
            tool = self._found()
            terms = await self._approved(tool, self._cleared(tool))
            returned = await self._run(tool, terms)
        except Paused as paused:
            await self.host.paused(self.shown, paused.terms)
            return ToolResult("The call is waiting for approval.", "denied", pending=paused.pending)
        except _Failure as failure:
            return await self._report(failure)
        except (asyncio.CancelledError, Exception):
            began = self.began is not None
            message = f"The call was cancelled. {UNKNOWN if began else NOT_RUN}"
            await self._report(_Failure("cancelled", message, unknown=began))
            raise
        result = returned.for_model(self.redactor, self.executor.max_result_chars)
        self._end(result)
        duration = self._duration()
        await self.host.emit(ToolSucceeded(self.shown, result.content, duration, self.decision))
        if cancellations() > self.cancellations:  # the tool swallowed it
            raise asyncio.CancelledError
        return result

    def _found(self) -> ManagedTool:
        call, tool, principal = self.call, self.tool, self.context.principal
        if call.error:
            raise _Failure("invalid", f"{call.error} {NOT_RUN} Write the whole call again.")
        if tool is None:
            offered = [name for name, t in self.context.tools.items() if t.allows(principal)]
            hint = suggest(call.name, offered)
            raise _Failure("unknown_tool", f"There is no tool named '{call.name[:80]}'. {hint}")
        if not tool.allows(principal):
            raise _Failure("denied", f"This user may not use {tool.name}. {NOT_RUN}")
        return tool

    def _cleared(self, tool: ManagedTool) -> Clearance:
        try:
            terms = self.host.clear(self.call, tool)
        except Exception as error:  # a user's validator can raise anything
            problem = error if isinstance(error, InvalidArguments) else type(error).__name__
            expected = to_json(tool.spec.parameters)[:2000]
            raise _Failure(
                "invalid",
                f"Invalid arguments for {tool.name}: {problem}. {NOT_RUN} Its schema: {expected}",
            ) from None
        self.data, self.decision = terms.validated.data, terms.decision
        if secrets := [each for each in terms.validated.secrets if isinstance(each, str)]:
            self.redactor = self.redactor.including(secrets)  # a default can be one, too
        if terms.refusal:
            raise _Failure("denied", terms.refusal)
        return terms

    async def _approved(self, tool: ManagedTool, terms: Clearance) -> Clearance:
        if self.decision is None and tool.needs_approval(terms):
            terms = await self._ask_approver(tool, terms)
            self.decision = terms.decision
            if self.decision is None:
                raise Paused([self.shown], terms)
        if self.decision and not self.decision.approved:
            raise _Failure("denied", denial(self.decision))
        return terms

    async def _ask_approver(self, tool: ManagedTool, terms: Clearance) -> Clearance:
        approver = self.executor.approver
        try:
            terms = await tool.previewed(terms, self.redactor)
            if approver is None or (
                terms.warning and not getattr(approver, "asks_a_person", False)
            ):
                return terms
            shown, values = self.host.masked(self.shown), copy.deepcopy(terms.validated.values)
            request = ApprovalRequest(shown, values, self.context, terms.preview, terms.warning)
            with self.host.waiting_for_approval():
                answer = await self.executor.invoker.ask(approver.approve, request)
        except ToolError as error:
            raise _Failure("denied", f"{error} {NOT_RUN}") from None
        except Exception as error:
            log.error("approver_failed", tool=tool.name, error=self.redactor.traceback(error))
            answer = Decision(False, "Approval could not be obtained.")
        decision = answer if isinstance(answer, Decision | None) else Decision(answer is True)
        return replace(terms, decision=decision)

    async def _run(self, tool: ManagedTool, terms: Clearance) -> Returned:
        values = terms.validated.values
        context = replace(self.context, preview=terms.preview) if terms.preview else self.context
        try:
            await tool.ready()
        except Exception as error:
            raise self._raised(error, may_have_acted=False) from None
        async with self.executor.invoker.place_for(tool):
            try:
                await self.host.emit(ToolStarted(self.shown, self.decision))
                await self.host.starting(self.call, self.decision)
            except RequiredListenerError:
                raise _Failure("denied", f"The call could not be recorded. {NOT_RUN}") from None
            self.began = time.perf_counter()
            seconds = tool.options.timeout or self.executor.timeout
            deadline = asyncio.timeout(None if seconds == math.inf else seconds)
            try:
                async with deadline:
                    return await self.executor.invoker.invoke(tool, values, context)
            except Paused:
                raise
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                if cancellations() > self.cancellations:
                    raise asyncio.CancelledError from None
                if deadline.expired():
                    message = f"The tool timed out after {seconds:g} s."
                    advice = "" if tool.read_only else f" {UNKNOWN}"
                    raise _Failure("timeout", message + advice, unknown=True) from None
                if isinstance(error, BeanNotOpened):
                    raise self._raised(error.cause, may_have_acted=False) from None
                raise self._raised(error, may_have_acted=not tool.read_only) from None

    def _raised(self, error: BaseException, *, may_have_acted: bool) -> _Failure:
        """Only a `ToolError` says that the tool stopped in good order."""
        if isinstance(error, OutcomeUnknownError):
            return _Failure("raised", f"{error} {UNKNOWN}", unknown=True, error=error)
        if isinstance(error, ToolError):
            return _Failure("raised", str(error), error=error)
        log.warning(
            "tool_raised",
            tool=self.call.name,
            error=self.host.without_secrets(self.redactor.traceback(error)),
        )
        message = f"The tool failed with {type(error).__name__}."
        if isinstance(error, Unencodable):
            message = f"The tool ran, but its result (a {error}) cannot be shown."
        advice = f" {UNKNOWN}" if may_have_acted else ""
        return _Failure("raised", message + advice, unknown=may_have_acted, error=error)

    async def _report(self, failure: _Failure) -> ToolResult:
        outcome: Outcome = "unknown" if failure.unknown else failure.reason
        limit = self.executor.max_result_chars
        result = for_model(f"Error: {failure.message}", outcome, self.redactor, limit)
        self._end(result)
        details = (self._duration(), self.decision, failure.unknown, failure.error)
        await self.host.emit(ToolFailed(self.shown, failure.reason, result.content, *details))
        return result

    def _end(self, result: ToolResult) -> None:
        self.host.ended(self.call, result)
        log.info(
            "tool_ended", run_id=self.context.run_id, tool=self.shown.name, outcome=result.outcome
        )

    def _duration(self) -> float:
        return 0.0 if self.began is None else time.perf_counter() - self.began
