"""Preprocessing of a pool, done in place so that a large pool is held only once."""

import numpy as np

from feyncalc_nn._arrays import Floats, Indices
from feyncalc_nn.errors import InputError

METHODS = ("none", "centre", "standardise", "sphere")


def record(method: str, points: int) -> dict[str, str | None]:
    """The method, and what its means and scales were computed from, for a result's settings."""
    every = f"all {points} points of the chosen classes, training and test alike"
    fitted_on = {"none": None, "sphere": "each point alone"}.get(method, every)
    return {"preprocess": method, "preprocess_fitted_on": fitted_on}


def _refuse_zero_points(lengths: Floats, rows: Indices) -> None:
    if not lengths.all():
        raise InputError(
            f"preprocess 'sphere' cannot scale point {rows[np.argmin(lengths)]} "
            "(counted from 0), because it is zero"
        )


def _largest(inputs: Floats, axis: int) -> Floats:
    return np.maximum(inputs.max(axis=axis), -inputs.min(axis=axis))


def preprocess_inputs(inputs: Floats, method: str, rows: Indices) -> None:
    """Apply a method to the rows x of ``inputs``; ``rows`` are the user's numbers for them.

    centre is x − ⟨x⟩. standardise also scales each feature to variance 1, and leaves a constant
    one at 0. sphere scales each point to x·x = N_dim, without centring.
    """
    if method in ("centre", "standardise"):
        # This shift makes a constant feature exactly 0. Its mean alone would leave a rounding
        # error, which standardising would then blow up to ±1.
        inputs -= inputs[0].copy()
        inputs -= inputs.mean(axis=0)
    if method == "standardise":
        _scale_to_unit_mean_square(inputs.T)
    if method == "sphere":
        _refuse_zero_points(_largest(inputs, axis=1), rows)
        _scale_to_unit_mean_square(inputs)


def _scale_to_unit_mean_square(vectors: Floats) -> None:
    """Scale each row, leaving a row of zeros as it is."""
    largest = _largest(vectors, axis=1)
    # Dividing by the largest entry first keeps the squares of tiny values from underflowing.
    vectors /= np.where(largest > 0, largest, 1)[:, None]
    mean_square = np.einsum("ij,ij->i", vectors, vectors) / vectors.shape[1]
    vectors /= np.sqrt(np.where(largest > 0, mean_square, 1))[:, None]


def preprocess_gram(gram: Floats, method: str, rows: Indices) -> None:
    """Change the overlaps as ``preprocess_inputs`` would change the inputs behind them."""
    if method == "standardise":
        raise InputError(
            "preprocess 'standardise' needs the features, which a Gram matrix does not hold; "
            "use centre or sphere"
        )
    # Both work row by row on symmetric expressions, so the matrix stays exactly symmetric.
    if method == "centre":
        shifts = gram.mean(axis=1) - gram.mean() / 2
        for row, shift in zip(gram, shifts, strict=True):
            row -= shift + shifts
        np.fill_diagonal(gram, np.maximum(gram.diagonal(), 0))
    if method == "sphere":
        lengths = np.sqrt(gram.diagonal())
        _refuse_zero_points(lengths, rows)
        for row, length in zip(gram, lengths, strict=True):
            row /= length * lengths
        np.fill_diagonal(gram, 1)
