"""The ReAct loop, and what stands around it: advisors, listeners, approvals and limits."""

from mainspring.agent.agent import MAX_ID_CHARS, RunOptions
from mainspring.agent.delegation import AgentTool
from mainspring.agent.listeners import Listeners
from mainspring.agent.run.closing import CANCELLED, close_stored
from mainspring.agent.run.job import Dispatcher, Job, Runtime, Sink
from mainspring.agent.run.lifecycle import hold, perform
from mainspring.agent.run.streaming import EventStream

__all__ = [
    "CANCELLED",
    "MAX_ID_CHARS",
    "AgentTool",
    "Dispatcher",
    "EventStream",
    "Job",
    "Listeners",
    "RunOptions",
    "Runtime",
    "Sink",
    "close_stored",
    "hold",
    "perform",
]
