"""Asking the person at the terminal whether a call may run. Only a clear yes lets it."""

import getpass
import sys

import click

from mainspring import ApprovalRequest, Decision, Principal
from mainspring.support import to_json
from mainspring_starters.cli.terminal import spelled_out
from mainspring_starters.cli.transcript import describe

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def ask_person(request: ApprovalRequest) -> Decision:
    click.secho(f"? {describe(request.call)} needs approval", err=True, fg="yellow", bold=True)
    if request.warning:
        click.secho(f"  ! {request.warning}", err=True, fg="yellow")
    for line in _details(request):
        click.secho(f"  │ {spelled_out(line)}", err=True, fg=_DIFF_COLOURS.get(line[:1]))
    _drop_typed_ahead()
    click.echo("Allow it? [y/N, or what to do instead] ", err=True, nl=False)
    answer = sys.stdin.readline().strip()
    if answer.lower() in ("y", "yes"):
        return Decision(True, by=logged_in())
    return Decision(False, None if answer.lower() in ("", "n", "no") else answer, logged_in())


def _details(request: ApprovalRequest) -> list[str]:
    """Whole, however long: what is left out would be approved unseen."""
    if request.preview:
        return request.preview.expandtabs(4).removesuffix("\n").split("\n")
    return [f"{name}: {to_json(value)}" for name, value in request.call.arguments.items()]


def _drop_typed_ahead() -> None:
    """A "y" that was typed before the question is no answer to it."""
    if sys.platform != "win32" and sys.stdin.isatty():
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def logged_in() -> Principal | None:
    try:
        return Principal(getpass.getuser())
    except (KeyError, OSError):  # a container's user may have no name
        return None
