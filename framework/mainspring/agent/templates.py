"""An agent's system prompt: fixed text, or a template that each run's variables fill."""

from functools import cache
from inspect import isroutine
from typing import TYPE_CHECKING, Any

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
        known = {name: value for name, value in run.variables.items() if name != "principal"}
        if run.principal:
            known["principal"] = run.principal
        try:
            return well_formed(self._template.render(known))
        except Exception as error:
            raise InputError(
                f"agents.{run.agent}.system_template: {error}. Check the run's variables=."
            ) from None


@cache
def compiled(template: str) -> "Template":
    # Imported late, since most applications have no template.
    from jinja2 import StrictUndefined, TemplateSyntaxError, UndefinedError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    class Missing(StrictUndefined):
        __repr__ = StrictUndefined.__str__  # an error inside a list, too

    class Sandbox(ImmutableSandboxedEnvironment):
        def getattr(self, obj: Any, attribute: str) -> Any:
            """`order.items` is the data's own key, if it has one, and not the method."""
            is_key = isinstance(obj, dict) and attribute in obj
            return obj[attribute] if is_key else super().getattr(obj, attribute)

    def printable(value: object) -> object:
        if isroutine(value):  # as `order.values` is, where the data has no such key
            raise UndefinedError(f"'{value.__name__}' is undefined")
        return value

    sandbox = Sandbox(undefined=Missing, finalize=printable, trim_blocks=True, lstrip_blocks=True)
    sandbox.globals.clear()  # or a missing variable named `range` would be Jinja's
    try:
        return sandbox.from_string(template)
    except TemplateSyntaxError as error:
        raise ValueError(f"line {error.lineno}: {error.message}") from None
