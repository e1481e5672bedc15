"""An agent's system prompt: fixed text, or a template that each run's variables fill."""

from functools import cache
from typing import TYPE_CHECKING

from mainspring.messages.errors import InputError
from mainspring.messages.runs import RunInfo
from mainspring.support.text import well_formed

if TYPE_CHECKING:
    from jinja2 import Template


class SystemPrompt:
    def __init__(self, text: str, template: str | None) -> None:
        self._text = text
        self._template = compiled(template) if template else None

    def for_run(self, run: RunInfo) -> str:
        """A variable's value is only ever text: it is not itself rendered."""
        if self._template is None:
            return self._text
        known = {"principal": run.principal} if run.principal else {}
        try:
            return well_formed(self._template.render(run.variables | known))
        except Exception as error:
            raise InputError(
                f"agents.{run.agent}.system_template: {error}. Check the run's variables=."
            ) from None


@cache
def compiled(template: str) -> "Template":
    # Imported late, since most applications have no template.
    from jinja2 import StrictUndefined, TemplateSyntaxError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    sandbox = ImmutableSandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    try:
        return sandbox.from_string(template)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.message}") from None
