"""Tools: declaring them, checking their arguments, and running them."""
