"""CPU seconds and peak memory to read a million rows, each in a fresh process.

`pandas.read_csv` is told the layout and checks nothing. To compare with another version of cellmig, give its folder.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

ROWS = 1_000_000
REPEATS = 2
# The peak comes from /proc, since Linux lets a new process inherit its parent's ru_maxrss.
TIMED = """
import re, time
from {module} import {reader}
start = time.process_time()
{reader}({path!r}, **{options})
print(time.process_time() - start, re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def cost(folder, **call):
    """The least time in a few runs, and the memory in MB."""
    command = [sys.executable, "-c", TIMED.format(**call)]
    runs = [subprocess.check_output(command, cwd=folder, text=True).split() for _ in range(REPEATS)]
    seconds, kilobytes = np.array(runs, float).T
    return f"{seconds.min():4.1f} s {kilobytes.max() * 1024 / 1e6:4.0f} MB"


rng = np.random.default_rng(1)
x, y = rng.uniform(1, 2000, (2, ROWS)).round(3)
cells = pd.DataFrame(
    {"replicate": rng.integers(96, size=ROWS), "time": rng.integers(300, size=ROWS) / 4, "x": x, "y": y}
)
sizes = pd.DataFrame({"spheroid": np.arange(ROWS) // 250, "time": np.arange(ROWS) % 250 / 4, "area": x})
CASES = {
    "positions": ("read_positions", cells, {}),
    "positions, decimal commas": ("read_positions", cells, {"sep": ";", "decimal": ","}),
    "positions, 12 more columns": ("read_positions", cells.assign(**{f"feature {i}": x for i in range(12)}), {}),
    "sizes": ("read_sizes", sizes, {}),
}
versions = {"cellmig": Path(__file__).parents[1], **{other: other for other in sys.argv[1:]}}
with tempfile.TemporaryDirectory() as scratch:
    path = str(Path(scratch, "table.csv"))
    for name, (reader, table, layout) in CASES.items():
        table.to_csv(path, index=False, **layout)
        costs = {
            version: cost(folder, module="cellmig", reader=reader, path=path, options={})
            for version, folder in versions.items()
        }
        costs["pandas"] = cost(scratch, module="pandas", reader="read_csv", path=path, options=layout)
        print(f"{name:28}", *(f"{version} {text}  " for version, text in costs.items()), flush=True)
