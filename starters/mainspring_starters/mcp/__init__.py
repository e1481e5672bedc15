"""The Model Context Protocol both ways: other servers' tools, and ours as a server."""
