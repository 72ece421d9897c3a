"""Runs of one well that stop at the first time at which their pair correlation is too far from the data's.

A block costs the same however few of its runs still matter, so the survivors are packed into new blocks at each time.
The model has no memory beyond its lattice, and so each run keeps its law.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Array
from ..batches import Workers, run_batches
from ..inference.abc.distances import l1_distances
from .assay import Assay, Well
from .conditions import PLAIN, Dynamics
from .kernels.block import Lattices, run_on
from .kernels.lanes import LANES
from .simulation import check_seconds, dearest_first, well_seconds
from .statistics import in_turn


class _Batch(NamedTuple):
    dynamics: Dynamics
    lattices: Lattices | None


@dataclass(frozen=True)
class _Stage:
    """From one frame to the next: `well` has those two times."""

    well: Well
    floor: int
    observed: Array
    tolerance: float

    def __call__(self, batch: _Batch, rng: np.random.Generator) -> tuple[Array, Lattices]:
        """Each run's distance from the data, and the lattices of those within the tolerance."""
        tallies, lattices_of = run_on(self.well, self.floor, batch.dynamics, batch.lattices, rng)
        distances = l1_distances(in_turn(["pcf"], tallies).T, self.observed)[:, 0]
        return distances, lattices_of(np.flatnonzero(distances <= self.tolerance))


def screened_distances(
    assay: Assay, rates: Array, observed: Array, tolerance: Array, rng: np.random.Generator, workers: Workers
) -> Array:
    """The first well's distances, shape (run, time). They are 0 after the first that exceeds its `tolerance`."""
    well, dynamics = assay.wells[0], PLAIN.applied_to(rates)
    check_seconds(well_seconds(well, rates))
    distances, frames = np.zeros((len(rates), len(tolerance))), observed.reshape(len(tolerance), -1)
    running, lattices = dearest_first(well, dynamics), None
    for frame, times in enumerate(pairwise(well.times)):
        stage = _Stage(replace(well, times=times), assay.reservoir_cells(well), frames[frame], tolerance[frame])
        blocks = [slice(first, first + LANES) for first in range(0, len(running), LANES)]
        batches = [_Batch(dynamics[running[each]], None if lattices is None else lattices[each]) for each in blocks]
        found, kept = zip(*run_batches(stage, batches, seed=rng, workers=workers), strict=True)
        distances[running, frame] = np.concatenate(found)
        running, lattices = running[distances[running, frame] <= tolerance[frame]], np.concatenate(kept)
        if not len(running):
            break
    return distances
