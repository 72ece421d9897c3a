"""The posterior predictive test: could the fitted model have produced these data?"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Array


def standardised(values: Array, simulated: Array, resolution: float) -> Array:
    """Values in standard deviations from the simulations' mean. Differences below `resolution` never count."""
    return (values - simulated.mean(axis=0)) / np.hypot(simulated.std(axis=0), resolution)


def joint_distance(scores: Array, simulated: Array) -> Array:
    """The squared Mahalanobis distance of each row of standardised `scores`, under the simulations' correlations."""
    # Shrinkage makes up for too few simulations, and keeps a direction with no variance from deciding alone.
    shrinkage = 0.02 + 0.2 * simulated.shape[1] / len(simulated)
    covariance = simulated.T @ simulated / len(simulated) + shrinkage * np.eye(simulated.shape[1])
    return np.einsum("ij,ji->i", scores, np.linalg.solve(covariance, scores.T))


def predictive_p_value(discrepancies: Sequence[Array]) -> float:
    """How often a simulation is as extreme as the data, on whichever discrepancy is its worst.

    Each array holds one discrepancy (larger is worse) for held-out simulations, and last for the data.
    """
    values = np.transpose(discrepancies)
    usual, unusual = np.quantile(values, [0.5, 0.97], axis=0)
    worst = ((values - usual) / (unusual - usual + 1e-12)).max(axis=1)
    return float(np.mean(worst >= worst[-1]))
