"""Langevin equations and jump processes: their loop expansion, beside a simulation."""
