"""Learning a random teacher (Winther 2000)."""
