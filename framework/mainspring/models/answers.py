"""What makes a reply an answer, and how a model is asked for a better one."""

from collections.abc import Awaitable, Callable
from typing import Any

from mainspring.messages.errors import InputError, OutputError
from mainspring.messages.message import Message
from mainspring.messages.turn import ChatRequest, ChatResponse
from mainspring.models.typed_output import InvalidOutput, output_type

MAX_CORRECTIONS = 2


def flaw_of(response: ChatResponse) -> str | None:
    """Why a reply without calls is no answer, if it is none."""
    if response.finish_reason == "length":
        return "was cut off at the length limit; be briefer"
    return None if response.message.content.strip() else "was empty"


def mismatch(invalid: InvalidOutput) -> str:
    return f"does not match the JSON Schema: {invalid}"


def correction(flaw: str) -> Message:
    return Message("user", f"Your last answer {flaw}. Answer again.", outcome="invalid")


def out_of_tries(tries: int, flaw: str) -> OutputError:
    return OutputError(f"After {tries} tries, the model's answer {flaw}.")


async def answer_of(
    call: Callable[[ChatRequest], Awaitable[ChatResponse]], question: str, output: Any, system: str
) -> Any:
    if not isinstance(question, str) or not question.strip():
        raise InputError("The question must be text, and not empty.")
    wanted = output_type(output, None)
    system = "\n\n".join(filter(None, [system, wanted.instruction if wanted else ""]))
    messages = [*([Message("system", system)] if system else []), Message("user", question)]
    for _ in range(MAX_CORRECTIONS + 1):
        response = await call(
            ChatRequest([*messages], output_schema=wanted.schema if wanted else None)
        )
        text = response.message.content
        if (flaw := flaw_of(response)) is None:
            try:
                return wanted.parse(text) if wanted else text
            except InvalidOutput as invalid:
                flaw = mismatch(invalid)
                messages.append(Message("assistant", text))
        messages.append(correction(flaw))
    raise out_of_tries(MAX_CORRECTIONS + 1, str(flaw))
