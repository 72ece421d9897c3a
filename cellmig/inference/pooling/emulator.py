"""A quadratic stand-in for one unit's simulator, which holds in the region where it was trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ...arrays import Array

_HALF_WIDTH = np.sqrt(3)  # of a uniform distribution with unit variance
_TRUSTED = 2.0  # standard deviations of a region, beyond which the quadratic is continued in a straight line


def _cheap(terms: Mapping[str, Array]) -> Array:
    return np.full(len(next(iter(terms.values()))), 1e-3)


@dataclass(frozen=True, eq=False)
class Replicate:
    """One unit of an experiment.

    Attributes:
        simulator: Takes the draws of each parameter by name, and a generator. Returns shape (draws, statistics).
        observed: The unit's statistics.
        kinds: The kind of each statistic. A kind has one size of discrepancy, and noise apart from other kinds'.
        correlation: Of the statistics' discrepancies, within each kind.
        resolution: For each statistic, the least standard deviation to allow, since the simulator may show none.
        start: A guess at some of the unit's parameters, where its search begins.
        seconds: For each draw, roughly how long one core takes over a batch of 512 like it.
    """

    simulator: Callable[[Mapping[str, Array], np.random.Generator], Array]
    observed: Array
    kinds: NDArray[np.str_]
    correlation: Array
    resolution: Array
    start: Mapping[str, float] = field(default_factory=dict)
    seconds: Callable[[Mapping[str, Array]], Array] = _cheap


class Region(NamedTuple):
    """A slanting box of parameters, with this centre and Cholesky root of its covariance."""

    centre: Array
    root: Array

    def sample(self, draws: int, rng: np.random.Generator) -> Array:
        """Uniform draws. A normal's far tails would add little, and cost the most to simulate."""
        return self.centre + rng.uniform(-_HALF_WIDTH, _HALF_WIDTH, (draws, len(self.centre))) @ self.root.T

    def offsets(self, points: Array) -> Array:
        """The points in the box's own coordinates, which have unit variance."""
        return (points - self.centre) @ np.linalg.inv(self.root).T


def moments(region: Region, points: Array, misses: Array) -> Array:
    """All that a regression needs of simulations: sums of products of its terms and of simulated less observed."""
    table = np.hstack([_quadratic_terms(region.offsets(points)), misses])
    return table.T @ table


@dataclass(frozen=True, eq=False)
class Emulator:
    """The mean of simulated less observed statistics, and their noise.

    `whitening` turns the statistics into independent ones of unit noise. A discrepancy of size δ adds δ² times
    `exposure` to the variance of each, whose kind is `kinds`, as a place in the list that `fit` was given.
    """

    region: Region
    coefficients: Array  # (terms, statistics)
    whitening: Array
    exposure: Array
    kinds: NDArray[np.intp]

    @classmethod
    def fit(cls, replicate: Replicate, region: Region, sums: Array, kinds: Sequence[str]) -> Self:
        """Regress, from the `moments` of simulations in the region."""
        count, size = sums[0, 0], len(replicate.observed)
        terms = len(sums) - size
        coefficients = _regression(sums, terms, len(region.centre), replicate.resolution)
        to_residuals = np.vstack([-coefficients, np.eye(size)])
        scatter = to_residuals.T @ sums @ to_residuals
        variance = np.diag(scatter) / max(count - terms, 1)
        # A little is always added, for a sum of statistics that the simulator conserves.
        added = np.maximum(replicate.resolution**2 - variance, replicate.resolution**2 / 10)
        whitening, exposure, places = np.zeros((size, size)), np.zeros(size), np.zeros(size, np.intp)
        for place, kind in enumerate(kinds):
            members = np.flatnonzero(replicate.kinds == kind)
            if len(members):
                block = np.ix_(members, members)
                # This divisor makes the inverse of the covariance unbiased, where the usual one would inflate it.
                covariance = scatter[block] / max(count - terms - len(members) - 1, count / 8)
                covariance += np.diag(added[members])
                exposure[members], whitening[block] = linalg.eigh(replicate.correlation[block], covariance)
                places[members] = place
        return cls(region, coefficients, whitening, exposure, places)

    def tangent(self, point: Array) -> Array:
        """Simulated less observed near `point`, as a matrix that multiplies the parameters with a 1 appended."""
        offsets = self.region.offsets(point).clip(-_TRUSTED, _TRUSTED)
        steps = np.eye(len(offsets)) / 2  # a central difference is exact for a quadratic
        value, above, below = (
            _quadratic_terms(each) @ self.coefficients for each in (offsets[None], offsets + steps, offsets - steps)
        )
        slopes = (above - below).T @ np.linalg.inv(self.region.root)
        return np.column_stack([slopes, value[0] - slopes @ (self.region.centre + self.region.root @ offsets)])


def _regression(sums: Array, terms: int, parameters: int, resolution: Array) -> Array:
    """Coefficients, with each curved term shrunk by how little it does for the statistics together.

    Most are nearly 0, and their noise would pass into every slope away from the centre.
    """
    products, crossed, curved = sums[:terms, :terms], sums[:terms, terms:], np.arange(terms) > parameters
    inverse = np.linalg.inv(products + np.diag(np.where(curved, 2.0, 1e-6)))
    plain = inverse @ crossed
    noise = (np.diag(sums)[terms:] - (plain * crossed).sum(axis=0)) / max(sums[0, 0] - terms, 1) + resolution**2 / 10
    signal = np.maximum(np.mean(plain**2 / noise, axis=1) / inverse.diagonal() - 1, 0.1) * inverse.diagonal()
    return np.linalg.solve(products + np.diag(np.where(curved, 1 / signal, 1e-6)), crossed).astype(float)


def _quadratic_terms(offsets: Array) -> Array:
    extended = np.column_stack([np.ones(len(offsets)), offsets])
    first, second = np.triu_indices(extended.shape[1])
    return extended[:, first] * extended[:, second]
