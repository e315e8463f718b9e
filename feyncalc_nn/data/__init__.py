"""Tasks that can be sampled, file readers and preprocessing."""
