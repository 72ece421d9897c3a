"""The CPU time in which cellmig, nautilus and dynesty reach the same error in ln Z, on one WM983b spheroid.

All get the same compiled likelihood, in the coordinates that straighten its ridge. Without those, nautilus misses the
ridge's thin ends for variable λ, and reads low by many times its stated error.

Each peer runs with several settings. Its fastest that finishes counts for the time, however far off it is. Its largest
must agree with us, within three standard errors.

nautilus calls the likelihood in batches, and runs until its error is ours. dynesty calls it point by point, so it is
charged only what those points would cost in a batch. It would need hours to reach our error, so its time is scaled by
the square of the ratio of the errors, as nested sampling's cost is.

Needs the public data, and about a quarter of an hour. Name laws to run only those.
"""

import sys
import time
import warnings

import dynesty
import nautilus
import numpy as np
from scipy import special

from cellmig import datasets
from cellmig.batches import serial_linear_algebra
from cellmig.inference import estimate_evidence
from cellmig.inference.evidence.target import Target
from cellmig.spheroid import GrowthModel

MOST_CALLS = 300_000  # a run that needs more has stalled
NAUTILUS = [
    {"n_live": 100, "n_networks": 0},
    {"n_live": 100, "n_networks": 1},
    {"n_live": 300, "n_networks": 0},
    {"n_live": 300, "n_networks": 1},
    {"n_live": 1000, "n_networks": 1},
]
DYNESTY = [{"nlive": 250, "sample": "unif", "bootstrap": 0}, {"nlive": 250, "sample": "rwalk"}]


def on_unit_cube(model):
    """A function whose mean over the unit cube is Z, as a logarithm."""
    target = Target(model.log_likelihood, model.prior, model.ridge)

    def log_integrand(cube):
        offsets = special.ndtri(np.atleast_2d(cube))
        log_prior, log_likelihood = target.weigh(offsets)
        return log_likelihood + log_prior + (offsets**2 + np.log(2 * np.pi)).sum(axis=1) / 2

    return log_integrand


def run_cellmig(model):
    start = time.process_time()
    runs = [estimate_evidence(model.log_likelihood, model.prior, ridge=model.ridge, seed=seed) for seed in range(10)]
    error = np.sqrt(np.mean([run.error**2 for run in runs]))
    return np.mean([run.value for run in runs]), error, (time.process_time() - start) / len(runs)


def run_nautilus(model, error, settings):
    """ln Z, its error, the seconds taken, and whether the run finished."""
    start = time.process_time()
    sampler = nautilus.Sampler(
        lambda cube: cube, on_unit_cube(model), len(model.prior.names), vectorized=True, n_batch=500, seed=1, **settings
    )
    sampler.run(n_eff=error**-2, discard_exploration=True, n_like_max=MOST_CALLS, timeout=300 * sampler.n_networks + 30)
    return sampler.log_z, sampler.n_eff**-0.5, time.process_time() - start, sampler.explored


def run_dynesty(model, error, settings):
    log_integrand, calls, inside = on_unit_cube(model), 0, 0.0

    def one_point(cube):
        nonlocal calls, inside
        entered = time.thread_time()
        value = log_integrand(cube)[0]
        calls, inside = calls + 1, inside + time.thread_time() - entered
        return value

    start, rng = time.process_time(), np.random.default_rng(1)
    sampler = dynesty.NestedSampler(one_point, lambda cube: cube, len(model.prior.names), rstate=rng, **settings)
    sampler.run_nested(dlogz=0.5, maxcall=MOST_CALLS, print_progress=False)
    own, start = time.process_time() - start - inside, time.process_time()
    log_integrand(sampler.results.samples)
    seconds = own + calls * (time.process_time() - start) / len(sampler.results.samples)
    return sampler.results.logz[-1], sampler.results.logzerr[-1], seconds, calls < MOST_CALLS


def compare(model):
    """Print every run, and return whether both peers agree with us."""
    estimate_evidence(model.log_likelihood, model.prior, seed=0)  # compiles
    value, error, seconds = run_cellmig(model)
    print(f"{model.law.name}: cellmig {value:.3f} ± {error:.3f} in {seconds:.2f} s", flush=True)
    agreed = []
    for name, run, choices in (("nautilus", run_nautilus, NAUTILUS), ("dynesty", run_dynesty, DYNESTY)):
        times = []
        for settings in choices:
            theirs, reached, taken, finished = run(model, error, settings)
            gap = abs(theirs - value) / np.hypot(error, reached)
            times += [taken * max(1, reached / error) ** 2] * finished
            outcome = f"{theirs:.3f} ± {reached:.3f}, {gap:.1f} standard errors from us" if finished else "stalled"
            print(f"  {name} {settings}: {taken:.1f} s, {outcome}", flush=True)
        agreed.append(finished and gap < 3)
        print(f"  {name} at its best takes {min(times, default=np.nan) / seconds:,.0f} times as long", flush=True)
    return all(agreed)


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the peers' advice on their settings
    sizes = datasets.wm983b_spheroids().query("group == '5000'")
    curve = sizes[sizes["spheroid"] == sizes["spheroid"].unique()[3]]
    with serial_linear_algebra():
        laws = sys.argv[1:] or ["gompertz", "constant", "variable"]
        agreements = [compare(GrowthModel(law, curve["time"], curve["radius"])) for law in laws]
    sys.exit(0 if all(agreements) else "A peer disagrees.")
