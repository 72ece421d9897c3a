import numpy as np
import pytest
from scipy import stats

from cellmig import InputError
from cellmig.inference import estimate_evidence, evidence_category, model_probabilities, tempered_smc
from cellmig.inference.evidence.mixture import Mixture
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
    runs = [estimate_evidence(regression, NORMAL, seed=seed) for seed in range(20)]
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


def test_odds_and_their_words():
    evidence = {"a": -1000, "b": -1000 + np.log(3)}
    assert model_probabilities(evidence) == pytest.approx({"a": 0.25, "b": 0.75})
    assert model_probabilities(evidence, {"a": 3, "b": 1}) == pytest.approx({"a": 0.5, "b": 0.5})
    logs = np.log([1, 1 / 3.1, 15, 120, 200])
    assert [evidence_category(each) for each in logs] == [
        "barely worth a mention",
        "positive",
        "positive",
        "strong",
        "very strong",
    ]
    assert [evidence_category(each, "jeffreys") for each in logs[2:]] == ["strong", "decisive", "decisive"]
