"""Feynman diagrams: enumeration, weights, pruning and translation into contractions."""
