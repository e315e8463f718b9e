"""Direct simulation: the independent check, which shares no code with the theory."""
