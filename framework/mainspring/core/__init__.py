"""The vocabulary that every other part shares. Nothing here imports another part."""
