"""Talking to models: the client, presets, wire formats, and the wrappers that keep them up."""

from mainspring.models.answers import MAX_CORRECTIONS
from mainspring.models.context_window import ContextWindow
from mainspring.models.middleware.fallback import FallbackChatClient, Route
from mainspring.models.middleware.retry import RetryingChatClient, RetrySettings
from mainspring.models.middleware.throttle import ThrottledChatClient
from mainspring.models.middleware.trimming import TrimmingChatClient
from mainspring.models.presets import PRESETS
from mainspring.models.provider import Connection, ModelProfile, RequestDefaults
from mainspring.models.typed_output import OutputType, output_type
from mainspring.models.wire.faults import fault_of
from mainspring.models.wire.reply import CallDraft
from mainspring.models.wire.requests import with_files_as_text
from mainspring.models.wire.sse import EventDecoder

__all__ = [
    "MAX_CORRECTIONS",
    "PRESETS",
    "CallDraft",
    "Connection",
    "ContextWindow",
    "EventDecoder",
    "FallbackChatClient",
    "ModelProfile",
    "OutputType",
    "RequestDefaults",
    "RetrySettings",
    "RetryingChatClient",
    "Route",
    "ThrottledChatClient",
    "TrimmingChatClient",
    "fault_of",
    "output_type",
    "with_files_as_text",
]
