"""Putting cells on a lattice that holds one to a site, and finding the tracked ones among them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, spatial

from ..arrays import Array
from ..errors import InputError

_REACH = 40  # sites: a cell with no free site this near is on a lattice far too coarse
_SAME_CELL = 3  # sites between a track's start and a cell of the first frame, which a collision may have moved


class Followed(NamedTuple):
    """The cells of one well that were tracked from its first frame.

    Attributes:
        sites: The column and row of each in that frame, shape (cell, 2). This is `Well.followed`.
        hours: The later times of the tracks, from the first frame, shape (time,). They need not be those of frames.
        moves: How far each is from its start, in sites (not rounded) across and along the wound, as the lattice is
            turned: shape (time, cell, 2). NaN where its track has no point.
    """

    sites: NDArray[np.intp]
    hours: Array
    moves: Array


def followed_cells(tracks: pd.DataFrame, first_frame: NDArray[np.int32]) -> Followed | None:
    """Match the tracks that begin with the first frame to its cells, one to one. None if there are none.

    `tracks` has `track`, `hours` from that frame, and `across` and `along` in sites from the lattice's corner.
    """
    table = tracks.pivot_table(index="hours", columns="track", values=["across", "along"], observed=True)
    hours, places = table.index.to_numpy(float), np.stack([table["across"], table["along"]], axis=2)
    if len(hours) < 2:
        return None
    first = np.abs(hours).argmin()
    if abs(hours[first]) > 0.5 * np.diff(hours).min():
        return None
    starts, moves = places[first], places[first + 1 :] - places[first]
    present, cells = np.flatnonzero(np.isfinite(moves).any(axis=(0, 2))), np.argwhere(first_frame)
    distances = spatial.distance.cdist(starts[present], cells + 0.5)
    which, cell = optimize.linear_sum_assignment(np.minimum(distances, _SAME_CELL))
    near = distances[which, cell] < _SAME_CELL
    if not near.any():
        return None
    return Followed(cells[cell[near]], hours[first + 1 :] - hours[first], moves[:, present[which[near]]])


def place(
    lattice: NDArray[np.int32], sites: NDArray[np.int64], names: NDArray[np.int64], rng: np.random.Generator, where: str
) -> int:
    """Fill the lattice, and return how many cells had to move. The order of the table's rows makes no difference."""
    if len(sites) > lattice.size:
        raise InputError(
            f"{where} has more cells ({len(sites):,}) than sites ({lattice.size:,}). Use a smaller spacing."
        )
    order = np.lexsort(sites.T)[rng.permutation(len(sites))]
    padded = np.pad(lattice, _REACH, constant_values=-1)
    flat, waiting, names = padded.ravel(), (sites[order] + _REACH) @ (padded.shape[1], 1), names[order]
    moved = None
    for ring in _rings():
        while (free := flat[(targets := waiting[:, None] + ring @ (padded.shape[1], 1))] == 0).any():
            trying = np.flatnonzero(free.any(axis=1))
            chosen = targets[trying, (free[trying] * (1 + rng.random((len(trying), len(ring))))).argmax(axis=1)]
            taken, first = np.unique(chosen, return_index=True)
            flat[taken] = names[trying[first]]
            waiting, names = np.delete(waiting, trying[first]), np.delete(names, trying[first])
        moved = len(waiting) if moved is None else moved
        if not len(waiting):
            lattice[:] = padded[_REACH:-_REACH, _REACH:-_REACH]
            return moved
    raise InputError(f"{where} has more cells than sites in its most crowded places. Use a smaller spacing.")


@cache
def _rings() -> list[NDArray[np.int64]]:
    """Offsets to other sites, in groups at one distance, nearest first. The first is the site itself."""
    offsets = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1).T
    squares = (offsets**2).sum(axis=1)
    return [offsets[squares == square] for square in np.unique(squares[squares <= _REACH**2])]
