import numpy as np
import pandas as pd
import pytest

from cellmig import datasets, fit_spheroids
from cellmig.plots import spheroid as plots
from cellmig.spheroid import simulate_spheroids

DAYS = np.arange(0, 21.0, 2)
TRUTH = {"r0": 100, "alpha_g": 0.6, "beta_g": 0.12, "sigma": 2}
DRUG = {"kill": 3, "pace": 1, "clearance": 0.6}


def group(name, seed, values=TRUTH, **options):
    return simulate_spheroids("gompertz", DAYS, values, spheroids=2, seed=seed, **options).assign(group=name)


def quick(sizes, **options):
    return fit_spheroids(sizes, **{"laws": ["gompertz"], "cohort": False, "seed": 1, "workers": 1} | options)


def test_a_group_that_is_first_read_later_does_not_differ():
    fit = quick(pd.concat([group("control", 1), group("late", 2).query("time >= 4")]), control="control")
    found = fit.to_dict()
    assert abs(found["differences"]["late"]["growth_rate"]["median"]) < 0.04
    assert found["groups"]["control"]["growth_rate"]["median"] == pytest.approx(0.6 * np.exp(-0.48), abs=0.03)
    assert "days that they share, 4 to 20" in " ".join(fit.notes)


@pytest.mark.parametrize(("index", "factor"), [(0, 0.5), (5, 2), (10, 0.5)])
def test_a_wild_reading_is_named_and_changes_little(index, factor):
    sizes = group("a", 1).query("spheroid == '1'")
    fit = quick(sizes.assign(radius=sizes["radius"] * np.where(sizes.index == index, factor, 1)))
    found = fit.spheroids["1"]["quantities"]
    assert found["doubling_time"]["median"] == pytest.approx(np.log(2) / 0.6, rel=0.07)
    assert found["final_radius"]["median"] == pytest.approx(100 * np.exp(0.6 / 0.36), rel=0.05)
    assert f"the reading on day {DAYS[index]:g} " in fit.warnings[0]


@pytest.mark.parametrize("given", [8, None])
def test_a_later_treatment_has_no_effect_before_its_day(given):
    sizes = pd.concat([group("control", 1), group("drug", 2, TRUTH | DRUG | {"pace": 0.05}, treated_from=8)])
    fit = quick(sizes, control="control", treated_from=given)
    differences, treated = fit.to_dict()["differences"]["drug"], fit.spheroids["drug/1"]
    assert set(differences) == {"later_growth_rate", "end_radius"} and differences["later_growth_rate"]["differs"]
    assert "over days 8–20" in fit.finding()[0] and fit.details["parts_after"] == (None if given else 8)
    assert treated["quantities"]["growth_rate"]["median"] == pytest.approx(0.6, abs=0.08)
    assert "final_radius" not in treated["quantities"]


def test_a_spheroid_that_shrinks_and_regrows_gives_its_kill_and_a_forecast():
    sizes = group("drug", 1, TRUTH | DRUG, treated_from=6).query("spheroid == '1'")
    fit = quick(sizes.query("time <= 16"), treated_from=6, forecast=20)
    kill, forecast = fit.spheroids["1"]["parameters"]["gompertz"]["kill"], fit.forecasts().loc["1"]
    assert 2 < kill["q05"] < 3 < kill["q95"] < 6
    assert forecast["q05"] < sizes["radius"].iloc[-1] < forecast["q95"] < 1.5 * forecast["q05"]


def test_two_readings_are_enough_to_compare_growth():
    sizes = pd.concat([group("control", 1), group("drug", 2, TRUTH | {"alpha_g": 0.2})]).query("time in (0, 4)")
    fit = quick(sizes, control="control")
    slowed = fit.to_dict()["differences"]["drug"]["growth_rate"]
    assert slowed["median"] == pytest.approx(-0.4 * (1 - np.exp(-0.48)) / 0.48, abs=0.04) and not fit.spheroids
    assert [each.name for each in plots.report_figures(fit)] == ["groups", "sizes"]


def test_a673_gives_one_ec50(public_data):
    [found] = quick(datasets.a673_spheroids()).to_dict()["dose_response"].values()
    ec50 = found["growth_rate"]["ec50"]
    assert 2 < ec50["median"] < 5 and ec50["q95"] < 5 * ec50["q05"]
