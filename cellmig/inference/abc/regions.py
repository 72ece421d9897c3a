"""The part of the prior from which a round draws. Parameters are quantiles of the prior, which is uniform in them."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ..mixture import Mixture
from .neighbours import Table

_PARTS = 8
_MARGIN = 1.5  # nats, below the density at the outermost draws
_TRIALS = 50_000  # measure the share of a box that is inside an outline
_LEAST_SHARE = 0.002


class Outline(NamedTuple):
    """Where the log density of a `mixture` is above a `level`. It can follow a curve, or fall into islands."""

    mixture: Mixture
    level: float


class Region(NamedTuple):
    """A box from `low` to `high`, or the `share` of it that is inside an `outline`."""

    low: Array
    high: Array
    outline: Outline | None = None
    share: float = 1.0

    @property
    def mass(self) -> float:
        """Its share of the prior."""
        return float(np.prod(self.high - self.low)) * self.share

    def around(self, quantiles: Array, rng: np.random.Generator) -> Self:
        """The box, less what is far from all of these `quantiles`."""
        weights = np.ones(len(quantiles))
        mixture = Mixture.fit(quantiles, weights, _PARTS, rng).refit(quantiles, weights, steps=10)
        trials = mixture.log_density(self.draw(_TRIALS, rng))
        level = min(mixture.log_density(quantiles).min() - _MARGIN, np.quantile(trials, 1 - _LEAST_SHARE))
        return self._replace(outline=Outline(mixture, float(level)), share=float((trials >= level).mean()))

    def holds(self, quantiles: Array) -> NDArray[np.bool_]:
        """Whether each row is inside."""
        inside = np.all((quantiles >= self.low) & (quantiles <= self.high), axis=1)
        if self.outline is None:
            return inside
        return inside & (self.outline.mixture.log_density(quantiles) >= self.outline.level)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Uniform draws, shape (count, parameters)."""
        kept = np.empty((0, len(self.low)))
        while len(kept) < count:
            trials = rng.uniform(self.low, self.high, (count, len(self.low)))
            kept = np.vstack([kept, trials[self.holds(trials)]])
        return kept[:count]

    def quantiles(self, places: Array) -> Array:
        """Places in the box, from 0 to 1, as quantiles of the prior."""
        return self.low + places * (self.high - self.low)

    def select(self, tables: list[Table]) -> Table:
        """The simulations that are inside, placed within the box."""
        inside = [self.holds(table.places) for table in tables]
        quantiles = np.concatenate([table.places[rows] for table, rows in zip(tables, inside, strict=True)])
        summaries = np.concatenate([table.summaries[rows] for table, rows in zip(tables, inside, strict=True)])
        return Table((quantiles - self.low) / (self.high - self.low), summaries)
