"""A call that is written beside prose may be an example, a quotation or a proposal.

No wording settles that, so the model is asked.
"""

from dataclasses import replace

from mainspring.messages.message import Message
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.prompted.scanner import Scanned

QUESTION = (
    "Your last reply holds a tool call beside other text, so the call has not run. If you mean "
    "it to run now, send the call again by itself, with no other text. If you were only showing "
    "it, or are waiting for the user, reply with one word: no."
)
_ASKING = Message("user", QUESTION, outcome="invalid")


def needs_confirming(scanned: Scanned, request: ChatRequest, *, taught: bool) -> bool:
    """A model that was taught to write calls may also write harmless ones beside prose."""
    unsure = scanned.reasoning_may_be_prose and request.messages[-1] is not _ASKING
    if not (scanned.calls and (scanned.prose_before or scanned.prose_after or unsure)):
        return False
    if not taught:
        return True
    closing_reads = {t.name for t in request.tools if t.read_only and not scanned.prose_after}
    return not all(c.id in scanned.directives or c.name in closing_reads for c in scanned.calls)


def asking_to_confirm(request: ChatRequest, reply: Message) -> ChatRequest:
    return replace(request, messages=[*request.messages, reply, _ASKING], output_schema=None)


def settled(first: ChatResponse, second: ChatResponse, *, remark: str) -> ChatResponse:
    """The second reply's calls after the `remark` that was shown, or else the first reply."""
    usage = first.usage + second.usage
    if not second.message.tool_calls:
        return replace(first, usage=usage)
    message = replace(second.message.with_text(remark), transcript=second.message.transcript)
    return replace(second, message=message, usage=usage)
