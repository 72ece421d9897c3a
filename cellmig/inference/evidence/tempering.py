"""Del Moral's sequential Monte Carlo sampler on the power posteriors, and thermodynamic integration along it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import integrate

from ...arrays import Array
from ...batches import Seed, generator
from ...errors import InputError
from ..mixture import Mixture, resample
from ..priors import Prior
from .target import LogLikelihood, Ridge, Target, Weighed

_SURVIVORS = 0.5  # the share of the particles that a change of temperature must leave effective
_MOST_TEMPERATURES = 1000
_MOST_MOVES = 5
_SHORTEST_STEP = 1e-3  # of the temperature; a cliff in the likelihood would ask for ever shorter ones
_MOST_FIRST_DRAWS = 1_000_000


@dataclass(frozen=True)
class Tempering:
    """A run from the prior (β = 0) to the posterior (β = 1).

    `scheduled` marks the `temperatures` β = (i/N)^c, where c is `power`. The sampler adds others where a step would
    be too long. `log_likelihoods` has shape (temperatures, particles). `scores` are the last particles, in the prior's
    standard-normal coordinates. `log_ratios` holds ln mean(L^Δβ) for each step.
    """

    temperatures: Array
    scheduled: NDArray[np.bool_]
    power: float
    log_likelihoods: Array
    scores: Array
    log_ratios: Array

    @property
    def mean_log_likelihood(self) -> Array:
        """The integrand E_β[ln L] at each temperature."""
        return self.log_likelihoods.mean(axis=1)

    def trapezoid(self) -> float:
        """ln Z by the trapezoid rule on the schedule. Under a broad prior it can be wrong by any amount."""
        return float(integrate.trapezoid(self.mean_log_likelihood[self.scheduled], self.temperatures[self.scheduled]))

    def simpson(self) -> float:
        """ln Z by Simpson's rule in i/N, in which the schedule is even. It is no safer than `trapezoid`."""
        even = self.temperatures[self.scheduled] ** (1 / self.power)
        integrand = self.mean_log_likelihood[self.scheduled] * self.power * even ** (self.power - 1)
        return float(integrate.simpson(integrand, x=even))

    def integral(self) -> float:
        """ln Z by the thermodynamic integral, with no error of quadrature.

        Reweighting the particles gives E_β[ln L] between two temperatures, and that curve integrates exactly to
        ln mean(L^Δβ). An absurd particle adds nothing to this mean, where it would swamp a mean of ln L.
        """
        return float(self.log_ratios.sum())


def tempered_smc(
    log_likelihood: LogLikelihood,
    prior: Prior,
    *,
    particles: int = 1000,
    steps: int = 40,
    power: float = 4,
    ridge: Ridge | None = None,
    seed: Seed = None,
) -> Tempering:
    """Carry particles through prior × L^β for β = (i/N)^c. At each, reweight, resample, then move.

    N is `steps`, and c is `power`. `log_likelihood` and `ridge` are as in `estimate_evidence`.
    """
    rng, target = generator(seed), Target(log_likelihood, prior, ridge)
    points, state = _first_draws(target, particles, rng)
    schedule = np.linspace(0, 1, steps + 1) ** power
    temperatures, history, log_ratios = [0.0], [state.log_likelihood[:particles]], []
    while temperatures[-1] < 1:
        if len(temperatures) > steps + _MOST_TEMPERATURES:
            raise InputError("The sampler cannot reach the posterior: the prior is far from the data.")
        now, values = temperatures[-1], state.log_likelihood
        temperatures.append(_next_temperature(values, now, schedule[np.searchsorted(schedule, now, side="right")]))
        weights = _weights(values, temperatures[-1] - now)
        log_ratios.append((temperatures[-1] - now) * values.max() + np.log(weights.mean()))
        chosen = resample(weights, particles, rng)
        points, state = points[chosen], Weighed(*(each[chosen] for each in state))
        _move(target, points, state, temperatures[-1], rng)
        history.append(state.log_likelihood)
    scheduled, scores = np.isin(temperatures, schedule), target.scores(points)
    return Tempering(np.array(temperatures), scheduled, power, np.array(history), scores, np.array(log_ratios))


def effective_size(weights: Array) -> float:
    """The number of equally weighted draws that these weights are worth."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _first_draws(target: Target, particles: int, rng: np.random.Generator) -> tuple[Array, Weighed]:
    """Draws from the prior. While nearly all share the lowest likelihood they point nowhere, so more are taken."""
    points, state = target.draw(particles, rng)
    while len(_above_floor(state.log_likelihood)) < particles // 10 and len(points) < _MOST_FIRST_DRAWS:
        more, weighed = target.draw(min(len(points), _MOST_FIRST_DRAWS - len(points)), rng)
        points, state = np.vstack([points, more]), Weighed.joined([state, weighed])
    if np.isinf(state.log_likelihood).all():
        raise InputError(
            f"The data are impossible under all of {len(points):,} draws from the prior. Change the prior."
        )
    return points, state


def _above_floor(values: Array) -> Array:
    """All but the lowest value, which may stand for "impossible", as −1e30 often does."""
    return values[values > values.min()]


def _weights(values: Array, step: float) -> Array:
    return np.exp(step * (values - values.max()))


def _next_temperature(values: Array, now: float, goal: float) -> float:
    possible = _above_floor(values)
    while len(possible) and goal > now * (1 + _SHORTEST_STEP):
        if effective_size(_weights(possible, goal - now)) >= _SURVIVORS * len(possible):
            break
        goal = now + 0.7 * (goal - now)
    return goal


def _move(target: Target, points: Array, state: Weighed, temperature: float, rng: np.random.Generator) -> None:
    """Metropolis–Hastings, in place, until most particles have jumped. Jumps cross modes; short steps explore."""
    count, dimensions = points.shape

    def offer(trial: Array, log_ratio: Array | float) -> NDArray[np.intp]:
        found = target.weigh(trial)
        gain = temperature * (found.log_likelihood - state.log_likelihood) + found.log_prior - state.log_prior
        accepted = np.flatnonzero(gain + log_ratio > -rng.standard_exponential(count))
        for old, new in zip((points, *state), (trial, *found), strict=True):
            old[accepted] = new[accepted]
        return accepted

    # Each half jumps by a mixture fitted to the other. Its own would favour where it already is, and bias ln Z.
    halves = (slice(0, count // 2), slice(count // 2, count))
    components = int(np.clip(count // (20 * dimensions), 1, 10))
    mixtures: dict[int, Mixture] = {}
    jumped = np.zeros(count, bool)
    for _ in range(_MOST_MOVES):
        # The likeliest particles weigh most: they sit in the narrow places that the next temperature will favour.
        weights = np.empty(count)
        weights[np.argsort(-state.log_likelihood)] = 1 / (np.arange(count) / count + 0.1)
        trial, log_ratio = np.empty_like(points), np.empty(count)
        for side, (half, other) in enumerate((halves, halves[::-1])):
            mixtures[side] = mixture = (
                mixtures[side].refit(points[other], weights[other], steps=2)
                if side in mixtures
                else Mixture.fit(points[other], weights[other], components, rng)
            )
            trial[half] = mixture.sample(len(points[half]), rng)
            log_ratio[half] = mixture.log_density(points[half]) - mixture.log_density(trial[half])
        jumped[offer(trial, log_ratio)] = True
        lengths = 2.38 / np.sqrt(2 * dimensions) * 10 ** rng.uniform(-1, 0, (count, 1))
        offer(points + lengths * (points[rng.permutation(count)] - points[rng.permutation(count)]), 0.0)
        if jumped.mean() > 0.6:
            return
