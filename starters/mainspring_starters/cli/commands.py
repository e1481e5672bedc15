"""Declaring a command, and Mainspring's own. It imports little, since `--help` loads it."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Command:
    """What an entry point in the group `mainspring.commands` names.

    Args:
        target: The click command, as "package.module:name". It is imported only to be run.
        summary: Its line in `mainspring --help`.
        needs: What to install if a library that it imports is missing, as "acme[reports]".
    """

    target: str
    summary: str
    needs: str | None = None


def _ours(module: str, summary: str, extra: str | None = None) -> Command:
    return Command(
        f"mainspring_starters.{module}:command", summary, extra and f"mainspring[{extra}]"
    )


ASK = _ours("cli.ask", "Answer one question.")
AUDIT = _ours("audit.command", "Filter, follow and export the audit trail.")
CHAT = _ours("cli.chat", "Talk to an agent.")
CHECK = _ours("cli.check", "Show beans, tools, providers and settings, without calling a model.")
EVAL = _ours("evaluation.command", "Score providers and dialects on a file of questions.")
MCP = _ours("mcp.command", "Serve the application's tools to MCP clients.", "mcp")
NEW = _ours("cli.new", "Make a small working project.")
RUNS = _ours("cli.runs", "List, show, approve and deny runs.")
SERVE = _ours("web.command", "Serve the application over HTTP.", "web")
WORKER = _ours("temporal.command", "Work on runs from a Temporal queue.", "temporal")
