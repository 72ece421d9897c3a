"""Untreated wells split in two must not differ more often than the stated rate.

The wells are the nine real PC-3 wells, which need the public data, and 24 simulated ones whose rates vary.
"""

import sys

import numpy as np
import pandas as pd

import cellmig
from cellmig.inference import study
from cellmig.scratch.fit.details import COMPARED, RESCALED

SPLITS = 1000


def simulated_well(name, rng):
    assay = cellmig.Assay.from_profile([0.4] * 12 + [0] * 16 + [0.4] * 12, rows=30, times=(12, 24), spacing=24)
    rates = {"motility": rng.lognormal(0.5, 0.3), "proliferation": rng.lognormal(-3.5, 0.15)}
    return cellmig.simulate(assay, model="B", adhesion=0.1, **rates, seed=rng).positions().assign(replicate=name)


def estimates(cells):
    """For each well, two draws with the mean and variance of its own posterior."""
    wells = cellmig.fit_scratch(cells, spacing=24, model="B", seed=1).details["study"]["units"]

    def draws(well, parameter):
        values = well["means"][parameter.name] + np.array([-1, 1]) * well["variances"][parameter.name] ** 0.5
        return np.exp(values) if parameter.logarithmic else values

    return [{each.name: draws(well, each) for each in COMPARED} for well in wells]


def share_differing(wells, size, rng):
    differing = []
    for _ in range(SPLITS):
        chosen = rng.permutation(len(wells))[: 2 * size]
        units = [study.Unit(str(index), wells[index], "ab"[place % 2]) for place, index in enumerate(chosen)]
        found = study.compare(units, COMPARED, control="a", rescaled=RESCALED)
        differing.append(any(each["differs"] for each in found["differences"]["b"].values()))
    return np.mean(differing)


def main():
    rng, shares = np.random.default_rng(1), []
    sources = {
        "PC-3": cellmig.datasets.pc3_scratch().drop(columns="group"),
        "simulated": pd.concat([simulated_well(str(name), rng) for name in range(24)]),
    }
    for name, cells in sources.items():
        wells = estimates(cells)
        for size in (2, 4):
            shares.append(share_differing(wells, size, rng))
            print(f"{name} wells, {size} against {size}: {shares[-1]:.1%} of splits differ")
    sys.exit(int(max(shares) > study.FALSE_ALARM_RATE))


if __name__ == "__main__":
    main()
