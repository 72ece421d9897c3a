"""False alarms, power, EC50 coverage and promised power of `inference.study`, on simulated plates.

Name any of designs, doses and plans to run only those.
"""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats

from cellmig import Parameter, plan_power
from cellmig.inference.study import Unit, compare

PLATES = 600
MOST_ALARMS = stats.binom.ppf(0.995, PLATES, 0.05) / PLATES
SPEED = Parameter("speed", "speed", logarithmic=True)
WELL, FIT = 0.15, 0.05  # standard deviations of the logarithm: between wells, and of each well's estimate
DOSES = (0, 0.1, 0.3, 1, 3, 10, 30)


def plate(wells, ratios=None, *, days=0.5, uneven=0.0, doses=None, scatter=WELL):
    """`wells[group][block]` wells. `days` is the spread of blocks, and `uneven` that of a group in a block."""
    units, day = [], rng.normal(0, days, len(wells[0]))
    for group, counts in enumerate(wells):
        for block, count in enumerate(counts):
            level = np.log(ratios[group] if ratios else 1) + day[block] + rng.normal(0, uneven)
            for value in rng.normal(level, np.hypot(scatter, FIT), count):
                place = {"dose": doses[group]} if doses else {"group": str(group)}
                units.append(Unit("", {"speed": np.exp([value - FIT, value + FIT])}, block=str(block), **place))
    return compare(units, [SPEED], control=0)


def clear(study):
    return [own["speed"]["differs"] for own in study["differences"].values()]


def paired(study):
    units = pd.DataFrame([{**unit, **unit["means"]} for unit in study["units"]])
    means = units.pivot_table("speed", "block", "group")[["0", "1"]].dropna()
    return stats.ttest_rel(means["1"], means["0"]).pvalue < 0.05


DESIGNS = {
    "2 groups, 3 days, 1 well": ([[1] * 3] * 2, {}),
    "2 groups, 3 days, 3 wells, effect varies by day": ([[3] * 3] * 2, {"uneven": 0.1}),
    "2 groups, 2 days, 4 wells": ([[4] * 2] * 2, {}),
    "2 groups, 4 days, unbalanced": ([[6, 1, 2, 1], [1, 5, 0, 3]], {"days": 1.5}),
    "4 groups, 3 days, 1 well": ([[1] * 3] * 4, {}),
    "4 groups, 4 days, unbalanced": ([[6, 6, 1, 1], [1, 1, 4, 1], [0, 2, 2, 5], [1, 0, 1, 1]], {"days": 1.5}),
    "12 groups, 4 days, 1 well": ([[1] * 4] * 12, {}),
}


def designs():
    print("design: plates with any false alarm; power for a ratio of 0.6; that of a paired t-test")
    for name, (wells, options) in DESIGNS.items():
        alarms = np.mean([any(clear(plate(wells, **options))) for _ in range(PLATES)])
        treated = [plate(wells, [1, 0.6] + [1] * 10, **options) for _ in range(PLATES // 2)]
        ours, rival = np.mean([(clear(study)[0], paired(study)) for study in treated], axis=0)
        print(f"{name}: {alarms:.3f}; {ours:.2f}; {rival:.2f}")
        assert alarms <= MOST_ALARMS and ours >= rival - 0.03


def doses():
    null = [plate([[1] * 3] * 7, doses=DOSES)["dose_response"]["all"]["speed"]["trend"] for _ in range(PLATES)]
    print(f"false trends: {np.mean(null):.3f}")
    assert np.mean(null) <= MOST_ALARMS
    for scatter in (0.05, WELL):
        covered, spans = [], []
        for _ in range(PLATES // 2):
            ec50, slope, full = (
                np.exp(rng.uniform(np.log(0.3), np.log(6))),
                rng.uniform(0.8, 2.5),
                rng.uniform(0.5, 0.95),
            )
            ratios = [1 - full * dose**slope / (dose**slope + ec50**slope) for dose in DOSES]
            if found := plate([[1] * 3] * 7, ratios, doses=DOSES, scatter=scatter)["dose_response"]["all"]["speed"][
                "ec50"
            ]:
                covered.append(found["q05"] <= ec50 <= found["q95"])
                spans.append(found["q95"] / found["q05"])
        given = len(covered) / (PLATES // 2)
        print(f"EC50, sd {scatter}: given {given:.2f}, covered {np.mean(covered):.3f}, q95/q05 {np.median(spans):.2f}")
        assert 0.85 <= np.mean(covered) <= 0.95


def plans():
    for name, pilot in {"3 wells": [[3]] * 2, "12 wells": [[12]] * 2, "6 days of 2 wells": [[2] * 6] * 2}.items():
        promised, found = [], []
        for _ in range(PLATES if len(pilot[0]) == 1 else PLATES // 3):
            fit = SimpleNamespace(
                kind="fit", details={"study": plate(pilot, uneven=0.05 * (len(pilot[0]) > 1)), "seed": 1}
            )
            plan = plan_power(fit, "speed", 0.8).details
            wells = [2] * plan["blocks"] if plan["blocks"] else [plan["units_per_group"]]
            promised.append(plan["power"])
            found += clear(plate([wells] * 2, [1, 0.8], uneven=0.05 * bool(plan["blocks"])))
        print(f"pilot of {name}: power promised {np.mean(promised):.2f}, found {np.mean(found):.2f}")
        assert -0.05 <= np.mean(found) - np.mean(promised) <= (0.1 if plan["blocks"] else 0.05)


for part in (designs, doses, plans):
    if part.__name__ in sys.argv or not sys.argv[1:]:
        rng = np.random.default_rng(1)
        part()
