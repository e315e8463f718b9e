"""Small records with every field filled, for the tests of storage and export."""

from feyncalc_nn.curves.comparison import Estimate
from feyncalc_nn.curves.curve import Curve
from feyncalc_nn.curves.scan import Optimum, Scan


def example_curve(**changes):
    fields = {
        "settings": {"task": {"classes": ["cat", "dog"]}, "ridge": 0.5, "observable": "mean"},
        "sizes": [4, 20, 100, 400],
        "theory": {
            "0": [-0.5, -0.83, -0.96, -0.99],
            "1": [-0.49, -0.81, -0.9, -0.7],
            "resummed": [-0.48, -0.8, float("nan"), -0.94],
        },
        "valid": [True, True, False, False],
        "simulation": Estimate([-1 / 2.03, -0.8, -0.93, -0.95], [0.01, 0.02, 0.03, 0.04], 200),
        "limits": {"0": -1.0, "1": -0.6, "exact": -0.97},
        "notes": ("The solver did not converge at D = 100.",),
        "extras": {"counts": [[1, 3], [5, 15], [25, 75], [100, 300]]},
        "pool_error": {"0": [0.001] * 4, "1": [0.002] * 4},
    }
    return Curve(**fields | changes)


def example_scan(**changes):
    fields = {
        "settings": {"size": 100, "observable": "loss"},
        "parameter": "sigma_w2",
        "values": [0.5, 1.0, 2.0],
        "theory": {"1": [0.9, 0.2, 0.3]},
        "valid": [True, False, True],
        "simulation": Estimate([0.91, 0.22, 0.31], [0.01] * 3, 50, interrupted=True),
        "optimum": Optimum(1.25, 0.18, "1", interior=True),
        "critical_gain": 0.785,
    }
    return Scan(**fields | changes)
