"""Units whose statistics are linear in one parameter, so that quadrature over the two sizes gives the exact answer."""

import numpy as np
import pytest
from scipy import special, stats

from cellmig.inference.pooling import Hierarchy, Replicate, Search, Term, run_searches

SLOPES, NOISE = np.array([1.0, 2.0, -1.0, 0.5]), 0.2
LEVEL = Term(mean=0, sd=2, reach=2, spread=0.3)
HIERARCHY = Hierarchy({"level": LEVEL}, {"size": 0.1})


def linear(terms, rng):
    return terms["level"][:, None] * SLOPES + rng.normal(0, NOISE, (len(terms["level"]), len(SLOPES)))


def measured(units, spread, discrepancy, seed=1):
    rng = np.random.default_rng(seed)
    return linear({"level": rng.normal(1, spread, units)}, rng) + rng.normal(0, discrepancy, (units, len(SLOPES)))


def fit(data, hierarchy=HIERARCHY, simulator=linear, budget=9000):
    size = data.shape[1]
    replicates = [Replicate(simulator, row, np.full(size, "size"), np.eye(size), np.full(size, 1e-3)) for row in data]
    rng = np.random.default_rng(2)
    [[search]] = run_searches([[Search.start(hierarchy, replicates)]], budget=budget, rng=rng, workers=1)
    return search, search.solve(search.hierarchy, 8192, rng)


def exact(data):
    """The log evidence, and the mean and standard deviation of the typical level, from the dense covariance."""
    scores, slopes = np.linspace(-4, 4, 33), np.tile(SLOPES, len(data))
    logs, means, variances = [], [], []
    for spread, discrepancy in np.stack(np.meshgrid(scores, scores), axis=-1).reshape(-1, 2):
        own = (0.3 * np.exp(1.3 * spread)) ** 2 * np.outer(SLOPES, SLOPES)
        own += (NOISE**2 + (0.1 * np.exp(1.3 * discrepancy)) ** 2) * np.eye(len(SLOPES))
        covariance = np.kron(np.eye(len(data)), own) + 4 * np.outer(slopes, slopes)
        weight = stats.norm.logpdf([spread, discrepancy]).sum() + 2 * np.log(0.25)
        logs.append(stats.multivariate_normal(cov=covariance).logpdf(data.ravel()) + weight)
        gain = np.linalg.solve(covariance, 4 * slopes)
        means.append(gain @ data.ravel())
        variances.append(4 - gain @ (4 * slopes))
    weights = special.softmax(logs)
    mean = weights @ means
    return special.logsumexp(logs), mean, np.sqrt(weights @ (np.square(means) + variances) - mean**2)


@pytest.fixture(scope="module")
def data():
    return measured(5, spread=0.5, discrepancy=0.3)


@pytest.fixture(scope="module")
def pooled(data):
    return fit(data)[1]


def test_the_evidence_and_the_typical_unit_match_quadrature(data, pooled):
    log_evidence, mean, sd = exact(data)
    typical = pooled.draws(8000, np.random.default_rng(1)).typical[:, 0]
    assert pooled.log_evidence == pytest.approx(log_evidence, abs=0.15)
    assert typical.mean() == pytest.approx(mean, abs=0.06 * sd)
    assert typical.std() == pytest.approx(sd, rel=0.08)


def test_units_taken_as_alike_would_be_caught(data):
    alike = Hierarchy({"level": Term(mean=0, sd=2, reach=2)}, {"size": 1e-9})
    assert fit(data, alike)[1].draws(8000, np.random.default_rng(1)).typical.std() < exact(data)[2] / 3


def test_leaving_a_unit_out_matches_a_refit_without_it(data, pooled):
    unseen = pooled.held_out(0, 20_000, np.random.default_rng(1))
    log_evidence, mean, sd = exact(data[1:])
    assert pooled.held_out_scores()[0] == pytest.approx(exact(data)[0] - log_evidence, abs=0.1)
    assert unseen.points.mean() == pytest.approx(mean, abs=0.15 * sd)


def test_a_unit_alone_gets_its_least_squares_estimate(data, pooled):
    means, _ = pooled.alone(np.zeros(1), np.full(1, 100))
    np.testing.assert_allclose(means[:, 0], data @ SLOPES / (SLOPES @ SLOPES), atol=0.02)


def test_the_distances_from_the_simulator_are_the_residuals_of_least_squares(data, pooled):
    residuals = data - np.outer(data @ SLOPES / (SLOPES @ SLOPES), SLOPES)
    np.testing.assert_allclose(pooled.chi_squares(), (residuals**2).sum(axis=1) / NOISE**2, rtol=0.08, atol=0.3)


def curved(terms, rng):
    return np.exp(terms["level"][:, None] * [1, 0.5]) * np.exp(rng.normal(0, 0.03, (len(terms["level"]), 2)))


def test_units_far_from_the_start_and_from_each_other_are_found_within_a_budget():
    truths = np.array([-1.5, 0.5, 2.0])
    hierarchy = Hierarchy({"level": Term(mean=0, sd=3, reach=0.4, spread=0.3)}, {"size": 0.001})
    search, pooled = fit(np.exp(truths[:, None] * [1, 0.5]), hierarchy, curved, budget=6000)
    units = pooled.draws(2000, np.random.default_rng(1)).units[..., 0]
    assert search.simulations == 6000
    np.testing.assert_allclose(units.mean(axis=1), truths, atol=0.03)
    assert (units.std(axis=1) < 0.1).all()
