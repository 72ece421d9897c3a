"""A prior and a log-likelihood, in the coordinates in which the evidence's samplers move."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ...arrays import Array
from ...errors import InputError
from ..priors import Prior, score_of

LogLikelihood = Callable[[Array], Array]
Ridge = Callable[[Array], Array]
_NARROW = 0.5  # a prior with less spread than this, in the logarithm, leaves little of a ridge to follow
_MOST_ROWS = 20_000  # in one call of the likelihood, whose memory grows with them
_USABLE_LOGS = (-700, 100)  # a prior piled up at 0 has mass far below what the likelihood is given


class Weighed(NamedTuple):
    """For each point, the log density of its coordinates under the prior, and ln L."""

    log_prior: Array
    log_likelihood: Array

    @property
    def log_density(self) -> Array:
        """That of the posterior, plus ln Z."""
        return self.log_prior + self.log_likelihood

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """The `parts`, end to end."""
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class Target:
    """Samplers move in the prior's standard-normal scores or, given a `ridge`, in the logarithms' offsets from it.

    There a few components of a mixture do the work of hundreds. The offsets keep volumes, so a poor guess at the
    ridge costs time and never accuracy. Scores would not serve: any prior but a log-normal bends the ridge again.
    """

    log_likelihood: LogLikelihood
    prior: Prior
    ridge: Ridge | None

    def coordinates(self, scores: Array) -> Array:
        """The coordinates of standard-normal scores."""
        if self.ridge is None:
            return scores
        logs = np.log(np.maximum(self.prior.from_normal(scores), 1e-300))
        return (logs - self._centre) / self._spread - self._bend(self.ridge, logs)

    def scores(self, coordinates: Array) -> Array:
        """The inverse of `coordinates`."""
        if self.ridge is None:
            return coordinates
        scores = self._standard_logs(self.ridge, coordinates)
        for column, each in self._not_log_normal.items():
            logs = self._centre[column] + self._spread[column] * scores[:, column]
            scores[:, column] = score_of(each, np.exp(logs.clip(*_USABLE_LOGS)))
        return scores

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Weighed]:
        """The coordinates of draws from the prior, weighed."""
        points = self.coordinates(rng.standard_normal((count, len(self.prior.names))))
        return points, self.weigh(points)

    def weigh(self, coordinates: Array) -> Weighed:
        """It raises on a likelihood of NaN, which a sampler would silently reject."""
        if not len(coordinates):
            return Weighed(np.empty(0), np.empty(0))
        if len(coordinates) > _MOST_ROWS:
            return Weighed.joined(map(self.weigh, np.array_split(coordinates, -(-len(coordinates) // _MOST_ROWS))))
        if self.ridge is None:
            parameters, log_prior = self.prior.from_normal(coordinates), _log_normal(coordinates)
        else:
            parameters, log_prior = self._along(self.ridge, coordinates)
        # Both are copies, since a likelihood may write to its argument, or fill the same array at every call.
        values = np.array(self.log_likelihood(parameters.copy()), float)
        if values.shape != (len(coordinates),):
            raise InputError(
                f"The log-likelihood must give one value per row: {len(coordinates)}, not shape {values.shape}."
            )
        if not (values < np.inf).all():
            row = np.argmin(values < np.inf)
            kind = "NaN" if np.isnan(values[row]) else "infinite"
            raise InputError(f"The log-likelihood is {kind} at {self.prior.label(parameters[row])}.")
        return Weighed(log_prior.sum(axis=1), values)

    def _along(self, ridge: Ridge, offsets: Array) -> tuple[Array, Array]:
        standard = self._standard_logs(ridge, offsets)
        parameters, log_prior = np.exp(self._logs(standard)), _log_normal(standard)
        for column, each in self._not_log_normal.items():
            logs = self._centre[column] + self._spread[column] * standard[:, column]
            usable = logs.clip(*_USABLE_LOGS)
            density = each.logpdf(np.exp(usable)) + usable + np.log(self._spread[column])
            log_prior[:, column] = np.where(logs == usable, density, -np.inf)
            parameters[:, column] = parameters[:, column].clip(*each.support())  # the likelihood may not hold beyond
        return parameters, log_prior

    def _standard_logs(self, ridge: Ridge, offsets: Array) -> Array:
        return offsets + self._bend(ridge, self._logs(offsets))

    def _logs(self, standard: Array) -> Array:
        return self._centre + (self._spread * standard).clip(-50, 50)

    def _bend(self, ridge: Ridge, logs: Array) -> Array:
        return ridge(logs) / np.maximum(self._spread, _NARROW)

    @cached_property
    def _centre(self) -> Array:
        if negative := [name for name, each in self.prior.distributions.items() if each.support()[0] < 0]:
            raise InputError(f"A ridge needs positive parameters, but the prior of {negative[0]} allows negative ones.")
        return np.log(self.prior.from_normal(np.zeros(len(self.prior.names))))

    @cached_property
    def _spread(self) -> Array:
        return np.ptp(np.log(self.prior.from_normal(np.outer([-0.5, 0.5], np.ones(len(self._centre))))), axis=0)

    @cached_property
    def _not_log_normal(self) -> dict[int, Any]:
        """A log-normal's standardised logarithm is its score already."""
        priors = enumerate(self.prior.distributions.values())
        return {column: each for column, each in priors if each.dist.name != "lognorm" or each.support()[0] != 0}


def _log_normal(scores: Array) -> Array:
    return -(scores * scores + np.log(2 * np.pi)) / 2
