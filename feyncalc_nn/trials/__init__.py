"""Runs seeded trials of any experiment, in parallel and with checkpoints."""
