"""Talking to a server over HTTP: one module for each API, and what they share."""
