"""Do the default fit's intervals hold the typical well, on plates that break the paper's assumptions?

The plates come from the textbook Gillespie loop of the benchmarks, which shares no code with the fit's kernels. Each
has 3 to 12 wells and one front or two. Its camera sees a window of a wider world, and may miss cells or drift.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize

import cellmig
from cellmig.batches import run_batches

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
import textbook

SPACING, COLUMNS, ROWS, MARGIN = 24, 40, 24, 5  # the margin is of the world beyond the window, on each side
TIMES = np.array([0.0, 12, 24])
QUANTITIES = ["diffusivity", "contact_factor", "proliferation"]
# For each kind of plate: how many, and the least and greatest coverage that pass.
KINDS = {"varied": (300, 0.86, 0.97), "missed": (80, 0.8, 1), "drift": (80, 0.8, 1), "identical": (20, 0.8, 1)}


def world(profile, diffusivity, adhesion, proliferation, rng):
    start = (rng.random((len(profile), ROWS)) < profile[:, None]).astype(float)
    textbook.seed(int(rng.integers(2**31)))
    rates = np.full(2, 4 * diffusivity / SPACING**2), np.full(2, proliferation)
    return np.concatenate([start[None], textbook.run(start, TIMES, (1 - adhesion) ** np.arange(4.0), *rates, 0, 0.0)])


def seen(wells, share, rng):
    """Each neighbour hides a cell with one chance, which is set so that this share of all cells is missed."""
    padded = np.pad(wells, [(0, 0), (0, 0), (1, 1), (0, 0)])
    neighbours = padded[:, :, 2:] + padded[:, :, :-2] + np.roll(wells, 1, axis=3) + np.roll(wells, -1, axis=3)
    chance = optimize.brentq(lambda m: np.mean((1 - m) ** neighbours[wells > 0]) - 1 + share, 0, 1)
    return wells * (rng.random(wells.shape) < (1 - chance) ** neighbours)


def plate(kind, rng):
    """The cells, and the typical well's true values."""
    count, spread = rng.integers(3, 13), {"varied": 1.0, "identical": 0.0}.get(kind, 0.25) * rng.random()
    diffusivity, adhesion, proliferation = np.exp(rng.uniform(4.4, 6.4)), rng.uniform(0, 0.3), rng.uniform(0.015, 0.045)
    place = np.arange(-MARGIN, COLUMNS + MARGIN)
    one_front = rng.random() < (0.7 if kind == "drift" else 0.3)
    profile = rng.uniform(0.25, 0.5) * (place < 20 if one_front else (place < 12) | (place >= 28))
    factors = np.exp(spread * rng.normal(0, [1, 0.25], (count, 2)))
    wells = np.array([world(profile, diffusivity * a, adhesion, proliferation * b, rng) for a, b in factors])
    if kind == "missed":
        wells = seen(wells, rng.uniform(0.05, 0.2), rng)
    well, frame, column, row = np.nonzero(wells)
    drift = rng.uniform(10, 40) if kind == "drift" else 0
    x, y = (np.array([column - MARGIN, row]) + rng.random((2, len(row)))) * SPACING
    cells = pd.DataFrame({"replicate": well, "time": TIMES[frame], "x": x + drift * frame, "y": y})
    truth = dict(zip(QUANTITIES, [diffusivity, (1 - adhesion) ** 2, proliferation], strict=True))
    return cells[cells["x"].between(0, COLUMNS * SPACING)], truth


def trial(kind, model, index, rng):
    cells, truth = plate(kind, rng)
    field = COLUMNS * SPACING, ROWS * SPACING
    fit = partial(cellmig.fit_scratch, cells, spacing=SPACING, field=field, across="x", model=model, seed=index)
    answer = fit().to_dict()
    found = answer["parameters"]
    outcome = {f"covers {name}": found[name]["q05"] <= truth[name] <= found[name]["q95"] for name in QUANTITIES}
    outcome |= {f"bias of ln {name}": np.log(found[name]["median"] / truth[name]) for name in QUANTITIES}
    outcome |= {
        "held-out coverage": answer["held_out"]["coverage"],
        "adds a mechanism": max(answer["mechanisms"].values()) > 0.5,
        "fails its check": not answer["fit_check"]["passed"],
        "search unsettled": any("region searched" in warning for warning in answer["warnings"]),
    }
    if kind == "identical":
        narrow = fit(error_free=True, edges=answer["edges"], simulations=8000).parameters()
        for name in QUANTITIES:
            widths = [each[name]["q95"] - each[name]["q05"] for each in (found, narrow)]
            outcome[f"{name} is wider by"] = widths[0] / widths[1]
    return outcome


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS))
    parser.add_argument("--plates", type=int, help="of each kind")
    parser.add_argument("--model", default="B")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    passed = True
    for kind in options.kinds:
        count, least, most = KINDS[kind]
        work, plates = partial(trial, kind, options.model), range(options.plates or count)
        trials = pd.DataFrame(run_batches(work, plates, seed=options.seed, workers=options.workers))
        means, wider = trials.mean(), trials.filter(like="wider").median()
        print(f"{len(trials)} plates: {kind}", means.round(3).to_string(), sep="\n", flush=True)
        if kind == "identical":
            print("Medians", wider.round(2).to_string(), sep="\n")
        passed &= means.filter(like="covers").between(least, most).all() and (wider <= 2).all()
    sys.exit(not passed)


if __name__ == "__main__":
    main()
