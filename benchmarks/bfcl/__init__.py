"""Tool calling on the local model, scored on the Berkeley Function Calling Leaderboard."""
