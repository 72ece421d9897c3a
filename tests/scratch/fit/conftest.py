import pytest

from cellmig import Assay, simulate

SMALL = Assay.ideal(columns=30, rows=30, replicates=2, times=[3, 6])


@pytest.fixture(scope="session")
def positions():
    def simulated(assay=SMALL, seed=1, **changes):
        return simulate(assay, **{"model": "B", "motility": 4, "adhesion": 0.1} | changes, seed=seed).positions()

    return simulated


@pytest.fixture(scope="session")
def near():
    def holds(fit, name, truth, *, sd, model=None):
        """Within four posterior standard deviations, since a 90% interval would miss by chance.

        A posterior wider than `sd` fails the test outright: the bare prior is near any truth.
        """
        found = fit.parameters(model)[name]
        width = (found["q95"] - found["q05"]) / 3.29  # a normal's standard deviation, without a few far draws
        assert width < sd, f"the posterior of {name} is too wide"
        return abs(found["median"] - truth) < 4 * width

    return holds
