"""Many chains' steps, simulated in batches although each chain is sequential.

Nearly every step leaves a chain where it is, so each keeps a queue of its coming proposals, which are simulated
together. When it moves, those still inside its box are as good as new. The others wrap round to the box's far side,
which keeps the queue uniform, and must be simulated again.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array


class Queue(NamedTuple):
    """The coming steps of each chain. Arrays start with the axes (chain, step).

    Attributes:
        offsets: From the chain's state to the proposal, from −1 to 1 across the box; the last axis is the parameter.
        thresholds: The log prior odds that the proposal must exceed.
        misses: By how much its simulation exceeded the tolerance, or NaN if it has not been simulated.
    """

    offsets: Array
    thresholds: Array
    misses: Array

    @classmethod
    def fresh(cls, chains: int, depth: int, parameters: int, rng: np.random.Generator) -> Self:
        """`depth` steps for each chain, none simulated."""
        offsets = rng.uniform(-1, 1, (chains, depth, parameters))
        return cls(offsets, -rng.standard_exponential((chains, depth)), np.full((chains, depth), np.nan))

    def to_simulate(self, allowed: NDArray[np.bool_], most: int) -> NDArray[np.bool_]:
        """Up to `most` of the `allowed` steps, the soonest first, and none after a known acceptance."""
        before_a_move = (allowed & (self.misses <= 0)).cumsum(axis=1) == 0
        wanted = allowed & np.isnan(self.misses) & before_a_move
        ranks = wanted.T.cumsum().reshape(wanted.T.shape).T
        return wanted & (ranks <= most)

    def advanced(self, stays: NDArray[np.intp], moved: NDArray[np.bool_], rng: np.random.Generator) -> Self:
        """The queue after each chain has stayed for so many steps, and then perhaps moved by the next."""
        chains, depth, parameters = self.offsets.shape
        each, coming = np.arange(chains)[:, None], (stays + moved)[:, None] + np.arange(depth)
        longer = type(self)(*map(np.hstack, zip(self, self.fresh(chains, depth, parameters, rng), strict=True)))
        shifts = np.where(moved[:, None, None], longer.offsets[each, stays[:, None]], 0)
        offsets = longer.offsets[each, coming] - shifts
        misses = np.where((np.abs(offsets) > 1).any(axis=2), np.nan, longer.misses[each, coming])
        return type(self)((offsets + 1) % 2 - 1, longer.thresholds[each, coming], misses)
