"""Bayesian networks of finite width: the term of order 1/n, and the renormalised linear curve."""
