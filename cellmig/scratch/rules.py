"""The rules of the lattice model, as the one table of rates that both kernels take."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array
from ..errors import InputError

# Beyond these a hop rate would be negative, or a crowded cell would leave faster than a lone one.
ADHESION_LIMITS = {"A": (-1 / 3, 1 / 3), "B": (-1 / 3, 1.0)}
DIVISION = 4  # the column of the rate table that follows the four hop rates


def check_model(model: str) -> None:
    """Refuse a model other than A and B."""
    if model not in ADHESION_LIMITS:
        raise InputError(f"The model must be A or B, not {model!r}.")


def hop_weight(model: str, adhesion: ArrayLike, neighbours: ArrayLike) -> Array:
    """w(n): how often a cell with n occupied neighbours hops to an empty site, relative to a lone cell."""
    check_model(model)
    alpha, n = np.asarray(adhesion, float), np.asarray(neighbours)
    return 1 - n * alpha if model == "A" else (1 - alpha) ** n


def diffusivity(motility: ArrayLike, spacing: float) -> Array:
    """A lone cell's diffusivity D = Pm Δ²/4 (µm²/h), from its motility Pm (per hour) and the spacing Δ (µm)."""
    return np.asarray(motility, float) * spacing**2 / 4


def rate_table(model: str, motility: ArrayLike, adhesion: ArrayLike, proliferation: ArrayLike) -> Array:
    """Rates per hour, shape (draws, 5): of hop attempts with 0 to 3 occupied neighbours, then of division attempts.

    An attempt aims at one of the four neighbouring sites, at random, and succeeds if that site is empty.
    """
    check_model(model)
    try:
        values = np.broadcast_arrays(*(np.array(each, float, ndmin=1) for each in (motility, adhesion, proliferation)))
    except ValueError as error:
        raise InputError("motility, adhesion and proliferation must be numbers, or arrays of one length.") from error
    pm, alpha, pp = values
    if pm.ndim > 1:
        raise InputError(f"motility, adhesion and proliferation must be one-dimensional, not of shape {pm.shape}.")
    for name, rate in (("motility", pm), ("proliferation", pp)):
        wrong = ~np.isfinite(rate) | (rate < 0)
        if wrong.any():
            raise InputError(
                f"The {name} is a rate per hour, finite and not negative. It cannot be {rate[wrong][0]:g}."
            )
    low, high = ADHESION_LIMITS[model]
    wrong = ~((alpha >= low) & (alpha <= high))
    if wrong.any():
        raise InputError(f"Model {model} needs an adhesion from {low:.4g} to {high:.4g}, not {alpha[wrong][0]:g}.")
    return np.column_stack([pm[:, None] * hop_weight(model, alpha[:, None], np.arange(DIVISION)), pp])
