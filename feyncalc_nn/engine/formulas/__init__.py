"""Closed forms: their shape, their large-size expansions and their evaluation."""
