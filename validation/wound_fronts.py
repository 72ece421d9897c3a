"""Do a well's intervals hold its true speed, lag and half time, with correlated errors and failed masks?"""

import numpy as np
import pandas as pd

import cellmig

WELLS = 300
CASES = {  # hours between readings, correlation of successive errors, share of failed masks
    "hourly": (1, 0.0, 0.0),
    "hourly, correlated": (1, 0.8, 0.0),
    "hourly, correlated, 5% of masks fail": (1, 0.8, 0.05),
    "hourly, 15% of masks fail": (1, 0.0, 0.15),
    "every 4 h, 5% of masks fail": (4, 0.3, 0.05),
    "every 8 h": (8, 0.0, 0.0),
}

rng, rows = np.random.default_rng(1), {}
for case, (step, correlation, failing) in CASES.items():
    times = np.arange(0.0, 49, step)
    start, speed = rng.uniform(500, 900, WELLS), rng.uniform(6, 18, WELLS)
    lag = rng.uniform(0, 6, WELLS) * (rng.random(WELLS) < 0.6)
    errors = rng.normal(0, 12, (len(times), WELLS))
    for index in range(1, len(times)):
        errors[index] = correlation * errors[index - 1] + np.sqrt(1 - correlation**2) * errors[index]
    widths = start - 2 * speed * np.maximum(times[:, None] - lag, 0)
    widths = np.where(widths > 0, np.maximum(widths + errors, 0), 0)
    widths = np.where(rng.random(widths.shape) < failing, start * rng.choice([0, 0.5, 1, 2], widths.shape), widths)
    table = pd.DataFrame(widths, pd.Index(times, name="time")).reset_index()
    fit = cellmig.fit_wounds(table.melt("time", var_name="replicate", value_name="width"), seed=1, workers=1)
    wells = [well.get("quantities", {}) for well in fit.details["wells"]]
    rows[case] = {"not fitted": np.mean([not well for well in wells])}
    for name, truth in {"speed": speed, "lag": lag, "half_time": lag + start / 4 / speed}.items():
        found = pd.DataFrame([well.get(name, {}) for well in wells])
        rows[case][f"{name} covered"] = np.mean((found["q05"] <= truth) & (truth <= found["q95"]))
        if name == "speed":
            miss = np.abs(found["median"] / truth - 1)
            rows[case] |= {"median miss": miss.median(), "missed by 20%": np.mean(miss > 0.2)}
print(pd.DataFrame(rows).T.round(3).to_string())
assert all(row["speed covered"] > 0.85 and row["missed by 20%"] < 0.01 for row in rows.values())
