"""The estimator for the paper's assumptions: identical wells, every cell seen, and frames aligned.

It is ABC in rounds, on summaries that are learned from densities and contacts pooled over a group's wells.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np
from scipy import special

from ...arrays import Array
from ...batches import Workers
from ...inference import rounds
from ...inference.averaging import averaged_draws
from ...inference.predictive import joint_distance, predictive_p_value, standardised
from ...inference.regression import Linear
from ..assay import Assay
from ..conditions import PLAIN
from ..features import Features, FeatureSimulator, WellFeatures
from ..priors import quantities
from ..rules import DIVISION, rates_of
from ..runs import Runs
from ..simulation import check_seconds, sum_over_wells
from ..statistics import Tallies, tally
from .closure import closure_times
from .problem import Candidate, Estimate, GroupEstimate, Prediction, Problem
from .readouts import Readouts
from .wells import prediction

_CHECK_DRAWS = 2048
_FIRST_BLOCK_SECONDS = 0.5
_RESOLUTION = 0.5  # cells
_TALLIED = ("contacts", "spacing")


def estimate_error_free(problem: Problem, rng: np.random.Generator) -> Estimate:
    """Fit each group, under every candidate."""
    total = problem.simulations
    check_draws = _CHECK_DRAWS if total is None else int(np.clip(total // 10, rounds.MIN_SIMULATIONS, _CHECK_DRAWS))
    posteriors = {group: _posteriors(problem, group, total and total - check_draws, rng) for group in problem.groups}
    odds = sum(np.log([each.probability + 1e-300 for each in own.values()]) for own in posteriors.values())
    weights = dict(zip(problem.candidates, special.softmax(odds).tolist(), strict=True))
    best = max(weights, key=weights.__getitem__)
    groups = {group: _group(problem, group, own, weights, check_draws, rng) for group, own in posteriors.items()}
    coverage = {}
    for rule, prior in problem.priors.items():
        shares = np.mean([own[Candidate(rule, best.edges)].coverage for own in posteriors.values()], axis=0)
        coverage[rule] = dict(zip(prior.names, shares.tolist(), strict=True))
    spent = max(sum(each.simulations for each in own.values()) for own in posteriors.values())
    return Estimate(
        groups, weights, spent + check_draws, all(own[best].settled for own in posteriors.values()), coverage
    )


def _runs(problem: Problem, group: str, edges: str) -> tuple[Runs, Features]:
    assay = problem.assay(group, edges)
    frames = tuple(problem.mapped.runs.frames[place] for place in problem.groups[group])
    return Runs(assay, frames), Features.of(assay, problem.mapped.bin_width)


def _posteriors(
    problem: Problem, group: str, simulations: int | None, rng: np.random.Generator
) -> dict[Candidate, rounds.Posterior]:
    runs, features = _runs(problem, group, problem.edges[0])
    blocks, models = (simulations or 4096 * len(problem.candidates)) / 512, {}
    for each in problem.candidates:
        assay, rule, prior = problem.assay(group, each.edges), problem.rules[each.rule], problem.priors[each.rule]
        models[str(each)] = _affordable(FeatureSimulator(assay, features, rule, prior, workers=problem.workers), blocks)
    found = rounds.learned_abc(
        models, features.observed(runs), simulations=simulations, nearest_approach=True, seed=rng
    )
    return dict(zip(problem.candidates, found.values(), strict=True))


def _affordable(simulator: FeatureSimulator, blocks: float) -> rounds.Candidate:
    """Fast cells cost the most to simulate, so on a large assay the first round leaves out the fastest."""
    prior = simulator.prior
    ceiling = np.ones(len(prior.names))
    while True:
        corners = np.array(list(product(*([0.001, 0.999 * top] for top in ceiling))))
        seconds = simulator.seconds(prior.from_normal(special.ndtri(corners)))
        if seconds <= _FIRST_BLOCK_SECONDS or ceiling[0] <= 0.5:
            check_seconds(seconds * blocks)
            return rounds.Candidate(prior, simulator, simulator.seconds, ceiling)
        ceiling[0] -= 0.0625


def _group(
    problem: Problem,
    group: str,
    posteriors: Mapping[Candidate, rounds.Posterior],
    weights: Mapping[Candidate, float],
    check_draws: int,
    rng: np.random.Generator,
) -> GroupEstimate:
    edges = max(weights, key=weights.__getitem__).edges
    runs, features = _runs(problem, group, edges)
    draws = {
        each: quantities(problem.rules[each.rule], problem.priors[each.rule], own.draws, runs.assay.spacing)
        for each, own in posteriors.items()
    }
    tables = {each: {"rates": rates_of(problem.rules[each.rule], own)} for each, own in draws.items()}
    likely = {each: table for each, table in tables.items() if each.edges == edges}
    rates = averaged_draws(likely, weights, check_draws, rng)["rates"]
    readouts = [problem.readouts[place] for place in problem.groups[group]]
    p_value, predictions, better_edges = _check(runs, features, readouts, rates, rng, problem.workers)
    closure = closure_times(runs.assay, rates[:512], PLAIN, rng=rng, workers=problem.workers)
    return GroupEstimate(draws, p_value, predictions, closure, better_edges)


@dataclass(frozen=True, eq=False)
class _Everything:
    """A well's share of the pooled summaries, then its readouts, then its counts."""

    features: WellFeatures
    readouts: Readouts

    def __call__(self, tallies: Tallies) -> Array:
        counts = tallies.counts.reshape(-1, tallies.counts.shape[-1])
        return np.vstack([self.features(tallies), self.readouts(tallies).T, counts])


def _check(
    runs: Runs, features: Features, readouts: list[Readouts], rates: Array, rng: np.random.Generator, workers: Workers
) -> tuple[float, list[Prediction], str | None]:
    """A posterior predictive test: its p-value, each well's prediction, and any kind of edge that would suit better.

    Four discrepancies count: all the summaries together, the worst zone, the wells' final counts, and likeness to the
    other kind of edge. A quarter of the draws go on that other kind, a quarter on the discrepancies' scales, and half
    on their distribution.
    """
    rival_rates, rates = np.split(rates, [len(rates) // 4])
    observed, scaling = features.observed(runs), len(rival_rates)
    pooled, totals, predictions = np.zeros((len(rates), len(observed))), [], []
    for well, frames, share, readout in zip(runs.assay.wells, runs.frames, features.wells, readouts, strict=True):
        simulate = partial(sum_over_wells, replace(runs.assay, wells=(well,)), seed=rng, workers=workers)
        values = np.vstack(
            [simulate(part, _TALLIED, [_Everything(share, readout)]) for part in np.split(rates, [scaling])]
        )
        summaries, statistics, flat = np.split(values, np.cumsum([len(observed), len(readout.labels)]), axis=1)
        counts = flat.T.reshape(-1, len(well.start), len(rates))
        pooled += summaries
        totals.append([*counts[-1].sum(axis=0), np.count_nonzero(frames[-1])])
        predictions.append(prediction(readout(tally(frames, _TALLIED))[0], statistics, counts, readout.rows))
    pooled = np.vstack([pooled, observed])
    scores, well_scores = (standardised(each, each[:scaling], _RESOLUTION) for each in (pooled, np.transpose(totals)))
    rival, likeness = _likeness_to_other_edges(runs.assay, features, rival_rates, pooled, rng, workers)
    p_value = predictive_p_value(
        [
            joint_distance(scores[scaling:], scores[:scaling]),
            np.abs(features.by_zone(scores)[scaling:]).max(axis=(1, 2, 3)),
            (well_scores[scaling:] ** 2).sum(axis=1),
            likeness[scaling:],
        ]
    )
    return p_value, predictions, rival if likeness[-1] > max(0.5, likeness[scaling:-1].max()) else None


def _likeness_to_other_edges(
    assay: Assay, features: Features, rates: Array, summaries: Array, rng: np.random.Generator, workers: Workers
) -> tuple[str, Array]:
    """The other kind of edge, and for each row of `summaries` about 0 if it is like this kind, or 1 if like that.

    Wrong edges bias motility badly yet leave only a faint misfit, which a test aimed at it finds.
    """
    rival = replace(assay, edges="wall" if assay.edges == "reservoir" else "reservoir")
    varied = rates.copy()
    varied[:, :DIVISION] *= 2 ** rng.uniform(-1.3, 1.3, (len(rates), 1))
    others = sum_over_wells(rival, varied, ["contacts"], features.wells, seed=rng, workers=workers)
    labels = np.repeat([0.0, 1.0], len(rates))[:, None]
    return rival.edges, Linear.ridge(np.vstack([summaries[: len(rates)], others]), labels)(summaries)[:, 0]
