import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cellmig import datasets, fit_spheroids
from cellmig.spheroid import LAWS, growth_curves, simulate_spheroids
from cellmig.spheroid.cohort import median_cores
from cellmig.spheroid.cohort_model import CohortModel
from cellmig.spheroid.curves import mean_curves, split_curves, tidy_readings

DAYS = np.array([0, 1, 2, 4, 5, 7, 9, 12, 14, 17.0])
ERRORS = {"plate_sigma": 5, "plate_w": 0.5, "shared_tau": 10, "group_sigma": 4, "group_w": 0.3}
LOGISTIC = {"r0_1": 140, "r0_2": 175, "r0_3": 225, "a": 0.27, "K": 355, "nu": 1} | ERRORS


def density(model, values):
    return model.log_likelihood(np.array([[values[name] for name in model.prior.names]], float)).item()


def means_of(sizes):
    return mean_curves(split_curves(tidy_readings(sizes, None)))


def test_the_filter_gives_the_dense_normal_density():
    curves = growth_curves("richards", DAYS, LOGISTIC | {"r0": [140, 175, 225]})
    means = curves + np.random.default_rng(1).normal(0, 3, curves.shape)
    slow, new = np.exp(-np.abs(DAYS[:, None] - DAYS) / 10), np.eye(len(DAYS))
    covariance = np.kron(np.ones((3, 3)), 25 * slow + 0.25 * new) + np.kron(np.eye(3), 16 * slow + 0.09 * new)
    model = CohortModel(LAWS["richards"], pd.DataFrame(means.T, DAYS, list("abc")))
    assert density(model, LOGISTIC) == pytest.approx(
        stats.multivariate_normal(curves.ravel(), covariance).logpdf(means.ravel())
    )


def test_wm983b_has_the_reference_density_and_evidences(public_data):
    means, rng = means_of(datasets.wm983b_spheroids()), np.random.default_rng(1)
    assert density(CohortModel(LAWS["richards"], means), LOGISTIC) == pytest.approx(-396.455, abs=1e-3)
    assert CohortModel(LAWS["gompertz"].shared, means).evidence(rng).value == pytest.approx(-424.7, abs=0.2)
    cores = median_cores(tidy_readings(datasets.wm983b_cores(), None))
    assert CohortModel(LAWS["variable"], means, cores).evidence(rng).value == pytest.approx(-525.2, abs=0.2)


def test_a_mean_does_not_jump_when_the_largest_drops_out_or_is_read_minutes_later():
    curve = np.linspace(100, 300, len(DAYS))
    small = pd.DataFrame({"spheroid": "small", "time": DAYS, "radius": 0.8 * curve})
    large = pd.DataFrame({"spheroid": "large", "time": DAYS + 0.01, "radius": 1.2 * curve})[:5]
    np.testing.assert_allclose(means_of(pd.concat([small, large]))["all"], curve, rtol=1e-4)


def test_spheroids_measured_once_give_a_verdict_and_the_rinds_depth():
    rng = np.random.default_rng(1)
    radii = np.repeat(growth_curves("constant", DAYS, {"r0": 100, "alpha": 0.7, "delta": 0.3, "lambda": 60}), 8)
    radii *= rng.lognormal(0, 0.03, len(radii))
    cores = (radii - 110 + rng.normal(0, 10, len(radii))).clip(0, radii)
    sizes = pd.DataFrame({"spheroid": range(len(radii)), "time": np.repeat(DAYS, 8), "radius": radii, "core": cores})
    fit = fit_spheroids(sizes, laws=["gompertz", "constant"], seed=1, workers=1)
    depth = fit.cohort["cores"]["rind_depth"]
    assert depth["median"] == pytest.approx(110, abs=6) and depth["q95"] - depth["q05"] < 15
    assert list(fit.cohort["log_evidence"]) == ["constant"] and "living rind" in " ".join(fit.finding())


@pytest.mark.parametrize(("other", "groups"), [({"r0": 160}, ["a", "b"]), ({"K": 230}, ["a"])])
def test_groups_share_a_law_only_if_they_grow_alike(other, groups):
    truth = {"r0": 100, "a": 0.5, "K": 400, "nu": 1, "sigma": 3}
    sizes = pd.concat(
        simulate_spheroids("richards", DAYS, values, spheroids=5, seed=seed).assign(group=group)
        for seed, (group, values) in enumerate({"a": truth, "b": truth | other}.items())
    )
    fit = fit_spheroids(sizes.drop(columns="spheroid"), laws=["richards"], seed=1, workers=1)
    capacity = fit.cohort["parameters"]["richards"]["K"]
    assert fit.cohort["groups"] == groups and 375 < capacity["q05"] < 400 < capacity["q95"] < 430
