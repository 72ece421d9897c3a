"""A prior and a log-likelihood, in the coordinates in which the evidence's samplers move."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .priors import Prior

LogLikelihood = Callable[[Array], Array]
Ridge = Callable[[Array], Array]


class Weighed(NamedTuple):
    """Points in the prior's standard-normal coordinates, with the log of the prior's density and of the likelihood."""

    scores: Array
    log_prior: Array
    log_likelihood: Array


@dataclass(frozen=True)
class Target:
    """Samplers move in offsets from a curved `ridge`, where a few components of a mixture do the work of hundreds.

    `ridge(scores)` gives, for some coordinates, where the posterior peaks given the others, and 0 for those others.
    The offsets then keep volumes, so a poor guess at the ridge costs time and never accuracy.
    """

    log_likelihood: LogLikelihood
    prior: Prior
    ridge: Ridge

    def offsets(self, scores: Array) -> Array:
        """The offsets of standard-normal scores."""
        return scores - self.ridge(scores)

    def weigh(self, offsets: Array) -> Weighed:
        """It raises on a likelihood of NaN, which a sampler would silently reject."""
        scores = offsets + self.ridge(offsets)
        parameters = self.prior.from_normal(scores)
        values = np.asarray(self.log_likelihood(parameters), float)
        if values.shape != (len(scores),):
            raise InputError(
                f"The log-likelihood must give one value per row: {len(scores)}, not shape {values.shape}."
            )
        if not (values < np.inf).all():
            row = np.argmin(values < np.inf)
            kind = "NaN" if np.isnan(values[row]) else "infinite"
            raise InputError(f"The log-likelihood is {kind} at {self.prior.label(parameters[row])}.")
        log_prior = -(np.einsum("ij,ij->i", scores, scores) + scores.shape[1] * np.log(2 * np.pi)) / 2
        return Weighed(scores, log_prior, values)
