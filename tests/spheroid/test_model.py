import numpy as np
import pytest
from scipy import stats

from cellmig.inference import estimate_evidence
from cellmig.spheroid import GrowthModel
from cellmig.spheroid.checks import check_residuals

TIMES = np.array([2, 2.25, 2.5, 4, 5, 9, 9.1, 14])
RADII = np.array([101, 104, 110, 140, 151, 222, 220, 280.0])
SCALES = {
    "radius": (lambda r: r, 5),
    "volume": (lambda r: 4 / 3 * np.pi * (r / 1000) ** 3 * 1000, 2),
    "log": (np.log, 0.03),
}


def gompertz(times):
    return 100 * np.exp(0.6 / 0.15 / 3 * (1 - np.exp(-0.15 * (times - 2))))


def covariance(times, sigma, tau):
    return sigma**2 * np.exp(-np.abs(times[:, None] - times) / tau)


@pytest.mark.parametrize("errors", ["correlated", "independent"])
@pytest.mark.parametrize("scale", SCALES)
def test_likelihood_is_the_multivariate_normal_density_of_the_radii(errors, scale):
    transform, sigma = SCALES[scale]
    tau = [1.5] if errors == "correlated" else []
    normal = stats.multivariate_normal(transform(gompertz(TIMES)), covariance(TIMES, sigma, *(tau or [1e-9])))
    jacobian = np.log((transform(RADII + 1e-3) - transform(RADII - 1e-3)) / 2e-3).sum()
    model = GrowthModel("gompertz", TIMES, RADII, errors, scale)
    found = model.log_likelihood(np.array([[100, 0.6, 0.15, sigma, *tau]]))
    assert found == pytest.approx([normal.logpdf(transform(RADII)) + jacobian], abs=1e-5)


@pytest.mark.parametrize("law", ["gompertz", "constant", "variable", "exact"])
@pytest.mark.parametrize("scale", SCALES)
def test_likelihood_is_finite_far_into_the_tails(law, scale):
    model = GrowthModel(law, TIMES, RADII, scale=scale)
    scores = 6 * np.random.default_rng(1).standard_t(6, (3000, len(model.prior.names)))
    assert np.isfinite(model.log_likelihood(model.prior.from_normal(scores))).all()
    assert np.isfinite(model.ridge(np.log(model.prior.from_normal(scores)))).all()


def test_replicates_and_forecasts_have_the_errors_law():
    model, rng = GrowthModel("gompertz", TIMES, RADII), np.random.default_rng(1)
    parameters = np.tile([100, 0.6, 0.15, 5, 1.5], (40_000, 1))
    errors = model.replicate(parameters, rng) - gompertz(TIMES)
    np.testing.assert_allclose(errors.T @ errors / len(errors), covariance(TIMES, 5, 1.5), atol=0.8)
    joint = covariance(np.append(TIMES, 15), 5, 1.5)
    gain = np.linalg.solve(joint[:-1, :-1], joint[-1, :-1])
    forecast = model.forecast(parameters, rng, np.array([15.0]))
    assert forecast.mean() == pytest.approx(gompertz(15) + gain @ (RADII - gompertz(TIMES)), abs=0.1)
    assert forecast.var() == pytest.approx(25 - gain @ joint[-1, :-1], rel=0.03)


def test_the_ridge_leaves_alone_the_columns_that_it_reads():
    model = GrowthModel("variable", TIMES, RADII)
    logs = np.log(model.prior.sample(50, np.random.default_rng(1)))
    assert model.ridge(logs).any()
    np.testing.assert_array_equal(model.ridge(logs + model.ridge(logs)), model.ridge(logs))


def test_the_residual_check_passes_noise_and_names_each_fault():
    noise = np.random.default_rng(1).standard_normal((400, 1, 60))
    assert sum(not check_residuals(each)["passed"] for each in noise) <= stats.binom.ppf(0.999, 400, 0.01)
    assert "alike" in check_residuals((noise[0] + np.roll(noise[0], 1) + np.roll(noise[0], 2)) / 3**0.5)["fault"]
    assert "far out" in check_residuals(np.append(noise[0], [[6]], axis=1))["fault"]
    assert "over time" in check_residuals(noise[0] * np.repeat([0.3, 1], 30))["fault"]


def test_intervals_cover_on_curves_from_the_prior_and_not_with_the_wrong_errors():
    times, rng = np.arange(0, 10, 0.25), np.random.default_rng(1)
    priors = {
        "r0": stats.lognorm(0.25, scale=150),
        "alpha_g": stats.lognorm(0.3, scale=0.5),
        "tau": stats.lognorm(0.3, scale=3),
    }
    source = GrowthModel("gompertz", times, np.ones(40), priors=priors)
    truths, covered = source.prior.sample(16, rng), {"correlated": 0, "independent": 0}
    for truth, radii in zip(truths, source.replicate(truths, rng), strict=True):
        for errors in covered:
            model = GrowthModel("gompertz", times, radii, errors, priors=priors)
            low, high = np.quantile(
                estimate_evidence(model.log_likelihood, model.prior, seed=rng).sample(500, rng), [0.05, 0.95], axis=0
            )
            covered[errors] += ((low[:4] < truth[:4]) & (truth[:4] < high[:4])).sum()
    # Of 64, 58 are expected; one curve's parameters err together, which widens the binomial's 2.4 to about 3.5.
    assert covered["correlated"] >= 48 > covered["independent"]
