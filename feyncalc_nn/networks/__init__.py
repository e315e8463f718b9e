"""Activations and layers as kernel maps, with their derivatives."""
