"""Listeners watch calls, and cannot change them."""

import logging

from mainspring import ToolCallListener, ToolSucceeded

log = logging.getLogger(__name__)

SLOW_SECONDS = 2.0


class SlowCallWarning(ToolCallListener):
    def on_tool_success(self, event: ToolSucceeded) -> None:
        if event.duration > SLOW_SECONDS:
            log.warning("%s kept the customer waiting for %.1f s", event.call.name, event.duration)
