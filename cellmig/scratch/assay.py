"""An experiment as the lattice model sees it: wells, their first frames, their times and their edges."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..arrays import Array
from ..errors import InputError

PAPER_SPACING = 26.0  # µm
PAPER_TIMES = (4.0, 8.0, 12.0)  # hours after the start
PAPER_FLOOR = 0.6
# The share of each column that cells fill in the first frame of Ross et al. (2017). Later columns are empty.
PAPER_PROFILE = (0.8261, 0.7826, 0.8261, 0.8261, 0.8261, 0.7391, 0.6957, 0.6087, 0.5217, 0.2609, 0.2174, 0.0870)

EDGES = ("wall", "reservoir")

MAX_SITES = 4_000_000  # in one well: a 48 mm square at a spacing of 24 µm
MAX_WELLS = 100_000
MAX_FRAMES = 13  # that a fit uses of each well, the first included
_SPACING_LIMITS = (2.0, 300.0)  # µm

Item = TypeVar("Item")


def check_lattice(columns: int, rows: int) -> None:
    """Refuse a lattice that is too small to have four distinct neighbours, or too large for memory."""
    if columns < 2 or rows < 3:
        raise InputError(f"A lattice needs at least 2 columns and 3 rows, not {columns} and {rows}.")
    if columns * rows > MAX_SITES:
        raise InputError(f"A lattice of {columns:,} × {rows:,} sites is beyond the limit of {MAX_SITES:,} sites.")


def check_spacing(spacing: float) -> None:
    """Refuse a spacing that is no cell's width, as when its unit is wrong."""
    low, high = _SPACING_LIMITS
    if not low <= spacing <= high:
        raise InputError(
            f"A spacing of {spacing:g} is not a cell's width in µm, which must be from {low:g} to {high:g}. "
            "Check its unit: `cellmig scratch read` suggests one."
        )


def thinned(times: Sequence[Item], most: int | None) -> list[Item]:
    """At most `most` of the times, evenly spread from the first to the last."""
    count = min(len(times), most or len(times))
    return [times[index] for index in np.linspace(0, len(times) - 1, count).round().astype(int)]


@dataclass(frozen=True, eq=False)
class Well:
    """One replicate. Columns count across the wound, and rows along it.

    Attributes:
        name: What the data call it.
        start: The probability that each site holds a cell at the first time, shape (columns, rows).
        times: Hours at which it is imaged. The first is the start.
        followed: The column and row, in the first frame, of each cell that was tracked: shape (cell, 2).
    """

    name: str
    start: Array
    times: tuple[float, ...]
    followed: NDArray[np.intp] = field(default_factory=lambda: np.zeros((0, 2), np.intp))

    def __post_init__(self) -> None:
        check_lattice(*self.start.shape)
        if len(self.times) < 2:
            raise InputError(f"Well {self.name} has one time point only. Movement needs a start and a later frame.")
        if not (np.isfinite(self.times).all() and (np.diff(self.times) > 0).all()):
            raise InputError(f"The times must increase from the start, but are {list(self.times)}.")
        if len(self.followed) and not set(map(tuple, self.followed)) <= set(map(tuple, np.argwhere(self.start == 1))):
            raise InputError(f"In well {self.name}, each followed site must hold a cell in the first frame.")

    @property
    def duration(self) -> float:
        """Hours from the first frame to the last."""
        return self.times[-1] - self.times[0]


@dataclass(frozen=True, eq=False, repr=False)
class Assay:
    """The wells of one experiment. Rows are periodic.

    Attributes:
        wells: The replicates. They may differ in field and times.
        spacing: The width Δ of a site, in µm.
        edges: ``"wall"``: nothing crosses the first or the last column. ``"reservoir"``: the first column is topped
            up to a density of `floor` after a cell hops out of it, and cells that hop beyond the last are lost.
        floor: The reservoir's density.
    """

    wells: tuple[Well, ...]
    spacing: float = PAPER_SPACING
    edges: str = "wall"
    floor: float = PAPER_FLOOR

    def __post_init__(self) -> None:
        if not self.wells:
            raise InputError("An assay needs at least one replicate.")
        if self.edges not in EDGES:
            raise InputError(f"The edges must be wall or reservoir, not {self.edges!r}.")
        if not 0 < self.floor <= 1:
            raise InputError(f"The reservoir's floor is a density above 0 and at most 1, not {self.floor}.")
        if not 0 < self.spacing < math.inf:
            raise InputError(f"The spacing is a length in µm above 0, not {self.spacing}.")

    @classmethod
    def from_profile(
        cls,
        densities: ArrayLike,
        *,
        rows: int,
        replicates: int = 1,
        times: Sequence[float] = PAPER_TIMES,
        spacing: float = PAPER_SPACING,
        edges: str = "wall",
    ) -> Self:
        """Like wells, whose sites are filled at random with their column's density. `times` follow a start at 0."""
        profile = np.asarray(densities, float)
        check_lattice(len(profile), rows)
        if not ((profile >= 0) & (profile <= 1)).all():
            raise InputError("The density of each column must lie from 0 to 1.")
        if not profile.any():
            raise InputError("Every column's density is 0, so there are no cells.")
        if replicates > MAX_WELLS:
            raise InputError(f"{replicates:,} replicates are beyond the limit of {MAX_WELLS:,}.")
        start = np.repeat(profile[:, None], rows, axis=1)
        wells = (Well(str(number + 1), start, (0.0, *map(float, times))) for number in range(replicates))
        return cls(tuple(wells), spacing, edges)

    @classmethod
    def ideal(
        cls, *, columns: int = 100, rows: int = 100, replicates: int = 10, times: Sequence[float] = PAPER_TIMES
    ) -> Self:
        """The ideal assay of Ross et al. (2017): between walls, the outer tenth of the field is full on each side."""
        check_lattice(columns, rows)
        from_edge = np.minimum(np.arange(columns), np.arange(columns)[::-1])
        return cls.from_profile(from_edge < max(1, round(columns / 10)), rows=rows, replicates=replicates, times=times)

    @classmethod
    def realisable(
        cls, *, columns: int = 23, rows: int = 23, replicates: int = 5, times: Sequence[float] = PAPER_TIMES
    ) -> Self:
        """The realisable assay of Ross et al. (2017): one measured front, fed by a reservoir, facing an open edge."""
        check_lattice(columns, rows)
        profile = np.pad(PAPER_PROFILE, (0, columns))[:columns]
        return cls.from_profile(profile, rows=rows, replicates=replicates, times=times, edges="reservoir")

    def reservoir_cells(self, well: Well) -> int:
        """The cells to which the well's first column is topped up: 0 between walls."""
        if self.edges == "wall":
            return 0
        return max(1, math.ceil(round(self.floor * well.start.shape[1], 9)))

    def __repr__(self) -> str:
        shapes = dict.fromkeys("{} × {}".format(*well.start.shape) for well in self.wells)
        return f"Assay({len(self.wells)} wells of {', '.join(shapes)} sites, {self.spacing:g} µm apart, {self.edges})"
