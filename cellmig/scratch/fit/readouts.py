"""The few statistics by which one well is compared with the model: cells by zone, close pairs, and tracks."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, ndimage

from ...arrays import Array
from ..assay import Well
from ..statistics import PAIRS, Tallies, Tracks, spacing, tracks

# The prior median of the model's error in each kind of statistic.
DISCREPANCIES = {"counts": 0.015, "pairs": 0.01, "tracks": 0.1}
GROSS = 0.2  # a discrepancy in counts that is a third of a full column, or most of a front
ZONES = ("behind", "rim", "front", "wound", "depths")  # from the sheet into the wound
EDGES = ("first edge", "far edge")

_ZONE_LIMITS = (-6, 0, 3, 9)  # columns from the first frame's front, positive into the wound
_EDGE_COLUMNS = 2
_BETWEEN_FRAMES = 0.5  # the correlation of a statistic's discrepancy from one frame to another
_WITHIN_SITE = 1 / 3  # sites²: the variance of a displacement that the lattice cannot resolve
_ANSCOMBE = 3 / 8  # added to a count, gives its square root nearly the same variance at any mean


class Label(NamedTuple):
    """What a statistic measures: its kind, its zone or sort of pair, and its place among the later frames."""

    kind: str
    part: str
    frame: int


def depth_in_wound(well: Well) -> Array:
    """Each column's distance from the nearest front of the first frame: positive in the wound, negative behind."""
    cells = well.start.sum(axis=1)
    crowd = cells @ cells / cells.sum()
    # A sparse well is smoothed further, lest a chance gap pass for a wound.
    smooth = ndimage.gaussian_filter1d(cells.astype(float), max(1, len(cells) / 40, 10 / crowd))
    empty = smooth < 0.5 * smooth @ smooth / smooth.sum()
    if not empty.any():
        return np.linspace(0.5 - len(cells), -0.5, len(cells))
    return np.where(empty, ndimage.distance_transform_edt(empty) - 0.5, 0.5 - ndimage.distance_transform_edt(~empty))


@dataclass(frozen=True, eq=False)
class Readouts:
    """One well's statistics.

    They are the square roots of the cells per row in each zone, on each side of the wound; the pairs per cell that are
    adjacent, diagonal or two apart, beyond chance; and the logarithm of the variance of tracked cells' displacements.

    Attributes:
        zones: The name of each row of `columns`.
        columns: Each column's share in each zone, shape (zones, columns).
        rows: Of the well.
        frames: The number of later frames.
        pairs: Whether the data show which cells touch.
        tracks: Whether some cells were followed.
    """

    zones: tuple[str, ...]
    columns: Array
    rows: int
    frames: int
    pairs: bool
    tracks: bool = False

    @classmethod
    def of(cls, well: Well, *, edges: bool, bin_columns: float | None = None, tracks: bool = False) -> Self:
        """Zones from the well's first frame, with the field's `edges` apart if the data must show their kind.

        For counts in bins of `bin_columns` columns, there are no pairs, and a bin is never resolved.
        """
        depth, count = depth_in_wound(well), len(well.start)
        places = np.digitize(depth, _ZONE_LIMITS) + len(ZONES) * (np.gradient(depth) < 0)
        places[depth > _ZONE_LIMITS[-1]] = len(ZONES) - 1
        if edges and count > 4 * _EDGE_COLUMNS:
            places[:_EDGE_COLUMNS], places[-_EDGE_COLUMNS:] = 2 * len(ZONES), 2 * len(ZONES) + 1
        columns = (places == np.arange(2 * len(ZONES) + 2)[:, None]).astype(float)
        if bin_columns is not None:
            bins = ((np.arange(count) + 0.5) // bin_columns)[:, None]
            together = bins == bins.T
            columns = (columns[:, together.argmax(axis=0) + together.sum(axis=0) // 2]).astype(float)
        kept = np.flatnonzero(columns.any(axis=1))
        names = tuple((*ZONES, *ZONES, *EDGES)[place] for place in kept)
        return cls(names, columns[kept], well.start.shape[1], len(well.times) - 1, bin_columns is None, tracks)

    @cached_property
    def labels(self) -> list[Label]:
        """One for each statistic."""
        labels = [Label("counts", zone, frame) for frame in range(self.frames) for zone in self.zones]
        if self.pairs:
            labels += [Label("pairs", pair, frame) for frame in range(self.frames) for pair in PAIRS]
        return [*labels, Label("tracks", "spread", 0)] if self.tracks else labels

    @cached_property
    def kinds(self) -> np.ndarray:
        """The kind of each statistic."""
        return np.array([label.kind for label in self.labels])

    @property
    def correlation(self) -> Array:
        """Of the statistics' discrepancies."""
        frames = _BETWEEN_FRAMES + (1 - _BETWEEN_FRAMES) * np.eye(self.frames)
        parts = [np.kron(frames, np.eye(len(self.zones)))]
        if self.pairs:
            parts.append(np.kron(frames, np.eye(len(PAIRS))))
        return linalg.block_diag(*parts, np.eye(int(self.tracks)))

    @property
    def resolution(self) -> Array:
        """The least noise in each statistic. In a zone that is nearly always empty, one stray cell is no surprise."""
        return np.where(self.kinds == "counts", 0.3 / np.sqrt(self.rows), 1e-3)

    @property
    def tallied(self) -> list[str]:
        """What a kernel must count."""
        return [name for name, wanted in {"spacing": self.pairs, "tracks": self.tracks}.items() if wanted]

    def __call__(self, tallies: Tallies, counts: Array | None = None) -> Array:
        """The statistics, shape (runs, statistics). `counts` stand in for the tallies' where the camera has erred.

        Any `moves` in the tallies are those at one time.
        """
        parts = [np.sqrt((self.columns @ (tallies.counts if counts is None else counts) + _ANSCOMBE) / self.rows)]
        if self.pairs:
            parts.append(spacing(tallies).sum(axis=2) / np.maximum(tallies.counts.sum(axis=1, keepdims=True), 1))
        if self.tracks:
            parts.append(np.log(_scatter(tracks(tallies)) + _WITHIN_SITE))
        return np.vstack([part.reshape(-1, tallies.counts.shape[-1]) for part in parts]).T

    def natural(self, statistics: Array) -> Array:
        """Statistics as people would state them: cells, pairs per cell, and sites travelled (root mean square)."""
        cells = np.maximum(self.rows * statistics**2 - _ANSCOMBE, 0)
        return np.select([self.kinds == "counts", self.kinds == "tracks"], [cells, np.exp(statistics / 2)], statistics)


def _scatter(moved: Tracks) -> Array:
    """The variance of the displacements, which a drifting stage leaves as it is."""
    cells = np.maximum(moved.cells, 1)
    return (moved.across_squared + moved.along_squared - (moved.across**2 + moved.along**2) / cells) / cells
