"""Which predicts a left-out well's counts best: the lattice model, Fisher–KPP or porous-Fisher? Downloads the data."""

import sys

import numpy as np

from cellmig import datasets
from cellmig.scratch.continuum import LATTICE, compare_models

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 2
DATA = {
    "PC-3, nine wells together": (datasets.pc3_scratch().drop(columns="group"), (1440, 1900)),
    "Jin's counts, by seeding": (datasets.jin2016_columns(), None),
}

for name, (cells, field) in DATA.items():
    found = compare_models(cells, spacing=24, field=field, seed=SEED, workers=1)
    leads = found.scores.rsub(found.scores[LATTICE], axis=0)
    table = found.scores.sum().to_frame("held-out score")
    table["lattice's lead"] = leads.sum()
    table["its standard error"] = leads.std() * np.sqrt(len(leads))
    table["wells where it leads"] = (leads > 0).sum()
    print(f"\n{name}. The lattice has: {', '.join(found.mechanisms) or 'no added mechanism'}.")
    print(f"Left-out counts in its 90% intervals: {found.coverage.mean():.1%}")
    by_group = found.scores.assign(coverage=100 * found.coverage).groupby("group")
    by_group = by_group.agg(dict.fromkeys(found.scores, "sum") | {"coverage": "mean"})
    print(*(each.to_string() for each in (table.round(1), by_group.round(1), found.typical.round(3))), sep="\n\n")
