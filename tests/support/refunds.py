"""An application whose one write leaves a line in a file, for tests that span processes."""

import asyncio
import multiprocessing
from pathlib import Path

from pydantic import BaseModel, SecretStr

from mainspring import ChatClient, ChatResponse, Message, ToolCall, ToolContext, bean, tool
from mainspring.context.config.tree import dotted, leaves
from mainspring_starters import AuditStarter, SqlStarter, TemporalStarter
from mainspring_starters.cli import main
from tests.support.services import until

LEDGER = Path("ledger")

# Forked from a process that has done the slow imports, a child starts in milliseconds.
processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    [
        "mainspring_starters.audit.starter",
        "mainspring_starters.cli.application",
        "mainspring_starters.sql.sqlite",
        "mainspring_starters.sql.postgres",
        "mainspring_starters.temporal.starter",
        "psycopg",
        "pytest",
        "structlog",
    ]
)


def ledger():
    """Each refund that was made, as its order and its call's id."""
    return [line.split() for line in LEDGER.read_text().splitlines()] if LEDGER.exists() else []


def refunded():
    return [order for order, _ in ledger()]


@tool(approval=lambda arguments: arguments["order"].startswith("big"))
async def refund(order: str, context: ToolContext, pin: SecretStr | None = None) -> str:
    """Refund an order."""
    with LEDGER.open("a") as file:
        file.write(f"{order} {context.call_id}\n")
    await asyncio.sleep(60 if "stuck" in order else 0.2 if "slow" in order else 0.005)
    return f"Refunded {order}."


class Clerk(ChatClient):
    """Refunds each word of the question, and tries again if the outcome is unknown."""

    async def call(self, request, on_delta=None):
        start = max(i for i, message in enumerate(request.messages) if message.role == "user")
        question, *since = request.messages[start:]
        answered = [m for m in since if m.role == "tool" and m.outcome != "unknown"]
        if orders := question.content.split()[len(answered) :]:
            calls = (ToolCall("refund", {"order": orders[0]}),)
            return ChatResponse(Message("assistant", tool_calls=calls))
        answer = '{"count": %d}' if request.output_schema else "Handled %d."
        return ChatResponse(Message("assistant", answer % len(answered)))


class Refunds(SqlStarter, AuditStarter):
    tools = [refund]

    @bean
    def clerk(self) -> ChatClient:
        return Clerk()


class FleetRefunds(Refunds, TemporalStarter):
    pass


class Count(BaseModel):
    count: int


def today() -> str:
    """A tool that is not the application's own."""
    return "Monday"


async def until_refunded(order):
    await until(lambda: order in refunded())


def start_command(name, config):
    """`mainspring NAME` in a process of its own, by default for `Refunds`."""
    values = leaves({"application": f"{__name__}:Refunds"} | config)
    arguments = [name, *(f"--set={dotted(path)}={value}" for path, value in values)]
    process = processes.Process(target=_run, args=(arguments,), daemon=True)
    process.start()
    return process


def _run(arguments):
    main(arguments)
