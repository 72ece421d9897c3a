"""Do the scratch fit's intervals and model probabilities mean what they say, over data drawn from the prior?

Each data set has its own model, kind of edge and parameters. It comes from the event kernel, as positions, and the
fit is told only the spacing and the field.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import cellmig
from cellmig.batches import run_batches
from cellmig.scratch.priors import quantities, scratch_prior

PARAMETERS = ["diffusivity", "adhesion", "proliferation"]


def trial(simulations, index, rng):
    model, edges = "AB"[index % 2], ("wall", "reservoir")[index // 2 % 2]
    prior = scratch_prior(model)
    truth = {name: float(value[0]) for name, value in quantities(model, prior, prior.sample(1, rng), 26).items()}
    assay = replace(cellmig.Assay.realisable(rows=16, replicates=2, times=(3, 9)), edges=edges)
    rates = {name: truth[name] for name in ("motility", "adhesion", "proliferation")}
    cells = cellmig.simulate(assay, model=model, **rates, seed=rng).positions()
    fit = cellmig.fit_scratch(
        cells, spacing=26, field=(598, 416), error_free=True, simulations=simulations, seed=index
    ).to_dict()
    own = fit["models"][model]["parameters"]
    return {name: own[name]["q05"] <= truth[name] <= own[name]["q95"] for name in PARAMETERS} | {
        "model": model,
        "is B": model == "B",
        "P(B)": fit["models"]["B"]["probability"],
        "is wall": edges == "wall",
        "P(wall)": fit["edge_probabilities"]["wall"],
        "false alarm": not fit["fit_check"]["passed"],
    }


def reliability(probabilities, outcomes):
    """For bins of stated probability: how often the event happened, and the gap in standard errors."""
    table = pd.DataFrame(
        {"stated": probabilities, "happened": outcomes, "variance": probabilities * (1 - probabilities)}
    )
    bins = table.groupby(pd.cut(table["stated"], [0, 0.05, 0.3, 0.5, 0.7, 0.95, 1], include_lowest=True), observed=True)
    sums = bins.sum()
    gaps = (sums["happened"] - sums["stated"]) / np.sqrt(sums["variance"] + 1)
    return bins[["stated", "happened"]].mean().assign(sets=bins.size(), gap=gaps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--simulations", type=int, default=16000, help="for each fit; 0 for the fit's default")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    work = partial(trial, options.simulations or None)
    trials = pd.DataFrame(run_batches(work, range(options.sets), seed=options.seed, workers=options.workers))
    coverage = trials.groupby("model")[PARAMETERS].mean()
    tables = [reliability(trials[f"P({event})"], trials[f"is {event}"]) for event in ("B", "wall")]
    print(f"Coverage of 90% intervals over {len(trials)} data sets", coverage.round(3), sep="\n")
    print("Probability of model B", tables[0].round(3), "Probability of walls", tables[1].round(3), sep="\n")
    print(f"The fit check failed for {trials['false alarm'].mean():.1%} of them")
    covered = ((coverage >= 0.86) & (coverage <= 0.94)).all(axis=None)
    calibrated = all(table["gap"].abs().max() < 3.5 for table in tables)
    sys.exit(not (covered and calibrated and trials["false alarm"].mean() <= 0.02))


if __name__ == "__main__":
    main()
