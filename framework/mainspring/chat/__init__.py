"""Talking to providers: the client, presets, and the wrappers that keep it up."""
