"""A kernel's spectrum, and the learning curve of a Gaussian process."""
