"""The summary statistics, written once on the counts that both kernels and measured frames provide."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError

Steps = tuple[tuple[int, int], ...]
# The kinds of pair, each as the steps (columns, rows) from one cell to the other.
PAIRS: dict[str, Steps] = {"adjacent": ((0, 1), (1, 0)), "diagonal": ((1, 1), (1, -1)), "two apart": ((0, 2), (2, 0))}


class Tallies(NamedTuple):
    """What was seen in one well at each time after the first. What no statistic asked for has an empty second axis.

    Attributes:
        rows: Of the lattice.
        counts: Cells, shape (time, column, run).
        pairs: Pairs of cells of each kind in `PAIRS`, by the column of the first: shape (time, kind, column, run).
        travel: The cells that were there at the start, and the columns between them and their origins in all: shape
            (time, 2, run).
        moves: How far each of `Well.followed` is from its start, in sites across and along the wound: shape
            (time, cell, 2, run). NaN where it is missed or has left. Along the periodic rows, the shorter way counts.
    """

    rows: int
    counts: NDArray[Any]
    pairs: NDArray[Any]
    travel: NDArray[Any]
    moves: NDArray[np.float32]

    @classmethod
    def joined(cls, parts: Sequence["Tallies"], order: NDArray[np.intp]) -> "Tallies":
        """The runs of several tallies of one well, taken in `order`."""
        rows, *fields = zip(*parts, strict=True)
        return cls(rows[0], *(np.concatenate(field, axis=-1).take(order, axis=-1) for field in fields))


class Tracks(NamedTuple):
    """Sums over the followed cells that are seen, in sites from where each started. Each has shape (time, run)."""

    cells: Array
    across: Array
    along: Array
    across_squared: Array
    along_squared: Array


def pair_kinds(statistics: Collection[str]) -> list[Steps]:
    """The `PAIRS` that the statistics need."""
    return list(PAIRS.values())[: len(PAIRS) if "spacing" in statistics else int("contacts" in statistics)]


def tally(
    frames: NDArray[np.integer], statistics: Collection[str] | None = None, followed: NDArray[np.intp] | None = None
) -> Tallies:
    """Count one run, simulated or measured, for the `statistics` (default: all).

    `frames` (time, column, row) names the cell on each site, with 0 for an empty one, and starts with the first
    frame. `followed` is `Well.followed`.
    """
    statistics = TALLIED if statistics is None else statistics
    occupied, (times, columns, rows) = frames[1:] > 0, frames[1:].shape
    kinds, padded = pair_kinds(statistics), np.concatenate([occupied, np.zeros((times, 2, rows), bool)], axis=1)
    pairs = np.zeros((times, len(kinds), columns), int)
    for kind, steps in enumerate(kinds):
        for across, along in steps:
            pairs[:, kind] += (occupied & np.roll(padded[:, across : across + columns], -along, axis=2)).sum(axis=2)
    travel = _travel(frames) if "displacement" in statistics else np.zeros((times, 0), int)
    moves = np.zeros((times, 0, 2, 1), np.float32)
    if followed is not None and "tracks" in statistics:
        places = np.full((times, frames.max() + 1), -1)
        places[np.arange(times)[:, None], frames[1:].reshape(times, -1)] = np.arange(columns * rows)
        moves = moves_to(places[:, frames[0][*followed.T], None], followed, rows)
    return Tallies(rows, occupied.sum(axis=2)[..., None], pairs[..., None], travel[..., None], moves)


def moves_to(places: NDArray[np.integer], followed: NDArray[np.intp], rows: int) -> NDArray[np.float32]:
    """`Tallies.moves`, from each cell's site (time, cell, run), as column × rows + row or −1 if it is not seen."""
    across = places // rows - followed[:, :1]
    along = (places - followed[:, 1:] + rows // 2) % rows - rows // 2
    return np.where(places[:, :, None] >= 0, np.stack([across, along], axis=2, dtype=np.float32), np.nan)


def _travel(frames: NDArray[np.integer]) -> NDArray[np.integer]:
    columns = np.arange(frames.shape[1], dtype=np.int32)[:, None]
    origins = np.full(int(frames.max()) + 1, -1, np.int32)
    origins[frames[0]] = columns
    origins[0] = -1
    origin = origins[frames[1:]]
    present = origin >= 0
    return np.column_stack([present.sum(axis=(1, 2)), np.abs(origin - columns).sum(axis=(1, 2), where=present)])


def displacement(tallies: Tallies) -> Array:
    """Mean distance in columns from the start, over the cells present at both times; 0 if there are none."""
    cells, columns = tallies.travel.swapaxes(0, 1)
    return (columns / np.maximum(cells, 1))[:, None]


def density(tallies: Tallies) -> Array:
    """The share of each column that cells fill."""
    return tallies.counts / tallies.rows


def pcf(tallies: Tallies) -> Array:
    """Pairs of cells 1, 2, ... columns apart, over the number expected of as many cells placed at random."""
    counts = tallies.counts.astype(float)
    columns = counts.shape[1]
    sites, cells = columns * tallies.rows, counts.sum(axis=1, keepdims=True)
    pairs = np.empty_like(counts[:, 1:])
    for gap in range(1, columns):
        np.einsum("tcr,tcr->tr", counts[:, gap:], counts[:, :-gap], out=pairs[:, gap - 1])
    pairs *= sites * (sites - 1) / np.maximum(cells * (cells - 1), 1)
    pairs /= tallies.rows**2 * np.arange(columns - 1, 0, -1)[:, None]
    return pairs


def contacts(tallies: Tallies) -> Array:
    """Touching pairs within each column and with the next, per row, beyond what its counts alone would give."""
    return _excess(tallies, 0) / tallies.rows


def spacing(tallies: Tallies) -> Array:
    """Pairs that are adjacent, diagonal and two apart, beyond what the columns' counts would give by chance.

    In pairs, shape (time, kind, column, run). Each pair belongs to the column of its first cell.
    """
    return np.stack([_excess(tallies, kind) for kind in range(len(PAIRS))], axis=1)


def tracks(tallies: Tallies) -> Tracks:
    """The followed cells' number and displacements. To sum over some of them, use `Tallies.moves`."""
    across, along = np.moveaxis(tallies.moves, 2, 0)
    terms = np.isfinite(across), across, along, across**2, along**2
    return Tracks(*(np.nansum(term, axis=1, dtype=float) for term in terms))


def _excess(tallies: Tallies, kind: int) -> Array:
    counts, rows = tallies.counts.astype(float), tallies.rows
    excess = tallies.pairs[:, kind].astype(float)
    for across, _ in list(PAIRS.values())[kind]:
        if across:
            excess[:, :-across] -= counts[:, :-across] * counts[:, across:] / rows
        else:
            excess -= counts * (counts - 1) / (rows - 1)
    return excess


# Each returns an array of shape (time, value, run).
STATISTICS: dict[str, Callable[[Tallies], Array]] = {
    "displacement": displacement,
    "density": density,
    "pcf": pcf,
    "contacts": contacts,
}
TALLIED = (*STATISTICS, "spacing", "tracks")  # what a kernel can be asked to count for


def check_statistics(names: str | Sequence[str]) -> tuple[str, ...]:
    """The names as a tuple, if all are statistics."""
    chosen = (names,) if isinstance(names, str) else tuple(names)
    if not chosen or not set(chosen) <= set(STATISTICS):
        raise InputError(f"Choose statistics among {', '.join(STATISTICS)}, not {list(chosen)}.")
    return chosen


def in_turn(names: Sequence[str], tallies: Tallies) -> Array:
    """Each named statistic in turn, time by time, shape (values, run)."""
    return np.concatenate([STATISTICS[name](tallies).reshape(-1, tallies.counts.shape[-1]) for name in names])
