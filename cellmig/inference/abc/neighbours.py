"""One round of ABC with learned summaries: the simulations nearest the data, and the posterior that they give."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...arrays import Array
from ..regression import Locator
from .adjustment import adjusted, count_parts

_COVERAGE_TRIALS = 200  # and half as many where each needs a mixture
_WILD = 10  # standard deviations
_MOST_COMPARED = 1000  # simulations whose distances from each other are measured


class Table(NamedTuple):
    """Simulations: where their parameters lie in the unit cube, and their summaries."""

    places: Array
    summaries: Array


@dataclass(frozen=True, eq=False)
class Neighbours:
    """Summaries learned on the `training` table, and used on the `reference` table.

    The two come from separate calls of the simulator, so that neither overfitting nor noise shared within a call can
    pass for information.

    Attributes:
        positions: Where `locate` puts each simulation of the reference table.
        near: The rows of those nearest the data.
        parts: The number of lines along which they slide to the data.
        accepted: The posterior's draws, as places in the unit cube.
    """

    training: Table
    reference: Table
    locate: Locator
    positions: Array
    near: NDArray[np.intp]
    parts: int
    accepted: Array

    @classmethod
    def find(cls, training: Table, reference: Table, observed: Array, rng: np.random.Generator) -> Self:
        """Learn, keep the simulations nearest the `observed` summaries, and adjust them."""
        locate = Locator.fit(training.summaries, training.places)
        positions = locate(reference.summaries)
        offsets = positions - locate(observed[None])
        near = _nearest(offsets, min(len(offsets) // 2, round(3 * len(offsets) ** 0.6)))
        scores = _scores(reference.places[near])
        parts = count_parts(scores, offsets[near], rng)
        accepted = special.ndtr(adjusted(scores, offsets[near], parts, rng))
        return cls(training, reference, locate, positions, near, parts, accepted)

    def coverage(self, rng: np.random.Generator) -> Array:
        """Treat simulations as data, each with itself left out, and see how often their 90% intervals hold them."""
        scores, held = _scores(self.reference.places), []
        for trial in range(min(_COVERAGE_TRIALS // min(self.parts, 2), len(scores))):
            offsets = self.positions - self.positions[trial]
            near = _nearest(offsets, len(self.near) + 1)
            near = near[near != trial]
            draws = adjusted(scores[near], offsets[near], self.parts, rng)
            held.append(np.abs((draws < scores[trial]).mean(axis=0) - 0.5) <= 0.45)
        return np.mean(held, axis=0)

    def likest(self, observed: Array) -> Array:
        """The mean summaries of the few simulations that are most like the data, summary by summary."""
        simulated = self.training.summaries
        spread = simulated.std(axis=0)
        offsets = (simulated - observed)[:, spread > 0] / spread[spread > 0]
        return simulated[_nearest(offsets, 20)].mean(axis=0)

    def extrapolates(self, observed: Array) -> bool:
        """Whether the learned summaries put the data far beyond all the simulations that they were learned from."""
        variates = self.locate.learned.variates
        simulated = variates(self.training.summaries)
        return bool((np.abs(variates(observed) - simulated.mean(axis=0)) > _WILD * simulated.std(axis=0)).any())

    def out_of_reach(self, observed: Array) -> bool:
        """Whether the data lie well beyond every simulation: in one summary, or in how the summaries go together."""
        simulated = np.vstack([self.training.summaries, self.reference.summaries])
        low, high = simulated.min(axis=0), simulated.max(axis=0)
        margin = 3 * simulated.std(axis=0) / np.log(len(simulated)) + 1e-9 * np.abs(observed)
        if ((observed < low - margin) | (observed > high + margin)).any():
            return True
        isolation = _isolation(np.vstack([self.reference.summaries[self.near[:_MOST_COMPARED]], observed]))
        return bool(isolation[-1] > 2 * isolation[:-1].max() > 0)


def _nearest(offsets: Array, count: int) -> NDArray[np.intp]:
    return np.argpartition(np.einsum("ij,ij->i", offsets, offsets), count)[:count]


def _scores(places: Array) -> Array:
    """Places on a scale whose ends are the cube's, so that no adjustment can leave it."""
    return special.ndtri(np.clip(places, 1e-12, 1 - 1e-12))


def _isolation(summaries: Array) -> Array:
    """The Mahalanobis distance from each row to its tenth nearest."""
    spread = summaries.std(axis=0)
    standard = (summaries - summaries.mean(axis=0)) / np.where(spread > 0, spread, 1)
    variances, axes = np.linalg.eigh(standard.T @ standard / len(standard))
    white = standard @ (axes / np.sqrt(variances + 1e-6))
    lengths = (white**2).sum(axis=1)
    squares = lengths[:, None] + lengths - 2 * white @ white.T
    return np.sqrt(np.partition(squares, 10, axis=1)[:, 10].round(9).clip(0))
