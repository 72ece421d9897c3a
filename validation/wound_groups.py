"""What does the whole wound fit find in real wells split at random, and on simulated plates?"""

import numpy as np
import pandas as pd
from scipy import stats

import cellmig
from cellmig.inference.study import Unit, compare
from cellmig.wound.record import quantities

SPLITS, PLATES = 400, 150
TIMES = np.arange(0.0, 25, 3)
rng = np.random.default_rng(1)


def any_clear(study):
    return any(found["differs"] for own in study["differences"].values() for found in own.values())


def as_unit(well, group, block):
    spread = {name: mean + np.sqrt(well["variances"][name]) * np.array([-1, 1]) for name, mean in well["means"].items()}
    return Unit("", {name: each if name == "lag" else np.exp(each) for name, each in spread.items()}, group, block)


wounds = cellmig.datasets.pc9_wounds()
wells = cellmig.fit_wounds(wounds[wounds["group"].str.endswith("UT")], seed=1, workers=1).details["study"]["units"]
by_block = [[well for well in wells if well["block"] == block] for block in wounds["block"].unique()]
for name, pools, each in (("3 against 3", [wells], 3), ("4 blocks of 1", by_block, 1), ("4 blocks of 3", by_block, 3)):
    alarms = []
    for _ in range(SPLITS):
        units = [
            as_unit(pool[index], "ab"[place % 2], str(block))
            for block, pool in enumerate(pools)
            for place, index in enumerate(rng.permutation(len(pool))[: 2 * each])
        ]
        alarms.append(any_clear(compare(units, quantities("width"), control="a", primary="speed")))
    print(f"Untreated PC9 wells, {name}: {np.mean(alarms):.3f}")
    assert sum(alarms) <= stats.binom.ppf(0.995, SPLITS, 0.05)


def fitted(column, effects, days):
    tables = []
    for block, day in enumerate(rng.lognormal(0, 0.3, days)):
        for treatment, effect in effects.items():
            speed = 12 * day * effect * rng.lognormal(0, 0.12)
            widths = rng.normal(700, 40) - 2 * speed * np.maximum(TIMES - 2, 0) + rng.normal(0, 10, len(TIMES))
            place = {"replicate": f"{block} {treatment}", "block": block, column: treatment}
            tables.append(pd.DataFrame(place | {"time": TIMES, "width": widths.clip(0)}))
    return cellmig.fit_wounds(pd.concat(tables), control=0, seed=1, workers=1)


for ratio in (1, 0.7):
    fits = [fitted("group", {0: 1, 1: ratio}, 4) for _ in range(PLATES)]
    clear = np.mean([any_clear(fit.details["study"]) for fit in fits])
    paired = [stats.ttest_rel(*np.log(fit.wells()["speed"].to_numpy().reshape(4, 2).T)).pvalue for fit in fits]
    print(f"4 days, ratio {ratio}: anything clear {clear:.3f}, paired t-test {np.mean(np.less(paired, 0.05)):.3f}")

effects = {dose: 1 - 0.8 * dose / (dose + 1.5) for dose in (0, 0.1, 0.3, 1, 3, 10, 30)}
found = [fitted("dose", effects, 3).to_dict()["dose_response"]["all"]["speed"]["ec50"] for _ in range(100)]
covered = [each["q05"] <= 1.5 <= each["q95"] for each in found if each]
print(f"EC50: given on {len(covered)} of {len(found)} plates, and covered on {sum(covered)}")
assert stats.binomtest(sum(covered), len(covered), 0.9).pvalue > 0.005
