"""The CPU time in which cellmig and pyABC reach a posterior as narrow, on the paper's small experiment.

Both get the same prior and the same densities and contacts, with every well started from its own first frame. pyABC
runs its ABC-SMC on one core, with summaries that it learns by regression, and stops when both standard deviations are
within 10% of ours, or at a time limit. It calls its model draw by draw: once the textbook loop, and once our simulator.
"""

import gc
import logging
import time

import numpy as np
import pyabc
import textbook
from pyabc.predictor import LinearPredictor
from pyabc.sumstat import PredictorSumstat

import cellmig
from cellmig.scratch.features import Features, FeatureSimulator
from cellmig.scratch.priors import scratch_prior
from cellmig.scratch.statistics import tally

POPULATION = 500
LIMIT_SECONDS = 600
SLACK = 1.1


def run_cellmig(cells, simulations):
    start = time.process_time()
    options = {"field": (598, 598), "edges": "reservoir", "model": "B", "proliferation": False}
    fit = cellmig.fit_scratch(cells, spacing=26, **options, error_free=True, simulations=simulations, seed=1, workers=1)
    draws = fit.draws()[["motility", "adhesion"]]
    return time.process_time() - start, fit.details["simulations"], draws.mean().to_numpy(), draws.std().to_numpy()


def run_pyabc(simulator, observed, wanted):
    """The seconds, simulations, means and standard deviations so far, after each generation."""
    prior = pyabc.Distribution(
        log_diffusivity=pyabc.RV("uniform", np.log(5), np.log(4000)), adhesion=pyabc.RV("uniform", -1 / 3, 4 / 3)
    )
    learned = PredictorSumstat(LinearPredictor(), fit_ixs=range(1, 50), all_particles=True)
    start, generations = time.process_time(), []

    class Watched(pyabc.ABCSMC):
        def check_terminate(self, t, acceptance_rate):
            table, weights = self.history.get_distribution(t=t)
            draws = np.column_stack([np.exp(table["log_diffusivity"]) * 4 / 26**2, table["adhesion"]])
            mean = weights @ draws
            spread, seconds = np.sqrt(weights @ (draws - mean) ** 2), time.process_time() - start
            generations.append((seconds, self.history.total_nr_simulations, mean, spread))
            return bool((spread <= SLACK * wanted).all() or seconds > LIMIT_SECONDS)

    abc = Watched(
        lambda values: {"s": simulator(np.exp(values["log_diffusivity"]), values["adhesion"])},
        prior,
        pyabc.AdaptivePNormDistance(p=2, sumstat=learned, scale_function=pyabc.distance.mad),
        population_size=POPULATION,
        eps=pyabc.QuantileEpsilon(alpha=0.3),
        sampler=pyabc.SingleCoreSampler(),
    )
    abc.new("sqlite://", {"s": observed}, gt_model=0)
    abc.history.stores_sum_stats = False
    abc.run()
    return generations


def show(name, seconds, simulations, mean, spread):
    posterior = f"{mean[0]:.1f} ± {spread[0]:.1f} | {mean[1]:.3f} ± {spread[1]:.3f}"
    print(f"| {name} | {seconds:.1f} | {simulations:,} | {posterior} |", flush=True)


def main():
    logging.getLogger("ABC").setLevel(logging.ERROR)
    np.random.seed(1)  # noqa: NPY002  (pyABC draws from numpy's global generator)
    textbook.seed(1)
    rng = np.random.default_rng(1)
    runs = cellmig.simulate(cellmig.Assay.realisable(), model="B", motility=30, adhesion=0.25, seed=rng)
    features = Features.of(runs.assay)
    batch = FeatureSimulator(runs.assay, features, "B", scratch_prior("B", proliferation=False), workers=1)

    def by_textbook(diffusivity, adhesion):
        frames = textbook.wells(runs.assay, diffusivity * 4 / 26**2, adhesion)
        return sum(
            well(tally(np.concatenate([each[:1], each])))[:, 0]
            for well, each in zip(features.wells, frames, strict=True)
        )

    def by_cellmig(diffusivity, adhesion):
        return batch(np.array([[diffusivity, adhesion]]), rng)[0]

    run_cellmig(runs.positions(), 2000), by_textbook(5, 0), by_cellmig(5, 0)  # compile
    print("| method | CPU seconds | simulations | motility (per hour) | adhesion |\n|---|---|---|---|---|")
    ours = {"default": run_cellmig(runs.positions(), None), "8,000 simulations": run_cellmig(runs.positions(), 8000)}
    for name, outcome in ours.items():
        show(f"cellmig, {name}", *outcome)
    show("cellmig, as a reference", *run_cellmig(runs.positions(), 300_000))
    narrowest, ratios = np.min([outcome[3] for outcome in ours.values()], axis=0), []
    for peer, simulator in {"the textbook loop": by_textbook, "our simulator": by_cellmig}.items():
        generations = run_pyabc(simulator, features.observed(runs), narrowest)
        gc.collect()  # or pyABC's database may be closed by another thread, with a traceback
        show(f"pyABC with {peer}", *generations[-1])
        for name, (seconds, _, _, spread) in ours.items():
            reached = [each[0] for each in generations if (each[3] <= SLACK * spread).all()]
            ratio = f"{reached[0] / seconds:.0f}" if reached else f"over {generations[-1][0] / seconds:.0f}"
            ratios.append(f"cellmig, {name}, is {ratio} times sooner than pyABC with {peer}.")
    print("", *ratios, sep="\n")


if __name__ == "__main__":
    main()
