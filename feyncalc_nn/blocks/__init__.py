"""Block-structured tensors: inverse, contraction, closed forms, limits and numbers."""
