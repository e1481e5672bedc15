"""The ReAct loop, and what stands around it: memory, approvals, limits and advisors."""
