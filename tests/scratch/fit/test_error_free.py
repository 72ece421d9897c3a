import arviz
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import cellmig
from cellmig import Assay, fit_scratch

QUICK = {"spacing": 26, "model": "B", "proliferation": False, "error_free": True, "simulations": 4000, "seed": 1}


@pytest.fixture(scope="module")
def paper_cells(positions):
    return positions(Assay.realisable(), motility=30, adhesion=0.25)


@pytest.fixture(scope="module")
def untold(paper_cells):
    return fit_scratch(paper_cells, spacing=26, error_free=True, simulations=24000, seed=1)


def test_the_papers_small_experiment_is_informative(paper_cells, near):
    fit = fit_scratch(paper_cells, **QUICK | {"simulations": None}, field=(598, 598), edges="reservoir")
    assert near(fit, "motility", 30, sd=5.7) and near(fit, "adhesion", 0.25, sd=0.035)
    assert fit.details["fit_check"]["passed"]


def test_with_only_a_spacing_the_fit_finds_the_edges(untold, near):
    assert untold.details["edges"] == "reservoir"
    assert near(untold, "motility", 30, sd=8) and near(untold, "contact_factor", 0.75**2, sd=0.07)
    assert any("proliferation sits at its lower limit" in warning for warning in untold.warnings)


def test_one_models_adhesion_is_never_given_as_the_answer(untold, near):
    answer = untold.to_dict()
    assert "adhesion" not in answer["parameters"]
    assert near(untold, "adhesion", 0.25, sd=0.05, model="B")
    assert sum(each["probability"] for each in answer["models"].values()) == pytest.approx(1)
    assert answer["simulations"] == 24000


def test_wrong_edges_fail_the_check(paper_cells):
    fit = fit_scratch(paper_cells, **QUICK, edges="wall")
    assert not fit.details["fit_check"]["passed"] and fit.trust().level == "failed"
    assert "--edges reservoir" in fit.warnings[0]
    # Walls nearly mimic the profile at a lower motility, and the nearest approach must find that.
    assert 5 < fit.parameters()["motility"]["median"] < 45


def test_a_saved_fit_loads_whole_and_opens_in_arviz(untold, tmp_path):
    untold.save(tmp_path / "result.nc")
    loaded = cellmig.load(tmp_path / "result.nc")
    xr.testing.assert_identical(loaded.tree, untold.tree)
    assert loaded.verdict() == untold.verdict()
    opened = arviz.from_netcdf(tmp_path / "result.nc")
    assert float(opened.posterior["motility"].mean()) == pytest.approx(untold.draws()["motility"].mean())


def test_fast_cells_are_found_though_the_first_round_left_them_out(monkeypatch, positions, near):
    monkeypatch.setattr("cellmig.scratch.fit.error_free._FIRST_BLOCK_SECONDS", 0)
    assert near(fit_scratch(positions(motility=25), **QUICK | {"simulations": 8000}), "motility", 25, sd=5)


def test_the_wound_closes_when_diffusion_says_so(positions):
    fit = fit_scratch(
        positions(adhesion=0, motility=10),
        **QUICK,
        priors={"motility": stats.uniform(9.9, 0.2), "adhesion": stats.uniform(-0.001, 0.002)},
    )
    # The slowest even mode of 30 columns decays at (Pm/4)·2(1 − cos(2π/30)), from an amplitude of 2·sinc(0.2) times
    # the mean. The wound is columns 5 to 26, and the zone behind its fronts the outer three at each side.
    mode = np.cos(2 * np.pi * (np.arange(30) + 0.5) / 30)
    amplitude = 0.2 / (0.8 * mode[:3].mean() - mode[4:26].mean())
    hours = np.log(2 * np.sinc(0.2) / amplitude) / (5 * (1 - np.cos(2 * np.pi / 30)))
    closure = fit.to_dict()["derived"]["closure_time"]
    assert closure["q05"] < hours < closure["q95"] < 3 * closure["q05"]


def test_another_spacing_is_fitted_on_request(positions, near):
    # The cells were simulated 26 µm apart. On another lattice their contacts mean something else.
    cells = positions(Assay.ideal(columns=30, rows=90, replicates=2, times=[3, 6]), adhesion=0)
    fit = fit_scratch(cells, **QUICK | {"spacing": 23}, other_spacings=[26])
    (other,) = fit.to_dict()["spacings"]
    factor = other["parameters"]["contact_factor"]["median"]
    assert near(fit_scratch(cells, **QUICK), "contact_factor", factor, sd=0.1)
    assert not near(fit, "contact_factor", factor, sd=0.1)
    assert "spacing 26 µm" in set(fit.summary()["fit"])


def test_groups_are_fitted_apart_and_compared_by_their_wells(positions, near):
    assay = Assay.ideal(columns=30, rows=40, replicates=3, times=[3, 6])
    tables = [positions(assay, seed, motility=4**seed).assign(group=str(seed)) for seed in (0, 1)]
    cells = pd.concat(tables).assign(replicate=lambda table: table["group"] + table["replicate"])
    fit = fit_scratch(cells, **QUICK, control=1)
    answer = fit.to_dict()
    assert near(fit, "motility", 4, sd=0.5)
    assert answer["groups"]["0"]["motility"]["median"] == pytest.approx(1, rel=0.35)
    assert answer["differences"]["0"]["motility"]["differs"]
