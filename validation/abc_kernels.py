"""Do posteriors from the block kernel, whose runs share a clock, equal those from independent event-kernel runs?

It uses the book's own sizes: tables of 10,000 draws on the ideal assay, and a million steps on the realisable one.
Takes about a quarter of an hour of one core.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd

from cellmig import Assay, simulate, summarise
from cellmig.inference import abc_rejection, accept, l1_distances
from cellmig.scratch import paper
from cellmig.scratch.rules import rate_table
from cellmig.scratch.simulation import sum_over_wells
from cellmig.scratch.statistics import in_turn

STATISTICS = {"displacement": slice(3), "density": slice(3, 303), "pcf": slice(303, None)}
BLOCK_TABLES = 6
LIMIT = 4  # standard errors


def by_events(assay, model, statistics, parameters, rng):
    rates, measures = rate_table(model, *parameters.T, 0), [partial(in_turn, statistics)]
    return sum_over_wells(assay, rates, statistics, measures, seed=rng, workers=None, by_events=True)


def moments(draws, centre):
    """For each draw, the values whose means are compared: each parameter, and its squared distance from the centre."""
    return np.hstack([draws, (draws - centre) ** 2])


def ideal_assay(rng):
    well, gaps, scatter = Assay.ideal(replicates=1), {}, []
    for model in "AB":
        simulators = [partial(by_events, well, model, list(STATISTICS))]
        simulators += [paper.simulator(well, model=model, statistics=list(STATISTICS))] * BLOCK_TABLES
        tables = [(draws := paper.prior(model).sample(10_000, rng), each(draws, rng)) for each in simulators]
        for name, truth in paper.TRUTHS.items():
            if truth["model"] != model:
                continue
            observed = summarise(simulate(Assay.ideal(), **truth, seed=rng), list(STATISTICS))
            for statistic, part in STATISTICS.items():
                kept = [accept(at, l1_distances(rows[:, part], observed[part]), keep=100).draws for at, rows in tables]
                values = np.array([moments(each, np.mean(kept, axis=(0, 1))) for each in kept])
                means, error = values.mean(axis=1), values.std(axis=(0, 1)) / 10
                gaps[f"{name}, {statistic}"] = (
                    (means[1:].mean(axis=0) - means[0]) / error / np.sqrt(1 + 1 / BLOCK_TABLES)
                )
                scatter.append(means[1:, :2].var(axis=0, ddof=1) / error[:2] ** 2)
    return gaps, np.sqrt(np.mean(scatter))


def realisable_assay(rng):
    assay, prior = Assay.realisable(), paper.prior("B")
    observed = summarise(simulate(assay, **paper.TRUTHS["B, α = 0.25"], seed=rng), "pcf")
    chains = paper.mcmc(assay, observed, model="B", seed=rng)
    centre, gaps = chains.draws.mean(axis=0), {}
    by_chain = np.array([moments(states, centre).mean(axis=0) for states in chains.states])
    references = {
        "chains against rejection by events": (
            partial(by_events, Assay.realisable(replicates=1), "B", ["pcf"]),
            150_000,
        ),
        "chains against rejection by blocks": (paper.simulator(assay, model="B"), 2_000_000),
    }
    for name, (simulator, draws) in references.items():
        kept = abc_rejection(simulator, prior, observed, draws=draws, tolerance=chains.tolerance, times=3, seed=rng)
        values = moments(kept.draws, centre)
        error = np.sqrt(by_chain.var(axis=0, ddof=1) / len(by_chain) + values.var(axis=0) / len(values))
        gaps[name] = (by_chain.mean(axis=0) - values.mean(axis=0)) / error
    return gaps


def main():
    rng = np.random.default_rng(1)
    gaps, scatter = ideal_assay(rng)
    columns = ["mean motility", "mean adhesion", "variance of motility", "variance of adhesion"]
    table = pd.DataFrame(gaps | realisable_assay(rng), index=columns).T
    print(f"Differences, in standard errors:\n{table.round(1).to_string()}")
    print(f"Posterior means scatter between block tables {scatter:.2f} times as much as independent draws would.")
    return int(not ((table.abs() < LIMIT).all(axis=None) and scatter < 1.3))


if __name__ == "__main__":
    sys.exit(main())
