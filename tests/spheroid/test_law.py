import math

import numpy as np
import pytest
from scipy import stats

from cellmig import InputError, Law, fit_spheroids, load
from cellmig.plots import spheroid as plots
from cellmig.spheroid import final_radius, growth_curves, simulate_spheroids

DAYS = np.arange(0, 21.0, 2)
SIZES = simulate_spheroids("gompertz", DAYS, {"r0": 100, "alpha_g": 0.6, "beta_g": 0.12, "sigma": 3}, seed=1)
PRIORS = {"a": stats.lognorm(1, scale=0.6), "K": stats.lognorm(1, scale=500)}
LOGISTIC = Law("logistic", rate=lambda radius, days, a, K: a * radius / 3 * (1 - (radius / K) ** 3), priors=PRIORS)


@pytest.fixture(scope="module")
def fit():
    typed = Law(
        "typed",
        rate=lambda radius, days, a, b: a * np.exp(-b * days) * radius / 3,
        priors={"a": stats.lognorm(1, scale=0.6), "b": stats.lognorm(1, scale=0.1)},
    )
    return fit_spheroids(SIZES, laws=["gompertz", typed], forecast=25, seed=1, workers=1)


def test_gompertzs_law_typed_by_a_user_gets_the_built_in_evidence(fit):
    assert fit.log_bayes_factors("typed", "gompertz").item() == pytest.approx(0, abs=0.1)


def test_a_saved_fit_reports_without_the_function(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = load(tmp_path / "fit.nc")
    assert (loaded.verdict(), loaded.methods()) == (fit.verdict(), fit.methods())
    assert "b, lognorm(1, scale=0.1)" in loaded.methods()
    np.testing.assert_allclose(loaded.predict("1", "typed", DAYS), fit.predict("1", "typed", DAYS), rtol=0.02)
    assert len(plots.marginals(loaded, "1", "typed").axes) == 5 and len(plots.predictions(loaded).axes) == 2
    with pytest.raises(InputError, match="does not hold the function"):
        loaded.predict("1", "typed", [30])


def test_a_users_curves_match_the_closed_form_across_the_prior():
    a, K = (each.rvs((500, 1), random_state=seed) for seed, each in enumerate(PRIORS.values()))
    a, K = a[K > 100][:, None], K[K > 100][:, None]
    exact = K / np.cbrt(1 + ((K / 150) ** 3 - 1) * np.exp(-a * DAYS))
    np.testing.assert_allclose(growth_curves(LOGISTIC, DAYS, {"r0": 150, "a": a[:, 0], "K": K[:, 0]}), exact, rtol=1e-5)
    assert final_radius(LOGISTIC, {"r0": 150, "a": 0.5, "K": 400}) == pytest.approx(400, rel=1e-5)


def test_a_curve_at_rest_moves_again_when_its_law_changes():
    def rate(radius, days, a):
        return a * (np.where(days < 10, 200, 300) - radius)

    found = growth_curves(Law("fed", rate, {"a": PRIORS["a"]}), [9, 11], {"r0": 100, "a": 3})
    np.testing.assert_allclose(found, [200, 300 - 100 * np.exp(-3)], rtol=1e-4)


def test_growth_without_end_has_no_final_radius():
    assert final_radius(Law("linear", lambda r, days, a: a, {"a": PRIORS["a"]}), {"r0": 100, "a": 5}) == np.inf


@pytest.mark.parametrize(
    ("rate", "message"),
    [
        (lambda radius, days, a, K: a * np.sqrt(K - radius - 100), "NaN.* radius of .* with a = .*, K ="),
        (lambda radius, days, a, K: radius * np.inf, "infinite"),
        (lambda radius, days, a, K: a * math.log(K / radius), "np.exp for math.exp"),
        (lambda radius, days, a, K: np.multiply(radius, a, out=radius), "leave them unchanged"),
        (lambda radius, days, a: a, "parameters that have priors, which are a, K"),
    ],
)
def test_a_faulty_rate_is_named(rate, message):
    with pytest.raises(InputError, match=message):
        fit_spheroids(SIZES, laws=[Law("mine", rate, PRIORS)], seed=1, workers=1)


def test_names_cannot_collide():
    with pytest.raises(InputError, match="its own parameter called sigma"):
        Law("mine", lambda radius, days, sigma: sigma, {"sigma": PRIORS["a"]})
    with pytest.raises(InputError, match="same name"):
        fit_spheroids(SIZES, laws=["gompertz", Law("gompertz", LOGISTIC.rate, PRIORS)])
