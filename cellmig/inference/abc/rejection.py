"""Rejection ABC: draw from the prior, simulate, and keep what lands near the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...batches import Seed, generator, progress
from ...errors import InputError
from ..priors import Prior
from .distances import Simulator, as_tolerance, l1_distances, nothing_meets, require_variation, simulate_checked

_DRAWS_PER_CALL = 16_384  # only distances outlive a call, so memory does not grow with the number of summaries
_PATIENCE = 100_000


@dataclass(frozen=True, eq=False)
class Accepted:
    """The `draws` that were kept, shape (kept, parameters), the `tolerance` at each time, and the share kept."""

    draws: Array
    tolerance: Array
    acceptance: float


def abc_rejection(
    simulator: Simulator,
    prior: Prior,
    observed: ArrayLike,
    *,
    draws: int = 10_000,
    keep: int | None = None,
    tolerance: ArrayLike | None = None,
    times: int = 1,
    seed: Seed = None,
) -> Accepted:
    """Simulate `draws` times from the prior. Keep the `keep` nearest the data, or all within `tolerance`.

    Distance is the sum of absolute differences. With `times`, the summaries are that many stretches of equal length,
    and each must come within the tolerance, which may differ between them.
    """
    _check_rule(draws, keep, tolerance)
    limits = None if tolerance is None else as_tolerance(tolerance, times)
    rng = generator(seed)
    parameters = prior.sample(draws, rng)
    distances = np.empty((draws, times))
    any_met = False
    with progress("Simulating", draws) as advance:
        for start in range(0, draws, _DRAWS_PER_CALL):
            stop = min(start + _DRAWS_PER_CALL, draws)
            summaries = simulate_checked(simulator, prior, parameters[start:stop], rng)
            distances[start:stop] = l1_distances(summaries, observed, times=times)
            if start == 0:
                require_variation(summaries)
            if limits is not None and not any_met:
                any_met = bool((distances[start:stop] <= limits).all(axis=1).any())
                if not any_met and stop >= max(_PATIENCE, draws / 20):  # the rest would yield a handful at best
                    raise nothing_meets(limits, distances[:stop])
            advance(stop - start)
    return accept(parameters, distances, keep=keep, tolerance=tolerance)


def accept(
    parameters: Array, distances: Array, *, keep: int | None = None, tolerance: ArrayLike | None = None
) -> Accepted:
    """The last step of `abc_rejection`, for a table of simulations that serves several data sets or statistics.

    `distances` has shape (draws, times), as from `l1_distances`. A draw is as near as it is at its worst time.
    """
    _check_rule(len(parameters), keep, tolerance)
    times = distances.shape[1]
    if tolerance is None:
        worst = distances.max(axis=1)
        require_variation(worst)
        kept = np.argsort(worst, kind="stable")[:keep]
        limits = as_tolerance(worst[kept[-1]], times)
    else:
        require_variation(distances)
        limits = as_tolerance(tolerance, times)
        kept = np.flatnonzero((distances <= limits).all(axis=1))
        if not kept.size:
            raise nothing_meets(limits, distances)
    return Accepted(parameters[kept], limits, kept.size / len(parameters))


def _check_rule(draws: int, keep: int | None, tolerance: ArrayLike | None) -> None:
    if (keep is None) == (tolerance is None):
        raise InputError("Give either `keep`, the number of nearest draws to accept, or `tolerance`.")
    if not 2 <= draws <= 10**8:
        raise InputError(f"The number of draws must be from 2 to 100,000,000, not {draws:,}.")
    if keep is not None and not 1 <= keep <= draws:
        raise InputError(f"`keep` must be from 1 to the number of draws, {draws:,}, not {keep:,}.")
