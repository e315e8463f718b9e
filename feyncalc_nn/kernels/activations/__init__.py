"""Activations, and the Gaussian averages through which they act on a kernel."""
