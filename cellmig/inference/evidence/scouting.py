"""A search for modes that tempering missed.

A narrow mode holds next to nothing of a power posterior until the temperature is nearly 1, and by then the particles
have settled elsewhere. So many more draws are taken from the prior, and those that seem to stand on another hill climb
it. A mode on whose slopes no draw lands stays unseen.
"""

import numpy as np
from numpy.typing import NDArray

from ...arrays import Array
from ..mixture import Mixture, spread_out
from .target import Target

_PROMISING = 0.15  # the share of the draws that are tested for a valley
_ON_THE_WAY = (0.05, 0.15, 0.5)  # where a valley is looked for, between a draw and the known posterior
_CLIMBERS = 16  # of each kind
_STEPS = 300
_UNCOVERED = 3.0  # nats by which the posterior's density must exceed the proposal's


def missed_modes(
    target: Target, known: Array, proposal: Mixture, log_evidence: float, scouts: int, rng: np.random.Generator
) -> Mixture:
    """The `proposal`, with a component for each mode that it does not cover. `known` are points of the posterior."""
    paths, heights = _climb(target, _starts(target, known, scouts, rng), rng)
    for climber in np.argsort(-heights.mean(axis=1)):
        path = paths[climber]
        if np.median(heights[climber] - log_evidence - proposal.log_density(path)) > _UNCOVERED:
            proposal = proposal.joined(Mixture.fit(path, np.ones(len(path)), 1, rng), share=0.1)
    return proposal


def _starts(target: Target, known: Array, scouts: int, rng: np.random.Generator) -> Array:
    """The best draws, the best of those beyond a valley, and others beyond a valley that lie far apart."""
    points, state = target.draw(scouts, rng)
    best = np.argsort(-state.log_likelihood)[: int(_PROMISING * scouts) + 1]
    best = best[state.log_likelihood[best] > -np.inf]
    points = points[best]
    apart = points[_beyond_a_valley(target, points, state.log_likelihood[best], rng.choice(known, 100))]
    far = spread_out(apart, 2 * _CLIMBERS, rng) if len(apart) > _CLIMBERS else known[:1]
    return np.vstack([points[:_CLIMBERS], apart[:_CLIMBERS], far])


def _beyond_a_valley(target: Target, points: Array, values: Array, known: Array) -> NDArray[np.bool_]:
    nearest = known[np.argmin((known**2).sum(axis=1) - 2 * points @ known.T, axis=1)]
    between = [target.weigh(points + part * (nearest - points)).log_likelihood for part in _ON_THE_WAY]
    return np.min(between, axis=0) < values


def _climb(target: Target, points: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Random walks that tune their strides. The later half of each, (walks, steps, axes), and its log densities."""
    heights, strides = target.weigh(points).log_density, np.full(len(points), 0.03)
    path, profile = [], []
    for _ in range(_STEPS):
        trial = points + strides[:, None] * rng.standard_normal(points.shape)
        found = target.weigh(trial).log_density
        moves = found > heights - rng.standard_exponential(len(points))
        points, heights = np.where(moves[:, None], trial, points), np.where(moves, found, heights)
        strides *= np.where(moves, 1.4, 0.87)  # steady when three in ten move
        path.append(points)
        profile.append(heights)
    return np.stack(path[_STEPS // 2 :], axis=1), np.stack(profile[_STEPS // 2 :], axis=1)
