"""A model that runs in this process, with no key and no server."""
