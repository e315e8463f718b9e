"""The few calls that join theory, simulation and results."""
