"""Testing agents offline."""

from mainspring.testing.scripted import ScriptedModel, call

__all__ = ["ScriptedModel", "call"]
