"""An allowance for data that no simulation resembles.

Learned summaries lean on whatever is precise in simulations. Real data differ from those in many small ways, and
would get a narrow answer that changes with the seed. So when the data lie beyond every simulation, noise is added to
the simulations until the data are typical of them. The posterior then widens, and rests on sturdier summaries.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ..arrays import Array
from .regression import Linear, monomials

_ROWS = 4000  # simulations enough to measure the summaries' scatter
_FLOOR = 1e-3  # of a summary's variance; no direction is taken to vary less


@dataclass(frozen=True)
class Misfit:
    """Gaussian noise on the summaries: a multiple of their own scatter, plus a part that is independent in each."""

    factor: Array  # (directions, summaries)
    size: float  # the mean log of the factor by which it raises a variance

    @classmethod
    def find(cls, parameters: Array, summaries: Array, estimates: Array, tested: Array) -> Self | None:
        """The noise that makes the data typical, or None if some held-out simulation is as far out as they are.

        `parameters` and `summaries` are training simulations. `tested` are the summaries of held-out simulations
        and, last, of the data, and `estimates` are the parameters estimated from those.
        """
        terms, summaries = monomials(parameters[-_ROWS:] - 0.5, 3), summaries[-_ROWS:]
        expected = Linear.ridge(terms, summaries)
        residuals = summaries - expected(terms)
        spread = residuals.std(axis=0)
        varying = spread > 1e-9 * np.abs(summaries).max(axis=0)
        scaled = residuals[:, varying] / spread[varying]
        variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
        variances = np.maximum(variances, _FLOOR)
        gaps = tested[-_ROWS:] - expected(monomials(np.clip(estimates[-_ROWS:], 0, 1) - 0.5, 3))
        squares = ((gaps[:, varying] / spread[varying]) @ axes) ** 2
        distances = squares @ (1 / variances)
        if distances[-1] <= distances[:-1].max():
            return None
        multiples, independent = np.meshgrid(np.geomspace(1, 1000, 50), np.append(0, np.geomspace(_FLOOR, 1000, 50)))
        trials = np.outer(multiples, variances) + independent.reshape(-1, 1)
        best = trials[np.argmin((np.log(trials) + squares[-1] / trials).sum(axis=1))]
        factor = np.zeros((len(best), len(spread)))
        factor[:, varying] = (axes * np.sqrt(best - variances)).T * spread[varying]
        return cls(factor, float(np.log(best / variances).mean()))

    def blur(self, summaries: Array, rng: np.random.Generator) -> Array:
        """The summaries with this noise added."""
        return summaries + rng.standard_normal((len(summaries), len(self.factor))) @ self.factor
