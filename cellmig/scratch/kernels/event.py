"""The event kernel: one run of the lattice model, event by event, knowing which cell is which."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ...compilation import compiled
from ..assay import Well
from ..rules import DIVISION
from .random_bits import high_below, random_word, unit

SECONDS_PER_ATTEMPT = 2e-8  # roughly; for choosing a kernel and refusing endless jobs


def attempts(well: Well, rates: Array) -> float:
    """Roughly how many events one run of each row of `rates` tries, in all."""
    growth = np.exp(np.minimum(rates[:, DIVISION] * well.duration, 20))
    cells = np.minimum(well.start.sum() * growth, well.start.size)
    return float(cells @ (rates[:, :DIVISION].max(axis=1) + rates[:, DIVISION]) * well.duration)


def run_events(well: Well, rates: Array, floor: int, rng: np.random.Generator) -> NDArray[np.int32]:
    """The cell on each site at each of the well's times, shape (times, columns, rows). 0 is an empty site.

    `rates` is one row of the rate table, and `floor` the cells kept in the first column (0 between walls).
    Cells are numbered from 1 in order of appearance.
    """
    columns, rows = well.start.shape
    lattice = np.zeros((columns + 2, rows), np.int32)  # sites beyond the edges stay empty
    places = np.zeros((well.start.size, 2), np.int32)
    first = np.argwhere(rng.random(well.start.shape) < well.start) + np.array([1, 0])
    living = named = len(first)
    places[:living] = first
    lattice[first[:, 0], first[:, 1]] = np.arange(1, living + 1)
    frames = np.empty((len(well.times), columns, rows), np.int32)
    frames[0] = lattice[1:-1]
    for frame, hours in enumerate(np.diff(well.times), start=1):
        seed = rng.integers(2**64, dtype=np.uint64)
        living, named = _advance(lattice, places, living, named, float(hours), rates, floor, seed)
        frames[frame] = lattice[1:-1]
    return frames


@compiled(_nrt=False)
def _advance(
    lattice: Any, places: Any, living: int, named: int, hours: float, rates: Any, floor: int, state: Any
) -> tuple[int, int]:
    columns, rows = lattice.shape[0] - 2, lattice.shape[1]
    # The clock runs at the largest rate, which under repulsion is not a lone cell's.
    clock = max(rates[0], rates[1], rates[2], rates[3]) + rates[DIVISION]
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
        neighbours = (lattice[column - 1, row] > 0) + (lattice[column + 1, row] > 0)
        neighbours += (lattice[column, above] > 0) + (lattice[column, below] > 0)
        word, state = random_word(state)
        level = unit(word) * clock
        if level < rates[neighbours]:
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
        elif level >= clock - rates[DIVISION] and not lost:
            lattice[new_column, new_row], places[living, 0], places[living, 1] = named + 1, new_column, new_row
            living, named, in_first_column = living + 1, named + 1, in_first_column + (new_column == 1)
    return living, named
