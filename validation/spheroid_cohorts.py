"""On simulated plates with shared errors: is the true law kept, do cores give the rind's depth, and is ln Z repeatable?

Each plate has three seedings, ten days, and parameters drawn near the priors' medians. Its mean curves are made
directly. `PLATES` may be given as an argument; the default takes about four minutes of one core.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from cellmig.spheroid import LAWS, checks, growth_curves
from cellmig.spheroid.cohort_model import CohortModel

PLATES = int(sys.argv[1]) if len(sys.argv) > 1 else 72
DAYS = np.array([0, 2, 4, 6, 8, 10, 12, 15, 18, 21.0])
FIRST_RADII = np.array([130, 175, 225])
COMPARED = {name: LAWS[name].shared or LAWS[name] for name in ("gompertz", "constant", "variable", "richards")}
rng = np.random.default_rng(1)


def errors(count, slow, new):
    covariance = slow**2 * np.exp(-np.abs(DAYS[:, None] - DAYS) / 10) + new**2 * np.eye(len(DAYS))
    return rng.multivariate_normal(np.zeros(len(DAYS)), covariance, count)


def plate(law):
    """Parameters, true curves and measured means. Choosing plates by their curves keeps them like real ones."""
    while True:
        values = {name: median * rng.lognormal(0, 0.5) for name, median in law.medians.items()}
        curves = growth_curves(law, DAYS, values | {"r0": FIRST_RADII})
        if curves[:, -1].min() > 300 and curves.max() < 700:
            return values, curves, pd.DataFrame((curves + errors(1, 6, 1.5) + errors(3, 4, 1)).T, DAYS, list("abc"))


rejected, covered, widths = [], [], []
for index in range(PLATES):
    truth = list(COMPARED)[index % len(COMPARED)]
    values, curves, means = plate(COMPARED[truth])
    fits = {name: checks.fit_law(CohortModel(law, means), rng) for name, law in COMPARED.items()}
    rejected.append(checks.probabilities(fits)[truth] < 0.02)
    if rind := COMPARED[truth].rind:
        values["k"], radii = 1.5 * rng.lognormal(0, 0.3), curves.ravel()
        cores = pd.DataFrame({"radius": radii, "core": radii - rind(radii, values) + rng.normal(0, 15, len(radii))})
        model, size = CohortModel(COMPARED[truth], means, cores), np.array([radii.max()])
        low, high = np.quantile(model.rind_depths(checks.fit_law(model, rng).sample, size), [0.05, 0.95])
        covered.append(low <= np.minimum(rind(size, values), size).item() <= high)
        widths.append(high - low)
print(f"The true law had a probability under 0.02 on {sum(rejected)} of {PLATES} plates.")
print(f"90% intervals held the depth on {sum(covered)} of {len(covered)}, and were {np.median(widths):.0f} µm wide.")

runs = {name: [CohortModel(law, means).evidence(rng) for _ in range(6)] for name, law in COMPARED.items()}
spans = [np.ptp([each.value for each in own]) for own in runs.values()]
ratio = np.sqrt(
    np.mean([np.var([e.value for e in own], ddof=1) / np.mean([e.error**2 for e in own]) for own in runs.values()])
)
print(f"Six repeats of each ln Z spanned at most {max(spans):.2f}, and scattered {ratio:.2f} times the stated error.")
honest = stats.binomtest(sum(covered), len(covered), 0.9).pvalue > 0.01 and 0.6 < ratio < 1.5
sys.exit(0 if honest and np.mean(rejected) <= 0.03 and max(spans) < 0.2 else 1)
