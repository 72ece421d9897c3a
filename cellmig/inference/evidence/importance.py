"""The evidence Z = ∫ L(θ) p(θ) dθ with its error, for any batch log-likelihood.

Tempered SMC finds the posterior. A mixture then learns its shape, and importance sampling from that mixture gives Z.
Those last draws are independent and played no part in the learning, so their scatter is an honest error.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ...batches import Seed, generator, serial_linear_algebra
from ...errors import InputError
from ..mixture import Mixture, resample
from ..priors import SURE_SCORE, Prior
from .scouting import missed_modes
from .target import LogLikelihood, Ridge, Target
from .tempering import Tempering, effective_size, tempered_smc

_LARGEST_GAP = 1.0  # nats between the two estimates; the thermodynamic one scatters by a few tenths
_BATCH = 4000
_SCOUTS = 200_000
_LEARNING_ROUNDS = 6


@dataclass(frozen=True)
class Evidence:
    """ln Z as `value` ± `error` (one standard deviation), and the weighted posterior draws behind it.

    `scores` are the draws in the prior's standard-normal coordinates, and `weights` sum to 1. `doubt` says why the
    value should not be trusted, and is None if there is no such reason.
    """

    value: float
    error: float
    doubt: str | None
    tempering: Tempering
    prior: Prior
    scores: Array
    weights: Array

    @property
    def thermodynamic(self) -> float:
        """ln Z by thermodynamic integration, which is a rougher estimate and a check on `value`."""
        return self.tempering.integral()

    def sample(self, draws: int, seed: Seed = None) -> Array:
        """Equally weighted posterior draws, shape (draws, parameters)."""
        rng = generator(seed)
        return self.prior.from_normal(self.scores[rng.permutation(resample(self.weights, draws, rng))])

    def under_prior(self, *, shift: Mapping[str, float] = {}, stretch: Mapping[str, float] = {}) -> float:
        """ln Z had these parameters' priors been shifted, or stretched, in units of their own spread.

        The draws are reweighted, so this holds for shifts up to about 1 and stretches up to about 2.
        """
        log_ratio = np.zeros(len(self.scores))
        for name, scores in zip(self.prior.names, self.scores.T, strict=True):
            if name in shift or name in stretch:
                width = stretch.get(name, 1.0)
                log_ratio += (scores**2 - ((scores - shift.get(name, 0.0)) / width) ** 2) / 2 - np.log(width)
        return self.value + float(np.log(self.weights @ np.exp(log_ratio - log_ratio.max())) + log_ratio.max())

    def against_prior(self) -> dict[str, tuple[float, float]]:
        """Each parameter's posterior mean and spread, in the coordinates in which its prior has 0 and 1."""
        means = self.weights @ self.scores
        spreads = np.sqrt(self.weights @ (self.scores - means) ** 2)
        return dict(zip(self.prior.names, zip(means.tolist(), spreads.tolist(), strict=True), strict=True))


def estimate_evidence(
    log_likelihood: LogLikelihood,
    prior: Prior,
    *,
    target_error: float = 0.02,
    widened: Collection[str] = (),
    ridge: Ridge | None = None,
    scouts: int | None = None,
    particles: int | None = None,
    seed: Seed = None,
) -> Evidence:
    """Estimate ln Z to about `target_error`. If that fails, try again with more effort, then say so in `doubt`.

    `log_likelihood` maps parameters of shape (draws, parameters) to shape (draws,). Minus infinity rules a draw out,
    and NaN raises. The draws also cover the posterior under priors twice as wide for the parameters in `widened`,
    which `Evidence.under_prior` needs if it is to stretch them.

    If the parameters are positive and the posterior is thin, give a `ridge`. It maps their logarithms to an array of
    that shape. For some columns this holds the logarithm that the other columns call for, up to a constant, and for
    those others 0. Where the logarithms lie along a straight line, `numpy.zeros_like` will do.

    `scouts` draws from the prior look for narrow modes. One whose slopes cover less than about 5 / `scouts` of the
    prior can be missed, with no doubt raised. The default is 200,000, or 0 with a `ridge`, which says where the
    posterior lies. With 0 the likelihood is called for about a tenth as many draws.

    Tempering carries 1,000 `particles`, or 20 for each pair of parameters. Fewer serve if most are nearly independent.
    """
    scouts = (_SCOUTS if ridge is None else 0) if scouts is None else scouts
    if not 1e-4 <= target_error < np.inf:
        raise InputError(f"The target error must be 0.0001 or more, not {target_error}.")
    if not 0 <= scouts <= 10**7:
        raise InputError(f"The number of scouts must be from 0 to 10,000,000, not {scouts:,}.")
    rng, target = generator(seed), Target(log_likelihood, prior, ridge)
    wide = np.isin(prior.names, list(widened))
    particles = particles or max(1000, 20 * len(prior.names) ** 2)  # the mixtures' unknowns grow as the square
    with serial_linear_algebra():
        for effort, steps in ((1, 8), (2, 40)):
            tempering = tempered_smc(
                log_likelihood, prior, particles=particles * effort, steps=steps, ridge=ridge, seed=rng
            )
            points = target.coordinates(tempering.scores)
            proposal = Mixture.fit(points, np.ones(len(points)), 16 + 8 * effort, rng)
            if scouts:
                proposal = missed_modes(target, points, proposal, tempering.integral(), scouts, rng)
            scores, log_weights = _importance_sample(target, points, proposal, wide, target_error, effort, rng)
            value, error, weights = _summarise(log_weights)
            doubt = _off_the_prior(prior, scores, weights) or _doubt(value, error, tempering.integral(), target_error)
            if doubt is None:
                break
    kept = weights > 1e-12 / len(weights)
    return Evidence(value, error, doubt, tempering, prior, scores[kept], weights[kept])


def _importance_sample(
    target: Target,
    points: Array,
    proposal: Mixture,
    wide: NDArray[np.bool_],
    target_error: float,
    effort: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Refit the proposal to the particles' `points` and its own weighted draws, then draw the sample that counts."""
    worth, batch = np.full(len(points), 0.25), _BATCH * effort
    draws, most = batch, 10 * batch * max(1, (0.02 / target_error) ** 2)
    for round_number in range(_LEARNING_ROUNDS + 3):
        drawn = proposal.sample(draws, rng)
        scores, log_weights = target.scores(drawn), target.weigh(drawn).log_density - proposal.log_density(drawn)
        if np.isinf(log_weights).all():
            raise InputError("The data are possible only on a set too thin to sample. Give the likelihood some width.")
        error = _summarise(log_weights)[1]
        if draws > batch and error < 1.5 * target_error:
            break
        # Each round counts for what it is worth, so that a poor one cannot undo the others.
        weights = _tamed(log_weights)
        blend = 0.75 * weights + 0.25 * _tamed(log_weights + 3 / 8 * (scores[:, wide] ** 2).sum(axis=1))
        points, worth = np.concatenate([points, drawn]), np.concatenate([worth, blend * effective_size(blend)])
        chosen, counts = np.unique(resample(worth, 2 * batch, rng), return_counts=True)
        proposal = proposal.refit(points[chosen], counts.astype(float), steps=3)
        if draws > batch or round_number + 1 >= _LEARNING_ROUNDS or effective_size(weights) > 0.35 * draws:
            draws = int(np.clip(2 * draws * (error / target_error) ** 2, 3 * batch, most))
    return scores, log_weights


def _summarise(log_weights: Array) -> tuple[float, float, Array]:
    weights = np.exp(log_weights - log_weights.max())
    mean = weights.mean()
    error = weights.std() / mean / np.sqrt(len(weights))
    return float(log_weights.max() + np.log(mean)), float(error), weights / weights.sum()


def _tamed(log_weights: Array) -> Array:
    """Weights that sum to 1, capped so that no single draw captures a component."""
    weights = np.exp(log_weights - log_weights.max())
    weights = np.minimum(weights, np.partition(weights, -20)[-20] or 1)
    return weights / weights.sum()


def _off_the_prior(prior: Prior, scores: Array, weights: Array) -> str | None:
    """Far enough into a tail, scores no longer move the parameter, and the likelihood seems flat."""
    far = (np.abs(scores) > SURE_SCORE).any(axis=1)
    if weights[far].sum() < 0.01:
        return None
    stuck = (prior.from_normal(scores[far]) == prior.from_normal(1.01 * scores[far])).T @ weights[far]
    if stuck.max() < 0.01:
        return None
    return f"the data put {prior.names[stuck.argmax()]} further into its prior's tail than can be followed"


def _doubt(value: float, error: float, thermodynamic: float, target_error: float) -> str | None:
    if error > 2.5 * max(target_error, 0.02):
        return f"a few draws carry the estimate, so its error may well exceed the stated {error:.2f}"
    if abs(value - thermodynamic) > _LARGEST_GAP:
        return f"importance sampling gives {value:.1f}, but thermodynamic integration gives {thermodynamic:.1f}"
    return None
