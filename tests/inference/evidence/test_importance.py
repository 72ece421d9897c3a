import numpy as np
import pytest
from scipy import special, stats

from cellmig import InputError
from cellmig.inference import estimate_evidence, tempered_smc
from cellmig.inference.priors import Prior

DESIGN = np.vander(np.linspace(-1, 1, 20), 3)
DATA = DESIGN @ [1, -0.5, 0.3] + np.random.default_rng(1).normal(0, 0.3, 20)
NORMAL = Prior(dict.fromkeys("abc", stats.norm(0, 1)))


def regression(parameters):
    return -(((DATA - parameters @ DESIGN.T) / 0.3) ** 2).sum(axis=1) / 2 - 20 * np.log(0.3 * np.sqrt(2 * np.pi))


def exact(means=(0, 0, 0), spreads=(1, 1, 1)):
    covariance = 0.09 * np.eye(20) + DESIGN @ np.diag(np.square(spreads)) @ DESIGN.T
    return stats.multivariate_normal(DESIGN @ means, covariance).logpdf(DATA)


def test_the_stated_error_is_the_true_one():
    runs = [estimate_evidence(regression, NORMAL, scouts=0, seed=seed) for seed in range(20)]
    misses = np.array([(run.value - exact()) / run.error for run in runs])
    low, high = stats.chi2.ppf([0.001, 0.999], 20)
    assert low < misses @ misses < high
    # The same test would catch the thermodynamic estimate, were it passed off with this error.
    assert sum(((run.thermodynamic - exact()) / run.error) ** 2 for run in runs) > high


def test_a_smaller_error_can_be_asked_for():
    found = estimate_evidence(regression, NORMAL, target_error=0.001, seed=1)
    assert found.error < 0.0015 and found.value == pytest.approx(exact(), abs=4 * found.error)


def test_draws_and_other_priors_match_the_conjugate_answer():
    found = estimate_evidence(regression, NORMAL, widened="abc", seed=1)
    covariance = np.linalg.inv(np.eye(3) + DESIGN.T @ DESIGN / 0.09)
    draws = found.sample(4000, 1)
    np.testing.assert_allclose(draws.mean(axis=0), covariance @ DESIGN.T @ DATA / 0.09, atol=0.015)
    np.testing.assert_allclose(draws.var(axis=0), np.diag(covariance), rtol=0.1)
    assert found.against_prior()["a"][1] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.05)
    changed = found.under_prior(shift={"a": -1}, stretch={"b": 2, "c": 0.5})
    assert changed == pytest.approx(exact((-1, 0, 0), (1, 2, 0.5)), abs=0.03)


@pytest.mark.parametrize("guess", [lambda b: b, np.zeros_like, lambda b: np.sin(3 * b)], ids=["right", "flat", "wrong"])
@pytest.mark.parametrize("prior", [stats.uniform(0, 3), stats.lognorm(0.7, 0.2), stats.lognorm(2), stats.gamma(0.3)])
def test_no_ridge_costs_accuracy_under_any_prior(prior, guess):
    def ratio_of_two(parameters):
        return stats.norm.logpdf(np.log(parameters[:, 0] / parameters[:, 1]), np.log(2), 0.05)

    # The likelihood is the density of ln(a/b), so Z is the mean of ln a's density at ln b plus a normal shift.
    b, shifts = prior.ppf((np.arange(20_000) + 0.5) / 20_000), stats.norm.ppf((np.arange(100) + 0.5) / 100)
    a = 2 * np.outer(b, np.exp(0.05 * shifts))
    weights = (a * prior.pdf(a)).mean(axis=1)
    found = estimate_evidence(
        ratio_of_two, Prior(dict.fromkeys("ab", prior)), ridge=lambda logs: guess(logs[:, 1:]) * [1, 0], seed=1
    )
    assert found.value == pytest.approx(np.log(weights.mean()), abs=4 * found.error)
    assert found.sample(4000, 1)[:, 1].mean() == pytest.approx(np.average(b, weights=weights), rel=0.15)


def test_a_ridge_needs_positive_parameters():
    with pytest.raises(InputError, match="prior of a allows negative"):
        estimate_evidence(regression, NORMAL, ridge=np.zeros_like)


def test_all_three_integrals_work_under_a_tame_prior():
    run = tempered_smc(regression, NORMAL, seed=1)
    np.testing.assert_allclose(run.temperatures[run.scheduled], (np.arange(41) / 40) ** 4)
    assert [run.trapezoid(), run.simpson(), run.integral()] == pytest.approx([exact()] * 3, abs=0.2)


def test_only_the_safe_integral_survives_absurd_draws():
    def explosive(parameters):
        return regression(parameters) - 1e30 * (parameters[:, 0] < -1.5)  # far from the posterior

    run = tempered_smc(explosive, NORMAL, seed=1)
    assert run.trapezoid() < -1e15
    assert run.integral() == pytest.approx(exact(), abs=0.2)


def test_egg_box():
    prior = Prior(dict.fromkeys("xy", stats.uniform(0, 10 * np.pi)))
    found = estimate_evidence(lambda p: (2 + np.cos(p / 2).prod(axis=1)) ** 5, prior, seed=1)
    assert found.value == pytest.approx(235.855940, abs=4 * found.error)
    assert found.error < 0.05


@pytest.mark.parametrize(("dimensions", "expected"), [(2, -1.74564), (5, -5.67360), (10, -14.59049)])
def test_gaussian_shells(dimensions, expected):
    def shells(points):
        centre = 3.5 * np.eye(dimensions)[0]
        return np.logaddexp(*(stats.norm.logpdf(np.linalg.norm(points - c, axis=1), 2, 0.1) for c in (centre, -centre)))

    found = estimate_evidence(shells, Prior({f"x{i}": stats.uniform(-6, 12) for i in range(dimensions)}), seed=1)
    assert found.value == pytest.approx(expected, abs=4 * found.error)
    assert found.error < 0.05


def test_impossible_draws_count_as_zero():
    found = estimate_evidence(lambda p: np.where(p[:, 0] > 1, 0, -np.inf), Prior({"a": stats.norm()}), seed=1)
    assert found.value == pytest.approx(stats.norm.logsf(1), abs=4 * found.error)


def test_an_estimate_that_cannot_settle_says_so():
    rng = np.random.default_rng(1)
    assert estimate_evidence(lambda p: 4 * rng.standard_normal(len(p)), Prior({"a": stats.norm()}), seed=1).doubt


@pytest.mark.parametrize(
    ("log_likelihood", "message"),
    [
        (lambda p: np.where(p[:, 0] > 2, np.nan, 0), r"NaN at a = [23]\."),
        (lambda p: np.full(len(p), -np.inf), "impossible"),
        (lambda p: p, "one value per row"),
    ],
)
def test_a_broken_likelihood_never_passes_silently(log_likelihood, message):
    with pytest.raises(InputError, match=message):
        estimate_evidence(log_likelihood, NORMAL, seed=1)


@pytest.mark.parametrize("floor", [-np.inf, -1e300, -1e30, -1e4, -100])
def test_small_islands_count_whatever_stands_for_impossible(floor):
    def two_discs(points):
        return np.where(np.minimum(((points - 2) ** 2).sum(axis=1), ((points + 2) ** 2).sum(axis=1)) < 0.01, 0, floor)

    found = estimate_evidence(two_discs, Prior(dict.fromkeys("ab", stats.uniform(-5, 10))), seed=1)
    assert found.value == pytest.approx(np.log(2 * np.pi * 0.01 / 100), abs=4 * found.error)
    assert found.error < 0.03


def test_a_cliff_with_a_slope_does_not_hang():
    def cliff(points):
        return np.where(np.abs(points[:, 0] - 3) < 0.001, 0, -1e30 * (2 + np.sin(points[:, 0])))

    found = estimate_evidence(cliff, Prior({"a": stats.uniform(0, 10)}), seed=1)
    assert found.doubt or found.value == pytest.approx(np.log(0.002 / 10), abs=0.1)


@pytest.mark.parametrize(
    ("prior", "datum"), [(stats.norm(), 10), (stats.norm(), -45), (stats.expon(), 60), (stats.laplace(), -50)]
)
def test_data_far_into_the_priors_tail_get_the_right_value(prior, datum):
    grid = np.linspace(datum - 2, datum + 2, 4001)
    logs = prior.logpdf(grid) + stats.norm.logpdf(datum, grid, 0.1)
    found = estimate_evidence(lambda p: stats.norm.logpdf(datum, p[:, 0], 0.1), Prior({"a": prior}), scouts=0, seed=1)
    assert found.value == pytest.approx(special.logsumexp(logs) + np.log(0.001), abs=0.03)
    assert found.sample(1000, 1).mean() == pytest.approx(special.softmax(logs) @ grid, abs=0.02)


def test_data_beyond_where_a_prior_can_be_followed_raise_doubt():
    prior = Prior({"a": stats.expon()})
    assert "prior's tail" in estimate_evidence(lambda p: -((p[:, 0] - 900) ** 2), prior, scouts=0, seed=1).doubt


def test_scouts_find_a_narrow_mode_that_tempering_misses():
    def two_modes(points):
        broad, narrow = (stats.norm.logpdf(points, *each).sum(axis=1) for each in ((0.5, 0.2), (-0.5, 0.025)))
        return np.logaddexp(np.log(0.1) + broad, np.log(0.9) + narrow)

    prior = Prior(dict.fromkeys("abcd", stats.uniform(-2, 4)))
    found = estimate_evidence(two_modes, prior, seed=1)
    assert found.value == pytest.approx(-4 * np.log(4), abs=0.03)
    assert (found.sample(2000, 1).mean(axis=1) < 0).mean() == pytest.approx(0.9, abs=0.02)
    assert estimate_evidence(two_modes, prior, scouts=0, seed=1).value == pytest.approx(found.value - 2.3, abs=0.1)


def test_a_likelihood_may_overwrite_its_argument_and_reuse_its_answer():
    answers = np.empty(100_000)

    def careless(parameters):
        answers[: len(parameters)] = regression(parameters)
        parameters[:] = np.nan
        return answers[: len(parameters)]

    assert estimate_evidence(careless, NORMAL, scouts=0, seed=1).value == pytest.approx(exact(), abs=0.03)
