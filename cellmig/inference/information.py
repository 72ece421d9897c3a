"""A posterior of two parameters on a grid, and the information that it gained over the prior."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import signal, special

from ..arrays import Array
from ..errors import InputError
from .priors import Prior

_REFINEMENT = 4  # draws are binned this much more finely than the grid, so that binning adds no width


@dataclass(frozen=True, eq=False)
class GridPosterior:
    """Posterior `mass` in cells that the prior finds equally likely; the first axis is the first parameter."""

    mass: Array
    prior: Prior

    @property
    def edges(self) -> Array:
        """The cells' edges along each parameter, shape (2, cells + 1). Even for a uniform prior."""
        return self.prior.from_normal(special.ndtri(np.linspace([0, 0], [1, 1], len(self.mass) + 1))).T

    @property
    def information_gain(self) -> float:
        """The Kullback–Leibler divergence from the prior, in nats. The grid caps it at the log of its size."""
        return float(special.rel_entr(self.mass, 1 / self.mass.size).sum())


def grid_posterior(
    draws: ArrayLike, prior: Prior, *, cells: int = 64, effective_size: float | None = None
) -> GridPosterior:
    """Smooth `draws`, shape (draws, 2), on to a `cells` × `cells` grid.

    Unsmoothed, few draws would look informative whatever they were. The kernel is Gaussian, with the draws' own
    covariance scaled by Scott's rule, and is reflected at the prior's limits so that no mass leaks out. For a Markov
    chain, give its `effective_size`.
    """
    draws = np.asarray(draws, float)
    if len(prior.names) != 2 or draws.ndim != 2 or draws.shape[1] != 2 or len(draws) < 3:
        raise InputError(f"The grid needs a prior of two parameters and 3 or more draws of them, not {draws.shape}.")
    if not (prior.log_density(draws) > -np.inf).all():
        raise InputError("Some draws are NaN or lie outside the prior. Give the prior that they were drawn under.")
    quantiles = special.ndtr(prior.to_normal(draws))
    fine = cells * _REFINEMENT
    counts = np.histogram2d(quantiles[:, 0], quantiles[:, 1], bins=fine, range=[(0, 1), (0, 1)])[0]
    covariance = np.cov(fine * quantiles.T) * (effective_size or len(draws)) ** (-1 / 3) + np.eye(2) / 12
    offsets = np.moveaxis(np.indices((2 * fine + 1, 2 * fine + 1)) - fine, 0, -1)
    kernel = np.exp(-0.5 * np.sum(offsets @ np.linalg.inv(covariance) * offsets, axis=-1))
    smooth = signal.fftconvolve(counts, kernel).clip(min=0)
    for _ in range(2):
        below, inside, above = np.split(smooth, 3)
        smooth = (below[::-1] + inside + above[::-1]).T
    mass = smooth.reshape(cells, _REFINEMENT, cells, _REFINEMENT).sum(axis=(1, 3))
    return GridPosterior(mass / mass.sum(), prior)
