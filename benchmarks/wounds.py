"""Time `cellmig wound fit`, with its report, on plates of 96 and 384 wells read 50 times. Times are of one core."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

rng, times = np.random.default_rng(1), np.arange(50.0)
for wells in (96, 384):
    table = pd.DataFrame({"replicate": range(wells)}).assign(
        group=lambda table: table["replicate"] // 24, dose=np.resize([0, 0.1, 0.3, 1, 3, 10], wells)
    )
    table["block"] = table["replicate"] // 6 % 4
    table["speed"] = 12 * (1 - 0.7 * table["dose"] / (table["dose"] + 1)) * rng.lognormal(0, 0.1, wells)
    table = table.merge(pd.Series(times, name="time"), how="cross")
    table["width"] = (700 - 2 * table.pop("speed") * table["time"] + rng.normal(0, 10, len(table))).clip(0)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(Path(folder, "wounds.csv"), index=False)
        for name, options in (("alone", []), ("with the report", ["--out", "report"])):
            before = os.times()
            command = [sys.executable, "-m", "cellmig", "wound", "fit", "wounds.csv", "--workers", "1", *options]
            subprocess.run(command, cwd=folder, check=True, capture_output=True)
            after = os.times()
            seconds = after.children_user + after.children_system - before.children_user - before.children_system
            print(f"{wells} wells, {name}: {seconds:.1f} s")
