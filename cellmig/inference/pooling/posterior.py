"""The posterior of the typical unit, of each unit, and of the sizes of spread and discrepancy.

Near its own fit a unit's statistics are linear in the parameters. So once those few sizes are given, everything else
is Gaussian and integrates exactly. The sizes are then found by importance sampling, whose draws also give, without a
refit, the probability of each unit's data as predicted from the others.

A Gaussian factor is held as the symmetric matrix Q for which −2 ln L = xᵀQx, with x the parameters and a final 1.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

from ...arrays import Array
from ..evidence.tempering import effective_size
from ..mixture import Mixture, resample
from .emulator import Emulator

_DOUBT = 1.3  # the standard deviation of the logarithm, in the prior of each spread and discrepancy
_ABSENT = 1e-5  # the prior standard deviation of a term that is switched off
_MOST_ADAPTATIONS = 20


@dataclass(frozen=True)
class Term:
    """A parameter, on a scale on which its prior is normal.

    Attributes:
        mean: Of the typical unit's prior.
        sd: Of that prior.
        reach: The largest standard deviation over which the statistics are nearly quadratic in it.
        limits: Beyond which it cannot be simulated.
        spread: The prior median of its standard deviation between units. 0 if all units share it.
        chance: The prior probability that the term is there at all. Otherwise it is 0.
        fitted: If not, the data never inform it, since too much else could pass for it. It is held at its mean while
            models are weighed. In posterior draws it follows its prior, and the other terms adjust.
    """

    mean: float
    sd: float
    reach: float
    limits: tuple[float, float] = (-math.inf, math.inf)
    spread: float = 0.0
    chance: float = 1.0
    fitted: bool = True


class Sizes(NamedTuple):
    """Draws of what makes the rest Gaussian. Each array has shape (draws, terms), or (draws, kinds)."""

    mean: Array
    sd: Array
    spread: Array
    discrepancy: Array

    def at(self, places: NDArray[np.intp]) -> "Sizes":
        """Some of the draws."""
        return Sizes(*(each[places] for each in self))


@dataclass(frozen=True)
class Hierarchy:
    """The parameters by name, and the prior median of the discrepancy in each kind of statistic."""

    terms: Mapping[str, Term]
    discrepancies: Mapping[str, float]

    def decided(self, present: Mapping[str, bool]) -> Self:
        """The same, with each of these terms either certainly there or held at 0."""
        terms = dict(self.terms)
        for name, there in present.items():
            terms[name] = (
                replace(terms[name], chance=1) if there else replace(terms[name], mean=0, sd=_ABSENT, chance=1)
            )
        return replace(self, terms=terms)

    def column(self, field: str) -> Array:
        """One field of every term."""
        return np.array([getattr(term, field) for term in self.terms.values()], float)

    def named(self, points: Array, *, clip: bool = True) -> dict[str, Array]:
        """Points of shape (..., terms) by name, clipped to the terms' limits."""
        within = points.clip(*self.column("limits").T) if clip else points
        return dict(zip(self.terms, np.moveaxis(within, -1, 0), strict=True))

    @cached_property
    def varying(self) -> NDArray[np.intp]:
        """The places of the terms that differ between units."""
        return np.flatnonzero(self.column("spread"))

    @cached_property
    def dimensions(self) -> int:
        """The number of standard-normal scores that `sizes` takes."""
        return len(self.varying) + len(self.discrepancies) + len(self._doubtful)

    @cached_property
    def _doubtful(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.column("chance") < 1) * self.column("fitted"))

    def sizes(self, scores: Array) -> Sizes:
        """The sizes at standard-normal scores of their prior, shape (draws, dimensions)."""
        counts = np.cumsum([len(self.varying), len(self.discrepancies)])
        of_spread, of_discrepancy, of_presence = np.split(scores.clip(-9, 9), counts, axis=1)
        present = np.tile(self.column("fitted") > 0, (len(scores), 1))
        present[:, self._doubtful] = special.ndtr(of_presence) < self.column("chance")[self._doubtful]
        spread = np.zeros(present.shape)
        spread[:, self.varying] = self.column("spread")[self.varying] * np.exp(_DOUBT * of_spread)
        return Sizes(
            self.column("mean") * np.where(self.column("fitted"), present, self.column("chance")),
            np.where(present, self.column("sd"), _ABSENT),
            spread * present,
            np.array(list(self.discrepancies.values())) * np.exp(_DOUBT * of_discrepancy),
        )

    def with_allowances(self, sizes: Sizes, rng: np.random.Generator) -> Sizes:
        """The same draws, with each term that is not fitted drawn from its prior."""
        present = rng.random(sizes.mean.shape) < self.column("chance")
        values = rng.normal(self.column("mean"), self.column("sd"), present.shape).clip(*self.column("limits").T)
        return sizes._replace(mean=np.where(self.column("fitted"), sizes.mean, present * values))


@dataclass(frozen=True, eq=False)
class Tangents:
    """The units' whitened statistics as linear functions, padded to one length: shapes (units, statistics, ...)."""

    lines: Array
    exposure: Array
    kinds: NDArray[np.intp]
    constant: Array  # (units): −2 ln of the density's height, without discrepancy

    @classmethod
    def at(cls, emulators: Sequence[Emulator], points: Array) -> Self:
        """Each unit's emulator, at that unit's point."""
        shape = len(emulators), max(len(each.kinds) for each in emulators)
        lines, exposure, kinds = np.zeros((*shape, points.shape[1] + 1)), np.zeros(shape), np.zeros(shape, np.intp)
        for unit, (each, point) in enumerate(zip(emulators, points, strict=True)):
            own = unit, slice(len(each.kinds))
            lines[own], exposure[own], kinds[own] = each.whitening.T @ each.tangent(point), each.exposure, each.kinds
        constant = [
            len(each.kinds) * np.log(2 * np.pi) - 2 * np.linalg.slogdet(each.whitening)[1] for each in emulators
        ]
        return cls(lines, exposure, kinds, np.array(constant))

    def of(self, unit: int) -> "Tangents":
        """One unit's."""
        return Tangents(self.lines[[unit]], self.exposure[[unit]], self.kinds[[unit]], self.constant[[unit]])

    def factors(self, discrepancy: Array) -> Array:
        """Each unit's likelihood for each draw of the discrepancies, shape (units, draws, terms + 1, terms + 1)."""
        units, statistics, size = self.lines.shape
        variances = 1 + np.moveaxis((discrepancy**2)[:, self.kinds] * self.exposure, 0, 1)
        products = (self.lines[..., :, None] * self.lines[..., None, :]).reshape(units, statistics, -1)
        factors = ((1 / variances) @ products).reshape(units, -1, size, size)
        factors[..., -1, -1] += np.log(variances).sum(axis=2) + self.constant[:, None]
        return factors


class Draws(NamedTuple):
    """Posterior draws: of the typical unit (draws, terms), of each unit (units, draws, terms), and of the sizes."""

    typical: Array
    units: Array
    sizes: Sizes


class Unseen(NamedTuple):
    """Draws for a unit that was not seen: its parameters (draws, terms), and the discrepancies (draws, kinds)."""

    points: Array
    discrepancy: Array


class _LeftOut(NamedTuple):
    together: Array  # the factor of all the units, for each draw of the sizes
    log_weights: Array  # of those draws without each unit, shape (units, draws)


@dataclass(frozen=True, eq=False)
class Pooled:
    """A posterior, as draws of the sizes. Their `log_weights` are of prior and likelihood over the proposal."""

    hierarchy: Hierarchy
    tangents: Tangents
    proposal: Mixture
    sizes: Sizes
    log_weights: Array

    @classmethod
    def fit(
        cls, hierarchy: Hierarchy, tangents: Tangents, draws: int, rng: np.random.Generator, near: Self | None = None
    ) -> Self:
        """Adapt the proposal until it covers the posterior of the sizes, starting `near` an earlier fit."""
        size = hierarchy.dimensions
        proposal = Mixture(np.ones(1), np.zeros((1, size)), np.eye(size)[None])
        if near:  # which may doubt more terms. Those come last, or else the start is merely poorer
            proposal = Mixture(
                np.ones(1), near.proposal.centres[:, :size].copy(), near.proposal.roots[:, :size, :size].copy()
            )
        for _ in range(_MOST_ADAPTATIONS):
            scores = proposal.sample(draws, rng)
            sizes = hierarchy.sizes(scores)
            together = _integrated(tangents.factors(sizes.discrepancy), sizes.spread).sum(axis=0)
            log_weights = _log_evidence(together, sizes) + stats.norm.logpdf(scores).sum(axis=1)
            log_weights -= proposal.log_density(scores)
            # Tempered weights move the proposal towards a distant posterior without collapsing it on to a few draws.
            power = 1.0
            while effective_size(weights := special.softmax(power * log_weights)) < draws / 6:
                power *= 0.7
            proposal = proposal.refit(scores, weights, steps=1)
            if power == 1:
                break
        return cls(hierarchy, tangents, proposal, sizes, log_weights)

    @property
    def log_evidence(self) -> float:
        """The log density of all the units' statistics."""
        return float(special.logsumexp(self.log_weights) - np.log(len(self.log_weights)))

    @property
    def discrepancy(self) -> dict[str, float]:
        """The root mean square of each kind's."""
        sizes = np.sqrt(special.softmax(self.log_weights) @ self.sizes.discrepancy**2)
        return dict(zip(self.hierarchy.discrepancies, sizes.tolist(), strict=True))

    def draws(self, count: int, rng: np.random.Generator) -> Draws:
        """Equally weighted draws."""
        chosen = rng.permutation(resample(special.softmax(self.log_weights), count, rng))
        distinct, places = np.unique(chosen, return_inverse=True)
        sizes, varying = self.sizes.at(distinct), self.hierarchy.varying
        factors = self.tangents.factors(sizes.discrepancy)
        allowed = self.hierarchy.with_allowances(sizes.at(places), rng)
        typical = _typical(_integrated(factors, sizes.spread).sum(axis=0)[places], allowed, rng)
        precision = 1 / (sizes.spread[places][:, varying] ** 2 + _ABSENT**2)
        units = np.repeat(typical[None], len(factors), axis=0)
        for own, rows in zip(units, factors[:, :, varying], strict=True):
            pull = -np.einsum("dij,dj->di", rows[places], _with_one(typical))
            own[:, varying] += _gaussian(rows[places][..., varying] + _diagonal(precision), pull, rng)
        absent = (allowed.sd == _ABSENT) & (allowed.mean == 0)
        return Draws(np.where(absent, 0, typical), np.where(absent, 0, units), sizes.at(places))

    def held_out_scores(self) -> Array:
        """For each unit, the log density of its statistics as the others predict them."""
        return special.logsumexp(self.log_weights) - special.logsumexp(self._left_out.log_weights, axis=1)

    def held_out(self, unit: int, count: int, rng: np.random.Generator) -> Unseen:
        """What the other units predict of this one."""
        chosen = rng.permutation(resample(special.softmax(self._left_out.log_weights[unit]), count, rng))
        sizes = self.sizes.at(chosen)
        own = _integrated(self.tangents.of(unit).factors(sizes.discrepancy), sizes.spread)[0]
        typical = _typical(self._left_out.together[chosen] - own, sizes, rng)
        return Unseen(typical + sizes.spread * rng.standard_normal(typical.shape), sizes.discrepancy)

    @cached_property
    def _left_out(self) -> _LeftOut:
        factors = _integrated(self.tangents.factors(self.sizes.discrepancy), self.sizes.spread)
        together = factors.sum(axis=0)
        unweighted = self.log_weights - _log_evidence(together, self.sizes)
        return _LeftOut(together, unweighted + [_log_evidence(together - own, self.sizes) for own in factors])

    def alone(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Each unit's mean and covariance from its own data only, under this prior and the learnt discrepancy."""
        discrepancy = np.array(list(self.discrepancy.values()))
        factors, precision = self.tangents.factors(discrepancy[None])[:, 0], 1 / (sd**2 + _ABSENT**2)
        covariance = np.linalg.inv(factors[:, :-1, :-1] + _diagonal(precision)).astype(float)
        return np.einsum("uij,uj->ui", covariance, precision * mean - factors[:, :-1, -1]), covariance

    def chi_squares(self) -> Array:
        """Each unit's squared distance from the simulator with no discrepancy, at the nearest that the priors allow."""
        lines, hierarchy = self.tangents.lines, self.hierarchy
        free = np.where(hierarchy.column("spread"), hierarchy.column("sd"), 0)
        factors = _integrated(lines.mT @ lines, free, volume=False)
        precision = 1 / hierarchy.column("sd") ** 2
        together = factors.sum(axis=0)
        pull = precision * hierarchy.column("mean") - together[:-1, -1]
        best = np.append(np.linalg.solve(together[:-1, :-1] + np.diag(precision), pull), 1)
        return factors @ best @ best


def _integrated(factors: Array, sd: Array, *, volume: bool = True) -> Array:
    """The factors after normal noise on each parameter is integrated out or, without `volume`, set to its best."""
    factors = factors.copy()
    for term in np.flatnonzero(sd.reshape(-1, sd.shape[-1]).any(axis=0)):
        row, variance = factors[..., term, :].copy(), sd[..., term] ** 2
        growth = 1 + variance * row[..., term]
        factors -= row[..., :, None] * (row * (variance / growth)[..., None])[..., None, :]
        if volume:
            factors[..., -1, -1] += np.log(growth)
    return factors


def _log_evidence(factors: Array, sizes: Sizes) -> Array:
    mean = _with_one(sizes.mean)
    return -np.einsum("di,dij,dj->d", mean, _integrated(factors, sizes.sd), mean) / 2


def _typical(factors: Array, sizes: Sizes, rng: np.random.Generator) -> Array:
    precision = 1 / sizes.sd**2
    return _gaussian(factors[:, :-1, :-1] + _diagonal(precision), precision * sizes.mean - factors[:, :-1, -1], rng)


def _gaussian(precision: Array, pull: Array, rng: np.random.Generator) -> Array:
    """One draw from each normal distribution with this precision, whose mean times that precision is `pull`."""
    noise = np.linalg.cholesky(precision) @ rng.standard_normal((*pull.shape, 1))
    return np.linalg.solve(precision, pull[..., None] + noise)[..., 0].astype(float)


def _diagonal(values: Array) -> Array:
    return values[..., None] * np.eye(values.shape[-1])


def _with_one(points: Array) -> Array:
    return np.column_stack([points, np.ones(len(points))])
