"""Series at large N: the power of each order and diagram, and the equation of the leading sum."""
