"""`<tool_call>{"name": NAME, "arguments": {…}}</tool_call>`."""

from mainspring.prompted.text_format import closer, opener

FORMATS = [opener(r"<tool_call>|<\|tool_call\|>"), closer(r"</tool_call>")]
