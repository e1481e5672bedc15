"""One run: its job, the ledger of its calls, the loop, and how it begins and ends."""
