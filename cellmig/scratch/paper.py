"""The protocol of Ross et al. (2017), for reproducing their results. To analyse data, use `fit_scratch`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..arrays import Array
from ..batches import Seed, Workers
from ..inference.abc.chains import Chains, abc_mcmc
from ..inference.abc.distances import Screening, Simulator
from ..inference.priors import Prior
from .assay import Assay
from .rules import hop_rule, rates_of
from .screening import screened_distances
from .simulation import simulate_summaries

# The parameters behind the paper's synthetic data, as arguments for `simulate`. Its 0.5 per minute is 30 per hour.
TRUTHS: dict[str, dict[str, Any]] = {
    "A, α = 0.1": {"model": "A", "motility": 30.0, "adhesion": 0.1},
    "B, α = 0.25": {"model": "B", "motility": 30.0, "adhesion": 0.25},
    "B, α = −0.1": {"model": "B", "motility": 30.0, "adhesion": -0.1},
}
_ADHESION_WIDTHS = {"A": 0.45, "B": 1.2}


def prior(model: str) -> Prior:
    """Uniform: motility from 0 to 60 per hour, and adhesion from −0.2 to 0.25 for model A or to 1 for B."""
    adhesion = stats.uniform(-0.2, _ADHESION_WIDTHS[hop_rule(model).name])
    return Prior({"motility": stats.uniform(0, 60), "adhesion": adhesion})


def simulator(
    assay: Assay, *, model: str, statistics: Sequence[str] = ("pcf",), matched: bool = False, workers: Workers = None
) -> Simulator:
    """A batch simulator of (motility, adhesion), for the samplers of `cellmig.inference`.

    As in the paper's rejection ABC, each draw is one run of one well, however many replicates the data average. With
    `matched`, each draw averages as many replicates as the assay has.
    """
    simulated = assay if matched else replace(assay, wells=assay.wells[:1])

    def simulate(parameters: Array, rng: np.random.Generator) -> Array:
        motility, adhesion = parameters.T
        return simulate_summaries(
            simulated,
            model=model,
            motility=motility,
            adhesion=adhesion,
            statistics=statistics,
            seed=rng,
            workers=workers,
        )

    return simulate


def mcmc(
    assay: Assay, observed: ArrayLike, *, model: str, steps: int = 1_000_000, seed: Seed = None, workers: Workers = None
) -> Chains:
    """ABC-MCMC on the pair correlation, with 1% of steps accepted. Its single runs are our reading of the paper.

    `observed` is the data's ``summarise(runs, "pcf")``.
    """

    def distances(parameters: Array, observed: Array, tolerance: Array, rng: np.random.Generator) -> Array:
        rates = rates_of(hop_rule(model), dict(zip(("motility", "adhesion"), parameters.T, strict=True)))
        return screened_distances(assay, rates, observed, tolerance, rng, workers)

    single_runs = Screening(simulator(assay, model=model, workers=workers), distances)
    times = len(assay.wells[0].times) - 1
    return abc_mcmc(single_runs, prior(model), observed, steps=steps, times=times, seed=seed)
