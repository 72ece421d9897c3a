"""Write scratch.csv: simulated positions in five control wells, and in five whose cells move half as fast."""

from pathlib import Path

import numpy as np
import pandas as pd

from cellmig import Assay, simulate

rng = np.random.default_rng(1)
assay = Assay.from_profile([0.4] * 12 + [0] * 16 + [0.4] * 12, rows=30, replicates=5, times=(12, 24), spacing=24)
tables = []
for group, motility in {"control": 3.0, "treated": 1.5}.items():
    cells = simulate(assay, model="B", motility=motility, adhesion=0.15, proliferation=0.03, seed=rng).positions()
    tables.append(cells.drop(columns="track").assign(replicate=group[0].upper() + cells["replicate"], group=group))
pd.concat(tables).to_csv(Path(__file__).with_name("scratch.csv"), index=False, float_format="%g")
