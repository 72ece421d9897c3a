"""The share of a spheroid that is alive. `depth` is λ, the distance in µm over which survival falls by a factor e.

Equation numbers are those of the supplement to Milotti et al. (2012).
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array

SERIES_BELOW = 0.5  # r/λ under which the closed form loses more than two digits
SERIES = np.array([6 * (-1) ** n / math.factorial(n + 3) for n in range(13)])


def sphere_volume(radius: ArrayLike) -> Array:
    """Volume in µm³."""
    return 4 / 3 * np.pi * np.power(radius, 3.0)


def depth_profile(below_surface: ArrayLike, *, depth: ArrayLike) -> Array:
    """Share of the cells that are alive at a distance below the surface (S.4)."""
    return np.exp(-np.divide(below_surface, depth))


def live_fraction(radius: ArrayLike, *, depth: ArrayLike) -> Array:
    """The exact share F of the volume that is alive (S.7), to about 14 digits for every r/λ."""
    x = np.divide(radius, depth)
    large = np.maximum(x, SERIES_BELOW)
    closed = 3 / large * (1 - 2 / large * (1 + np.expm1(-large) / large))
    series = np.polynomial.polynomial.polyval(np.minimum(x, SERIES_BELOW), SERIES)
    return np.where(x < SERIES_BELOW, series, closed)[()]


def live_fraction_series(radius: ArrayLike, *, depth: ArrayLike, terms: int) -> Array:
    """The first `terms` terms of F = 6 Σ (−r/λ)ⁿ/(n + 3)! (S.8, with its signs restored)."""
    return sum((6 * (-np.divide(radius, depth)) ** n / math.factorial(n + 3) for n in range(terms)), np.zeros(()))


def approximate_live_fraction(radius: ArrayLike, *, depth: ArrayLike) -> Array:
    """F = 3λ/(3λ + r) (S.9). With a `variable_depth`, it is S.17."""
    return 3 / (3 + np.divide(radius, depth))


def variable_depth(radius: ArrayLike, *, lambda0: ArrayLike, lambda1: ArrayLike, zeta: ArrayLike) -> Array:
    """λ(r) = λ0 + λ1 exp(−r/ζ) (S.16)."""
    return np.add(lambda0, np.multiply(lambda1, np.exp(-np.divide(radius, zeta))))


def live_volume(radius: ArrayLike, *, depth: ArrayLike, exact: bool = True) -> Array:
    """Live volume in µm³: S.6, or S.10 with the approximate F."""
    return sphere_volume(radius) * (live_fraction if exact else approximate_live_fraction)(radius, depth=depth)


def final_live_fraction(*, alpha: ArrayLike, delta: ArrayLike) -> Array:
    """F∞ = δ/(α + δ), at which births balance losses (S.15). It holds for every form of F."""
    return np.divide(delta, np.add(alpha, delta))


def greenspan_layers(radius: ArrayLike, *, critical_radius: ArrayLike, onset: ArrayLike) -> tuple[Array, Array]:
    """Greenspan's φ and η: the radii within which cells rest and are dead, as shares of the spheroid's.

    A core appears at the `critical_radius` Rc, and the first resting cells at `onset` (Q) times that.
    """
    reach = np.divide(critical_radius, radius) ** 2
    necrotic = np.where(reach < 1, 0.5 - np.sin(np.arcsin(2 * np.minimum(reach, 1) - 1) / 3), 0)
    # φ is the largest root of φ³ − 3m²φ + 2η³.
    m = np.sqrt(np.maximum(1 + 2 * necrotic**3 - np.square(onset) * reach, 0) / 3)
    angle = np.arccos(-(np.minimum(necrotic / np.maximum(m, 1e-300), 1) ** 3))
    return 2 * m * np.cos(angle / 3), necrotic[()]
