"""What designs would show of the typical well, when wells differ and the model errs as they did in a pilot.

A well is simulated and read as the default fit does it. Its statistics then have three variances: the simulator's
own, which a taller field shrinks; the discrepancy; and what the well's own rates add. Only more wells shrink the last
two. What all wells share, such as a drifting stage, is learnt from the pilot and the new wells together.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ...arrays import Array, Interval
from ...batches import Workers, run_batches
from ...inference.pooling import Replicate, Term
from ...inference.pooling.emulator import Emulator, Region, moments
from ..assay import Assay
from ..fit import ScratchFit
from ..fit.fitting import POOLED_FRAMES
from ..fit.model import EFFECTS, MISPLACED, MISSED, WellModel
from ..fit.readouts import DISCREPANCIES, Readouts
from ..fit.wells import WellSimulator
from ..rules import MOTILITY, PROLIFERATION
from ..simulation import check_seconds, well_seconds
from .basis import GROUPS, Basis, Model, Outlook
from .designs import Design

# A lone well shows no spread. These are between that of a careful plate and that of the public PC-3 wells.
ASSUMED_SPREAD = {MOTILITY.name: 0.5, PROLIFERATION.name: 0.2}
_SITES = 4000  # of a strip: square roots of counts need enough cells
_TRUTHS = 8  # in each group
_OWN_RATES = (-1.0, 1.0)  # of each group's simulated wells, in spreads from the typical one
_RUNS, _RUNS_PER_STATISTIC = 512, 12
_ABSENT = 1e-3  # the size below which an effect is not there
_NORMAL_90 = 3.29  # standard deviations in a 90% interval


class _Effect(NamedTuple):
    """A mechanism or a fault as the pilot found it, on the scale of its term."""

    centre: float
    sd: float


@dataclass(frozen=True)
class Imperfections:
    """How a pilot departed from identical wells under a true model.

    Attributes:
        spread: The standard deviation between wells of the logarithms of motility and proliferation.
        discrepancy: The model's error in each kind of statistic.
        effects: The mechanisms and faults that the pilot found likelier than not, and any missed cells.
    """

    spread: dict[str, float]
    discrepancy: dict[str, float]
    effects: dict[str, _Effect]

    @classmethod
    def of(cls, pilot: ScratchFit) -> Self:
        """Those of the pilot's main group."""
        fit = pilot.details["fits"][pilot.details["main"]]
        rates = [name for name in ASSUMED_SPREAD if name in fit["parameters"]]
        spread = {name: _mean(fit["spread"][name]) if fit["spread"] else ASSUMED_SPREAD[name] for name in rates}
        effects = {}
        for each in EFFECTS:
            if found := fit["effects"].get(each.name):
                values = [found["q05"], found["median"], found["q95"]]
                low, centre, high = np.log(values) if each.logarithmic else values
                # More wells will rule out what the pilot finds unlikely. They cannot rule out the two allowances.
                if abs(high if each in (MISSED, MISPLACED) else centre) > _ABSENT:
                    effects[each.name] = _Effect(float(centre), float(high - low) / _NORMAL_90)
        return cls(spread, DISCREPANCIES | {kind: _mean(size) for kind, size in fit["discrepancy"].items()}, effects)

    def of_typical_well(self, draws: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """What draws of one well's rates say of a typical well's."""
        factors = {name: rng.lognormal(0, spread, len(draws)) for name, spread in self.spread.items()}
        return draws.assign(**{name: draws[name] * factor for name, factor in factors.items()})


def differing_outlook(
    basis: Basis,
    designs: Sequence[Design],
    imperfections: Imperfections,
    frames_seed: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Outlook:
    """The information is what a design adds to the pilot's, after all that is not asked for is integrated out."""
    pilot = basis.template.design
    strips = list(dict.fromkeys(_strip(design) for design in (pilot, *designs)))
    truths = {name: [each.belief.truths(_TRUTHS, rng) for _ in range(GROUPS)] for name, each in basis.models.items()}
    trials = {}
    for strip, name, group, place in product(strips, basis.models, range(GROUPS), range(len(_OWN_RATES))):
        number = group * len(_OWN_RATES) + place
        assay = basis.template.well(strip, number, np.random.default_rng([frames_seed, number]))
        typical = truths[name][group].mean(axis=0)
        trials[strip, name, group, place] = _Trial(assay, basis.models[name], imperfections, typical, _OWN_RATES[place])
    check_seconds(sum(trial.seconds() for trial in trials.values()))
    outcomes = run_batches(_Trial.respond, list(trials.values()), seed=rng, workers=workers, description="Simulating")
    responses = dict(zip(trials, outcomes, strict=True))

    def precision(design: Design, name: str, group: int) -> Array:
        strip = _strip(design)
        wells = [responses[strip, name, group, place] for place in range(len(_OWN_RATES))]
        return design.replicates * np.mean([well.precision(design.rows / strip.rows) for well in wells], axis=0)

    def information(design: Design, name: str) -> Array:
        gained = []
        for group in range(GROUPS):
            trial, before = trials[strips[0], name, group, 0], precision(pilot, name, group)
            gained.append(_positive(trial.asked(before + precision(design, name, group)) - trial.asked(before)))
        return np.repeat(gained, _TRUTHS, axis=0)

    return Outlook({name: np.concatenate(groups) for name, groups in truths.items()}, information)


class _Response(NamedTuple):
    """How one strip's statistics, in units of their own noise, follow the parameters and the effects."""

    slopes: Array  # (statistics, parameters and effects)
    doubt: Array  # the variance of each column of slopes, from the few runs behind them
    discrepancy: Array  # its variance in each statistic
    spread: Array  # the standard deviation between wells of each parameter and effect

    def precision(self, strips: float) -> Array:
        """What a well as tall as so many strips tells of the typical well."""
        weights = 1 / (1 / strips + self.discrepancy)
        own = _positive((self.slopes.T * weights) @ self.slopes - np.diag(weights.sum() * self.doubt), self.doubt**0.5)
        return np.linalg.solve(np.eye(len(own)) + own * self.spread**2, own).astype(float)


@dataclass(frozen=True, eq=False)
class _Trial:
    """One well to simulate, whose rates lie `offset` spreads from the `typical` point on the belief's scales."""

    assay: Assay
    model: Model
    imperfections: Imperfections
    typical: Array
    offset: float

    @cached_property
    def simulator(self) -> WellSimulator:
        (well,), missed = self.assay.wells, self.imperfections.effects.get(MISSED.name, _Effect(0, 0))
        allowance = Term(missed.centre, missed.sd, reach=0.02, limits=(0, 0.3), fitted=False)
        misplaced = self.imperfections.effects.get(MISPLACED.name, _Effect(0, 0)).sd
        model = WellModel(self.model.rule, self.model.belief.prior, self.assay.spacing, well, allowance, misplaced)
        readouts = Readouts.of(well, edges=self.assay.edges == "reservoir")
        floor, unmeasured = self.assay.reservoir_cells(well), np.zeros(0, np.int32)
        return WellSimulator(model, well, floor, unmeasured, readouts, miscount=0, turned=False, followed=None)

    @cached_property
    def effects(self) -> dict[str, Term]:
        """The term of each of the pilot's effects. One that this schedule cannot show has no bearing on it."""
        terms, idle = self.simulator.model.terms, Term(mean=0, sd=1, reach=1)
        return {name: terms.get(name, idle) for name in self.imperfections.effects}

    @cached_property
    def spread(self) -> Array:
        """Between wells, of each parameter on its scale, and of each effect."""
        belief, spread = self.model.belief, self.imperfections.spread
        rates = zip(belief.prior.names, belief.scales, self.typical, strict=True)
        own = [spread.get(name, 0) * (1 if scale.logarithmic else value) for name, scale, value in rates]
        return np.array([*own, *(term.spread for term in self.effects.values())])

    @cached_property
    def region(self) -> Region:
        """The box that is simulated: about the well's own values, and moved inside their limits."""
        scales, effects = self.model.belief.scales, self.effects.values()
        reach = np.array([*(scale.reach / 3 for scale in scales), *(0.7 * term.reach for term in effects)])
        low, high = np.transpose([*((scale.low, scale.high) for scale in scales), *(term.limits for term in effects)])
        own = self.typical + self.offset * self.spread[: len(scales)]
        centre = np.append(own, [each.centre for each in self.imperfections.effects.values()])
        return Region(centre.clip(low + 1.75 * reach, high - 1.75 * reach), np.diag(reach))

    def terms(self, points: Array) -> Mapping[str, Array]:
        """The fit's terms at points of the region."""
        model, belief = self.simulator.model, self.model.belief
        parameters, effects = np.split(points, [len(belief.scales)], axis=1)
        absent = {name: np.zeros(len(points)) for name in model.terms}
        rates = model.terms_at(dict(zip(belief.prior.names, belief.parameters(parameters).T, strict=True)))
        return absent | rates | dict(zip(self.effects, effects.T, strict=True))

    def seconds(self) -> float:
        """Roughly how long one core takes over `respond`."""
        terms = self.terms(np.tile(self.region.centre + self.region.root.diagonal(), (_RUNS, 1)))
        return self._calls * well_seconds(self.simulator.well, *self.simulator.model.conditions(terms))

    def respond(self, rng: np.random.Generator) -> _Response:
        """Simulate the region, and regress the statistics on it."""
        readouts, region, sizes = self.simulator.readouts, self.region, self.imperfections.discrepancy
        points = region.sample(self._calls * _RUNS, rng)
        statistics = np.vstack([self.simulator(self.terms(part), rng) for part in np.split(points, self._calls)])
        mean = statistics.mean(axis=0)
        well = Replicate(self.simulator, mean, readouts.kinds, readouts.correlation, readouts.resolution)
        emulator = Emulator.fit(well, region, moments(region, points, statistics - mean), list(sizes))
        return _Response(
            slopes=emulator.whitening.T @ emulator.tangent(region.centre)[:, :-1],
            doubt=1 / (len(points) * region.root.diagonal() ** 2),
            discrepancy=np.array(list(sizes.values()))[emulator.kinds] ** 2 * emulator.exposure,
            spread=self.spread,
        )

    def asked(self, precision: Array) -> Array:
        """The precision of the parameters alone, from that of the parameters and the effects.

        An effect that the fit only allows for keeps its whole doubt, and the others shift to make up for it.
        """
        count, effects = len(self.typical), self.effects.values()
        prior_sd = np.array([*(10 * scale.reach for scale in self.model.belief.scales), *(each.sd for each in effects)])
        fitted = np.array([True] * count + [each.fitted for each in effects])
        covariance = np.linalg.inv((precision + np.diag(1 / prior_sd**2))[np.ix_(fitted, fitted)])
        shifts = covariance @ precision[np.ix_(fitted, ~fitted)] * prior_sd[~fitted]
        return np.linalg.inv((covariance + shifts @ shifts.T)[:count, :count])

    @property
    def _calls(self) -> int:
        return -(-_RUNS_PER_STATISTIC * len(self.simulator.readouts.labels) // _RUNS)


def _strip(design: Design) -> Design:
    return design.strip(_SITES, POOLED_FRAMES)


def _mean(size: Interval) -> float:
    """Of a positive size, taken to be log-normal."""
    return size["median"] * float(np.exp((np.log(size["q95"] / size["median"]) / (_NORMAL_90 / 2)) ** 2 / 2))


def _positive(information: Array, units: Array | None = None) -> Array:
    """The nearest matrix that takes no information away, when each parameter is measured in these `units`."""
    units = 1 / np.sqrt(np.abs(information.diagonal()) + 1e-12) if units is None else units
    strengths, directions = np.linalg.eigh(information * np.outer(units, units))
    return (directions * strengths.clip(min=0)) @ directions.T / np.outer(units, units)
