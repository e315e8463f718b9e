"""The perturbation series of a model, and the record of its derivation."""
