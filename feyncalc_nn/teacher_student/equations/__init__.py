"""Worked derivations as SymPy equations, and their LaTeX."""
