"""Tools: declaring them, checking their arguments, and running them."""

from mainspring.tools.call_context import CallHost
from mainspring.tools.catalog import ToolCatalog, ToolSelection
from mainspring.tools.discovery import has_tool_methods, tools_in
from mainspring.tools.executor import NOT_RUN, GuardedExecutor
from mainspring.tools.function_tool import FunctionTool
from mainspring.tools.invoker import current_call
from mainspring.tools.managed import ManagedTool
from mainspring.tools.masking import mask, mask_copies, secret_arguments
from mainspring.tools.options import ToolOptions
from mainspring.tools.results import MaskedText
from mainspring.tools.values import Clearance

__all__ = [
    "NOT_RUN",
    "CallHost",
    "Clearance",
    "FunctionTool",
    "GuardedExecutor",
    "ManagedTool",
    "MaskedText",
    "ToolCatalog",
    "ToolOptions",
    "ToolSelection",
    "current_call",
    "has_tool_methods",
    "mask",
    "mask_copies",
    "secret_arguments",
    "tools_in",
]
