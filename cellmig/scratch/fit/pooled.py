"""The default estimator. Each well has rates of its own, and the model is allowed to be only nearly true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, combinations, compress
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from ...arrays import LEVELS, Array
from ...batches import run_batches
from ...inference.averaging import averaged_draws
from ...inference.mixture import resample
from ...inference.pooling import Hierarchy, Pooled, Search, Unseen, run_searches
from ...inference.rounds import MIN_SIMULATIONS
from ..simulation import check_seconds
from .closure import closure_times
from .model import MECHANISMS, WellModel
from .problem import DRAWS, Candidate, Draws, Estimate, GroupEstimate, HeldOut, Prediction, Problem
from .readouts import DISCREPANCIES, GROSS
from .wells import WellSimulator, prediction, simulators

_PRICE = 3.0  # nats of held-out score that a mechanism must gain to be as likely as not
_NEGLIGIBLE = 0.05  # taken from each choice of mechanisms' weight, so that those which add nothing drop out
_SIZES = 2048  # draws of the spreads and discrepancies
_WELL_DRAWS = 1000
_NOISE_DOUBT = 1.2  # the factor by which the emulators' variances may be too small


class _Solution(NamedTuple):
    """One candidate's posterior for one group."""

    model: WellModel
    wells: Sequence[WellSimulator]
    pooled: Pooled


def estimate_pooled(problem: Problem, rng: np.random.Generator) -> Estimate:
    """Fit each group, under every candidate."""
    wells = {each: simulators(problem, each) for each in problem.candidates}
    searches, check_draws = _search(problem, wells, rng)
    best = max(searches, key=lambda each: sum(own.pooled.log_evidence for own in searches[each] if own.pooled))
    # A group that no model comes near has no say in which model the others get.
    near = [own.pooled is not None and own.pooled.discrepancy["counts"] < GROSS for own in searches[best]]
    voters = near if any(near) else [True] * len(near)
    choices = _mechanism_weights(list(compress(searches[best], voters)), problem, rng)

    candidates = [each._replace(mechanisms=choice) for choice in choices for each in searches]
    jobs = [(own, each.mechanisms) for each in candidates for own in searches[each._replace(mechanisms=())]]
    found = run_batches(_solve, jobs, seed=rng, workers=problem.workers, description="Pooling the wells")
    solutions: dict[str, dict[Candidate, _Solution]] = {group: {} for group in problem.groups}
    for each in candidates:
        for group, own in wells[each._replace(mechanisms=())].items():
            solutions[group][each] = _Solution(own[0].model, own, next(found))
    evidences = [
        sum(own[each].pooled.log_evidence for own in compress(solutions.values(), voters)) for each in candidates
    ]
    given_choice = special.softmax(np.reshape(evidences, (len(choices), -1)), axis=1)
    weights = dict(zip(candidates, (given_choice.T * list(choices.values())).T.ravel().tolist(), strict=True))

    best = max(weights, key=weights.__getitem__)
    general = list(problem.rules)[-1]
    alone = _alone([own[best._replace(rule=general)] for own in solutions.values()], voters, rng)
    groups = {
        group: _group(solutions[group], weights, own, check_draws, problem, rng)
        for group, own in zip(problem.groups, alone, strict=True)
    }
    spent = sum(max(own.simulations for own in each) for each in searches.values())
    settled = all(own.settled for own in searches[best._replace(mechanisms=())])
    return Estimate(groups, weights, spent + check_draws, settled)


def _search(
    problem: Problem, wells: Mapping[Candidate, Mapping[str, Sequence[WellSimulator]]], rng: np.random.Generator
) -> tuple[dict[Candidate, list[Search]], int]:
    """Each candidate's finished search of each group, and the simulations that are left for the check."""
    rivals = [[_start(own) for own in groups.values()] for groups in wells.values()]
    seconds = sum(
        replicate.seconds(search.hierarchy.named(training.region.centre[None]))[0]
        for search in chain(*rivals)
        for replicate, training in zip(search.replicates, search.trainings, strict=True)
    )
    budget, left = None, 512
    if problem.simulations is not None:
        budget, left = divmod(problem.simulations - MIN_SIMULATIONS, len(rivals))
        left += MIN_SIMULATIONS
    check_seconds(seconds * (budget / 512 if budget else 4))
    finished = run_searches(rivals, budget=budget, rng=rng, workers=problem.workers)
    return dict(zip(wells, finished, strict=True)), left


def _start(wells: Sequence[WellSimulator]) -> Search:
    replicates = [well.replicate for well in wells]
    kinds = {kind: size for kind, size in DISCREPANCIES.items() if any(kind in each.kinds for each in replicates)}
    return Search.start(Hierarchy(wells[0].model.terms, kinds), replicates)


def _with_only(hierarchy: Hierarchy, mechanisms: Sequence[str]) -> Hierarchy:
    return hierarchy.without([each.name for each in MECHANISMS if each.name in hierarchy.terms.keys() - mechanisms])


def _solve(job: tuple[Search, Sequence[str]], rng: np.random.Generator) -> Pooled:
    search, mechanisms = job
    return search.solve(_with_only(search.hierarchy, mechanisms), _SIZES, rng)


def _mechanism_weights(
    searches: Sequence[Search], problem: Problem, rng: np.random.Generator
) -> dict[tuple[str, ...], float]:
    """The weight of each choice of mechanisms that counts, by how well it predicts what it was not fitted to."""
    names = [each.name for each in MECHANISMS if each.name in searches[0].hierarchy.terms]
    choices = [choice for size in range(len(names) + 1) for choice in combinations(names, size)]
    scores = sum(run_batches(partial(_scores, choices), searches, seed=rng, workers=problem.workers))
    weights = special.softmax(scores - _PRICE * np.array([len(choice) for choice in choices]))
    weights = np.maximum(weights - _NEGLIGIBLE, 0)
    return {choice: weight / weights.sum() for choice, weight in zip(choices, weights, strict=True) if weight}


def _scores(choices: Sequence[Sequence[str]], search: Search, rng: np.random.Generator) -> Array:
    return np.array([search.predictive_score(_with_only(search.hierarchy, each), rng) for each in choices])


def _alone(solutions: Sequence[_Solution], voters: Sequence[bool], rng: np.random.Generator) -> list[list[Draws]]:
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
    """Draws from one `_Solution`, within the true prior. Each array of `wells` has shape (draws, wells)."""

    typical: Mapping[str, Array]
    wells: Mapping[str, Array]
    spread: Draws
    discrepancy: Draws

    @classmethod
    def of(cls, solution: _Solution, rng: np.random.Generator) -> "_Sample":
        hierarchy, draws = solution.pooled.hierarchy, solution.pooled.draws(DRAWS, rng)
        kept = rng.permutation(
            resample(solution.model.prior_weights(hierarchy.named(draws.typical, clip=False)), DRAWS, rng)
        )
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


def _group(
    solutions: Mapping[Candidate, _Solution],
    weights: Mapping[Candidate, float],
    alone: Sequence[Draws],
    check_draws: int,
    problem: Problem,
    rng: np.random.Generator,
) -> GroupEstimate:
    best = max(weights, key=weights.__getitem__)
    solution, models = solutions[best], {each: own.model for each, own in solutions.items()}
    samples = {each: _Sample.of(own, rng) for each, own in solutions.items()}

    def averaged(draws: Mapping[Candidate, Draws], count: int = DRAWS) -> Draws:
        return averaged_draws(draws, weights, count, rng)

    wells = averaged({each: own.of_wells(models[each]) for each, own in samples.items()}, _WELL_DRAWS)
    predictions, held_out = _predict(solution, samples[best], check_draws, problem, rng)
    typical = {name: values[:512] for name, values in samples[best].typical.items()}
    assay = replace(problem.mapped.runs.assay, wells=tuple(well.well for well in solution.wells), edges=best.edges)
    return GroupEstimate(
        draws={each: models[each].quantities(own.typical, within_prior=True) for each, own in samples.items()},
        p_value=_p_value(solution),
        predictions=predictions,
        closure=closure_times(
            assay, *solution.model.conditions(solution.model.affordable(typical)), rng=rng, workers=problem.workers
        ),
        effects=averaged({each: models[each].effects(own.typical) for each, own in samples.items()}),
        spread=averaged({each: own.spread for each, own in samples.items()}) if len(alone) > 1 else {},
        discrepancy=averaged({each: own.discrepancy for each, own in samples.items()}),
        wells=[{name: values[:, place] for name, values in wells.items()} for place in range(len(alone))],
        alone=alone,
        held_out=held_out,
    )


def _predict(
    solution: _Solution, sample: _Sample, draws: int, problem: Problem, rng: np.random.Generator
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
    return [each for each, _ in found], [
        HeldOut(score, inside) for score, (_, inside) in zip(scores, found, strict=False)
    ]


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


def _p_value(solution: _Solution) -> float:
    """Whether the model could have given these wells with no discrepancy: all of them, and the worst one."""
    distances = solution.pooled.chi_squares() / _NOISE_DOUBT
    sizes = np.array([len(well.readouts.labels) for well in solution.wells])
    freedom = np.maximum(sizes - len(solution.model.rates), 1)
    together, worst = stats.chi2.sf(distances.sum(), freedom.sum()), stats.chi2.sf(distances, freedom).min()
    return float(1 - min(max((1 - together), (1 - worst) ** len(sizes)) ** 2, 1))
