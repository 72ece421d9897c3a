"""Does the diffusivity from widths hold the lattice's own, wherever the edge is drawn?"""

from itertools import product

import numpy as np
import pandas as pd

import cellmig

SPACING, SHEET, GAP = 20.0, 60, 30  # µm, and columns on each side and between
TIMES = np.arange(2.0, 25, 2)


def widths(runs, edge):
    """Each well's open columns: those below `edge` times the density far behind the fronts, counted smoothly."""
    rows = []
    for well, frames in enumerate(runs.frames):
        for time, frame in zip([0, *TIMES], frames, strict=True):
            density = (frame > 0).mean(axis=1)
            rising = np.sort(density)
            width = np.interp(edge * density[np.r_[:10, -10:0]].mean(), rising, np.arange(len(rising)) + 0.5)
            rows.append((well, time, SPACING * width))
    return pd.DataFrame(rows, columns=["replicate", "time", "width"])


rng, rows = np.random.default_rng(1), []
for truth, doubling, sheet, _ in product([100, 300, 1000, 2500], [None, 16, 36], [0.5, 0.75, 1.0], range(2)):
    profile = np.repeat([sheet, 0, sheet], [SHEET, GAP, SHEET])
    assay = cellmig.Assay.from_profile(profile, rows=100, replicates=3, times=TIMES, spacing=SPACING)
    rates = {"motility": 4 * truth / SPACING**2, "proliferation": np.log(2) / doubling if doubling else 0}
    runs = cellmig.simulate(assay, model="B", adhesion=0, **rates, seed=rng, workers=1)
    for edge, told in product([0.1, 0.2, 0.3, 0.4, 0.5], [False, True]):
        options = {"doubling_time": doubling, "proliferation": bool(doubling), "edge_density": edge if told else None}
        found = cellmig.fit_wounds(widths(runs, edge), **options, seed=1, workers=1).parameters()["diffusivity"]
        covered, span = found["q05"] <= truth <= found["q95"], found["q95"] / found["q05"]
        rows.append((told, bool(doubling), edge, covered, span, found["median"] / truth))
table = pd.DataFrame(rows, columns=["edge told", "dividing", "edge", "covered", "q95 / q05", "median / truth"])
summary = {"covered": "mean", "q95 / q05": "median", "median / truth": "median"}
print(table.groupby(["edge told", "dividing", "edge"]).agg(summary).round(2).to_string())
assert table.groupby(["edge told", "edge"])["covered"].mean().min() >= 0.85
