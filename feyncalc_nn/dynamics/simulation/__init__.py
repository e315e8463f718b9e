"""Direct simulation of the equations. It shares no code with the diagrams."""
