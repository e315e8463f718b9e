"""The MSRDJ action of kernel regression, its blocks, and its perturbation series."""
