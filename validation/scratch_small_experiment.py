"""The default fit on the small experiment that Ross et al. found uninformative: its precision, and its edges."""

import argparse
import sys
from functools import partial

import pandas as pd
from scipy import stats

import cellmig
from cellmig.batches import run_batches

TRUTH = {"motility": 30, "adhesion": 0.25}


def trial(index, rng):
    cells = cellmig.simulate(cellmig.Assay.realisable(), model="B", **TRUTH, seed=rng).positions()
    fit = partial(cellmig.fit_scratch, cells, spacing=26, error_free=True, seed=index)
    told = fit(field=(598, 598), edges="reservoir", model="B", proliferation=False)
    untold = fit(simulations=32000)
    misled = fit(edges="wall", model="B", simulations=10000)

    def covers(result, name):
        return result.parameters()[name]["q05"] <= TRUTH[name] <= result.parameters()[name]["q95"]

    return {
        **{f"sd of {name}": told.draws()[name].std() for name in TRUTH},
        **{f"covers {name}": covers(told, name) for name in TRUTH},
        "passes its check": told.details["fit_check"]["passed"],
        "untold, finds the reservoir": untold.details["edges"] == "reservoir",
        "untold, covers motility": covers(untold, "motility"),
        "told walls, fails its check": not misled.details["fit_check"]["passed"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    means = pd.DataFrame(run_batches(trial, range(options.sets), seed=1, workers=options.workers)).mean()
    print(f"Means over {options.sets} data sets", means.round(4).to_string(), sep="\n")
    low, high = (count / options.sets for count in stats.binom.interval(0.998, options.sets, 0.9))
    precise = means["sd of motility"] <= 5.7 and means["sd of adhesion"] <= 0.035
    covered = means.filter(like="covers").between(low, high).all()
    sys.exit(not (precise and covered and (means.filter(regex="check|finds") >= 0.95).all()))


if __name__ == "__main__":
    main()
