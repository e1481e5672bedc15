"""A run's events on the terminal: the model's text on stdout, and its calls on stderr."""

import sys
from traceback import format_exception_only

import click

from mainspring import (
    Event,
    Redactor,
    RunFinished,
    TextDelta,
    TextReset,
    ToolCall,
    ToolError,
    ToolFailed,
    ToolPaused,
    ToolStarted,
    ToolSucceeded,
    TurnFinished,
    TurnStarted,
)
from mainspring.support import MASK, to_json
from mainspring_starters.cli.terminal import one_line, printable


class Transcript:
    """Text streams only to a terminal. A file or a pipe gets the answer, and nothing void."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._live = sys.stdout.isatty()
        self._wrote_text = False  # in this model turn
        self._mid_line = False
        self._running: dict[str, str] = {}  # tools' names, by call id

    def show(self, event: Event) -> None:
        match event:
            case TextDelta(text) if self._live and text:
                click.echo(printable(text), nl=False)
                self._wrote_text, self._mid_line = True, not text.endswith("\n")
            case TextReset() if self._wrote_text:
                self._note("↺ Disregard the text above: the model took it back.", "yellow")
                self._wrote_text = False
            case TurnStarted():
                self._wrote_text = False
            case TurnFinished():
                self._end_line()
            case ToolStarted(call):
                self._running[call.id] = call.name
                self._note(f"→ {describe(call)}", "cyan")
            case ToolPaused(call):
                self._running.pop(call.id, None)
            case ToolSucceeded(call, result):
                self._running.pop(call.id, None)
                self._note(f"← {call.name}: {one_line(result)}")
            case ToolFailed():
                self._failure(event)
            case RunFinished(result) if result.status == "completed" and not self._live:
                click.echo(printable(result.text))

    def close(self) -> None:
        """A cancelled stream ends before the run can report on the calls in progress."""
        self._end_line()
        for name in self._running.values():
            self._note(f"✗ {one_line(name)}: interrupted. It may have had its effect.", "red")

    def _end_line(self) -> None:
        if self._mid_line:
            click.echo()
            self._mid_line = False

    def _failure(self, event: ToolFailed) -> None:
        call, error = event.call, event.error
        name = one_line(call.name) if self._running.pop(call.id, None) else describe(call)
        self._note(f"✗ {name}: {one_line(event.message, 400)}", "red")
        # An exception can quote a secret argument, whose value we were not given to mask.
        if error and not isinstance(error, ToolError) and MASK not in to_json(call.arguments):
            text = self._redactor.text("".join(format_exception_only(error)))
            self._note(f"  {one_line(text, 400)}", "red")

    def _note(self, line: str, colour: str | None = None) -> None:
        self._end_line()
        click.secho(line, err=True, fg=colour, dim=colour is None)


def describe(call: ToolCall) -> str:
    """A call on one short line. Its secrets must have been masked."""
    arguments = (f"{name}={one_line(to_json(value), 60)}" for name, value in call.arguments.items())
    return one_line(f"{call.name}({', '.join(arguments)})")
