"""The MSRDJ model, and the perturbative, self-consistent, spectral and replica curves."""
