"""The block kernel: 512 runs of the lattice model at once, each with its own rates.

Bit k of a site's value is its occupancy in run k. One clock, faster than every run's rates, picks a place for all
runs, and each accepts the attempt with the share that its own rate has of the clock's. So each run has exactly the
model's law, and runs of one block are weakly correlated.
"""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ..assay import Well
from ..conditions import Dynamics
from ..hidden import hidden_chances
from ..statistics import Steps, Tallies, moves_to, pair_kinds
from .counting import PADDING, count_pairs, follow
from .lanes import LANES, WORDS, zeros
from .lattices import place_cells, restore_cells, see_cells
from .moves import advance_pairs, advance_sites, workspace
from .wheels import draw_offsets, make_wheels

SECONDS_PER_TICK = 2e-8  # roughly; for choosing a kernel and refusing endless jobs

_SPARE = 4  # a clock of rare events runs this much too fast, so that runs seldom share one of them
_RARE_HOPS = 30  # per site over the whole assay
_ITSELF = ((0, 0),)  # a column's cells are the pairs that they make with themselves

Bits = NDArray[np.uint64]
Lattices = NDArray[np.uint8]  # 0 or 1, shape (run, site), with the padding of a block


class _Clocks(NamedTuple):
    """How often per hour a hop and a division are tried at each site, in each period."""

    hops: Array
    divisions: Array


def ticks(well: Well, dynamics: Dynamics) -> float:
    """The events that one block tries, on average."""
    clocks = _clocks(well, dynamics)
    return float((clocks.hops + clocks.divisions) @ dynamics.period_hours(well.duration)) * well.start.size


def run_block(
    well: Well, floor: int, dynamics: Dynamics, statistics: Collection[str], rng: np.random.Generator
) -> Tallies:
    """Make up to 512 runs, and count what `statistics` need at each time after the first.

    `floor` is the cells kept in the first column (0 between walls).
    """
    followed = well.followed[: None if "tracks" in statistics else 0]
    block = _Block(well, floor, dynamics, followed, "displacement" in statistics, rng)
    return _run(block, well, dynamics, followed, statistics)


def run_on(
    well: Well, floor: int, dynamics: Dynamics, lattices: Lattices | None, rng: np.random.Generator
) -> tuple[Tallies, Callable[[NDArray[np.intp]], Lattices]]:
    """Go on from each run's own lattice, or else from the well's start.

    Returns the columns' counts, and a function that gives the last lattices of chosen runs.
    """
    nobody = well.followed[:0]
    block = _Block(well, floor, dynamics, nobody, False, rng, lattices)
    return _run(block, well, dynamics, nobody, ()), block.lattices


def _run(
    block: "_Block", well: Well, dynamics: Dynamics, followed: NDArray[np.intp], statistics: Collection[str]
) -> Tallies:
    (columns, rows), frames, runs = well.start.shape, len(well.times) - 1, len(dynamics)
    kinds = pair_kinds(statistics)
    counts = np.zeros((frames, columns, LANES), np.int64)
    pairs = np.zeros((frames, len(kinds), columns, LANES), np.int64)
    travel = np.zeros((frames, 2, LANES), np.int64)
    places = np.full((frames, len(followed) + 1, LANES), -1)
    for frame, legs in enumerate(dynamics.legs(well.times)):
        for hours, period in legs:
            block.advance(hours, period)
        seen = block.seen()
        _count(seen, rows, _ITSELF, counts[frame])
        for steps, totals in zip(kinds, pairs[frame], strict=True):
            _count(seen, rows, steps, totals)
        if len(block.tags):
            follow(seen, rows, block.tags, block.origins, *travel[frame], places[frame])
    travel = travel[:, : None if "displacement" in statistics else 0]
    moves = moves_to(places[:, 1:, :runs], followed, rows)
    return Tallies(rows, counts[..., :runs], pairs[..., :runs], travel[..., :runs], moves)


class _Block:
    """The lattices of a block's runs, and what moves them on.

    Attributes:
        tags: The binary digits of each site's tag. Each followed cell has a tag of its own, from 1. If displacement
            is wanted, the other cells of the first frame share one with their column. All the rest have 0.
        origins: The column in which the cells of each tag started.
    """

    def __init__(
        self,
        well: Well,
        floor: int,
        dynamics: Dynamics,
        followed: NDArray[np.intp],
        tag_all: bool,
        rng: np.random.Generator,
        lattices: Lattices | None = None,
    ) -> None:
        columns, self._rows = well.start.shape
        self._well, self._dynamics, self._rng, self._reservoir = well, dynamics, rng, floor > 0
        self._seeds = rng.integers(2**64, size=(4, WORDS), dtype=np.uint64)
        self._offsets = draw_offsets(len(dynamics), rng)
        self._sites = zeros((columns + PADDING) * self._rows)
        if lattices is None:
            place_cells(self._sites, np.ascontiguousarray(well.start, float), self._seeds)
        else:
            packed = np.packbits(lattices.T.copy(), axis=1, bitorder="little")
            self._sites.view(np.uint8)[:, : packed.shape[1]] = packed
        self.tags, self.origins = _tags(well, self._sites, followed, tag_all)
        self._sighting_wheel = self._restore_hidden() if dynamics.missed.any() else None
        self._surplus = _surplus(self._sites, self._rows, floor)
        self._clocks = _clocks(well, dynamics)
        self._by_pairs = dynamics.crowded or len(self.tags) > 0
        self._room = workspace(self._by_pairs)
        self._wheels = [self._rate_wheels(period) for period in range(len(dynamics.changes) + 1)]
        self._crowd_wheels = zeros(0)
        if dynamics.crowded:
            always = np.ones((len(dynamics), 1))  # division ignores the crowd
            self._crowd_wheels = make_wheels(draw_offsets(len(dynamics), rng), dynamics.crowd_shares, always)

    def advance(self, hours: float, period: int) -> None:
        """Let `hours` pass at the rates of `period`."""
        clock = self._clocks.hops[period] + self._clocks.divisions[period]
        if clock == 0:
            return
        steps = int(self._rng.poisson(clock * self._well.start.size * hours))
        timing = steps, round(self._clocks.hops[period] / clock * 2**32), self._wheels[period]
        shared = self._sites, self._rows, *timing, self._reservoir, self._surplus, self._room, self._seeds
        if self._by_pairs:
            advance_pairs(*shared, self._crowd_wheels, self.tags)
        else:
            advance_sites(*shared)

    def lattices(self, runs: NDArray[np.intp]) -> Lattices:
        """The present lattices of these runs."""
        octets: Lattices = self._sites.view(np.uint8).T[runs // 8]
        octets >>= (runs % 8).astype(np.uint8)[:, None]
        octets &= 1
        return octets

    def seen(self) -> Bits:
        """The cells that a frame taken now would show."""
        if self._sighting_wheel is None:
            return self._sites
        seen = zeros(len(self._sites))
        see_cells(self._sites, seen, self._rows, self._sighting_wheel, self._word())
        return seen

    def _restore_hidden(self) -> Bits:
        """Put back the cells that the first frame missed, and return the wheel by which later frames miss them."""
        runs, chances = len(self._dynamics), np.ascontiguousarray(hidden_chances(self._well, self._dynamics.missed))
        offsets = draw_offsets(runs, self._rng)
        room = make_wheels(offsets, np.zeros((runs, 1)))
        restore_cells(self._sites, self._sites.copy(), self._rows, chances, room, offsets, self._word())
        return make_wheels(draw_offsets(runs, self._rng), self._dynamics.sightings)

    def _rate_wheels(self, period: int) -> Bits:
        # A pair is tried half as often as a site, where it takes a quarter of a cell's attempts.
        share = 0.5 if self._by_pairs else 1.0
        hops = self._dynamics.hops[:, period] * share / (self._clocks.hops[period] or 1)
        divisions = self._dynamics.divisions[:, period, None] * share / (self._clocks.divisions[period] or 1)
        return make_wheels(self._offsets, hops, divisions)

    def _word(self) -> np.uint64:
        return self._rng.integers(2**64, dtype=np.uint64)


def _clocks(well: Well, dynamics: Dynamics) -> _Clocks:
    peaks = dynamics.hops.max(axis=2)
    usual = (peaks * dynamics.crowd_shares[:, 2:3]).max(axis=0)
    hops = np.maximum(usual, np.minimum(_SPARE * usual, _RARE_HOPS / well.duration))
    # Only crowding lifts a peak above the usual rate. Its attempts are by pairs, which need half the clock.
    return _Clocks(np.maximum(hops, peaks.max(axis=0) / 2), _SPARE * dynamics.divisions.max(axis=0))


def _count(sites: Bits, rows: int, steps: Steps, totals: NDArray[np.int64]) -> None:
    count_pairs(sites, rows, np.array(steps), zeros((len(steps) * rows).bit_length()), totals)


def _surplus(sites: Bits, rows: int, floor: int) -> Bits:
    """The first column's cells less `floor`, as a counter whose last digit is the sign."""
    cells, surplus = np.zeros((1, LANES), np.int64), zeros(rows.bit_length() + 1)
    _count(sites, rows, _ITSELF, cells)
    digits = (cells - floor) >> np.arange(len(surplus))[:, None] & 1
    surplus[:] = np.packbits(digits, axis=1, bitorder="little").view(np.uint64)
    return surplus


def _tags(well: Well, sites: Bits, followed: NDArray[np.intp], tag_all: bool) -> tuple[Bits, NDArray[np.intp]]:
    columns, rows = well.start.shape
    starting = np.flatnonzero(well.start.any(axis=1) & tag_all)
    origins = np.concatenate([[0], followed[:, 0], starting])
    if len(origins) == 1:
        return zeros(0), origins
    numbers = np.zeros((columns + PADDING, rows), int)
    numbers[starting + 1] = np.arange(len(followed) + 1, len(origins))[:, None]
    numbers[followed[:, 0] + 1, followed[:, 1]] = np.arange(1, len(followed) + 1)
    digits = numbers.reshape(-1, 1) >> np.arange((len(origins) - 1).bit_length()) & 1
    tags = zeros(digits.size)
    tags[:] = np.where(digits[..., None], sites[:, None], 0).reshape(tags.shape)
    return tags, origins
