"""`mainspring eval`: scoring providers and dialects on a file of questions."""
