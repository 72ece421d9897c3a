"""Wall time and peak memory of every public operation, from Python and from the command line.

Each runs in a process of its own, on a usual input and on one ten times as large. The Python call is made twice: the
first time it also pays for imports. Give words to run only the operations whose names hold one of them.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cellmig

# Each operation is a Python call and a command, either of which may be missing. {n} is 1 or 10.
SIMULATE = "--assay realisable --model B --motility 30 --adhesion 0.25 --out new.csv --overwrite"
DRAWS = "Assay.realisable(rows=184, replicates=1), model='B', statistics"
SMALL = "field=(598, 598), edges='reservoir', model='B', proliferation=False"
OPERATIONS = {
    "help": (None, "--help"),
    "simulate": (
        "simulate(Assay.realisable(rows=23 * {n}), model='B', motility=30, adhesion=0.25).positions()",
        f"scratch simulate {SIMULATE} --rows {{rows}}",
    ),
    "summaries, wide prior": (
        f"simulate_summaries({DRAWS}=['pcf'], motility=np.geomspace(0.03, 120, 2000 * {{n}}), adhesion=0.25)",
        None,
    ),
    "summaries, repulsion and division": (
        f"simulate_summaries({DRAWS}=['contacts'], motility=[30] * 2000 * {{n}}, adhesion=-0.3, proliferation=0.05)",
        None,
    ),
    "summaries, tracked": (
        f"simulate_summaries({DRAWS}=['displacement'], motility=[30] * 2000 * {{n}}, adhesion=0.25)",
        None,
    ),
    "rejection, 10,000 draws on the ideal assay": (
        "rejection(Assay.ideal(), 10_000 * {n})",
        None,
    ),
    "chains, 100,000 steps on 23 × 184": ("chains(Assay.realisable(rows=184), 100_000 * {n})", None),
    "read positions": ("read_positions('film{n}.csv')", "scratch read film{n}.csv"),
    "fit, the paper's experiment": (
        f"fit_scratch(read_positions('paper{{n}}.csv'), spacing=26, {SMALL})",
        "scratch fit paper{n}.csv --spacing 26 --field 598x598 --edges reservoir --model B --no-proliferation",
    ),
    "fit, told only the spacing": (
        "fit_scratch(read_positions('paper{n}.csv'), spacing=26)",
        "scratch fit paper{n}.csv --spacing 26",
    ),
    "fit, many frames": (
        "fit_scratch(read_positions('film{n}.csv'), spacing=26)",
        "scratch fit film{n}.csv --spacing 26",
    ),
    "fit, 6 wells in groups": (
        "fit_scratch(read_positions('plate{n}.csv'), spacing=26, control='a')",
        "scratch fit plate{n}.csv --spacing 26 --control a --out report --overwrite",
    ),
    "plan a dozen designs": (
        "plan_scratch(rows=[23 * {n}, 46 * {n}, 184], replicates=[3, 5, 10, 20])",
        "scratch design --rows {rows},{taller},184 --replicates 3,5,10,20",
    ),
    "read sizes": ("read_sizes('sizes{n}.csv')", "spheroid read sizes{n}.csv"),
    "fit 4 spheroids": ("fit_spheroids(read_sizes('sizes{n}.csv'))", "spheroid fit sizes{n}.csv"),
    "fit 4 spheroids, wide uniform priors": (
        "fit_spheroids(read_sizes('sizes{n}.csv'), priors=read_priors('wide.toml'))",
        "spheroid fit sizes{n}.csv --priors wide.toml",
    ),
    "fit 4 spheroids and report": (None, "spheroid fit sizes{n}.csv --out report --overwrite"),
    "load and write a report": ("cellmig.report.write_report(load('result{n}.nc'), 'again', overwrite=True)", None),
}
INPUTS = """
from cellmig.spheroid import simulate_spheroids
slow = dict(model='B', motility=1, adhesion=0.1, proliferation=0.04, seed=1)
with open('wide.toml', 'w') as file:
    for name, top in dict(alpha=3, delta=3, alpha_g=3, beta_g=1, lambda0=500, lambda1=2000, zeta=500).items():
        print(f'{name} = {{dist = "uniform", loc = 0, scale = {top}}}', file=file)
for n in (1, 10):
    runs = simulate(Assay.realisable(replicates=5 * n), model='B', motility=30, adhesion=0.25, seed=1)
    runs.positions().to_csv(f'paper{n}.csv', index=False)
    film = Assay.ideal(columns=80, rows=60, replicates=3, times=np.linspace(0, 36, 30 * n + 1)[1:])
    simulate(film, **slow).positions().to_csv(f'film{n}.csv', index=False)
    plate = simulate(Assay.ideal(columns=80, rows=60, replicates=6 * n, times=(18, 36)), **slow).positions()
    plate.assign(group=np.where(plate['replicate'].astype(int) % 2, 'a', 'b')).to_csv(f'plate{n}.csv', index=False)
    fit_scratch(plate, spacing=26, model='B', simulations=2000).save(f'result{n}.nc')
    law = dict(r0=90, alpha=0.9, delta=0.45, sigma=4, tau=1) | {'lambda': 70}
    simulate_spheroids('constant', np.arange(2, 31), law, spheroids=4 * n, seed=1).to_csv(f'sizes{n}.csv', index=False)
"""
COMPILE = """
simulate(Assay.realisable(), model='B', motility=1, adhesion=0)
simulate_summaries(Assay.realisable(), model='B', motility=[1] * 512, adhesion=0, statistics=['displacement'])
fit_spheroids(read_sizes('sizes1.csv')[:5])
"""
TWICE = """
import json, time
def observed(assay):
    return summarise(simulate(assay, model='B', motility=30, adhesion=0.25), 'pcf')
def rejection(assay, draws):
    from cellmig.inference import abc_rejection
    from cellmig.scratch import paper
    abc_rejection(paper.simulator(assay, model='B'), paper.prior('B'), observed(assay), draws=draws, keep=100)
def chains(assay, steps):
    from cellmig.scratch import paper
    paper.mcmc(assay, observed(assay), model='B', steps=steps)
def timed():
    start = time.perf_counter()
    {call}
    return time.perf_counter() - start
print(json.dumps([timed(), timed()]))
"""


def python(code):
    """A command that runs `code`, which imports each of the package's names only where it is used."""
    code = re.sub(rf"(?<![\w.])({'|'.join(cellmig.__all__)})(?=[(.])", r"cellmig.\1", code)
    return [sys.executable, "-c", f"import cellmig\nimport numpy as np\n{code}"]


def measure(command, **environment):
    """Wall seconds, peak megabytes and standard output."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, env=os.environ | environment) as process:
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        assert status == 0, errors.read().decode()
    return time.perf_counter() - start, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output


def row(name, call, command, n):
    cells, memory = ["", "", ""], []
    if call:
        _, megabytes, output = measure(python(TWICE.format(call=call.format(n=n))))
        cells[:2], memory = (f"{seconds:.2f}" for seconds in json.loads(output)), [megabytes]
    if command:
        arguments = command.format(n=n, rows=23 * n, taller=46 * n).split()
        seconds, megabytes, _ = measure([Path(sys.executable).with_name("cellmig"), *arguments])
        cells[2], memory = f"{seconds:.2f}", [*memory, megabytes]
    print(f"| {name} | ×{n} | {' | '.join(cells)} | {max(memory):.0f} |", flush=True)


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        measure(python(INPUTS + COMPILE))  # so that no operation below pays for compiling
        cold, warm = (measure(python(COMPILE), NUMBA_CACHE_DIR=f"{folder}/cache")[0] for _ in range(2))
        print(f"Compiling everything takes {cold - warm:.1f} s.\n")
        print("| operation | size | Python, first call (s) | second call (s) | command (s) | peak memory (MB) |")
        print("|---|---|---|---|---|---|")
        for name, (call, command) in OPERATIONS.items():
            if any(word in name for word in sys.argv[1:] or [""]):
                for n in (1, 10) if "{" in f"{call}{command}" else (1,):
                    row(name, call, command, n)
        os.chdir(Path(folder).parent)


if __name__ == "__main__":
    main()
