"""On real curves: is the evidence's stated error true, and does reweighting give the evidence under other priors?

With `--uniform`, the priors are wide and uniform, as users often make them. Needs the public data, and about five
minutes of one core.
"""

import sys
import time

import numpy as np
import pandas as pd
from scipy import stats

from cellmig import datasets
from cellmig.spheroid import GrowthModel

SEEDS = 12
COMPARED = ("gompertz", "constant", "variable")
TOPS = {"alpha_g": 3, "beta_g": 1, "alpha": 3, "delta": 3, "lambda": 1000, "lambda0": 500, "lambda1": 2000, "zeta": 500}
UNIFORM = (
    {name: stats.uniform(0, top) for name, top in (TOPS | {"sigma": 100}).items()} if "--uniform" in sys.argv else {}
)


def real_curves():
    chosen = {
        "WM983b": (datasets.wm983b_spheroids(), slice(3, None, 11)),
        "Demidenko": (datasets.demidenko_spheroids(), slice(2, None, 3)),
        "V79": (datasets.v79_spheroids(), slice(None)),
    }
    for source, (table, which) in chosen.items():
        for name, own in list(table.groupby("spheroid", sort=False))[which]:
            yield f"{source} {name}", own["time"].to_numpy(), own["radius"].to_numpy()


def evidence(model, seed):
    return model.evidence(np.random.default_rng(seed))


def reweighting_gap(model, found):
    """The largest gap between reweighted and refitted ln Z, over wider, narrower and shifted priors."""
    medians = model.law.medians
    last = list(medians)[-1]
    gaps = []
    for width, shift in ((2, 0), (0.5, 0), (1, -1)):
        priors = {name: stats.lognorm(width, scale=m * np.exp(shift * (name == last))) for name, m in medians.items()}
        refitted = evidence(GrowthModel(model.law, model.times, model.radii, priors=priors), 0)
        gaps.append(found.under_prior(stretch=dict.fromkeys(medians, width), shift={last: shift}) - refitted.value)
    return max(gaps, key=abs)


rows = []
for curve, times, radii in real_curves():
    for law in COMPARED:
        model, start = GrowthModel(law, times, radii, priors=UNIFORM), time.process_time()
        runs = [evidence(model, seed) for seed in range(SEEDS)]
        rows.append(
            {
                "curve": curve,
                "law": law,
                "seconds": (time.process_time() - start) / SEEDS,
                "ln Z": np.mean([run.value for run in runs]),
                "scatter": np.std([run.value for run in runs], ddof=1),
                "stated": np.sqrt(np.mean([run.error**2 for run in runs])),
                "thermodynamic gap": np.sqrt(np.mean([(run.thermodynamic - run.value) ** 2 for run in runs])),
                "doubts": sum(run.doubt is not None for run in runs),
                "reweighting gap": 0 if UNIFORM else reweighting_gap(model, runs[0]),
            }
        )
table = pd.DataFrame(rows)
print(table.round(3).to_string(index=False))
ratios = ((table["scatter"] / table["stated"]) ** 2).groupby(table["law"]).mean() ** 0.5
seconds = table.groupby("curve")["seconds"].sum()
print(f"Largest scatter {table['scatter'].max():.3f}. Scatter over stated error: {ratios.round(2).to_dict()}.")
print(f"Three laws take {seconds.median():.2f} s of CPU for the median curve, and {seconds.max():.2f} s at most.")
# Each ratio rests on about 120 degrees of freedom, so its own standard deviation is about 0.065.
honest = table["scatter"].max() <= 0.1 and ratios.between(0.75, 1.25).all()
sys.exit(0 if honest and table["reweighting gap"].abs().max() < 0.5 else 1)
