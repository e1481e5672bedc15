"""Testing agents offline."""

from mainspring.testing.scripted import ScriptedModel, call
from mainspring.testing.store_contract import ChatMemoryContract, RunStoreContract

__all__ = ["ChatMemoryContract", "RunStoreContract", "ScriptedModel", "call"]
