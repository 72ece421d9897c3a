import numpy as np
import pytest

from cellmig import Assay, simulate, simulate_summaries, summarise
from cellmig.inference import l1_distances
from cellmig.scratch.rules import rates_of
from cellmig.scratch.screening import screened_distances


@pytest.mark.parametrize("assay", [Assay.realisable, Assay.ideal])
def test_runs_that_are_stopped_and_repacked_pass_each_time_as_often_as_whole_runs(assay):
    well = assay(columns=16, rows=12, times=(0.3, 0.35, 0.4), replicates=1)
    observed = summarise(simulate(well, model="B", motility=10, adhesion=0.25, seed=1), "pcf")
    draws = {"motility": np.tile([2, 10, 30], 8000), "adhesion": 0.25}
    whole = l1_distances(simulate_summaries(well, model="B", **draws, statistics=["pcf"], seed=2), observed, times=3)
    tolerance = np.quantile(whole, 0.4, axis=0)
    screened = screened_distances(
        well, rates_of("B", draws), np.ravel(observed), tolerance, np.random.default_rng(3), 1
    )

    def shares(distances):
        """Of each motility's runs, those that have passed every time so far."""
        return np.logical_and.accumulate(distances <= tolerance, axis=1).reshape(-1, 3, 3).mean(axis=0)

    assert shares(screened) == pytest.approx(shares(whole), abs=0.04)
    # Frames this close are alike, so runs that lost their lattice or their rates on the way would pass less often.
    unrelated = np.column_stack([np.roll(whole[:, frame], 1536 * frame) for frame in range(3)])
    assert shares(unrelated) != pytest.approx(shares(whole), abs=0.04)
    assert (screened[screened[:, 0] > tolerance[0], 1:] == 0).all()
