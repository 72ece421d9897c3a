"""The paper's protocol on a small lattice. validation/abc_kernels.py repeats this at the book's sizes."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from cellmig import Assay, simulate, summarise
from cellmig.inference import abc_mcmc, abc_rejection
from cellmig.scratch import paper
from cellmig.scratch.rules import rate_table
from cellmig.scratch.simulation import sum_over_wells
from cellmig.scratch.statistics import in_turn

SMALL = {"columns": 16, "rows": 12, "times": (0.5, 1)}


def by_events(speed, parameters, rng):
    rates, measures = speed * rate_table("B", *parameters.T, 0), [partial(in_turn, ["pcf"])]
    well = Assay.realisable(replicates=1, **SMALL)
    return sum_over_wells(well, rates, ["pcf"], measures, seed=rng, workers=1, by_events=True)


def test_chains_on_the_block_kernel_equal_rejection_on_the_event_kernel():
    assay = Assay.realisable(**SMALL)
    observed = summarise(simulate(assay, **paper.TRUTHS["B, α = 0.25"], seed=1), "pcf")
    chains = abc_mcmc(
        paper.simulator(assay, model="B"), paper.prior("B"), observed, steps=64_000, times=2, acceptance=0.1, seed=2
    )

    def errors_apart(simulator):
        settings = {"draws": 4000, "tolerance": chains.tolerance, "times": 2, "seed": 3}
        kept, by_chain = (
            abc_rejection(simulator, paper.prior("B"), observed, **settings).draws,
            chains.states.mean(axis=1),
        )
        return np.max(
            np.abs(kept.mean(axis=0) - by_chain.mean(axis=0)) / np.hypot(stats.sem(kept), stats.sem(by_chain))
        )

    assert errors_apart(partial(by_events, 1)) < 4
    assert errors_apart(partial(by_events, 2)) > 5


def test_only_matched_simulations_scatter_less_with_more_replicates():
    def variance(matched):
        simulator = paper.simulator(Assay.realisable(replicates=16, **SMALL), model="B", matched=matched)
        return simulator(np.tile([30, 0.25], (4096, 1)), np.random.default_rng(4)).var(axis=0).sum()

    assert variance(matched=False) / variance(matched=True) == pytest.approx(16, rel=0.15)


def test_the_protocol_has_the_papers_priors_and_a_tolerance_for_each_time():
    limits = {model: [each.support() for each in paper.prior(model).distributions.values()] for model in "AB"}
    assert np.allclose(limits["A"], [(0, 60), (-0.2, 0.25)]) and np.allclose(limits["B"], [(0, 60), (-0.2, 1)])
    assay = Assay.realisable(**SMALL)
    observed = summarise(simulate(assay, **paper.TRUTHS["A, α = 0.1"], seed=5), "pcf")
    one, two = (paper.mcmc(assay, observed, model="A", steps=32_000, seed=6, workers=count) for count in (1, 2))
    assert one.tolerance.shape == (2,) and 0.006 < one.acceptance < 0.015
    assert np.array_equal(one.states, two.states)
