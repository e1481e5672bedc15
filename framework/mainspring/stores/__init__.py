"""Where conversations and runs are kept."""

from mainspring.stores.contracts import busy, no_such_run, superseded
from mainspring.stores.in_process import InProcessMemory, InProcessRunStore
from mainspring.stores.run_state import UNFINISHED, CallEntry, child_run_id

__all__ = [
    "UNFINISHED",
    "CallEntry",
    "InProcessMemory",
    "InProcessRunStore",
    "busy",
    "child_run_id",
    "no_such_run",
    "superseded",
]
