"""`AgentStarter`, which wires the parts of the framework together."""
