"""Untreated WM983b spheroids, split in two at random, must not differ more often than the stated rate.

Needs the public data, and about a minute.
"""

import sys
import time

import numpy as np
from scipy import stats

from cellmig import datasets, fit_spheroids
from cellmig.inference.study import FALSE_ALARM_RATE, compare_groups
from cellmig.spheroid import PAPER_LAWS

SPLITS = 600

start, cpu = time.perf_counter(), time.process_time()
fit = fit_spheroids(datasets.wm983b_spheroids(), laws=PAPER_LAWS, cohort=False, seed=1, workers=2)
print(
    f"{len(fit.spheroids)} curves took {time.perf_counter() - start:.0f} s ({time.process_time() - cpu:.0f} s of CPU)."
)

posterior, last = fit.tree["posterior"].sel(chain=0), fit.readings.groupby("spheroid")["radius"].last()
seedings = {}
for name, found in fit.spheroids.items():
    draws = {each: posterior[each].sel(spheroid=name).to_numpy() for each in ("growth_rate",)}
    seedings.setdefault(found["group"], []).append(draws | {"end_radius": [last[name]]})

rng, passed = np.random.default_rng(1), True
for first, second in ((2, 2), (3, 3), (2, 10), (10, 10)):
    alarms = 0
    for split in range(SPLITS):
        members = list(seedings.values())[split % len(seedings)]
        chosen = [members[index] for index in rng.choice(len(members), first + second, replace=False)]
        groups = ["a"] * first + ["b"] * second
        compared = compare_groups(chosen, groups, control="a", logarithmic=("end_radius",))
        alarms += any(each["differs"] for each in compared["differences"]["b"].values())
    print(f"{first} against {second}: {alarms / SPLITS:.1%} differ, where {FALSE_ALARM_RATE:.0%} is stated.")
    passed &= stats.binomtest(alarms, SPLITS, FALSE_ALARM_RATE, alternative="greater").pvalue > 0.01
sys.exit(0 if passed else 1)
