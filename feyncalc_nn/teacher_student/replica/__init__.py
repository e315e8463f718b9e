"""The replica theory of a Bayesian committee machine."""
