"""How far simulations lie from the data, for the samplers that accept by distance."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...errors import InputError
from ..priors import Prior

# Takes parameters of shape (draws, parameters), does its own parallel work, and returns (draws, summaries).
Simulator: TypeAlias = Callable[[Array, np.random.Generator], Array]


class Screening(NamedTuple):
    """A simulator, and a cheaper way to learn which of its runs come within a tolerance.

    `distances` takes the parameters, the observed summaries, a tolerance for each time, and a generator. It returns
    what `l1_distances` would, but may stop a run at the first time that it misses, and give 0 for the later ones.
    """

    simulator: Simulator
    distances: Callable[[Array, Array, Array, np.random.Generator], Array]


def as_observed(observed: ArrayLike) -> Array:
    """The data's summaries as one row of finite numbers."""
    values = np.ravel(observed).astype(float)
    if not np.isfinite(values).all():
        raise InputError("The observed summaries hold NaN or infinity. Leave those out, of the simulator's too.")
    return values


def l1_distances(summaries: ArrayLike, observed: ArrayLike, *, times: int = 1) -> Array:
    """The sum of absolute differences at each time, shape (draws, times).

    Each row of `summaries`, like `observed`, holds `times` stretches of equal length, one after the other.
    """
    summaries, observed = np.asarray(summaries, float), as_observed(observed)
    if summaries.ndim != 2 or summaries.shape[1] != observed.size:
        raise InputError(
            f"The simulated summaries have shape {summaries.shape}, but the data have {observed.size} values. "
            f"Summarise both in the same way, so that the shape is (draws, {observed.size})."
        )
    if times < 1 or observed.size % times:
        raise InputError(f"{observed.size} summaries cannot be split evenly between {times} times. Change `times`.")
    return np.abs(summaries - observed).reshape(len(summaries), times, -1).sum(axis=2)


def simulate_checked(simulator: Simulator, prior: Prior, parameters: Array, rng: np.random.Generator) -> Array:
    """The simulator's summaries. NaN raises at once: a comparison would pass it off as a rejection."""
    # Both are copies, since a simulator may write to its argument, or fill the same array at every call.
    summaries = np.array(simulator(parameters.copy(), rng), float)
    if summaries.ndim != 2 or len(summaries) != len(parameters):
        raise InputError(
            f"The simulator returned shape {summaries.shape} for {len(parameters)} draws. "
            "It must return one row of summaries for each draw."
        )
    if not np.isfinite(summaries).all():
        failed = parameters[~np.isfinite(summaries).all(axis=1)]
        raise InputError(
            f"The simulator returned NaN or infinity for {len(failed):,} of {len(parameters):,} draws, first at "
            f"{prior.label(failed[0])}. Make it return numbers there, or narrow the prior to where it works."
        )
    return summaries


def require_variation(values: Array) -> None:
    """Refuse summaries or distances, one row a draw from the prior, that cannot tell any two draws apart."""
    if len(values) > 1 and (values == values[0]).all():
        raise InputError(
            f"The statistic has no variance: all {len(values):,} simulations score the same, so it cannot tell "
            "parameters apart. Choose a statistic that responds to them, or widen the prior."
        )


def as_tolerance(tolerance: ArrayLike, times: int) -> Array:
    """One tolerance for each time, from one for all or one for each."""
    values = np.ravel(tolerance).astype(float)
    if values.size not in (1, times) or not ((values >= 0) & (values < np.inf)).all():
        raise InputError(
            f"Give one tolerance, or one for each of the {times} times, finite and none negative; not {values}."
        )
    return np.broadcast_to(values, times)


def nothing_meets(tolerance: Array, distances: Array) -> InputError:
    """The error for a tolerance that none of these simulations met, with one that some would."""
    excess = np.quantile((distances - tolerance).max(axis=1), 0.01, method="higher")
    given, better = (", ".join(f"{value:.3g}" for value in each) for each in (tolerance, tolerance + excess))
    return InputError(
        f"None of {len(distances):,} simulations came within {given} of the data. Raise the tolerance to about "
        f"{better}, which 1% of them met. If that is far, check that the model can produce these data."
    )
