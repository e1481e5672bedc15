"""Starters, each imported when first named, so that none loads another's dependencies."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mainspring_starters.agent.starter import AgentStarter
    from mainspring_starters.audit.starter import AuditStarter
    from mainspring_starters.coding.starter import CodingStarter
    from mainspring_starters.mcp.starter import McpStarter
    from mainspring_starters.providers import (
        DeepSeekStarter,
        LocalStarter,
        OllamaStarter,
        OpenAIStarter,
    )
    from mainspring_starters.sql.starter import SqlStarter
    from mainspring_starters.temporal.starter import TemporalStarter
    from mainspring_starters.tracing.starter import TracingStarter
    from mainspring_starters.web.starter import WebStarter

__all__ = [
    "AgentStarter",
    "AuditStarter",
    "CodingStarter",
    "DeepSeekStarter",
    "LocalStarter",
    "McpStarter",
    "OllamaStarter",
    "OpenAIStarter",
    "SqlStarter",
    "TemporalStarter",
    "TracingStarter",
    "WebStarter",
]

# Each starter's module, and the extra that it needs.
_STARTERS = {
    "AgentStarter": ("agent.starter", None),
    "AuditStarter": ("audit.starter", None),
    "CodingStarter": ("coding.starter", None),
    "DeepSeekStarter": ("providers", None),
    "LocalStarter": ("providers", None),
    "McpStarter": ("mcp.starter", "mcp"),
    "OllamaStarter": ("providers", None),
    "OpenAIStarter": ("providers", None),
    "SqlStarter": ("sql.starter", "sql"),
    "TemporalStarter": ("temporal.starter", "temporal"),
    "TracingStarter": ("tracing.starter", "otel"),
    "WebStarter": ("web.starter", "web"),
}


def _load(name: str) -> object:
    if name not in _STARTERS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, extra = _STARTERS[name]
    try:
        return getattr(import_module(f"{__name__}.{module}"), name)
    except ModuleNotFoundError as error:
        if extra is None:
            raise
        raise ImportError(
            f"{name} needs {error.name}. Install Mainspring with its extra: mainspring[{extra}]."
        ) from error


if not TYPE_CHECKING:  # so that a type checker still catches a mistyped name
    __getattr__ = _load
