"""Indexed tensors, fields, actions, the disorder average and Feynman rules."""
