"""The ReAct loop, and what stands around it: advisors, listeners, approvals and limits."""

from mainspring.agent.charged_client import ChargedChatClient
from mainspring.agent.delegation import AgentTool
from mainspring.agent.listeners import Listeners
from mainspring.agent.masker import Masker
from mainspring.agent.queued import Queued
from mainspring.agent.run.closing import ABANDONED, close_stored
from mainspring.agent.run.job import Dispatcher, Job, Sink
from mainspring.agent.run.lifecycle import perform
from mainspring.agent.run.options import MAX_ID_CHARS, RunOptions
from mainspring.agent.run.runtime import AgentParts, ChosenClient, ClientChooser, Runtime, hold
from mainspring.agent.run.streaming import EventStream

__all__ = [
    "ABANDONED",
    "MAX_ID_CHARS",
    "AgentParts",
    "AgentTool",
    "ChargedChatClient",
    "ChosenClient",
    "ClientChooser",
    "Dispatcher",
    "EventStream",
    "Job",
    "Listeners",
    "Masker",
    "Queued",
    "RunOptions",
    "Runtime",
    "Sink",
    "close_stored",
    "hold",
    "perform",
]
