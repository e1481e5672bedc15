"""Spring AI's programming model for Python: contracts, events, errors and decorators."""

from mainspring.core.imports import quick_imports

with quick_imports():
    from mainspring.agent.agent import Agent
    from mainspring.agent.settings import AgentSettings
    from mainspring.agent.state import RunState
    from mainspring.agent.stores import ChatMemory, Conversation, RunStore
    from mainspring.agent.toolbox import ToolSource
    from mainspring.context.beans import Qualifier, bean
    from mainspring.context.binding import settings
    from mainspring.context.config import Config
    from mainspring.context.starter import Starter
    from mainspring.core.chat import (
        Advisor,
        CallNext,
        ChatClient,
        ChatRequest,
        ChatResponse,
        OnDelta,
        ToolSpec,
    )
    from mainspring.core.errors import (
        AccessDeniedError,
        AuthenticationError,
        BillingError,
        BudgetError,
        ConfigurationError,
        ContentFilterError,
        ContextOverflowError,
        InputError,
        LimitError,
        MainspringError,
        ModelError,
        ModelUnavailableError,
        NotFoundError,
        OutcomeUnknownError,
        OutputError,
        RateLimitError,
        RunConflictError,
        RunTimeoutError,
        StepLimitError,
        StoreError,
        ToolError,
        ToolsUnsupportedError,
    )
    from mainspring.core.events import (
        Event,
        ReasoningDelta,
        RunFailed,
        RunFinished,
        RunStarted,
        TextDelta,
        TextReset,
        ToolAnnounced,
        ToolEvent,
        ToolFailed,
        ToolPaused,
        ToolRemasked,
        ToolStarted,
        ToolSucceeded,
        TurnFinished,
        TurnStarted,
    )
    from mainspring.core.injection import Inject
    from mainspring.core.listeners import ToolCallListener
    from mainspring.core.messages import Image, Message, ToolCall, Usage
    from mainspring.core.provider import Provider
    from mainspring.core.redaction import Redactor
    from mainspring.core.runs import Decision, Principal, RunInfo, RunResult
    from mainspring.tools.decorator import tool
    from mainspring.tools.executor import ToolExecutor
    from mainspring.tools.tool import ApprovalRequest, Approver, Tool, ToolContext, ToolResult

__all__ = [
    "AccessDeniedError",
    "Advisor",
    "Agent",
    "AgentSettings",
    "ApprovalRequest",
    "Approver",
    "AuthenticationError",
    "BillingError",
    "BudgetError",
    "CallNext",
    "ChatClient",
    "ChatMemory",
    "ChatRequest",
    "ChatResponse",
    "Config",
    "ConfigurationError",
    "ContentFilterError",
    "ContextOverflowError",
    "Conversation",
    "Decision",
    "Event",
    "Image",
    "Inject",
    "InputError",
    "LimitError",
    "MainspringError",
    "Message",
    "ModelError",
    "ModelUnavailableError",
    "NotFoundError",
    "OnDelta",
    "OutcomeUnknownError",
    "OutputError",
    "Principal",
    "Provider",
    "Qualifier",
    "RateLimitError",
    "ReasoningDelta",
    "Redactor",
    "RunConflictError",
    "RunFailed",
    "RunFinished",
    "RunInfo",
    "RunResult",
    "RunStarted",
    "RunState",
    "RunStore",
    "RunTimeoutError",
    "Starter",
    "StepLimitError",
    "StoreError",
    "TextDelta",
    "TextReset",
    "Tool",
    "ToolAnnounced",
    "ToolCall",
    "ToolCallListener",
    "ToolContext",
    "ToolError",
    "ToolEvent",
    "ToolExecutor",
    "ToolFailed",
    "ToolPaused",
    "ToolRemasked",
    "ToolResult",
    "ToolSource",
    "ToolSpec",
    "ToolStarted",
    "ToolSucceeded",
    "ToolsUnsupportedError",
    "TurnFinished",
    "TurnStarted",
    "Usage",
    "bean",
    "settings",
    "tool",
]
