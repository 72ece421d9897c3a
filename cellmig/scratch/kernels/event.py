"""The event kernel: one run of the lattice model, event by event, knowing which cell is which."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...compilation import compiled, helper
from ..assay import Well
from ..conditions import Dynamics
from ..hidden import hidden_chances, neighbours
from .counting import PADDING
from .random_bits import high_below, random_word, unit

SECONDS_PER_ATTEMPT = 2e-8  # roughly; for choosing a kernel and refusing endless jobs


def attempts(well: Well, dynamics: Dynamics) -> float:
    """Roughly how many events the runs try, in all."""
    hours = dynamics.period_hours(well.duration)
    cells = np.minimum(well.start.sum() * np.exp(np.minimum(dynamics.divisions @ hours, 20)), well.start.size)
    return float(cells @ (dynamics.hops.max(axis=2) + dynamics.divisions) @ hours)


def run_events(well: Well, floor: int, dynamics: Dynamics, rng: np.random.Generator) -> Iterator[NDArray[np.int32]]:
    """For each run, the cell that is seen on each site at each of the well's times, shape (times, columns, rows).

    0 is an empty site, and cells are numbered from 1 in order of appearance. `floor` is the cells kept in the first
    column (0 between walls).
    """
    (columns, rows), legs, sightings = well.start.shape, dynamics.legs(well.times), dynamics.sightings
    shares = dynamics.crowd_shares if dynamics.crowded else np.zeros((len(dynamics), 0))
    for run in range(len(dynamics)):
        missing, hops, divisions = dynamics.missed[run] > 0, dynamics.hops[run], dynamics.divisions[run]
        seen = rng.random(well.start.shape) < well.start
        first = np.argwhere(_restored(well, seen, dynamics.missed[run], rng) if missing else seen) + np.array([1, 0])
        lattice = np.zeros((columns + PADDING, rows), np.int32)
        field, places = lattice[1 : columns + 1], np.zeros((well.start.size, 2), np.int32)
        living = named = len(first)
        places[:living] = first
        lattice[*first.T] = np.arange(1, living + 1)
        frames = np.empty((len(well.times), columns, rows), np.int32)
        frames[0] = field * seen
        for frame, its_legs in zip(frames[1:], legs, strict=True):
            for hours, period in its_legs:
                rates, seed = (hops[period], divisions[period], shares[run]), rng.integers(2**64, dtype=np.uint64)
                living, named = _advance(lattice, places, living, named, float(hours), rates, floor, seed)
            frame[:] = field
            if missing:
                frame *= rng.random(frame.shape) < sightings[run, neighbours(field > 0).sum(axis=0)]
        yield frames


def _restored(well: Well, seen: NDArray[np.bool_], missed: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    chances = np.take_along_axis(hidden_chances(well, np.array([missed]))[:, 0], neighbours(seen).sum(axis=0), axis=1)
    return seen | (rng.random(seen.shape) < chances)


@helper
def _touching(lattice: Any, column: int, row: int) -> int:
    above, below = row + 1 if row < lattice.shape[1] - 1 else 0, row - 1 if row > 0 else lattice.shape[1] - 1
    sideways = (lattice[column - 1, row] > 0) + (lattice[column + 1, row] > 0)
    return sideways + (lattice[column, above] > 0) + (lattice[column, below] > 0)


@compiled(_nrt=False)
def _advance(
    lattice: Any, places: Any, living: int, named: int, hours: float, rates: Any, floor: int, state: Any
) -> tuple[int, int]:
    columns, rows = lattice.shape[0] - PADDING, lattice.shape[1]
    hops, division, crowd_shares = rates
    # The clock runs at the largest rate, which under repulsion is not a lone cell's.
    clock = max(hops[0], hops[1], hops[2], hops[3]) + division
    in_first_column = 0
    for row in range(rows):
        in_first_column += lattice[1, row] > 0
    while living > 0 and clock > 0:
        word, state = random_word(state)
        hours += np.log(1 - unit(word)) / (clock * living)
        if hours < 0:
            break
        word, state = random_word(state)
        cell, direction = high_below(word, living), np.int64(word) & 3
        column, row = places[cell, 0], places[cell, 1]
        above, below = row + 1 if row < rows - 1 else 0, row - 1 if row > 0 else rows - 1
        new_column = column + (direction == 0) - (direction == 1)
        new_row = above if direction == 2 else below if direction == 3 else row
        lost = new_column > columns
        if lattice[new_column, new_row] > 0 or new_column == 0 or (lost and floor == 0):
            continue
        touching = _touching(lattice, column, row)
        hop = hops[touching]
        if len(crowd_shares):
            hop *= crowd_shares[min(touching + _touching(lattice, new_column, new_row) - 1, 4)]
        word, state = random_word(state)
        level = unit(word) * clock
        if level < hop:
            name, lattice[column, row] = lattice[column, row], 0
            in_first_column += (new_column == 1) - (column == 1)
            if lost:
                living -= 1
                places[cell, 0], places[cell, 1] = places[living, 0], places[living, 1]
            else:
                lattice[new_column, new_row], places[cell, 0], places[cell, 1] = name, new_column, new_row
            while column == 1 and new_column == 2 and in_first_column < floor:
                word, state = random_word(state)
                row = high_below(word, rows)
                if lattice[1, row] == 0:
                    lattice[1, row], places[living, 0], places[living, 1] = named + 1, 1, row
                    living, named, in_first_column = living + 1, named + 1, in_first_column + 1
        elif level >= clock - division and not lost:
            lattice[new_column, new_row], places[living, 0], places[living, 1] = named + 1, new_column, new_row
            living, named, in_first_column = living + 1, named + 1, in_first_column + (new_column == 1)
    return living, named
