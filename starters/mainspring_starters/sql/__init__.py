"""Conversations and runs in SQLite or PostgreSQL."""
