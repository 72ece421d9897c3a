"""From one group's pooled posteriors to its answer: draws, predictions, and the check of the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy import stats

from ...arrays import LEVELS, Array
from ...batches import run_batches
from ...inference.averaging import averaged_draws
from ...inference.mixture import resample
from ...inference.pooling import Hierarchy, Pooled, Unseen
from .closure import closure_times
from .model import WellModel
from .problem import DRAWS, Candidate, Draws, GroupEstimate, HeldOut, Prediction, Problem
from .wells import WellSimulator, prediction

_WELL_DRAWS = 1000
_NOISE_DOUBT = 1.2  # the factor by which the emulators' variances may be too small


class Solution(NamedTuple):
    """One candidate's posterior for one group."""

    model: WellModel
    wells: Sequence[WellSimulator]
    pooled: Pooled


def wells_alone(solutions: Sequence[Solution], voters: Sequence[bool], rng: np.random.Generator) -> list[list[Draws]]:
    """Each well's draws from its own data. What the plate shares cancels in ratios, so it is held at one value."""
    model, hierarchy = solutions[0].model, solutions[0].pooled.hierarchy
    shared = np.mean(
        [np.median(each.pooled.draws(512, rng).typical, axis=0) for each in compress(solutions, voters)], axis=0
    )
    own = ~np.isin(list(hierarchy.terms), list(model.effects(hierarchy.named(shared))))
    found = []
    for each in solutions:
        means, covariances = each.pooled.alone(
            np.where(own, hierarchy.column("mean"), shared), own * hierarchy.column("sd")
        )
        noise = rng.standard_normal((_WELL_DRAWS // 2, len(shared)))
        points = means[:, None] + np.vstack([noise, -noise]) @ np.linalg.cholesky(covariances).mT
        found.append([model.quantities(hierarchy.named(well)) for well in points])
    return found


@dataclass(frozen=True, eq=False)
class _Sample:
    """Draws from one `Solution`, within the true prior. Each array of `wells` has shape (draws, wells)."""

    typical: Mapping[str, Array]
    wells: Mapping[str, Array]
    spread: Draws
    discrepancy: Draws

    @classmethod
    def of(cls, solution: Solution, rng: np.random.Generator) -> "_Sample":
        hierarchy, draws = solution.pooled.hierarchy, solution.pooled.draws(DRAWS, rng)
        weights = solution.model.prior_weights(hierarchy.named(draws.typical, clip=False))
        kept = rng.permutation(resample(weights, DRAWS, rng))
        sizes = draws.sizes.at(kept)
        spread = dict(zip(hierarchy.terms, sizes.spread.T, strict=True))
        return cls(
            hierarchy.named(draws.typical[kept]),
            hierarchy.named(draws.units[:, kept[:_WELL_DRAWS]].swapaxes(0, 1)),
            {name: spread[name] for name in solution.model.rates if len(solution.wells) > 1},
            dict(zip(hierarchy.discrepancies, sizes.discrepancy.T, strict=True)),
        )

    def of_wells(self, model: WellModel) -> Draws:
        flat = model.quantities({name: values.ravel() for name, values in self.wells.items()})
        return {name: values.reshape(_WELL_DRAWS, -1) for name, values in flat.items()}


def group_estimate(
    solutions: Mapping[Candidate, Solution],
    weights: Mapping[Candidate, float],
    alone: Sequence[Draws],
    check_draws: int,
    problem: Problem,
    rng: np.random.Generator,
) -> GroupEstimate:
    """Draws are averaged over the candidates. Predictions are by the most probable."""
    best = max(weights, key=weights.__getitem__)
    solution, models = solutions[best], {each: own.model for each, own in solutions.items()}
    samples = {each: _Sample.of(own, rng) for each, own in solutions.items()}

    def averaged(draws: Mapping[Candidate, Draws], count: int = DRAWS) -> Draws:
        return averaged_draws(draws, weights, count, rng)

    wells = averaged({each: own.of_wells(models[each]) for each, own in samples.items()}, _WELL_DRAWS)
    predictions, held_out = _predict(solution, samples[best], check_draws, problem, rng)
    typical = solution.model.affordable({name: values[:512] for name, values in samples[best].typical.items()})
    assay = replace(problem.mapped.runs.assay, wells=tuple(well.well for well in solution.wells), edges=best.edges)
    return GroupEstimate(
        draws={each: models[each].quantities(own.typical, within_prior=True) for each, own in samples.items()},
        p_value=_p_value(solution),
        predictions=predictions,
        closure=closure_times(assay, *solution.model.conditions(typical), rng=rng, workers=problem.workers),
        effects=averaged({each: models[each].effects(own.typical) for each, own in samples.items()}),
        spread=averaged({each: own.spread for each, own in samples.items()}) if len(alone) > 1 else {},
        discrepancy=averaged({each: own.discrepancy for each, own in samples.items()}),
        wells=[{name: values[:, place] for name, values in wells.items()} for place in range(len(alone))],
        alone=alone,
        held_out=held_out,
    )


def _predict(
    solution: Solution, sample: _Sample, draws: int, problem: Problem, rng: np.random.Generator
) -> tuple[list[Prediction], list[HeldOut]]:
    """Simulate each well from its own posterior and, if there are others, as they predict it."""
    count, hierarchy = len(solution.wells), solution.pooled.hierarchy
    unseen = draws // 2 if count > 1 else 0
    jobs = []
    for place, well in enumerate(solution.wells):
        own = {name: values[: draws - unseen, place] for name, values in sample.wells.items()}
        others = solution.pooled.held_out(place, unseen, rng) if unseen else None
        jobs.append((well, hierarchy, own, others))
    found = list(run_batches(_predict_well, jobs, seed=rng, workers=problem.workers, description="Checking the fit"))
    scores = solution.pooled.held_out_scores() if unseen else np.zeros(0)
    held_out = [HeldOut(score, inside) for score, (_, inside) in zip(scores, found, strict=False)]
    return [each for each, _ in found], held_out


def _predict_well(
    job: tuple[WellSimulator, Hierarchy, Draws, Unseen | None], rng: np.random.Generator
) -> tuple[Prediction, Array]:
    well, hierarchy, own, others = job
    observed, inside = well.replicate.observed, np.zeros(0)
    if others is not None:
        terms = well.model.affordable(hierarchy.named(others.points))
        sizes = others.discrepancy[:, [list(hierarchy.discrepancies).index(kind) for kind in well.readouts.kinds]]
        errors = np.hypot(sizes, well.readouts.resolution / 3) * rng.standard_normal((8, *sizes.shape))
        low, _, high = np.quantile(well(terms, rng) + errors, list(LEVELS.values()), axis=(0, 1))
        inside = ((low <= observed) & (observed <= high)).astype(float)
    return prediction(observed, *well.run(well.model.affordable(own), rng), well.readouts.rows), inside


def _p_value(solution: Solution) -> float:
    """Whether the model could have given these wells with no discrepancy: all of them, and the worst one."""
    distances = solution.pooled.chi_squares() / _NOISE_DOUBT
    sizes = np.array([len(well.readouts.labels) for well in solution.wells])
    freedom = np.maximum(sizes - len(solution.model.rates), 1)
    together, worst = stats.chi2.sf(distances.sum(), freedom.sum()), stats.chi2.sf(distances, freedom).min()
    return float(1 - max(1 - together, (1 - worst) ** len(sizes)) ** 2)
