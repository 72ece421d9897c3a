"""On real curves: fitted on the first 40% of the days, do the default's 90% forecasts of the last reading hold?

With `--settle`, it shows how the two sizes of the laws' own error in `cellmig.spheroid.forecast` were chosen: on a
third of WM983b alone, cut at three days, before any other set was scored. Needs the public data, and about two minutes
of one core either way.
"""

import sys

import numpy as np
import pandas as pd

from cellmig import datasets, fit_spheroids
from cellmig.spheroid import forecast


def forecasts(sizes, share=0.4):
    """Each last reading beside its forecast. Without IDs, a group's forecast is held against all its last readings."""
    first, day = sizes["time"].min(), sizes["time"].max()
    cut = np.ceil(first + share * (day - first))
    fit = fit_spheroids(sizes[sizes["time"] <= cut], forecast=day, seed=1, workers=1)
    last = sizes[sizes["time"] == day]
    if "spheroid" not in last:
        last = last.assign(spheroid=last["group"] + "/mean")
    return fit, last.join(fit.forecasts(), on="spheroid")


def scores(table):
    held = table["radius"].between(table["q05"], table["q95"])
    return {
        "readings": len(table),
        "held": held.mean(),
        "median error": (table["median"] - table["radius"]).abs().median(),
        "median width": (table["q95"] - table["q05"]).median(),
        "median radius": table["radius"].median(),
    }


def settle(sizes):
    forecast.SHARE_OF_GAIN = forecast.DRIFT = 0
    rng, rows = np.random.default_rng(1), []
    for share in (0.2, 0.4, 0.6):
        fit, last = forecasts(sizes[sizes["spheroid"].isin(sizes["spheroid"].unique()[::3])], share)
        draws = fit.tree["posterior"]["forecast"].sel(chain=0, spheroid=last["spheroid"].tolist()).to_numpy()
        before = fit.readings.groupby("spheroid")["radius"].last()[last["spheroid"]].to_numpy()
        gain, span = np.log(last["median"].to_numpy() / before), np.ptp(fit.readings["time"]) / np.ptp(sizes["time"])
        for of_gain in (0, 0.2, 0.3, 0.4):
            for drift in (0, 0.05, 0.1, 0.15):
                error = np.hypot(of_gain * gain, drift * (1 - span)) * rng.standard_t(5, draws.shape)
                low, high = np.quantile(draws * np.exp(error), [0.05, 0.95], axis=0)
                table = last.assign(q05=low, q95=high)
                worst = min(scores(own)["held"] for _, own in table.groupby("group"))
                rows.append({"cut": share, "of gain": of_gain, "drift": drift, "worst group": worst} | scores(table))
    shown = ["held", "worst group", "median width", "median error"]
    print(pd.DataFrame(rows).pivot(index=["of gain", "drift"], columns="cut", values=shown).round(2).to_string())


if "--settle" in sys.argv:
    settle(datasets.wm983b_spheroids())
    sys.exit()
sets = {
    "WM983b": datasets.wm983b_spheroids(),
    "WM793b": datasets.wm793b_spheroids().query("time <= 23"),  # after which two groups' readings halve
    "Demidenko": datasets.demidenko_spheroids(),
    "V79": datasets.v79_spheroids(),
}
table = pd.DataFrame({name: scores(forecasts(sizes)[1]) for name, sizes in sets.items()}).T
print(table.round(2).to_string())
sys.exit(0 if (table["held"] >= 0.8).all() and table.loc["WM983b", "median error"] <= 25 else 1)
