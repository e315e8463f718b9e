"""Whole orders of a static action by the Schwinger–Dyson equation, without a list of diagrams.

⟨φ F⟩ = Δ ⟨∂F/∂φ + F ∂S_int/∂φ⟩: one open leg is joined to another, or to a new vertex. What can
still happen depends only on the network of open legs, so equal networks are continued once. No
vacuum bubble and no symmetry factor appears.
"""
