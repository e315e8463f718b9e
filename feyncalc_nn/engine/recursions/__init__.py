"""Routes that sum whole orders without listing their diagrams."""
