"""A quantity against dose: a test of trend, and a Hill curve whose posterior is summed on a grid."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import LEVELS, Array, Interval
from .effects import replicates
from .linear import Additive, Estimate, Regression, Sample
from .record import Curve

_BEYOND = np.log(30)  # how far outside the doses the EC50 may lie, a priori
_SLOPE_MEDIAN, _SLOPE_SPREAD = 1.2, 0.6  # of the log-normal prior of the Hill slope
_BRACKETED = 0.9  # the least probability of an EC50 between the lowest and the highest dose
_GRID = (41, 17, 31)  # points in EC50, slope and effect
_FEWEST_DOSES = 4  # the curve's own parameters


class Hill(NamedTuple):
    """A fitted curve. `ec50` and `slope` are None unless the doses bracket the EC50."""

    ec50: Interval | None
    slope: Interval | None
    curve: Curve


class Series:
    """The replicates of one series, and their doses."""

    def __init__(self, sample: Sample, doses: Mapping[str, float]) -> None:
        own = sample.only(doses)
        varied = [block for block in set(own.blocks) if len(set(own.groups[own.blocks == block])) > 1]
        self.sample = replicates(own, len(varied))
        self.doses, self.steps = np.unique([doses[group] for group in self.sample.groups], return_inverse=True)

    def trend(self) -> Estimate:
        """The change from one dose to the next, within blocks. Ranks suit any spacing of doses, and a dose of 0."""
        design = np.column_stack([self.steps, self.sample.block_columns()])
        return Regression.of(self.sample, design).estimate(np.eye(design.shape[1])[0])

    def hill(self, logarithmic: bool) -> Hill | None:
        """The curve: control + full effect × 1 / (1 + (EC50 / dose)^slope), in the quantity's own unit.

        Blocks' levels and the scatter are integrated out. The effect is reckoned at the highest dose, where the data
        fix it. So a curve that has not levelled off leaves the EC50 free to lie beyond the doses.
        """
        if len(self.doses) < _FEWEST_DOSES or len(self.steps) <= _FEWEST_DOSES:
            return None
        lowest, highest = np.log(self.doses[self.doses > 0][[0, -1]])
        reach = 2 * np.ptp(self.sample.values)
        limits = [
            (lowest - _BEYOND, highest + _BEYOND),
            tuple(np.log(_SLOPE_MEDIAN) + 3.5 * _SLOPE_SPREAD * np.array([-1, 1])),
            (-reach, reach),
        ]
        weights = 1 / Additive(self.sample).fit.variances
        for _ in range(4):  # each pass closes in on where the last found the mass
            axes = [np.linspace(low, high, count) for (low, high), count in zip(limits, _GRID, strict=True)]
            points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, 3)
            mass = self._posterior(points, weights, logarithmic)
            margins = [mass.reshape(_GRID).sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
            limits = [_occupied(axis, margin) for axis, margin in zip(axes, margins, strict=True)]
        curve = self._curve(points, mass, weights, logarithmic)
        below, inside = np.interp([lowest, highest], axes[0], np.cumsum(margins[0]) - margins[0] / 2)
        if inside - below < _BRACKETED:
            return Hill(None, None, curve)
        return Hill(_exponentiated(axes[0], margins[0]), _exponentiated(axes[1], margins[1]), curve)

    def _effects(self, points: Array, doses: Array, logarithmic: bool) -> Array:
        """The change from the control, on the compared scale, with shape (points, doses)."""
        log_ec50, log_slope, top = points.T[:, :, None]
        with np.errstate(divide="ignore"):
            share = special.expit(np.exp(log_slope) * (np.log(doses) - log_ec50))
        share /= special.expit(np.exp(log_slope) * (np.log(self.doses[-1]) - log_ec50))
        return np.log(np.maximum(1 + np.expm1(top) * share, 1e-300)) if logarithmic else top * share

    def _posterior(self, points: Array, weights: Array, logarithmic: bool) -> Array:
        root = np.sqrt(weights)[:, None]
        blocks = self.sample.block_columns() * root
        columns = np.column_stack([np.eye(len(self.doses))[self.steps], -self.sample.values]) * root
        columns -= blocks @ np.linalg.lstsq(blocks, columns, rcond=None)[0]
        factor = np.linalg.qr(columns).R
        misses = self._effects(points, self.doses, logarithmic) @ factor[:, :-1].T + factor[:, -1]
        freedom = len(weights) - blocks.shape[1]
        squares = np.einsum("ij,ij->i", misses, misses) + 1e-6 * np.sum(factor[:, -1] ** 2) + 1e-300
        log_ec50, log_slope, top = points.T
        logs = -freedom / 2 * np.log(squares) - ((log_slope - np.log(_SLOPE_MEDIAN)) / _SLOPE_SPREAD) ** 2 / 2
        if logarithmic:  # a positive quantity cannot level off below zero
            logs[-np.expm1(top) > special.expit(np.exp(log_slope) * (np.log(self.doses[-1]) - log_ec50))] = -np.inf
        return special.softmax(logs)

    def _curve(self, points: Array, mass: Array, weights: Array, logarithmic: bool) -> Curve:
        chosen = points[np.searchsorted(np.cumsum(mass), (np.arange(400) + 0.5) / 400)]
        doses = np.geomspace(self.doses[self.doses > 0][0] / 3, self.doses[-1], 40)
        left = self.sample.values - self._effects(chosen, self.doses, logarithmic)[:, self.steps]
        blocks = self.sample.block_columns() * weights[:, None]
        control = (left @ blocks / blocks.sum(axis=0)).mean(axis=1, keepdims=True)
        values = control + self._effects(chosen, doses, logarithmic)
        low, middle, high = np.quantile(np.exp(values) if logarithmic else values, list(LEVELS.values()), axis=0)
        return Curve(dose=doses.tolist(), q05=low.tolist(), median=middle.tolist(), q95=high.tolist())


def _occupied(axis: Array, mass: Array) -> tuple[float, float]:
    first, last = np.searchsorted(np.cumsum(mass), [5e-4, 1 - 5e-4])
    return axis[max(first - 2, 0)], axis[min(last + 2, len(axis) - 1)]


def _exponentiated(axis: Array, mass: Array) -> Interval:
    quantiles = np.interp(list(LEVELS.values()), np.cumsum(mass) - mass / 2, axis)
    return dict(zip(LEVELS, np.exp(quantiles).tolist(), strict=True))
