"""A real well: the lattice model with rates of its own, further mechanisms, and a camera that errs.

The pooled fit works on *terms*, whose priors are normal: the logarithm of each rate, each of a rule's parameters as a
normal score of its prior, the mechanisms' sizes, the chance of missing a cell, and the stage's drift.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage, special, stats

from ...arrays import Array
from ...inference.pooling import Term
from ...inference.priors import Prior
from ...parameters import Parameter
from ..assay import Well
from ..conditions import Conditions
from ..priors import quantities
from ..rules import CONTACT_FACTOR, PROLIFERATION, HopRule, diffusivity, rates_of

CROWDING = Parameter("crowding", "crowding exponent k")
MOTILITY_RISE = Parameter("motility_rise", "rise in motility", "times", logarithmic=True)
DIVISION_RISE = Parameter("division_rise", "rise in proliferation", "times", logarithmic=True)
MISSED = Parameter("missed", "chance that one neighbour hides a cell")
MISPLACED = Parameter("misplaced", "contacts per cell that come of placing cells on sites")
DRIFT = Parameter("drift", "drift of the stage", "µm a frame")
MECHANISMS = (CROWDING, MOTILITY_RISE, DIVISION_RISE)
EFFECTS = (*MECHANISMS, MISSED, MISPLACED, DRIFT)
QUOTED_DENSITY = 0.25  # at which diffusivity is quoted, if crowding changes it

_RISE = Term(mean=0.4, sd=0.7, reach=0.45, limits=(-3, 3))
_SCORE = Term(mean=0, sd=1, reach=0.35, limits=(-5, 5))
_UNSEEN_CONTACT = 0.3  # the standard deviation of the contact factor's logarithm, where no pairs are seen
_CROWDING = Term(mean=0.4, sd=0.35, reach=0.2, limits=(-0.5, 1.3))
_DRIFT_SD, _DRIFT_SPREAD = 30.0, 4.0  # µm a frame
_SLOW_DIVISION = 0.005  # per hour. Below it the term of proliferation is linear, so that it can reach 0
_AROUND = stats.binom.pmf(np.arange(7), 6, QUOTED_DENSITY)  # of 0 to 6 cells about a pair of sites
_LAG = 12  # hours

Terms = Mapping[str, Array]


def change_time(well: Well) -> float | None:
    """The hours after the start at which rates may change: the frame nearest the end of a usual lag, if any is."""
    between = np.subtract(well.times[1:-1], well.times[0])
    return float(between[np.abs(between - min(_LAG, well.duration / 2)).argmin()]) if len(between) else None


@dataclass(frozen=True, eq=False)
class WellModel:
    """How terms set a well's rates and conditions.

    Attributes:
        longest: The well that was imaged for longest.
        missed: The allowance for missed cells.
        misplaced: The standard deviation of the allowance for contacts that the lattice itself makes or hides.
        pairs: Whether the data show which cells touch.
    """

    rule: HopRule
    prior: Prior
    spacing: float
    longest: Well
    missed: Term
    misplaced: float = 0.0
    pairs: bool = True

    @property
    def rates(self) -> list[str]:
        """The rates that are fitted, and that differ between wells: diffusivity or motility, and any proliferation."""
        return [name for name in self.prior.names if name not in self.rule.priors]

    @cached_property
    def terms(self) -> dict[str, Term]:
        """Each term's prior. That of a rate is a wide stand-in for the true one, which `prior_weights` restores."""
        terms = {name: self._rate_term(name) for name in self.rates}
        terms |= dict.fromkeys(map(_score, self.rule.priors), _SCORE) if self.pairs else self._near_neutral()
        terms[CROWDING.name] = _CROWDING
        if change_time(self.longest) is not None:
            terms[MOTILITY_RISE.name] = _RISE
            if PROLIFERATION.name in terms:
                terms[DIVISION_RISE.name] = _RISE
        if self.misplaced:
            terms[MISPLACED.name] = Term(mean=0, sd=self.misplaced, reach=self.misplaced, fitted=False)
        reach = 1.5 * self.spacing / (len(self.longest.times) - 1)
        drift = Term(mean=0, sd=_DRIFT_SD, reach=reach, spread=_DRIFT_SPREAD, chance=0.8)
        return terms | {MISSED.name: self.missed, DRIFT.name: drift}

    def start(self, well: Well, counts: Array) -> dict[str, float]:
        """A first guess at the rates, from the later frames' `counts` per column: plain diffusion, logistic growth."""
        first, hours = well.start.sum(axis=1), np.subtract(well.times[1:], well.times[0])
        trials = np.geomspace(10, 10_000, 25)
        misfit = np.zeros(len(trials))
        for later, elapsed in zip(counts, hours, strict=True):
            widths = np.sqrt(2 * trials * elapsed) / self.spacing
            spread = np.array([ndimage.gaussian_filter1d(first, min(width, len(first))) for width in widths])
            misfit += ((np.sqrt(spread * later.sum() / first.sum() + 1) - np.sqrt(later + 1)) ** 2).sum(axis=1)
        # The slowest that fits about as well as the best: once the wound has closed, any faster would do.
        guess = trials[np.argmax(misfit < 1.05 * misfit.min())]
        room = 1 - np.mean([each @ each / max(each.sum(), 1) for each in (first, *counts)]) / well.start.shape[1]
        growth = math.log(max(counts[-1].sum() / first.sum(), 1)) / well.duration / max(room, 0.2)
        guesses = {"diffusivity": guess, "motility": guess / diffusivity(1, self.spacing), "proliferation": growth}
        start = {
            name: float(_to_term(name, np.clip(guesses[name], *self.prior.distributions[name].ppf([0.001, 0.999]))))
            for name in self.rates
        }
        return start | {
            MISSED.name: self.missed.chance * self.missed.mean,
            CROWDING.name: 0.25,
            MOTILITY_RISE.name: 0.2,
            DIVISION_RISE.name: 0.2,
        }

    def quantities(self, terms: Terms, *, within_prior: bool = False) -> dict[str, Array]:
        """What people quote. A rate is its mean over the experiment and, under crowding, at `QUOTED_DENSITY`."""
        values = {}
        for name, distribution in self.prior.distributions.items():
            if name in self.rule.priors:
                values[name] = distribution.ppf(special.ndtr(terms[_score(name)]))
            else:
                values[name] = np.clip(
                    _to_rate(name, terms[name]), *(distribution.support() if within_prior else (0, None))
                )
        return quantities(self.rule, self.prior, np.column_stack(list(values.values())), self.spacing)

    def terms_at(self, values: Mapping[str, Array]) -> dict[str, Array]:
        """The terms at which the prior's parameters have these values."""
        shares = {name: self.prior.distributions[name].cdf(values[name]) for name in self.rule.priors}
        rates = {name: _to_term(name, values[name]) for name in self.rates}
        return rates | {_score(name): special.ndtri(share) for name, share in shares.items()}

    def effects(self, terms: Terms) -> dict[str, Array]:
        """The size of each mechanism and fault."""
        return {
            each.name: np.exp(terms[each.name]) if each.logarithmic else terms[each.name]
            for each in EFFECTS
            if each.name in terms
        }

    def prior_weights(self, terms: Terms) -> Array:
        """The true prior over its stand-in, for each draw. If no draw lies within the prior, they count alike."""
        weights = np.ones(len(terms[DRIFT.name]))
        for name in self.rates:
            rate, term = _to_rate(name, terms[name]), self.terms[name]
            slope = np.hypot(rate, _SLOW_DIVISION) if name == PROLIFERATION.name else rate
            stand_in = stats.norm.pdf(np.clip((terms[name] - term.mean) / term.sd, -3, 3))
            weights *= self.prior.distributions[name].pdf(rate) * slope / stand_in
        return weights / weights.sum() if np.count_nonzero(weights) > 20 else np.full(len(weights), 1 / len(weights))

    def conditions(self, terms: Terms) -> tuple[Array, Conditions]:
        """The rate table and the conditions that the kernels take."""
        values, crowding = self.quantities(terms), terms[CROWDING.name]
        usual = np.exp(crowding[:, None] * np.arange(7).clip(max=4)) @ _AROUND
        rates = rates_of(self.rule, values | {"motility": values["motility"] / usual})
        change = change_time(self.longest)
        if change is None:
            return rates, Conditions(crowding=crowding, missed=terms[MISSED.name])
        hop_pace, division_pace = (
            _paces(np.exp(terms.get(each.name, 0 * crowding)), change / self.longest.duration)
            for each in (MOTILITY_RISE, DIVISION_RISE)
        )
        return rates, Conditions(crowding, (change,), hop_pace, division_pace, terms[MISSED.name])

    def hops(self, terms: Terms) -> Array:
        """For each draw, the most hops that a cell tries in the experiment. These set the cost of simulating it."""
        rates, conditions = self.conditions(terms)
        dynamics = conditions.applied_to(rates)
        return dynamics.hops.max(axis=2) @ dynamics.period_hours(self.longest.duration)

    def affordable(self, terms: Terms) -> Terms:
        """The same draws, with the fastest few slowed. They would set a block's cost, and lie beyond a 90% interval."""
        hops = np.log(self.hops(terms) + 1e-9)
        movement = self.rates[0]
        return {**terms, movement: terms[movement] - np.maximum(hops - np.quantile(hops, 0.96), 0)}

    def _near_neutral(self) -> dict[str, Term]:
        """Counts cannot tell adhesion from a lower motility, so a moderate amount is allowed for and never fitted."""
        names = list(self.rule.priors)
        if not names:
            return {}
        scores = special.ndtri(stats.qmc.Halton(len(names), scramble=False).random(1025)[1:])
        rates = {name: np.full(len(scores), self._rate_term(name).mean) for name in self.rates}
        factor = self.quantities(rates | dict(zip(map(_score, names), scores.T, strict=True)))[CONTACT_FACTOR.name]
        weights = special.softmax(-((np.log(factor + 1e-9) / _UNSEEN_CONTACT) ** 2) / 2)
        means = weights @ scores
        sds = np.sqrt(weights @ (scores - means) ** 2) + 0.01
        return {
            _score(name): replace(_SCORE, mean=mean, sd=sd, fitted=False)
            for name, mean, sd in zip(names, means, sds, strict=True)
        }

    def _rate_term(self, name: str) -> Term:
        least, low, high, most = _to_term(name, self.prior.distributions[name].ppf([0.001, 0.16, 0.84, 0.999]))
        middle = (low + high) / 2
        if name == PROLIFERATION.name:
            return Term(middle, high - low, reach=0.25, limits=(0, most + 0.7), spread=0.1)
        return Term(middle, high - low, reach=0.55, limits=(least - 1.5, most + 0.7), spread=0.2)


def drifted(counts: Array, shifts: Array) -> Array:
    """`counts` (frames, columns, runs), moved by `shifts` (frames, runs) columns. What enters mirrors the edge."""
    beyond = math.ceil(np.abs(shifts).max()) + 1
    padded = np.pad(counts, [(0, 0), (beyond, beyond), (0, 0)], "symmetric")
    whole, part = np.divmod(beyond - shifts[:, None], 1)
    moved = np.take_along_axis(padded, whole.astype(np.intp) + np.arange(counts.shape[1] + 1)[:, None], axis=1)
    return moved[:, :-1] + part * np.diff(moved, axis=1)


def _paces(rise: Array, early_share: float) -> Array:
    """The paces before and after the change, whose mean over the experiment is 1."""
    early = 1 / (early_share + (1 - early_share) * rise)
    return np.column_stack([early, early * rise])


def _score(name: str) -> str:
    return f"score of {name}"


def _to_term(name: str, rate: Array) -> Array:
    return np.arcsinh(rate / _SLOW_DIVISION) if name == PROLIFERATION.name else np.log(rate)


def _to_rate(name: str, term: Array) -> Array:
    return _SLOW_DIVISION * np.sinh(term) if name == PROLIFERATION.name else np.exp(term)
