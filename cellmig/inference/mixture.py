"""A mixture of Student-t distributions fitted to weighted points.

The evidence's samplers fit and weigh hundreds of small mixtures. Compiled, that work leaves the GIL to other threads.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..compilation import compiled, helper

_FREEDOM = 6  # tails heavier than a normal prior's, so that importance weights stay bounded
_BLOCK = 256  # points at a time, which stay in the processor's cache
_FAST = {"contract", "reassoc", "nnan", "nsz", "arcp"}


@dataclass(frozen=True)
class Mixture:
    """Components' shares (k), centres (k, d) and the Cholesky roots of their scale matrices (k, d, d)."""

    shares: Array
    centres: Array
    roots: Array

    @classmethod
    def fit(cls, points: Array, weights: Array, components: int, rng: np.random.Generator) -> Self:
        """Expectation–maximisation, started from cells around points drawn by weight."""
        return cls.around(points[resample(weights, components, rng)]).refit(points, weights, steps=5)

    @classmethod
    def around(cls, seeds: Array) -> Self:
        """A start for `refit`: components so narrow that each point goes to the nearest of the `seeds`."""
        count, size = seeds.shape
        return cls(np.ones(count), seeds, np.tile(1e-9 * np.eye(size), (count, 1, 1)))

    def refit(self, points: Array, weights: Array, *, steps: int) -> Self:
        """More steps of expectation–maximisation, with normal components, which the Student-t ones then cover."""
        shares, centres, roots = self.shares.copy(), self.centres.copy(), self.roots.copy()
        count, size = centres.shape
        work, moments = np.zeros((count + size + 2, _BLOCK)), np.zeros((count, size + 1, size + 1))
        kept = _improve(_by_column(points), weights / weights.sum(), steps, shares, centres, roots, work, moments)
        return type(self)(shares[:kept] / shares[:kept].sum(), centres[:kept], roots[:kept])

    def joined(self, other: Self, *, share: float) -> Self:
        """These components and the `other` mixture's, which get that `share` between them."""
        shares = np.concatenate([(1 - share) * self.shares, share * other.shares])
        return type(self)(shares, np.vstack([self.centres, other.centres]), np.vstack([self.roots, other.roots]))

    def sample(self, draws: int, rng: np.random.Generator) -> Array:
        """Independent draws."""
        points = rng.standard_normal((draws, self.centres.shape[1]))
        chosen = np.searchsorted(np.cumsum(self.shares[:-1]), rng.random(draws))
        _place(points, rng.chisquare(_FREEDOM, draws), chosen, self.centres, self.roots)
        return points

    def log_density(self, points: Array) -> Array:
        """Log density of each row."""
        values, work = np.zeros(len(points)), np.zeros((points.shape[1] + 2, _BLOCK))
        _log_density(_by_column(points), self.shares, self.centres, self.roots, work, values)
        return values


def resample(weights: Array, draws: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Indices drawn by weight, systematically: each appears within one of its expected number of times."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, (np.arange(draws) + rng.random()) * (cumulative[-1] / draws))


def spread_out(points: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` of the points, chosen as in k-means++, so that each cluster is likely to have one."""
    chosen, squares = [], np.full(len(points), 1e6)
    for _ in range(count):
        chosen.append(points[resample(squares, 1, rng)[0]])
        squares = np.minimum(squares, ((points - chosen[-1]) ** 2).sum(axis=1))
    return np.array(chosen)


def _by_column(points: Array) -> Array:
    return points.T.copy()


@helper
def _distances(columns: Array, first: int, length: int, centre: Array, root: Array, work: Array, out: Array) -> None:
    """Squared Mahalanobis distances of `length` points from `first` on. `work` takes their whitened coordinates."""
    for point in range(length):
        out[point] = 0
    for axis in range(len(centre)):
        values, white, middle, inverse = columns[axis, first:], work[axis], centre[axis], 1 / root[axis, axis]
        for point in range(length):
            white[point] = (values[point] - middle) * inverse
        for earlier in range(axis):
            slope, known = root[axis, earlier] * inverse, work[earlier]
            for point in range(length):
                white[point] -= slope * known[point]
        for point in range(length):
            out[point] += white[point] * white[point]


@helper
def _log_height(share: float, root: Array) -> float:
    height = math.log(share)
    for axis in range(len(root)):
        height -= math.log(root[axis, axis])
    return height


@compiled(fastmath=_FAST, _nrt=False)
def _log_density(columns: Array, shares: Array, centres: Array, roots: Array, work: Array, values: Array) -> None:
    size, unit = len(columns), _log_height(shares[0], roots[0])  # heights themselves might overflow
    ratios, kernels = work[size], work[size + 1]
    for first in range(0, len(values), _BLOCK):
        length, totals = min(_BLOCK, len(values) - first), values[first:]
        for part in range(len(shares)):
            _distances(columns, first, length, centres[part], roots[part], work, ratios)
            height = math.exp(_log_height(shares[part], roots[part]) - unit)
            for point in range(length):
                ratios[point] = _FREEDOM / (_FREEDOM + ratios[point])
                kernels[point] = height * (math.sqrt(ratios[point]) if (_FREEDOM + size) % 2 else 1.0)
            for _ in range((_FREEDOM + size) // 2):  # several times faster than a general power
                for point in range(length):
                    kernels[point] *= ratios[point]
            for point in range(length):
                totals[point] += kernels[point]
    constant = math.lgamma((_FREEDOM + size) / 2) - math.lgamma(_FREEDOM / 2) - size / 2 * math.log(_FREEDOM * math.pi)
    for point in range(len(values)):
        values[point] = math.log(max(values[point], 1e-300)) + unit + constant


@compiled(fastmath=_FAST, _nrt=False)
def _place(normals: Array, chi_squares: Array, chosen: NDArray[np.intp], centres: Array, roots: Array) -> None:
    """Turn each row of standard normals, in place, into a draw from its chosen component."""
    for row in range(len(normals)):
        part, stretch = chosen[row], math.sqrt(_FREEDOM / chi_squares[row])
        for axis in range(normals.shape[1] - 1, -1, -1):
            total = 0.0
            for earlier in range(axis + 1):
                total += roots[part, axis, earlier] * normals[row, earlier]
            normals[row, axis] = centres[part, axis] + stretch * total


@compiled(fastmath=_FAST, _nrt=False)
def _improve(
    columns: Array, weights: Array, steps: int, shares: Array, centres: Array, roots: Array, work: Array, moments: Array
) -> int:
    """Steps of expectation–maximisation, in place. Returns the number of components left, which come first."""
    size, count = len(columns), len(shares)
    members = work[size + 2 :]
    for _ in range(steps):
        for index in range(moments.size):
            moments.flat[index] = 0
        for first in range(0, len(weights), _BLOCK):
            length = min(_BLOCK, len(weights) - first)
            for part in range(count):
                own, height = members[part], _log_height(shares[part], roots[part])
                _distances(columns, first, length, centres[part], roots[part], work, own)
                for point in range(length):
                    own[point] = own[point] / 2 - height
            _share_out(members[:count], weights[first:], length, work[size], work[size + 1])
            for part in range(count):
                _add_moments(columns, first, length, members[part], work[0], moments[part])
        count = _from_moments(moments[:count], shares, centres, roots)
    return count


@helper
def _share_out(members: Array, weights: Array, length: int, least: Array, totals: Array) -> None:
    """Turn each component's minus log density at each point into its part of that point's weight."""
    for point in range(length):
        least[point], totals[point] = members[0, point], 0
    for part in range(len(members)):
        for point in range(length):
            least[point] = min(least[point], members[part, point])
    for part in range(len(members)):
        for point in range(length):
            # (1 − x/32)³² is near enough to exp(−x) for a proposal, and vectorises.
            value = max(1 - (members[part, point] - least[point]) / 32, 0.0) ** 32
            members[part, point] = value
            totals[point] += value
    for point in range(length):
        totals[point] = weights[point] / totals[point]
    for part in range(len(members)):
        for point in range(length):
            members[part, point] *= totals[point]


@helper
def _dot(left: Array, right: Array, length: int) -> float:
    total = 0.0
    for point in range(length):
        total += left[point] * right[point]
    return total


@helper
def _add_moments(columns: Array, first: int, length: int, weights: Array, weighted: Array, moments: Array) -> None:
    """Add weighted sums to the lower triangle: of products, then in the last row of coordinates and of weights."""
    size = len(columns)
    for axis in range(size):
        values, total = columns[axis, first:], 0.0
        for point in range(length):
            weighted[point] = weights[point] * values[point]
            total += weighted[point]
        moments[size, axis] += total
        for other in range(axis + 1):
            moments[axis, other] += _dot(weighted, columns[other, first:], length)
    for point in range(length):
        moments[size, size] += weights[point]
    moments[0, size] += _dot(weights, weights, length)


@helper
def _from_moments(moments: Array, shares: Array, centres: Array, roots: Array) -> int:
    size, kept = centres.shape[1], 0
    for part in range(len(moments)):
        if moments[part, size, size] > 1e-6:
            shares[kept] = share = moments[part, size, size]
            for axis in range(size):
                centres[kept, axis] = moments[part, size, axis] / share
                for other in range(axis + 1):
                    product = centres[kept, axis] * centres[kept, other]
                    roots[kept, axis, other] = moments[part, axis, other] / share - product
            # A component that rests on few points borrows the others' shape, or it would collapse onto them.
            moments[kept, 0, size] = 1 / (1 + (share**2 / moments[part, 0, size] / (size + 1)) ** 4)
            kept += 1
    for axis in range(size):
        for other in range(axis + 1):
            typical = 0.0
            for part in range(kept):
                typical += shares[part] * roots[part, axis, other]
            for part in range(kept):
                scale = roots[part, axis, other] + moments[part, 0, size] * (typical - roots[part, axis, other])
                # Cholesky's recurrence: this entry needs only those before it.
                scale -= _dot(roots[part, axis], roots[part, other], other)
                roots[part, axis, other] = (
                    scale / roots[part, other, other] if other < axis else math.sqrt(max(scale, 1e-12))
                )
    return kept
