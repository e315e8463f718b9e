"""Block-structured tensors, their inverse, and the reducer that sums their indices."""
