"""Direct kernel regression. It shares no code with any theory."""
