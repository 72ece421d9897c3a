"""What an experiment will teach, before it is run.

Summaries that add up many cells or replicates are nearly Gaussian, and nearly linear in the parameters over the width
of a posterior. The likelihood is then a Gaussian whose precision is the Fisher information, which replicates only
multiply. No kernel or grid limits how precise a posterior can be shown to be.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special, stats

from ..arrays import Array
from .abc.distances import Simulator, simulate_checked
from .priors import Prior

_SIGNAL = 1.5  # a step should move the summaries by this many of their own standard deviations
_ROWS, _RUNS_PER_SUMMARY = 512, 8  # runs in one call of the simulator, and at each truth
_FAINT, _CLOSER_LOOK = 0.15, 8  # information along a step below which a truth gets this many times the runs
_OUTCOMES, _DRAWS = 8, 256  # experiments imagined at each truth, and draws from each one's posterior


class Scale(NamedTuple):
    """How to vary a parameter: by at most `reach`, from `low` to `high`. If `logarithmic`, these are of its log."""

    reach: float
    low: float = -np.inf
    high: float = np.inf
    logarithmic: bool = False


class Forecast(NamedTuple):
    """Posteriors that an experiment might give. `draws` has shape (truths, outcomes, draws, parameters)."""

    gain: Array  # nats, at each truth
    draws: Array
    weights: Array

    def width(self, values: Array) -> Array:
        """The expected posterior standard deviation, at each truth, of a quantity computed from `draws`."""
        deviations = values - np.sum(self.weights * values, axis=2, keepdims=True)
        return np.sqrt(np.sum(self.weights * deviations**2, axis=2)).mean(axis=1)


@dataclass(frozen=True, eq=False)
class Belief:
    """What is known before the experiment, as a Gaussian in the standard-normal scores of `prior`.

    `scales` has one entry for each parameter. Truths and information are on those scales.
    """

    prior: Prior
    scales: Sequence[Scale]
    mean: Array
    covariance: Array

    @classmethod
    def build(cls, prior: Prior, scales: Sequence[Scale], pilot: Array | None = None) -> Self:
        """The prior alone, or the posterior draws of a `pilot` experiment under it, shape (draws, parameters)."""
        if pilot is None:
            return cls(prior, scales, np.zeros(len(scales)), np.eye(len(scales)))
        scores = prior.to_normal(pilot).clip(-5, 5)  # a draw on a limit has an infinite score
        return cls(prior, scales, scores.mean(axis=0), np.cov(scores.T) + 1e-8 * np.eye(len(scales)))

    def truths(self, count: int, rng: np.random.Generator) -> Array:
        """Values that the truth may have, spread more evenly than at random. `count` is a power of 2."""
        scores = self.mean + _even_normals(count, len(self.mean), rng) @ np.linalg.cholesky(self.covariance).T
        return self.points(self.prior.from_normal(scores))

    def points(self, parameters: Array) -> Array:
        """The points on the scales at which these parameters lie."""
        points = parameters.copy()
        points[..., self._logarithmic] = np.log(parameters[..., self._logarithmic])
        return points

    def parameters(self, points: Array) -> Array:
        """The parameters at points on the scales."""
        parameters = points.copy()
        parameters[..., self._logarithmic] = np.exp(points[..., self._logarithmic])
        return parameters

    def information(self, simulator: Simulator, truths: Array, rng: np.random.Generator) -> Array:
        """The Fisher information in one simulation, at each truth: shape (truths, parameters, parameters).

        It is JᵀΣ⁻¹J, where J is the slope of the summaries' mean and Σ their covariance. A first, small set of runs
        finds steps for the slope that are long enough to show above the noise, and no longer.
        """
        reach, low, high, _ = np.array(self.scales, float).T
        size = len(reach)

        def simulate(truth: Array, steps: Array, calls: int) -> Array:
            # A call holds both ends of every step, so that noise which its rows share cancels from the slopes.
            margin = np.abs(steps * reach).max(axis=0)
            ends = truth.clip(low + margin, high - margin) + np.stack([steps, -steps], axis=1) * reach
            points = np.tile(self.parameters(ends.clip(low, high)).reshape(-1, size), (_ROWS // (2 * size), 1))
            tables = np.array([simulate_checked(simulator, self.prior, points, rng) for _ in range(calls)])
            return tables.reshape(calls, -1, size, 2, tables.shape[-1])

        summaries = simulate_checked(simulator, self.prior, self.parameters(truths[:1]), rng).shape[1]
        calls = max(3, -(-_RUNS_PER_SUMMARY * summaries // _ROWS))
        noise = size * np.sqrt(2 * summaries) / (_CLOSER_LOOK * calls * _ROWS)
        roots = []
        for truth in truths:
            strengths, directions = np.linalg.eigh(4 * _along_steps(simulate(truth, np.eye(size) / 2, calls - 1)))
            steps = directions.T / np.sqrt(np.maximum(strengths / _SIGNAL**2, 1))[:, None]
            strengths, directions = np.linalg.eigh(_along_steps(simulate(truth, steps, calls)))
            if strengths[0] < _FAINT:  # many replicates would magnify the noise in this direction
                strengths, directions = np.linalg.eigh(_along_steps(simulate(truth, steps, _CLOSER_LOOK * calls)))
            root = np.linalg.solve(steps, directions * np.sqrt(strengths.clip(min=0)))
            # A parameter that shows no more than noise is left out, or its chance slopes would blur the others.
            roots.append(root * ((np.sum(root**2, axis=1) > 2 * noise) / reach)[:, None])
        return np.array([root @ root.T for root in roots])

    def forecast(self, truths: Array, information: Array, rng: np.random.Generator) -> Forecast:
        """Imagine outcomes at each truth, and find their posteriors by importance sampling."""
        size = len(self.scales)
        sample = self.truths(1024, rng)
        precision = np.linalg.inv(np.atleast_2d(np.cov(sample.T)))
        strengths, directions = np.linalg.eigh(information)
        # An outcome is the slope of the log-likelihood at the truth, whose covariance is the information.
        outcomes = np.sqrt(_OUTCOMES) * np.linalg.qr(_even_normals(_OUTCOMES, size, rng))[0]  # of exactly unit variance
        slopes = outcomes @ (directions * np.sqrt(strengths.clip(min=0))[:, None]).mT
        covariance = np.linalg.inv(precision + information)
        centres = (((sample.mean(axis=0) - truths) @ precision)[:, None] + slopes) @ covariance
        root = 1.3 * np.linalg.cholesky(covariance)  # wider than the posterior, so that the weights stay even
        normals = _even_normals(_DRAWS, size, rng)
        offsets = centres[:, :, None] + (normals @ root.mT)[:, None]
        log_likelihood = np.sum(offsets * (slopes[:, :, None] - offsets @ information[:, None] / 2), axis=3)
        log_proposal = stats.norm.logpdf(normals).sum(axis=1) - np.linalg.slogdet(root)[1][:, None, None]
        points = truths[:, None, None] + offsets
        log_weights = (log_likelihood + self._log_density(points) - log_proposal).clip(min=-1e6)
        weights = special.softmax(log_weights, axis=2)
        log_evidence = special.logsumexp(log_weights, axis=2) - np.log(_DRAWS)
        gain = np.sum(weights * log_likelihood, axis=2) - log_evidence
        return Forecast(gain.mean(axis=1), self.parameters(points), weights)

    @property
    def _logarithmic(self) -> list[bool]:
        return [scale.logarithmic for scale in self.scales]

    def _log_density(self, points: Array) -> Array:
        parameters = self.parameters(points)
        scores = self.prior.to_normal(parameters).clip(-8, 8)
        known = stats.multivariate_normal(self.mean, self.covariance).logpdf(scores)
        jacobian = points[..., self._logarithmic].sum(axis=-1)
        return self.prior.log_density(parameters) + jacobian + known - stats.norm.logpdf(scores).sum(axis=-1)


def _along_steps(values: Array) -> Array:
    """The information along some steps, from summaries of shape (calls, copies, steps, two ends, summaries)."""
    calls, _, size, _, summaries = values.shape
    means = values.mean(axis=1)
    residuals = (values - means.mean(axis=0)).reshape(-1, summaries)
    scatter = residuals.T @ residuals
    spread = np.sqrt(np.diag(scatter)) + 1e-9 * np.abs(means).max() + 1e-100
    # Pivoting leaves out the summaries that are constant, or that follow from the others.
    root, order, rank, _ = linalg.lapack.dpstrf(scatter / np.outer(spread, spread), tol=1e-7, lower=True)
    slopes = ((means[:, :, 0] - means[:, :, 1]) / (2 * spread))[..., order[:rank] - 1].reshape(calls * size, rank)
    white = linalg.solve_triangular(root[:rank, :rank], slopes.T, lower=True).T.reshape(calls, size, rank)
    # The square of one noisy slope would count its noise as information. A product from two calls does not.
    products = (white.sum(axis=0) @ white.sum(axis=0).T - np.sum(white @ white.mT, axis=0)) / (calls * (calls - 1))
    # This factor makes the inverse of the covariance unbiased, where the usual one would inflate it.
    return products * (len(residuals) - 2 * size - rank - 1)


def _even_normals(count: int, size: int, rng: np.random.Generator) -> Array:
    return special.ndtri(stats.qmc.Sobol(size, rng=rng).random(count).clip(1e-9))
