"""Errors about a growth curve: Gaussian and stationary, with spread σ and correlation exp(−Δt/τ).

Given one error, the next is normal with mean ρ times it and variance σ²(1 − ρ²), where ρ = exp(−Δt/τ). So the
likelihood needs no matrix. Independent errors are the case τ = 0.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..compilation import compiled

RESOLUTION = 0.05  # µm. No reading is finer; without this floor a perfectly smooth curve has unbounded evidence
_VOLUME = 4 / 3 * np.pi / 1e6


class ErrorScale(NamedTuple):
    """A function of the radius on which errors are Gaussian, with its inverse and its derivative."""

    label: str
    unit: str
    of_radius: Callable[[Array], Array]
    to_radius: Callable[[Array], Array]
    slope: Callable[[Array], Array]


SCALES = {
    "radius": ErrorScale("radius", "µm", lambda r: r, lambda y: y, np.ones_like),
    "volume": ErrorScale(
        "volume",
        "10⁻³ mm³",
        lambda r: _VOLUME * r * r * r,
        lambda y: np.cbrt(y / _VOLUME),
        lambda r: 3 * _VOLUME * r**2,
    ),
    "log": ErrorScale("log radius", "", np.log, np.exp, np.reciprocal),
}


def transition(gaps: Array, sigma: Array, tau: Array, floor: float) -> tuple[Array, Array]:
    """ρ and the next error's standard deviation, each of shape (draws, gaps). An infinite gap starts afresh."""
    with np.errstate(divide="ignore"):
        memory = np.exp(np.maximum(gaps * (-1 / tau[:, None]), -300))
    return memory, np.maximum(sigma[:, None] * np.sqrt(1 - memory * memory), floor)


@compiled(fastmath={"contract", "reassoc"})
def log_density(observed: Array, curves: Array, kinds: Array, memory: Array, precision: Array) -> Array:
    """Each curve's Gaussian exponent. Reading i follows a gap of kind `kinds[i]`, a column of the last two arrays."""
    exponents = np.empty(len(curves))
    for row in range(len(curves)):
        total = previous = 0.0
        for index in range(len(observed)):
            error = observed[index] - curves[row, index]
            surprise = (error - memory[row, kinds[index]] * previous) * precision[row, kinds[index]]
            total += surprise * surprise
            previous = error
        exponents[row] = -total / 2 - len(observed) * math.log(2 * math.pi) / 2
    return exponents
