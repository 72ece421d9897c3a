"""Where the cells are likely to be that a first frame missed.

A cell that is seen with probability p stands for 1/p cells (Horvitz and Thompson, 1952), which gives each column its
number of hidden ones. They go to the sites that look empty, with the odds that a cell there would have gone unseen
while its neighbours were seen. Hidden cells hide others in turn, so the two steps are repeated until they agree.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Array
from .assay import Well

MAX_MISSED = 0.5
_GRID = np.linspace(0, MAX_MISSED, 51)
_ROUNDS = 25


def neighbours(sites: NDArray[np.generic]) -> NDArray[np.generic]:
    """What lies on each of a site's four sides, shape (4, ..., column, row). Rows are periodic."""
    padded = np.pad(sites, [(0, 0)] * (sites.ndim - 2) + [(1, 1), (0, 0)])
    return np.array([padded[..., :-2, :], padded[..., 2:, :], np.roll(sites, 1, -1), np.roll(sites, -1, -1)])


def hidden_chances(well: Well, missed: Array) -> Array:
    """The probability that a site which looks empty at the start is not: (column, run, 0 to 4 seen neighbours)."""
    place = missed / _GRID[1]
    below = np.minimum(place.astype(int), len(_GRID) - 2)
    table = _on_grid(well)
    lower, upper = table.take(below, axis=1), table.take(below + 1, axis=1)
    return lower + (upper - lower) * (place - below)[:, None]


@lru_cache(maxsize=128)
def _on_grid(well: Well) -> Array:
    cells, gaps = _by_neighbours(well.start)
    seen, kept = np.arange(5), 1 - _GRID[:, None]
    # For each column and value of `missed`: the share of the gaps beside seen cells that hide one, and the odds' scale.
    filled = np.zeros((len(cells), len(_GRID), 1))
    scale = np.ones_like(filled)
    for _ in range(_ROUNDS):
        stands_for = kept**-seen * (1 + filled * (1 / kept - 1)) ** (4 - seen)
        hidden = _total(cells * (stands_for - 1))
        odds = kept**seen * (1 - kept**seen * (1 - filled * (1 - kept)) ** (4 - seen))
        scale = np.minimum(scale * _ratio(hidden, _total(gaps * _chance(scale * odds))), 1e9)
        chances = _chance(scale * odds)
        filled = _ratio(_blurred(_total(gaps * seen * chances)), _blurred(_total(gaps * seen)))
    return chances


def _by_neighbours(start: Array) -> tuple[Array, Array]:
    """The expected cells, and empty sites, of each column that have 0 to 4 neighbours: each (column, 1, 5)."""
    shares = np.zeros((*start.shape, 5))
    shares[..., 0] = 1
    for side in neighbours(start)[..., None]:
        shares += side * (np.roll(shares, 1, axis=2) - shares)
    return start[:, None] @ shares, (1 - start[:, None]) @ shares


def _total(values: Array) -> Array:
    return values.sum(axis=2, keepdims=True)


def _chance(odds: Array) -> Array:
    return odds / (1 + odds)


def _ratio(part: Array, whole: Array) -> Array:
    return part / np.maximum(whole, 1e-12)


def _blurred(values: Array) -> Array:
    """Half of a cell's neighbours are in its own column."""
    return ndimage.convolve1d(values, [0.25, 0.5, 0.25], axis=0)
