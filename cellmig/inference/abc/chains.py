"""Marjoram's ABC-MCMC: a random walk that moves only when its simulation lands near the data."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from ...arrays import Array
from ...batches import Seed, generator, progress
from ...errors import InputError
from ..priors import Prior
from .distances import (
    Screening,
    Simulator,
    as_observed,
    as_tolerance,
    l1_distances,
    nothing_meets,
    require_variation,
    simulate_checked,
)
from .queue import Queue

_REACH = 2.5  # the proposal's half-width, in posterior standard deviations
_POPULATION = 200  # states accepted in a round of tuning; sets the acceptance rate to about 7% of itself
_TUNING_ROUNDS = 8
_DRAWS_PER_CALL = 3072  # more would keep more cores busy, but waste more simulations when the chains move
_PATIENCE = 20  # a chain is stuck after this many of the waits that the target acceptance implies
_ENOUGH_DRAWS = 200  # effective ones
_SLACK = 1.2  # a round of tuning may need a tolerance this much wider than the last round's

# The distances of simulations at these parameters. Those beyond the limits, if any are given, may be understated.
_Measure = Callable[[Array, Array | None], Array]


@dataclass(frozen=True, eq=False)
class Chains:
    """The `states` after every step, repeats included, shape (chains, steps each, parameters).

    `tolerance` has one value for each time, and `ess` (the effective sample size) and `rhat` one for each parameter.
    """

    states: Array
    tolerance: Array
    acceptance: float
    ess: Array
    rhat: Array
    warnings: list[str]

    @property
    def draws(self) -> Array:
        """All chains' states together, shape (steps, parameters)."""
        return self.states.reshape(-1, self.states.shape[-1])


def abc_mcmc(
    simulator: Simulator | Screening,
    prior: Prior,
    observed: ArrayLike,
    *,
    steps: int = 1_000_000,
    times: int = 1,
    tolerance: ArrayLike | None = None,
    acceptance: float = 0.01,
    chains: int = 64,
    seed: Seed = None,
) -> Chains:
    """Take `steps` steps in all, shared between `chains` chains.

    The summaries are `times` stretches of equal length. A proposal is accepted only if, in each, the sum of absolute
    differences from the data is within the tolerance. Without `tolerance` (one for all times, or one for each), a
    tolerance is tuned so that the share `acceptance` of the steps move. Proposals are uniform in a box shaped like the
    posterior. Tuning also draws the chains' starts from the posterior, so no steps are discarded.
    """
    if not (chains >= 2 and 100 * chains <= steps <= 10**8):
        raise InputError(f"Use 2 or more chains, and 100 steps a chain to 10**8 in all; not {chains} and {steps:,}.")
    if not 0.0005 <= acceptance <= 0.25:
        raise InputError(f"The target acceptance must be from 0.0005 to 0.25, not {acceptance}.")
    rng = generator(seed)

    def measure(parameters: Array, limits: Array | None) -> Array:
        if isinstance(simulator, Screening) and limits is not None:
            return simulator.distances(parameters, as_observed(observed), limits, rng)
        whole = simulator.simulator if isinstance(simulator, Screening) else simulator
        return l1_distances(simulate_checked(whole, prior, parameters, rng), observed, times=times)

    given = None if tolerance is None else as_tolerance(tolerance, times)
    with progress("Running chains", steps) as advance:
        walk, population, weights = _tune(measure, prior, given, acceptance, rng)
        starts = rng.choice(population, chains, p=weights)
        states = _run(walk, starts, -(-steps // chains), acceptance, rng, advance)
    return _diagnose(states, walk.tolerance, prior)


@dataclass(frozen=True)
class _Walk:
    measure: _Measure
    prior: Prior
    box: Array  # its columns are the half-edges of the proposal's box
    tolerance: Array

    def propose(self, states: Array, offsets: Array) -> tuple[Array, Array]:
        """Proposals at `offsets`, from −1 to 1 across the box, and the log of their prior odds against the states."""
        proposals = states + offsets @ self.box.T
        return proposals, self.prior.log_density(proposals) - self.prior.log_density(states)

    def distances(self, proposals: Array, wanted: np.ndarray) -> Array:
        """Distances of the `wanted` proposals. The others are not simulated, and count as infinitely far."""
        distances = np.full((*wanted.shape, self.tolerance.size), np.inf)
        if wanted.any():
            distances[wanted] = self.measure(proposals[wanted], self.tolerance)
        return distances


def _tune(
    measure: _Measure, prior: Prior, given: Array | None, acceptance: float, rng: np.random.Generator
) -> tuple[_Walk, Array, Array]:
    """A walk with its box and tolerance set, and weighted draws from its posterior, by population Monte Carlo.

    Each round steps away from the last round's draws, and sets the tolerance that `acceptance` of those steps meet.
    """
    trials = round(_POPULATION / acceptance)
    proposals = prior.sample(trials, rng)
    distances = measure(proposals, None)
    floor = np.zeros(distances.shape[1]) if given is None else given
    excess = (distances - floor).max(axis=1)
    require_variation(excess)
    level = max(np.quantile(excess, acceptance, method="higher"), 0)
    population = proposals[excess <= level][:_POPULATION]
    weights = np.full(len(population), 1 / len(population))
    for _ in range(_TUNING_ROUNDS):
        box = _REACH * np.linalg.cholesky(np.atleast_2d(np.cov(population.T, aweights=weights)))
        walk = _Walk(measure, prior, box, floor + _SLACK * level)
        parents = rng.choice(population, trials, p=weights)
        proposals, log_odds = walk.propose(parents, rng.uniform(-1, 1, parents.shape))
        distances = walk.distances(proposals, log_odds > -np.inf)
        excess = (distances - floor).max(axis=1)
        passes_prior = np.log(rng.random(trials)) < log_odds
        previous, level = (
            level,
            max(np.quantile(np.where(passes_prior, excess, np.inf), acceptance, method="higher"), 0),
        )
        if level == np.inf:
            raise InputError("The prior alone rejects too many steps. Lower the target acceptance.")
        near = np.flatnonzero(excess <= level)[: 5 * _POPULATION]
        weights = _importance(proposals[near], population, weights, walk)
        population = proposals[near]
        if level >= 0.95 * previous:
            break
    if given is None:
        return _Walk(measure, prior, box, floor + level), population, weights
    meets = excess[near] <= 0
    if not meets.any():
        raise nothing_meets(given, distances[np.isfinite(excess)])
    return replace(walk, tolerance=given), population[meets], weights[meets] / weights[meets].sum()


def _importance(accepted: Array, parents: Array, weights: Array, walk: _Walk) -> Array:
    """Weights that turn proposals, accepted from weighted `parents`, into posterior draws."""
    offsets = (accepted[:, None] - parents) @ np.linalg.inv(walk.box).T
    log_weights = walk.prior.log_density(accepted) - np.log((np.abs(offsets) <= 1 + 1e-9).all(axis=2) @ weights)
    ratios = np.exp(log_weights - log_weights.max())
    return ratios / ratios.sum()


def _run(
    walk: _Walk, starts: Array, length: int, acceptance: float, rng: np.random.Generator, advance: Callable[[int], None]
) -> Array:
    """The chains' states, shape (chains, length, parameters)."""
    (chains, size), depth = starts.shape, min(round(3 / acceptance), -(-3 * _DRAWS_PER_CALL // len(starts)))
    states = np.empty((chains, length, size))
    current, taken, idle, moves = starts, np.zeros(chains, int), np.zeros(chains, int), 0
    each, places = np.arange(chains), np.arange(depth)
    queue = Queue.fresh(chains, depth, size, rng)
    while (taken < length).any():
        proposals, log_odds = walk.propose(current[:, None], queue.offsets)
        # The prior's test comes first, since a proposal that fails it needs no simulation.
        allowed = (queue.thresholds < log_odds) & (taken[:, None] + places < length)
        wanted = queue.to_simulate(allowed, _DRAWS_PER_CALL)
        queue.misses[wanted] = (walk.distances(proposals, wanted)[wanted] - walk.tolerance).max(axis=1)

        stops = allowed & ~(queue.misses > 0)  # at an acceptance, or at a step that is still to be simulated
        first = stops.argmax(axis=1)
        stays = np.where(stops.any(axis=1), first, np.minimum(depth, length - taken))
        moved = stops[each, first] & (queue.misses[each, first] <= 0)
        previous, current = current, np.where(moved[:, None], proposals[each, first], current)
        for chain, (start, stay) in enumerate(zip(taken, stays, strict=True)):
            states[chain, start : start + stay] = previous[chain]
        states[moved, (taken + stays)[moved]] = current[moved]
        taken, idle, moves = taken + stays + moved, np.where(moved, 0, idle + stays), moves + moved.sum()
        advance(int(stays.sum() + moved.sum()))

        queue = queue.advanced(stays, moved, rng)
        if np.median(idle) >= (patience := min(_PATIENCE / acceptance, length)):
            raise InputError(
                f"The chains are stuck: half have not moved in {patience:,.0f} steps, and only {moves:,} of "
                f"{taken.sum():,} steps were accepted. Raise the tolerance, or leave it out to have it tuned; "
                "if the chains are short, take more steps."
            )
    return states


def _diagnose(states: Array, tolerance: Array, prior: Prior) -> Chains:
    from arviz_stats.base import array_stats

    moved = (np.diff(states, axis=1) != 0).any(axis=2)
    # Several looks at each stay lose nothing, and spare ranking a million repeats.
    thinned = np.moveaxis(states[:, :: max(1, int(0.1 / moved.mean()))], 2, 0)
    rhat = array_stats.rhat(thinned)
    # End to end: side by side, many short chains never show their correlation dying out, which understates the size.
    ess = array_stats.ess(thinned.reshape(len(thinned), 1, -1), method="mean")
    # Many short chains differ by chance alone: each half of one holds only so many independent draws.
    by_chance = np.sqrt(1 + 2 * len(states) / np.maximum(ess, _ENOUGH_DRAWS))
    warnings = [
        f"The chains disagree about {name} (R-hat {disagreement:.2f}, effective sample size {size:.0f}). "
        "Take more steps, or raise the tolerance or the target acceptance."
        for name, size, disagreement, usual in zip(prior.names, ess, rhat, by_chance, strict=True)
        if not (disagreement <= 1.05 * usual and size >= _ENOUGH_DRAWS)
    ]
    if frozen := int((~moved.any(axis=1)).sum()):
        warnings.append(f"{frozen} of {len(states)} chains never moved. Take more steps, or raise the tolerance.")
    return Chains(states, tolerance, float(moved.mean()), ess, rhat, warnings)
