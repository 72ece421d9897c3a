"""How much the seed moves the default fit of each public scratch assay. It needs the public data."""

import argparse
import sys
from functools import partial

import pandas as pd

import cellmig
from cellmig import datasets
from cellmig.batches import run_batches


def outcome(cells, options, seed, rng):
    fit = cellmig.fit_scratch(cells, spacing=24, **options, seed=seed)
    details = fit.details
    found = {("held out", "coverage"): details["held_out"]["coverage"], ("verdict", "trust"): fit.trust().level}
    for group, own in details["fits"].items():
        found |= {(level, group): value for level, value in own["parameters"]["diffusivity"].items()}
        found |= {
            ("verdict", f"{group} passes"): own["fit_check"]["passed"],
            ("verdict", f"{group} adheres"): own["adheres"],
        }
    for name, weight in details["mechanisms"].items():
        found |= {("weight", name): weight, ("verdict", name): weight >= 0.5}
    for group, own in details["study"]["differences"].items():
        found |= {("verdict", f"{group} differs in {name}"): each["differs"] for name, each in own.items()}
    return found


def main():
    sets = {
        "PC-3": (datasets.pc3_scratch().drop(columns="group"), {}),
        "PC-3 by seeding": (datasets.pc3_scratch(), {"control": 8000}),
        "Jin": (datasets.jin2016_columns(), {"control": 10000}),
        "Jin 20000": (datasets.jin2016_columns().query("group == '20000'"), {}),
        "FUCCI": (datasets.fucci_scratch(), {"tracks": datasets.fucci_tracks()}),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=list(sets))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    passed = True
    for name in options.sets:
        fits = list(run_batches(partial(outcome, *sets[name]), range(options.seeds), seed=0, workers=options.workers))
        table = pd.DataFrame(fits, columns=pd.MultiIndex.from_tuples(fits[0]))
        numbers = table.drop(columns="verdict", level=0).astype(float)
        levels = numbers[["q05", "median", "q95"]]
        ranges = ((levels.max() - levels.min()) / levels.median()).groupby(level=0).max()
        changed = [verdict for verdict, count in table["verdict"].nunique().items() if count > 1]
        print(f"{name}, over {options.seeds} seeds", numbers.agg(["min", "max"]).T.round(3).to_string(), sep="\n")
        print(
            f"Largest ranges of diffusivity: {ranges.round(3).to_dict()}. Verdicts that changed: {changed}", flush=True
        )
        passed &= ranges["median"] < 0.1 and ranges.max() < 0.2 and not changed
    sys.exit(not passed)


if __name__ == "__main__":
    main()
