"""`ChatClient`s that wrap another, to keep it up and within its limits."""
