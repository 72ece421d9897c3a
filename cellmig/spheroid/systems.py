"""Growth as differential systems in the volume V (µm³) and its growth rate γ (per day), for `solve_ivp`."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from .live import live_fraction

System = Callable[[float, Sequence[float]], list[float]]


def slowing(radius: ArrayLike, *, depth: ArrayLike) -> Array:
    """(r/3λ + 1)F − 1 with the exact F (S.26). Times α + δ, it plays the part of Gompertz's β."""
    return (np.divide(radius, depth) / 3 + 1) * live_fraction(radius, depth=depth) - 1


def live_fraction_system(*, alpha: float, delta: float, depth: float) -> System:
    """The derivatives of (V, γ) for the exact F with constant λ (S.27). Start it from γ = (α + δ)F(r0) − δ."""

    def derivatives(time: float, state: Sequence[float]) -> list[float]:
        volume, rate = state
        radius = np.cbrt(3 * volume / (4 * np.pi))
        return [rate * volume, -(alpha + delta) * float(slowing(radius, depth=depth)) * rate]

    return derivatives


def gompertz_system(*, beta_g: float) -> System:
    """The derivatives of (V, γ) for Gompertz's law (S.29). Start it from γ = α_G."""
    return lambda time, state: [state[1] * state[0], -beta_g * state[1]]
