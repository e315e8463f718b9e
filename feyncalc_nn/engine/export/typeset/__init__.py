"""Formulas as LaTeX or plain text: names, products and sums, and line breaks."""
