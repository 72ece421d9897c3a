"""The default estimator. Each well has rates of its own, and the model is allowed to be only nearly true."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, compress

import numpy as np
from scipy import special

from ...arrays import Array
from ...batches import run_batches
from ...inference.pooling import Hierarchy, Pooled, Search, run_searches
from ...inference.rounds import MIN_SIMULATIONS
from ..simulation import check_seconds
from .model import MECHANISMS
from .problem import Candidate, Estimate, Problem
from .readouts import DISCREPANCIES, GROSS
from .solutions import Solution, group_estimate, wells_alone
from .wells import WellSimulator, simulators

_PRICE = 3.0  # nats of held-out score that a mechanism must gain to be as likely as not
_CHANCE = 0.15  # of each mechanism, while the search lasts
_NEGLIGIBLE = 0.05  # taken from each choice of mechanisms' weight, so that those which add nothing drop out
_SIZES = 2048  # draws of the spreads and discrepancies. Many wells pin those down, and need fewer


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
    solutions: dict[str, dict[Candidate, Solution]] = {group: {} for group in problem.groups}
    for each in candidates:
        for group, own in wells[each._replace(mechanisms=())].items():
            solutions[group][each] = Solution(own[0].model, own, next(found))
    evidences = [
        sum(own[each].pooled.log_evidence for own in compress(solutions.values(), voters)) for each in candidates
    ]
    given_choice = special.softmax(np.reshape(evidences, (len(choices), -1)), axis=1)
    weights = dict(zip(candidates, (given_choice.T * list(choices.values())).T.ravel().tolist(), strict=True))

    best = max(weights, key=weights.__getitem__)
    general = list(problem.rules)[-1]
    alone = wells_alone([own[best._replace(rule=general)] for own in solutions.values()], voters, rng)
    groups = {
        group: group_estimate(solutions[group], weights, own, check_draws, problem, rng)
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
    terms = dict(wells[0].model.terms)
    # So the search stays by the plain model, and judges it fairly, unless the data call for more.
    for name in [each.name for each in MECHANISMS if each.name in terms]:
        terms[name] = replace(terms.pop(name), chance=_CHANCE)
    return Search.start(Hierarchy(terms, kinds), replicates)


def _with_only(hierarchy: Hierarchy, mechanisms: Sequence[str]) -> Hierarchy:
    return hierarchy.decided(
        {each.name: each.name in mechanisms for each in MECHANISMS if each.name in hierarchy.terms}
    )


def _solve(job: tuple[Search, Sequence[str]], rng: np.random.Generator) -> Pooled:
    search, mechanisms = job
    draws = _SIZES if len(search.replicates) <= 24 else _SIZES // 4
    return search.solve(_with_only(search.hierarchy, mechanisms), draws, rng)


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
