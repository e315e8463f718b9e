"""LaTeX, TikZ, plots, terminal tables and notebook display."""
