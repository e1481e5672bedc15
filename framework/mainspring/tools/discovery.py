"""Finding the tools in whatever an application lists."""

from collections.abc import Iterable, Iterator
from typing import Any

from mainspring.messages.errors import ConfigurationError
from mainspring.tools.decorator import inherited_options, options_of
from mainspring.tools.function_tool import FunctionTool
from mainspring.tools.managed import ManagedTool
from mainspring.tools.options import ToolOptions
from mainspring.tools.tool import HandMadeTool
from mainspring.tools.toolset import Toolset

NO_OPTIONS = ToolOptions()


def tools_in(source: Any, options: ToolOptions = NO_OPTIONS) -> list[ManagedTool]:
    """The tools of a function, a hand-made `Tool`, or an object with `@tool` methods."""
    if isinstance(source, ManagedTool):
        return [source]
    if isinstance(source, Toolset):
        return [tool for member in source.tools or () for tool in tools_in(member, options)]
    if isinstance(source, type):
        raise ConfigurationError(
            f"{source.__name__} is a class. Pass an instance, or list it in the application's "
            "`tools` to have it built."
        )
    marked = options_of(source) or NO_OPTIONS
    if all(hasattr(source, name) for name in ("name", "parameters", "execute")):
        marked = marked.overridden_by(options_of(source.execute) or NO_OPTIONS)
        return [HandMadeTool(source, marked.overridden_by(options))]
    if methods := list(_tool_methods(source)):
        return [
            FunctionTool(m, marked.overridden_by(own).overridden_by(options)) for m, own in methods
        ]
    if callable(source):
        return [FunctionTool(source, marked.overridden_by(options))]
    raise ConfigurationError(
        f"{type(source).__name__} has no tools. Mark its methods with @tool, or give it "
        "name, description, parameters and execute()."
    )


def has_tool_methods(instance: object) -> bool:
    """Whether any of its methods is marked with `@tool`."""
    return any(_tool_methods(instance))


def by_name(tools: Iterable[ManagedTool]) -> dict[str, ManagedTool]:
    named: dict[str, ManagedTool] = {}
    for tool in tools:
        first = named.setdefault(tool.name, tool)
        if first.source != tool.source:
            raise ConfigurationError(
                f"Two tools are named '{tool.name}': {_origin(first)} and {_origin(tool)}. "
                "Rename one with @tool(name=...), or give its server a `prefix`."
            )
    return named


def _tool_methods(instance: object) -> Iterator[tuple[Any, ToolOptions]]:
    kind = type(instance)
    names = dict.fromkeys(name for base in reversed(kind.__mro__[:-1]) for name in vars(base))
    for name in names:
        if options := inherited_options(kind, name):
            yield getattr(instance, name), options


def _origin(tool: ManagedTool) -> str:
    if origin := getattr(tool.source, "origin", None):
        return str(origin)
    source = tool.source if hasattr(tool.source, "__qualname__") else type(tool.source)
    return f"{source.__module__}:{source.__qualname__}"
