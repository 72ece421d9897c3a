"""The summaries of the error-free fit: densities and contacts, pooled over wells of any field and times.

Wells are not averaged column by column, since their wounds lie in different places. Each column is instead weighted
by what surrounded it in its own well's first frame, at several scales, and each frame by its time since the start.
So there are at most a few hundred summaries, however large the experiment.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..arrays import Array
from ..batches import Workers
from ..inference.priors import Prior
from .assay import Assay, Well
from .priors import quantities
from .rules import HopRule, rates_of
from .runs import Runs
from .simulation import seconds_per_block, sum_over_wells
from .statistics import Tallies, contacts, tally

ZONES = (
    "inside the wound",
    "at the wound's fronts",
    "behind the fronts",
    "at the field's first edge",
    "at the field's far edge",
)
_SCALES = (1, 2, 4, 8, 16)  # columns
_KNOTS = 4  # times


def zones(well: Well) -> Array:
    """Which columns belong to each of `ZONES`, shape (zones, columns)."""
    profile = well.start.mean(axis=1)
    smooth = ndimage.gaussian_filter1d(profile, max(1, len(profile) / 40))
    level = np.digitize(smooth / (smooth @ smooth / smooth.sum()), [0.25, 0.75])
    place = np.arange(len(profile))
    return np.array([level == 0, level == 1, level == 2, place == 0, place == place[-1]], float)


@dataclass(frozen=True, eq=False)
class WellFeatures:
    """One well's share of the pooled summaries, in cells: (time knot, signal, column weight), flattened."""

    time_weights: Array  # (knot, frame)
    column_weights: Array  # (weight, column)
    touching: bool

    def __call__(self, tallies: Tallies) -> Array:
        counts = tallies.counts.astype(float)
        signals = [counts, contacts(tallies) * tallies.rows, counts**2 / tallies.rows] if self.touching else [counts]
        by_frame = np.concatenate([self.column_weights @ signal for signal in signals], axis=1)
        return (self.time_weights @ by_frame.reshape(len(counts), -1)).reshape(-1, counts.shape[-1])


@dataclass(frozen=True, eq=False)
class Features:
    """The pooled summaries of an assay.

    Attributes:
        wells: Each well's share.
        knots: The hours since the start to which frames are pooled.
    """

    wells: Sequence[WellFeatures]
    knots: Array

    @classmethod
    def of(cls, assay: Assay, bin_width: float | None = None) -> "Features":
        """The summaries for this assay. With `bin_width` (µm), only what counts in such columns can show."""
        elapsed = [np.subtract(well.times[1:], well.times[0]) for well in assay.wells]
        knots = np.unique(np.concatenate(elapsed).round(6))
        if len(knots) > _KNOTS:
            knots = np.quantile(knots, np.linspace(0, 1, _KNOTS), method="nearest")
        wells = []
        for well, hours in zip(assay.wells, elapsed, strict=True):
            weights = _column_weights(well)
            if bin_width is not None:
                bins = ((np.arange(len(well.start)) + 0.5) * assay.spacing // bin_width)[:, None]
                weights = weights @ ((bins == bins.T) / (bins == bins.T).sum(axis=0))
            hats = np.array([np.interp(hours, knots, row) for row in np.eye(len(knots))])
            wells.append(WellFeatures(hats, weights, bin_width is None))
        return cls(wells, knots)

    def observed(self, runs: Runs) -> Array:
        """The summaries of measured or simulated frames."""
        return np.sum([well(tally(frames))[:, 0] for well, frames in zip(self.wells, runs.frames, strict=True)], axis=0)

    def by_zone(self, summaries: Array) -> Array:
        """The cells, and their excess contacts if seen, in each of `ZONES`: shape (..., knot, signal, zone)."""
        layout = (*summaries.shape[:-1], len(self.knots), -1, len(self.wells[0].column_weights))
        return summaries.reshape(layout)[..., :2, : len(ZONES)]


@dataclass(frozen=True, eq=False)
class FeatureSimulator:
    """The batch simulator of an assay's `Features`, for draws from a `scratch_prior`."""

    assay: Assay
    features: Features
    model: str | HopRule
    prior: Prior
    workers: Workers = None

    def __call__(self, draws: Array, rng: np.random.Generator) -> Array:
        rates, wells = self.rates(draws), self.features.wells
        return sum_over_wells(self.assay, rates, ["contacts"], wells, seed=rng, workers=self.workers)

    def rates(self, draws: Array) -> Array:
        """The rate table of the draws."""
        return rates_of(self.model, quantities(self.model, self.prior, draws, self.assay.spacing))

    def seconds(self, draws: Array) -> float:
        """Roughly how long one core takes over a block of these draws."""
        return seconds_per_block(self.assay, self.rates(draws))


def _column_weights(well: Well) -> Array:
    profile = well.start.mean(axis=1)
    surroundings = np.array([ndimage.gaussian_filter1d(profile, scale) for scale in _SCALES])
    place = np.arange(len(profile))
    edges = [np.exp(-distance / reach) for distance in (place, place[::-1]) for reach in (2, 6)]
    return np.vstack([zones(well), surroundings, np.sqrt(surroundings), edges])
