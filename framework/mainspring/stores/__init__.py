"""Where conversations and runs are kept."""

from mainspring.stores.contracts import TITLE_CHARS, busy, no_such_run, superseded
from mainspring.stores.in_process import InProcessMemory, InProcessRunStore
from mainspring.stores.listing import Place, RunFilter, RunOverview, in_brief
from mainspring.stores.locks import Locks
from mainspring.stores.run_state import UNFINISHED, CallEntry, RunRequest, child_run_id
from mainspring.stores.shortcuts import IndexedMemory, IndexedRunStore, Opening, SharedRunStore

__all__ = [
    "TITLE_CHARS",
    "UNFINISHED",
    "CallEntry",
    "InProcessMemory",
    "InProcessRunStore",
    "IndexedMemory",
    "IndexedRunStore",
    "Locks",
    "Opening",
    "Place",
    "RunFilter",
    "RunOverview",
    "RunRequest",
    "SharedRunStore",
    "busy",
    "child_run_id",
    "in_brief",
    "no_such_run",
    "superseded",
]
