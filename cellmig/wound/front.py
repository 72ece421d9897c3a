"""One wound: still for a lag, then closing at a steady rate about which it wanders, and read with error.

Given the lag and the kind of error, the model is linear and its posterior is exact. Both are summed over on a grid.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ..arrays import Array

DRAWS = 1000
# The kinds of error: the variance of the wandering as a multiple of the reading error's, the share of the fitted time
# for which reading errors stay alike, and the prior probability.
_WANDERING, _MEMORY, _PRIOR = np.transpose(
    [
        (0, 1e-9, 0.3),
        (0, 0.04, 0.15),
        (0, 0.1, 0.15),
        (0, 0.3, 0.15),
        (4, 1e-9, 0.1),
        (30, 1e-9, 0.1),
        (250, 1e-9, 0.05),
    ]
)[..., None, None]
_LAGS, _LATEST_LAG = 40, 0.75  # the grid, which reaches this share of the fitted time
_PRIOR_READINGS = 2  # what the plate's noise is worth to one well
_MOST_READINGS = 60  # more are averaged in runs, which loses little, since their errors are correlated


class Front(NamedTuple):
    """Posterior draws for one wound. Times count from its first reading.

    Attributes:
        start: Its first size.
        rate: How fast that falls, per hour. It is negative if the wound widens.
        lag: Hours before it starts to fall. None if two readings cannot tell.
        half_time: Hours until it has fallen by half.
        closing: How far it has fallen by the last fitted reading, which is after `hours`.
        least_rate: The slowest closing that these readings could show.
    """

    start: Array
    rate: Array
    lag: Array | None
    half_time: Array
    closing: Array
    hours: float
    least_rate: float


def fit_front(times: Array, gaps: Array, noise: float, rng: np.random.Generator, size: float | None = None) -> Front:
    """Fit two or more open readings, at `times` from the start. `noise` is a guess at their error.

    With a `size`, the half time is that of a wound which starts so large.
    """
    times, gaps = _averaged(times, gaps)
    count, hours = len(times), times[-1]
    lags = np.linspace(0, _LATEST_LAG * hours, _LAGS if count > 2 else 1)
    ramps = np.maximum(times - lags[:, None], 0) / (hours - lags[:, None])
    design = np.stack([np.ones_like(ramps), -ramps], axis=-1)  # (lag, reading, start and closing)

    covariance, walk = _covariances(times / hours)
    precision = np.linalg.inv(covariance)
    weighted = design.mT @ precision[:, None]  # (kind, lag, 2, reading)
    spread = np.linalg.inv(weighted @ design)
    centre = (spread @ (weighted @ gaps)[..., None])[..., 0]
    misses = gaps - (design @ centre[..., None])[..., 0]
    squares = np.sum(misses @ precision * misses, axis=-1) + _PRIOR_READINGS * noise**2
    freedom = count - 2 + _PRIOR_READINGS
    logs = (np.linalg.slogdet(spread)[1] - np.linalg.slogdet(covariance)[1][:, None] - freedom * np.log(squares)) / 2
    logs += np.log(_PRIOR[:, 0])
    logs[:, 0] += np.log(len(lags) / 2)  # a third of the prior is on no lag at all

    cells = np.searchsorted(np.cumsum(special.softmax(logs)), (np.arange(DRAWS) + 0.5) / DRAWS)
    kind, place = np.unravel_index(cells, logs.shape)
    error = np.sqrt(squares[kind, place] / rng.chisquare(freedom, DRAWS))[:, None]
    shifts = (np.linalg.cholesky(spread)[kind, place] @ _mirrored(rng, 2)[..., None])[..., 0]
    start, closing = (centre[kind, place] + error * shifts).T
    lag = np.maximum(lags[place] + np.sign(place) * lags[-1] / (_LAGS - 1) * rng.uniform(-0.5, 0.5, DRAWS), 0)

    paths = start[:, None] - closing[:, None] * ramps[place]
    for each in np.intersect1d(kind, np.flatnonzero(_WANDERING)):
        own = kind == each
        paths[own] += _wandering(walk[each], precision[each], gaps - paths[own], error[own], rng)
    rate = closing / (hours - lag)
    doubt = np.diff(np.quantile(closing, [0.16, 0.84]))[0] / 2  # few readings give tails too long for a deviation
    least = float(max(doubt, 0.005 * gaps[0]) / hours)
    half_time = _crossing(times, paths, start - (start if size is None else size) / 2, lag, np.maximum(rate, least))
    return Front(start, rate, lag if count > 2 else None, half_time, start - paths[:, -1], float(hours), least)


def closed_at_once(first: float, hours: float) -> Front:
    """A wound that had closed by its second reading, after `hours`: at any time in the last three quarters of them."""
    closed = hours * np.linspace(0.25, 1, DRAWS)
    start = np.full(DRAWS, first)
    return Front(start, first / closed, None, closed / 2, start, hours, 0.0)


def _averaged(times: Array, gaps: Array) -> tuple[Array, Array]:
    if len(times) <= _MOST_READINGS:
        return times, gaps
    runs = np.ceil(np.linspace(0, _MOST_READINGS - 1, len(times))).astype(int)
    return np.bincount(runs, times) / np.bincount(runs), np.bincount(runs, gaps) / np.bincount(runs)


def _covariances(shares: Array) -> tuple[Array, Array]:
    """For each kind of error, the covariance of the readings and of the wandering alone.

    Each is scaled so that a reading lies as far off its neighbours' line as with independent errors of variance 1.
    """
    walk = _WANDERING * np.minimum.outer(shares, shares)
    covariance = np.exp(-np.abs(np.subtract.outer(shares, shares)) / _MEMORY) + walk
    step = 1 / max(len(shares) - 1, 2)
    alike = np.exp(-step / _MEMORY)
    scale = (3 - 4 * alike + alike**2 + _WANDERING * step) / 3
    return covariance / scale, walk / scale


def _mirrored(rng: np.random.Generator, columns: int) -> Array:
    """Normal draws in opposite pairs, so that the seed hardly moves a mean."""
    half = rng.standard_normal((DRAWS // 2, 1, columns))
    return np.concatenate([half, -half], axis=1).reshape(DRAWS, columns)


def _wandering(walk: Array, precision: Array, misses: Array, error: Array, rng: np.random.Generator) -> Array:
    """Draws of how far the wound truly was from its line, given how far the readings are."""
    gain = walk @ precision
    variances, axes = np.linalg.eigh(walk - gain @ walk)
    return misses @ gain.T + error * (rng.standard_normal(misses.shape) * np.sqrt(np.maximum(variances, 0))) @ axes.T


def _crossing(times: Array, paths: Array, level: Array, lag: Array, rate: Array) -> Array:
    """When each path first falls to its level. One that has not by the end goes on at its rate."""
    draws, below = np.arange(DRAWS), paths[:, 1:] <= level[:, None]
    step = np.argmax(below, axis=1)
    high, low = paths[draws, step], paths[draws, step + 1]
    since = np.clip(lag, times[step], times[step + 1])
    between = since + (times[step + 1] - since) * np.clip((high - level) / np.maximum(high - low, 1e-300), 1e-3, 1)
    return np.where(below.any(axis=1), between, times[-1] + (paths[:, -1] - level) / rate)
