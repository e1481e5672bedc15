"""Where conversations and runs are kept."""

from mainspring.stores.contracts import busy, no_such_run, superseded
from mainspring.stores.in_process import InProcessMemory, InProcessRunStore
from mainspring.stores.run_state import UNFINISHED, CallEntry, RunRequest, child_run_id

__all__ = [
    "UNFINISHED",
    "CallEntry",
    "InProcessMemory",
    "InProcessRunStore",
    "RunRequest",
    "busy",
    "child_run_id",
    "no_such_run",
    "superseded",
]
