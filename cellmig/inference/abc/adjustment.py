"""The regression adjustment: simulations near the data slide to where they would be, had they hit the data.

One straight line through several modes, or through a curved ridge, would slide draws into the gaps. So where a
mixture of lines predicts better, each draw slides along the line of its own part of the posterior.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from ...arrays import Array
from ..mixture import Mixture, resample, spread_out

_PARTS = (2, 4, 8, 16)
_DRAWS_PER_AXIS = 5  # the fewest with which a part is fitted
_WORTH = 0.1  # nats a draw, by which more parts must predict better
_JITTER = 0.05  # of the offsets' spread, so that no part collapses onto summaries that take few values


def count_parts(scores: Array, offsets: Array, rng: np.random.Generator) -> int:
    """How many lines it takes to predict the `scores` from their simulations' `offsets` from the data."""
    points, known = _joined(scores, offsets, rng), offsets.shape[1]
    fitted, held_out = np.array_split(rng.permutation(points), 2)

    def skill(parts: int) -> float:
        seen = _seen_by(_fit(fitted, parts, rng), held_out)
        logs = special.logsumexp(seen.log_density(), axis=0) - special.logsumexp(seen.log_density(known), axis=0)
        return float(np.maximum(logs, np.quantile(logs, 0.02)).mean())  # a stray draw must not decide

    best, to_beat = 1, skill(1) + _WORTH
    for parts in _PARTS:
        if parts * _DRAWS_PER_AXIS * points.shape[1] <= len(fitted) and (found := skill(parts)) > to_beat:
            best, to_beat = parts, found + _WORTH
    return best


def adjusted(scores: Array, offsets: Array, parts: int, rng: np.random.Generator) -> Array:
    """Equally weighted `scores`, slid to an offset of zero along `parts` lines."""
    # Data that no simulation resembles are taken as the most extreme simulation, and not extrapolated to.
    offsets = offsets - np.clip(0, offsets.min(axis=0), offsets.max(axis=0))
    if parts == 1:
        return scores - offsets @ np.linalg.lstsq(offsets - offsets.mean(axis=0), scores, rcond=None)[0]
    points, known = _joined(scores, offsets, rng), offsets.shape[1]
    mixture = _fit(points, parts, rng)
    seen, data = _seen_by(mixture, points), _seen_by(mixture, np.zeros((1, points.shape[1])))
    # A draw counts for a part by how well it belongs there, and a part by how likely it is at the data.
    members = special.softmax(special.log_softmax(seen.log_density(), axis=0), axis=1)
    weights = members * special.softmax(data.log_density(known), axis=0)
    part, draw = np.unravel_index(rng.permutation(resample(weights.ravel(), len(points), rng)), weights.shape)
    moves = data.whitened[part, 0, :known] - seen.whitened[part, draw, :known]
    return scores[draw] + np.einsum("dij,dj->di", mixture.roots[part, known:, :known], moves)


class _Seen(NamedTuple):
    """Points in the whitened coordinates of each normal part of a mixture, shape (parts, points, axes)."""

    mixture: Mixture
    whitened: Array

    def log_density(self, axes: int | None = None) -> Array:
        """Each part's share times its density over the first `axes`, up to a constant."""
        widths = np.diagonal(self.mixture.roots, axis1=1, axis2=2)[:, :axes]
        heights = np.log(self.mixture.shares) - np.log(widths).sum(axis=1)
        return heights[:, None] - (self.whitened[..., :axes] ** 2).sum(axis=2) / 2


def _seen_by(mixture: Mixture, points: Array) -> _Seen:
    return _Seen(mixture, (points - mixture.centres[:, None]) @ np.linalg.inv(mixture.roots).mT)


def _fit(points: Array, parts: int, rng: np.random.Generator) -> Mixture:
    return Mixture.around(spread_out(points, parts, rng)).refit(points, np.ones(len(points)), steps=30)


def _joined(scores: Array, offsets: Array, rng: np.random.Generator) -> Array:
    """The offsets, then the scores. The offsets are shrunk, so that the parts start as regions of the scores."""
    scaled = offsets / (offsets.std(axis=0).max() or 1) + rng.normal(0, _JITTER, offsets.shape)
    return np.hstack([0.1 * scores.std(axis=0).min() * scaled, scores])
