import numpy as np
import pytest
from scipy import integrate

from cellmig import InputError, spheroid
from cellmig.spheroid import LAWS, final_radius, growth_curves

TIMES = np.array([0, 0.01, 0.25, 1, 2, 2, 3.5, 7, 12, 21, 40, 79])


def draws(law, count, spread=2.0):
    """From twice as wide as the default prior, where most curves are absurd and many are stiff."""
    rng = np.random.default_rng(1)
    medians = {"r0": 150} | LAWS[law].medians
    values = {name: median * rng.lognormal(0, spread, count) for name, median in medians.items()}
    return values | ({"Q": rng.uniform(0, 1, count)} if law == "greenspan" else {})


def rate(law, radius, p):
    if law == "gompertz":
        return p["alpha_g"] - 3 * p["beta_g"] * np.log(radius / p["r0"])
    if law == "richards":
        return p["a"] * (1 - (radius / p["K"]) ** (3 * p["nu"]))
    if law == "greenspan":
        resting, dead = spheroid.greenspan_layers(radius, critical_radius=p["Rc"], onset=p["Q"])
        return p["s"] * (1 - resting**3 - p["gamma"] * dead**3)
    depth = p["lambda0"] + p["lambda1"] * np.exp(-radius / p["zeta"]) if law == "variable" else p["lambda"]
    fraction = spheroid.live_fraction(radius, depth=depth) if law == "exact" else 3 * depth / (3 * depth + radius)
    return (p["alpha"] + p["delta"]) * fraction - p["delta"]


@pytest.mark.parametrize("law", LAWS)
def test_curves_agree_with_scipy_across_the_prior(law):
    parameters = draws(law, 100, spread={"gompertz": 1, "richards": 0.7, "greenspan": 1}.get(law, 2))
    logs = integrate.odeint(
        lambda u, t: rate(law, np.exp(u), parameters) / 3,
        np.log(parameters["r0"]),
        TIMES,
        rtol=1e-12,
        atol=1e-12,
        ml=0,
        mu=0,
        mxstep=10**5,
    )
    tolerance = 1e-4 if law == "greenspan" else 1e-5  # its rate has two corners, which fool the estimate of error
    np.testing.assert_allclose(growth_curves(law, TIMES, parameters), np.exp(logs.T), rtol=tolerance)


def test_constant_depth_agrees_with_the_implicit_solution():
    p = draws("constant", 20_000)
    alpha, delta, r0, final = (
        each[:, None] for each in (p["alpha"], p["delta"], p["r0"], 3 * p["alpha"] * p["lambda"] / p["delta"])
    )
    low, high = r0 + 0 * TIMES, final + 0 * TIMES
    for _ in range(50):
        r = np.sqrt(low * high)
        with np.errstate(all="ignore"):
            time = 3 / alpha * np.log(r / r0) - 3 * (alpha + delta) / (alpha * delta) * np.log(
                (final - r) / (final - r0)
            )
        low, high = np.where(time < TIMES, r, low), np.where(time < TIMES, high, r)
    np.testing.assert_allclose(growth_curves("constant", TIMES, p), low, rtol=1e-5)


@pytest.mark.parametrize("law", LAWS)
def test_a_curve_does_not_depend_on_its_neighbours(law):
    parameters = draws(law, 70)
    alone = growth_curves(law, TIMES, {name: values[41] for name, values in parameters.items()})
    np.testing.assert_array_equal(growth_curves(law, TIMES, parameters)[41], alone)


@pytest.mark.parametrize("law", LAWS)
def test_growth_stops_at_the_final_radius(law):
    parameters = draws(law, 300, spread=0.5)
    final = final_radius(law, parameters)
    np.testing.assert_allclose(rate(law, final, parameters), 0, atol=1e-9)
    np.testing.assert_allclose(growth_curves(law, [1e6], parameters)[:, 0], final, rtol=1e-5)
    np.testing.assert_allclose(spheroid.growth_rate(law, 200, parameters), rate(law, 200, parameters))


def test_a_spheroid_at_its_final_radius_stays_there():
    assert growth_curves("constant", TIMES, {"r0": 600, "alpha": 1, "delta": 0.5, "lambda": 100}) == pytest.approx(600)


def test_the_differential_systems_give_the_laws():
    p = {"r0": 80, "alpha": 0.8, "delta": 0.3, "lambda": 60, "alpha_g": 0.7, "beta_g": 0.1}
    systems = {
        "exact": spheroid.live_fraction_system(alpha=0.8, delta=0.3, depth=60),
        "gompertz": spheroid.gompertz_system(beta_g=0.1),
    }
    for law, system in systems.items():
        start = [4 / 3 * np.pi * 80**3, rate(law, 80, p)]
        volumes = integrate.odeint(system, start, TIMES, tfirst=True, rtol=1e-11, atol=1e-12)[:, 0]
        np.testing.assert_allclose(spheroid.sphere_volume(growth_curves(law, TIMES, p)), volumes, rtol=1e-5)


@pytest.mark.parametrize(
    ("law", "times", "change", "message"),
    [
        ("logistic", [1], {}, "no growth law"),
        ("variable", [1], {}, "lambda0"),
        ("constant", [2, 1], {}, "ascend"),
        ("constant", [1], {"delta": -1}, "delta"),
        ("constant", [1], {"alpha": np.nan}, "alpha"),
        ("constant", [1], {"r0": 0}, "r0"),
    ],
)
def test_bad_arguments_are_named(law, times, change, message):
    with pytest.raises(InputError, match=message):
        growth_curves(law, times, {"r0": 100, "alpha": 1, "delta": 1, "lambda": 100} | change)


def test_greenspans_layers_have_the_values_found_by_root_finding():
    assert spheroid.greenspan_layers(300, critical_radius=200, onset=0.8) == pytest.approx(
        (0.798278, 0.537105), abs=1e-6
    )
    assert spheroid.greenspan_layers(150, critical_radius=200, onset=0.8) == (0, 0)
