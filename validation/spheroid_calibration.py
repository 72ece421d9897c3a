"""On curves simulated from the laws' priors: do intervals cover, and do model probabilities mean what they say?

Takes about five minutes of one core.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from cellmig import fit_spheroids
from cellmig.spheroid import GrowthModel

CURVES = 360
LAWS = ("gompertz", "constant", "variable")
TIMES = np.array([0, 1, 2, 3, 4, 7, 8, 9, 10, 11, 14, 15, 16, 17, 18, 21, 23, 25, 28, 30.0])
PRIORS = {"r0": stats.lognorm(0.25, scale=150)}  # the default is centred on the data, so nothing can be drawn from it

rng = np.random.default_rng(1)
truths, tables = {}, []
while len(truths) < CURVES:
    law = LAWS[rng.integers(len(LAWS))]
    model = GrowthModel(law, TIMES, np.ones(len(TIMES)), priors=PRIORS)
    parameters = model.prior.sample(1, rng)
    radii = model.replicate(parameters, rng)[0]
    if radii.min() > 10 and radii.max() < 5000:  # choosing by the data alone leaves every posterior as it was
        name = str(len(truths))
        truths[name] = law, dict(zip(model.prior.names, parameters[0], strict=True))
        tables.append(pd.DataFrame({"spheroid": name, "time": TIMES, "radius": radii}))
fit = fit_spheroids(pd.concat(tables), laws=LAWS, priors=PRIORS, from_day=0, cohort=False, seed=1)

covered = pd.DataFrame(
    (law, parameter, found["q05"] <= values[parameter] <= found["q95"])
    for name, (law, values) in truths.items()
    for parameter, found in fit.spheroids[name]["parameters"][law].items()
)
coverage = covered.groupby([0, 1], sort=False)[2].agg(["mean", "sum", "size"]).rename_axis(["law", "parameter"])
p_values = [stats.binomtest(row["sum"], row["size"], 0.9).pvalue for row in coverage.to_dict("records")]
print(coverage.round(3), f"\nThe 90% intervals cover {covered[2].mean():.3f} of the truths.")

stated = fit.probabilities().dropna().stack().rename("stated").to_frame()
stated["true"] = [truths[name][0] == law for name, law in stated.index]
for limits, members in stated.groupby(pd.cut(stated["stated"], [-1e-9, 0.05, 0.2, 0.35, 0.5, 0.8, 1])):
    excess = (members["true"] - members["stated"]).sum() / np.sqrt((members["stated"] * (1 - members["stated"])).sum())
    p_values.append(2 * stats.norm.sf(abs(excess)))
    print(f"{limits}: {len(members)} probabilities average {members['stated'].mean():.3f};", end=" ")
    print(f"the law was the true one in {members['true'].mean():.3f}")

found = fit.spheroids.values()
print(f"{sum(not each['residuals']['passed'] for each in found)} of {CURVES} fail the check of the residuals.")
print(f"{sum(bool(z['doubt']) for each in found for z in each['log_evidence'].values())} evidences are in doubt.")
print(f"{sum(each['verdict'] is None for each in found)} get no verdict. The smallest p-value is {min(p_values):.3f}.")
sys.exit(0 if min(p_values) > 0.01 / len(p_values) else 1)
