"""One quantity as a group's level plus a block's, by weighted least squares."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ...arrays import LEVELS, Array
from .record import Replicate

_SOUND_FREEDOM = 4
_TINY = 1e-24  # a variance, where units agree exactly


class Estimate(NamedTuple):
    """A value, its standard `error` from the scatter of replicates, and a `floor` for that error, known otherwise.

    Intervals are Student's, but never narrower than the normal ones that the floor gives. So a few units that agree by
    chance keep their own uncertainty. Without `freedom`, all limits are NaN.
    """

    centre: float
    error: float = np.nan
    freedom: int = 0
    floor: float = 0.0

    def reach(self, level: float) -> float:
        """The distance from the centre to a quantile above the median."""
        return float(np.maximum(self.error * special.stdtrit(self.freedom, level), self.floor * special.ndtri(level)))

    @property
    def quantiles(self) -> Array:
        """The 5%, 50% and 95% points."""
        reach = self.reach(LEVELS["q95"])
        return np.array([self.centre - reach, self.centre, self.centre + reach])

    @property
    def p_value(self) -> float:
        """Two-sided, against a value of zero."""
        size = -abs(self.centre)
        tails = special.stdtr(self.freedom, size / self.error), special.ndtr(size / max(self.floor, _TINY))
        return float(2 * np.max(tails))


@dataclass(frozen=True)
class Sample:
    """Replicates' values of one quantity.

    Attributes:
        groups, blocks: Each one's labels.
        values: Its estimate.
        measured: The least variance that it can have, which for a unit is that of its own estimate.
        known: The part of its variance that need not be learnt from the scatter. It sets the weights.
    """

    groups: NDArray[np.str_]
    blocks: NDArray[np.str_]
    values: Array
    measured: Array
    known: Array

    @classmethod
    def of(cls, units: Sequence[Replicate], quantity: str) -> Self:
        """The units that have the quantity."""
        units = [unit for unit in units if quantity in unit["means"]]
        measured = np.array([unit["variances"][quantity] for unit in units])
        # A variance is itself an estimate. A small one earns no extra weight, so no single unit can take over.
        known = np.maximum(measured, max(np.median(measured), _TINY))
        groups, blocks = np.array([[unit["group"], unit["block"] or ""] for unit in units]).T
        return cls(groups, blocks, np.array([unit["means"][quantity] for unit in units]), measured, known)

    def only(self, groups: Collection[str]) -> "Sample":
        """The replicates of some groups."""
        kept = np.isin(self.groups, list(groups))
        return Sample(self.groups[kept], self.blocks[kept], self.values[kept], self.measured[kept], self.known[kept])

    def unblocked(self) -> "Sample":
        """The same values, as if all were of one block."""
        return replace(self, blocks=np.full(len(self.blocks), ""))

    def unweighted(self) -> "Sample":
        """The same values, with equal weights."""
        return replace(self, known=np.full(len(self.known), self.known.mean()))

    def blocks_of(self, group: str) -> set[str]:
        """The blocks that a group is in."""
        return set(self.blocks[self.groups == group].tolist())

    @cached_property
    def cells(self) -> NDArray[np.intp]:
        """A number for each pair of group and block."""
        return _codes(self.groups, self.blocks)

    @cached_property
    def within_cells(self) -> "Regression":
        """The fit that gives each group in each block its own level."""
        return Regression.of(self, _indicators(self.cells))

    @cached_property
    def by_block(self) -> "Sample":
        """A group's mean in each block, as one replicate."""
        weights = 1 / self.within_cells.variances
        total = np.bincount(self.cells, weights)
        first = np.unique(self.cells, return_index=True)[1]
        values = np.bincount(self.cells, weights * self.values) / total
        measured = np.bincount(self.cells, weights**2 * self.measured) / total**2
        if self.within_cells.freedom >= _SOUND_FREEDOM:  # blocks cannot agree better than their units allow
            measured = 1 / total
        return Sample(self.groups[first], self.blocks[first], values, measured, 1 / total)

    def block_columns(self, families: Mapping[str, str] | None = None) -> Array:
        """A column for each block. Groups of different `families`, such as cell lines, do not share a block's level."""
        family = np.array([(families or {}).get(group, "") for group in self.groups])
        return _indicators(_codes(family, self.blocks))


@dataclass(frozen=True)
class Regression:
    """A weighted fit. A replicate's variance is its known part, plus what all need to explain their scatter.

    That is the random-effects model of meta-analysis, with Paule and Mandel's variance and Knapp and Hartung's errors.
    With equal weights it is the analysis of variance.
    """

    sample: Sample
    design: Array
    variances: Array
    solver: Array  # from values to coefficients
    freedom: int

    @classmethod
    def of(cls, sample: Sample, design: Array) -> Self:
        """Fit the columns of `design`, which need not be independent."""
        freedom = len(design) - int(np.linalg.matrix_rank(design))
        extra = float(np.var(sample.values)) if freedom else 0.0
        for _ in range(30):
            variances = sample.known + extra
            scale = np.sqrt(variances.min() / variances)
            fit = cls(sample, design, variances, np.linalg.pinv(design * scale[:, None], rcond=1e-10) * scale, freedom)
            if not freedom:
                break
            typical = 1 / np.mean(1 / variances)
            extra = max(0.0, extra + typical * (fit.squares / freedom - 1))
            if np.allclose(sample.known + extra, variances, rtol=0.01, atol=0):
                break
        return fit

    @cached_property
    def residuals(self) -> Array:
        """In standard deviations."""
        return (self.sample.values - self.design @ (self.solver @ self.sample.values)) / np.sqrt(self.variances)

    @property
    def squares(self) -> float:
        """The weighted sum of squared residuals."""
        return float(self.residuals @ self.residuals)

    @property
    def scatter(self) -> float:
        """The variance of a typical replicate about the fit."""
        return float(np.median(self.variances)) * self.squares / self.freedom if self.freedom else np.nan

    def estimate(self, contrast: Array) -> Estimate:
        """A combination of the coefficients. It is NaN if the design does not fix it."""
        weights = contrast @ self.solver
        if not np.allclose(weights @ self.design, contrast, atol=1e-6):
            return Estimate(np.nan)
        variance = weights**2 @ self.variances * self.squares / max(self.freedom, 1)
        floor = float(np.sqrt(weights**2 @ self.sample.measured))
        return Estimate(float(weights @ self.sample.values), float(np.sqrt(variance + _TINY)), self.freedom, floor)


class Additive:
    """Each value as its group's level plus its block's."""

    def __init__(self, sample: Sample, families: Mapping[str, str] | None = None) -> None:
        self.names = np.unique(sample.groups)
        self.blocks = sample.block_columns(families)
        self.fit = Regression.of(sample, np.hstack([sample.groups[:, None] == self.names, self.blocks]))

    def difference(self, group: str, control: str) -> Estimate:
        """One group's level minus another's."""
        signs = np.subtract(self.names == group, self.names == control, dtype=float)
        return self.fit.estimate(np.concatenate([signs, np.zeros(self.blocks.shape[1])]))

    def level(self, group: str) -> Estimate:
        """A group's value in the average block. For a fit without families."""
        count = self.blocks.shape[1]
        return self.fit.estimate(np.concatenate([self.names == group, np.full(count, 1 / count)]))


def _codes(first: NDArray[np.str_], second: NDArray[np.str_]) -> NDArray[np.intp]:
    major, minor = (np.unique(labels, return_inverse=True)[1] for labels in (first, second))
    return np.unique(major * len(minor) + minor, return_inverse=True)[1]


def _indicators(codes: NDArray[np.intp]) -> Array:
    return np.eye(codes.max() + 1)[codes]
