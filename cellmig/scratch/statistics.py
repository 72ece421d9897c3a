"""The summary statistics, written once on the counts that both kernels and measured frames provide."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError


class Tallies(NamedTuple):
    """What was counted in one well at each time after the first. The last axis runs over runs."""

    rows: int
    counts: NDArray[Any]  # (time, column, run): cells
    pairs: NDArray[Any]  # (time, column, run): occupied neighbours within the column, and between it and the next
    travel: NDArray[Any]  # (time, run): columns from their origins, summed over the cells that were there at the start
    travellers: NDArray[Any]  # (time, run): the number of those cells


def tally(frames: NDArray[np.integer]) -> Tallies:
    """Count one run. `frames` (time, column, row) names the cell on each site, with 0 for an empty one."""
    occupied = frames[1:] > 0
    pairs = (occupied & np.roll(occupied, 1, axis=2)).sum(axis=2)
    pairs[:, :-1] += (occupied[:, :-1] & occupied[:, 1:]).sum(axis=2)
    origins = np.full(int(frames.max()) + 1, -1, np.int32)
    origins[frames[0]] = np.arange(frames.shape[1])[:, None]
    origins[0] = -1
    origin = origins[frames[1:]]
    travel = np.abs(origin - np.arange(frames.shape[1], dtype=np.int32)[:, None]).sum(axis=(1, 2), where=origin >= 0)
    totals = occupied.sum(axis=2), pairs, travel, (origin >= 0).sum(axis=(1, 2))
    return Tallies(frames.shape[2], *(total[..., None] for total in totals))


def miscounted(tallies: Tallies, wobble: float, rng: np.random.Generator) -> Tallies:
    """The tallies as seen when each frame, the first included, finds its cells with a relative error of `wobble`."""
    errors = rng.normal(0, wobble, (len(tallies.counts) + 1, 1, tallies.counts.shape[-1]))
    found = np.exp(errors[1:] - errors[0])
    return tallies._replace(counts=tallies.counts * found, pairs=tallies.pairs * found**2)


def displacement(tallies: Tallies) -> Array:
    """Mean distance in columns from the start, over the cells present at both times; 0 if there are none."""
    return (tallies.travel / np.maximum(tallies.travellers, 1))[:, None]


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
    counts, rows = tallies.counts.astype(float), tallies.rows
    expected = counts * (counts - 1) / (rows - 1)
    expected[:, :-1] += counts[:, :-1] * counts[:, 1:] / rows
    return (tallies.pairs - expected) / rows


# Each returns an array of shape (time, value, run).
STATISTICS: dict[str, Callable[[Tallies], Array]] = {
    "displacement": displacement,
    "density": density,
    "pcf": pcf,
    "contacts": contacts,
}


def check_statistics(names: str | Sequence[str]) -> tuple[str, ...]:
    """The names as a tuple, if all are statistics."""
    chosen = (names,) if isinstance(names, str) else tuple(names)
    if not chosen or not set(chosen) <= set(STATISTICS):
        raise InputError(f"Choose statistics among {', '.join(STATISTICS)}, not {list(chosen)}.")
    return chosen


def in_turn(names: Sequence[str], tallies: Tallies) -> Array:
    """Each named statistic in turn, time by time, shape (values, run)."""
    return np.concatenate([STATISTICS[name](tallies).reshape(-1, tallies.counts.shape[-1]) for name in names])
