"""Declaring beans, checking their graph, and building them."""
