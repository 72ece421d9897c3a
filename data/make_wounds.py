"""Simulate wounds.csv and wound_doses.csv: widths every 2 h, on three days that differ, with a few failed masks."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

SPEED, LAG = 15.0, 2.0  # µm/h and h, untreated
DAYS = {"Monday": 0.8, "Wednesday": 1.0, "Friday": 1.25}  # each day's factor on the speed
TIMES = np.arange(0, 37, 2)


def plate(column, effects, wells, rng):
    """So many wells a day of each treatment, which multiplies the speed by its effect."""
    tables = []
    for day, (row, (treatment, effect)), number in product(
        DAYS, zip("BCDEFGH", effects.items(), strict=False), range(wells)
    ):
        speed = SPEED * DAYS[day] * effect * rng.lognormal(0, 0.08)
        widths = rng.normal(720, 40) - 2 * speed * np.maximum(TIMES - LAG, 0)
        widths = np.where(widths > 0, np.maximum(widths + rng.normal(0, 10, len(TIMES)), 0), 0)
        widths[rng.random(len(TIMES)) < 0.01] = 0
        place = {"replicate": f"{day[:3]}-{row}{number + 2}", column: treatment, "block": day}
        tables.append(pd.DataFrame(place | {"time": TIMES, "width": widths.round(1)}))
    return pd.concat(tables)


rng, here = np.random.default_rng(1), Path(__file__).parent
plate("group", {"control": 1, "treated": 0.6}, 3, rng).to_csv(here / "wounds.csv", index=False)
effects = {dose: 1 - 0.7 * dose / (dose + 1) for dose in (0, 0.1, 0.3, 1, 3, 10, 30)}
plate("dose", effects, 2, rng).to_csv(here / "wound_doses.csv", index=False)
