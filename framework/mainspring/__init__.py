"""Spring AI's programming model for Python: contracts, events, errors and decorators."""

from mainspring.agent.advisors import Advisor, CallNext
from mainspring.agent.agent import Agent
from mainspring.agent.listeners import ToolCallListener
from mainspring.agent.run.service import Runs
from mainspring.agent.settings import AgentSettings
from mainspring.context.beans.definition import Qualifier, bean
from mainspring.context.beans.injection import Inject
from mainspring.context.beans.scope import BlockingScope, Scope
from mainspring.context.config.binding import settings
from mainspring.context.config.tree import Config
from mainspring.context.starter import Starter
from mainspring.messages.errors import (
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
from mainspring.messages.events import (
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
from mainspring.messages.message import Message
from mainspring.messages.parts import File, Image, Reasoning, Text, ToolCall
from mainspring.messages.runs import Decision, Principal, RunInfo, RunResult
from mainspring.messages.turn import ChatRequest, ChatResponse, ToolSpec
from mainspring.messages.usage import Usage
from mainspring.models.chat_client import ChatClient, OnDelta
from mainspring.models.provider import Provider
from mainspring.models.selection import ProviderChoice, ProviderSelector
from mainspring.stores.contracts import ChatMemory, Conversation, RunStore
from mainspring.stores.run_state import RunState
from mainspring.support.redaction import Redactor
from mainspring.tools.approval import ApprovalRequest, Approver
from mainspring.tools.call_context import ToolContext, ToolResult
from mainspring.tools.decorator import tool
from mainspring.tools.executor import ToolExecutor
from mainspring.tools.tool import Tool
from mainspring.tools.toolset import Toolset

__all__ = [
    "AccessDeniedError",
    "Advisor",
    "Agent",
    "AgentSettings",
    "ApprovalRequest",
    "Approver",
    "AuthenticationError",
    "BillingError",
    "BlockingScope",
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
    "File",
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
    "ProviderChoice",
    "ProviderSelector",
    "Qualifier",
    "RateLimitError",
    "Reasoning",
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
    "Runs",
    "Scope",
    "Starter",
    "StepLimitError",
    "StoreError",
    "Text",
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
    "ToolSpec",
    "ToolStarted",
    "ToolSucceeded",
    "ToolsUnsupportedError",
    "Toolset",
    "TurnFinished",
    "TurnStarted",
    "Usage",
    "bean",
    "settings",
    "tool",
]
