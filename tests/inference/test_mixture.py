import numpy as np
import pytest
from scipy import stats

from cellmig.inference.mixture import Mixture


@pytest.mark.parametrize("dimensions", [1, 2, 3])
def test_the_mixture_has_scipys_density(dimensions):
    rng = np.random.default_rng(1)
    points = rng.standard_normal((500, dimensions)) ** 3
    mixture = Mixture.fit(points, np.ones(500), 3, rng)
    parts = zip(mixture.shares, mixture.centres, mixture.roots @ mixture.roots.mT, strict=True)
    expected = sum(share * stats.multivariate_t(centre, scale, df=6).pdf(points) for share, centre, scale in parts)
    np.testing.assert_allclose(mixture.log_density(points), np.log(expected))


def test_the_mixture_finds_two_weighted_normals_and_draws_from_them():
    rng = np.random.default_rng(1)
    centres, scales = np.array([[-20, 0], [20, 5]]), np.array([[[1, 0.8], [0.8, 1]], [[4, -1], [-1, 0.5]]])
    points = np.vstack([rng.multivariate_normal(*each, 10_000) for each in zip(centres, scales, strict=True)])
    mixture = Mixture.fit(points, np.repeat([1.0, 1.5], 10_000), 2, rng).refit(
        points, np.repeat([1, 3], 10_000), steps=9
    )
    np.testing.assert_allclose(mixture.shares, [0.25, 0.75])
    np.testing.assert_allclose(mixture.centres, centres, atol=4 * 2 / 100)
    np.testing.assert_allclose(mixture.roots @ mixture.roots.mT, scales, rtol=4 * 2 / 100)
    draws = mixture.sample(40_000, rng)
    right = draws[draws[:, 0] > 0] - mixture.centres[1]
    assert len(right) / 40_000 == pytest.approx(0.75, abs=0.01)
    squares = (np.linalg.solve(mixture.roots[1], right.T) ** 2).sum(axis=0)
    assert stats.kstest(squares / 2, stats.f(2, 6).cdf).pvalue > 0.001
    assert stats.kstest(squares, stats.chi2(2).cdf).pvalue < 0.001
