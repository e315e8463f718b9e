"""Kernels as maps of overlaps, among them those of infinitely wide networks."""
