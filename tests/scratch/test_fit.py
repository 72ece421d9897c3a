import json

import arviz
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import cellmig
from cellmig import Assay, InputError, fit_scratch, simulate

SMALL = Assay.ideal(columns=30, rows=30, replicates=2, times=[3, 6])
QUICK = {"spacing": 26, "model": "B", "proliferation": False, "simulations": 4000, "seed": 1}


def positions(assay=SMALL, seed=1, **changes):
    return simulate(assay, **{"model": "B", "motility": 4, "adhesion": 0.1} | changes, seed=seed).positions()


def near(fit, name, truth, model=None):
    """Within four posterior standard deviations: a 90% interval would miss by chance."""
    draws = fit.draws(model)[name]
    return abs(draws.mean() - truth) < 4 * draws.std()


@pytest.fixture(scope="module")
def paper_cells():
    return positions(Assay.realisable(), motility=30, adhesion=0.25)


@pytest.fixture(scope="module")
def untold(paper_cells):
    return fit_scratch(paper_cells, spacing=26, simulations=24000, seed=1)


def test_the_papers_small_experiment_is_informative(paper_cells):
    fit = fit_scratch(
        paper_cells, spacing=26, field=(598, 598), edges="reservoir", model="B", proliferation=False, seed=1
    )
    assert near(fit, "motility", 30) and near(fit, "adhesion", 0.25)
    assert fit.draws()["motility"].std() < 5.7 and fit.draws()["adhesion"].std() < 0.035
    assert fit.details["fit_check"]["passed"]


def test_with_only_a_spacing_the_fit_finds_the_edges(untold):
    assert untold.details["edges"] == "reservoir"
    assert near(untold, "motility", 30) and near(untold, "contact_factor", 0.75**2)
    assert untold.draws()["motility"].std() < 8
    assert any("proliferation sits at its lower limit" in warning for warning in untold.warnings)


def test_one_models_adhesion_is_never_given_as_the_answer(untold):
    answer = untold.to_dict()
    assert "adhesion" not in answer["parameters"]
    assert near(untold, "adhesion", 0.25, "B")
    assert sum(each["probability"] for each in answer["models"].values()) == pytest.approx(1)
    assert answer["simulations"] == 24000


def test_wrong_edges_fail_the_check(paper_cells):
    fit = fit_scratch(paper_cells, **QUICK, edges="wall")
    assert not fit.details["fit_check"]["passed"]
    assert "--edges reservoir" in fit.warnings[0]


def test_a_saved_fit_loads_whole_and_opens_in_arviz(untold, tmp_path):
    untold.save(tmp_path / "result.nc")
    loaded = cellmig.load(tmp_path / "result.nc")
    xr.testing.assert_identical(loaded.tree, untold.tree)
    assert loaded.verdict() == untold.verdict()
    opened = arviz.from_netcdf(tmp_path / "result.nc")
    assert float(opened.posterior["motility"].mean()) == pytest.approx(untold.draws()["motility"].mean())


def test_workers_and_the_order_of_rows_change_nothing():
    cells = positions().drop(columns="track")
    one = fit_scratch(cells, **QUICK, workers=1)
    many = fit_scratch(cells.sample(frac=1, random_state=1), **QUICK, workers=3)
    assert one.to_dict() == many.to_dict()


def test_a_truth_beyond_the_prior_is_flagged_and_no_draw_leaves_it():
    fit = fit_scratch(positions(adhesion=-0.3), **QUICK, priors={"adhesion": stats.uniform(0.1, 0.5)})
    assert fit.draws()["adhesion"].between(0.1, 0.6).all()
    assert any("adhesion sits at its lower limit of 0.1" in warning for warning in fit.warnings)


def test_fast_cells_are_found_though_the_first_round_left_them_out(monkeypatch):
    monkeypatch.setattr("cellmig.scratch.estimation._FIRST_BLOCK_SECONDS", 0)
    fit = fit_scratch(positions(motility=25), **QUICK | {"simulations": 8000})
    assert near(fit, "motility", 25) and fit.draws()["motility"].std() < 5


def test_missed_cells_in_many_frames_still_fit():
    cells = positions(Assay.ideal(columns=30, rows=60, replicates=2, times=np.linspace(0.1, 6, 60)))
    rng = np.random.default_rng(1)
    missed = rng.uniform(0, 0.05, 61)[pd.factorize(cells["time"])[0]]
    fit = fit_scratch(cells[rng.random(len(cells)) > missed], **QUICK)
    assert near(fit, "motility", 4) and fit.details["fit_check"]["passed"]
    assert any("cells are missed" in note for note in fit.details["notes"])


def test_counts_per_column_give_motility_and_proliferation():
    cells = positions(Assay.ideal(columns=40, rows=60, replicates=3), adhesion=0, proliferation=0.05)
    bins = pd.Categorical(cells["x"] // 52 * 52 + 26, np.arange(26.0, 1040, 52))
    counts = cells.assign(x=bins).groupby(["replicate", "time", "x"], observed=False).size().reset_index(name="count")
    fit = fit_scratch(counts.astype({"x": float}), **QUICK | {"proliferation": True}, field=(1040, 1560))
    assert near(fit, "motility", 4) and near(fit, "proliferation", 0.05)
    assert fit.draws()["proliferation"].std() < 0.01


def test_the_wound_closes_when_diffusion_says_so():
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


def test_a_treatment_is_told_from_a_second_control():
    assay = Assay.ideal(columns=30, rows=40, replicates=3, times=[3, 6])
    treatments = {"control": 4, "mock": 4, "drug": 1, "stimulant": 48}
    tables = [
        positions(assay, seed, motility=motility).assign(group=name)
        for seed, (name, motility) in enumerate(treatments.items())
    ]
    cells = pd.concat(tables).assign(replicate=lambda table: table["group"] + table["replicate"])
    fit = fit_scratch(cells, **QUICK, control="control")
    differences = fit.to_dict()["differences"]
    assert differences["drug"]["motility"]["differs"] and not differences["mock"]["motility"]["differs"]
    assert differences["drug"]["motility"]["ratio"]["median"] == pytest.approx(0.25, rel=0.35)
    # Far faster than the control, from whose motility each well's search starts.
    assert differences["stimulant"]["motility"]["ratio"]["median"] == pytest.approx(12, rel=0.35)
    assert near(fit, "motility", 4)
    assert len(cellmig.plots.scratch.report_figures(fit)) == 4


def test_another_spacing_is_fitted_on_request():
    fit = fit_scratch(positions(), **QUICK, other_spacings=[20])
    (other,) = fit.to_dict()["spacings"]
    factor = other["parameters"]["contact_factor"]["median"]
    assert near(fit_scratch(positions(), **QUICK | {"spacing": 20}), "contact_factor", factor)
    motility, diffusivity = (other["parameters"][name]["median"] for name in ("motility", "diffusivity"))
    assert diffusivity == pytest.approx(motility * 20**2 / 4)
    assert "spacing 20 µm" in set(fit.summary()["fit"])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"priors": {"adhesion": stats.uniform(-1, 2)}}, "limits"),
        ({"priors": {"motility": stats.norm(5, 1)}}, "negative"),
        ({"priors": {"speed": stats.uniform()}}, "no parameter speed"),
        ({"priors": {"motility": stats.uniform(1e9, 1e9)}}, "hours of one core"),
        ({"simulations": 10}, "simulations"),
        ({"simulations": 10**12}, "simulations"),
        ({"control": "none"}, "group"),
    ],
)
def test_impossible_fits_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fit_scratch(positions(), **QUICK | changes)


def test_the_command_line_simulates_and_fits(cli, tmp_path):
    simulation = ["scratch", "simulate", "--assay", "realisable", "--model", "A", "--motility", 5, "--out", "c.csv"]
    assert cli(*simulation, "--adhesion", 0.5).returncode == 2
    assert not list(tmp_path.iterdir())
    written = json.loads(cli(*simulation, "--adhesion", 0.1, "--seed", 1, "--json").stdout)
    assert written["times"] == [0, 4, 8, 12] and written["replicates"] == 5 and written["y"] == [13, 585]
    assert "exists already" in cli(*simulation, "--adhesion", 0.1).stderr
    options = ["--spacing", 26, "--edges", "reservoir", "--model", "A", "--no-proliferation", "--simulations", 3000]
    answer = json.loads(cli("scratch", "fit", "c.csv", *options, "--seed", 1, "--json").stdout)
    assert set(answer["parameters"]) == {"motility", "diffusivity", "adhesion", "contact_factor"}
    assert answer["parameters"]["diffusivity"]["median"] == pytest.approx(5 * 26**2 / 4, rel=0.35)


def test_the_pc3_wells_fit_as_published_and_the_misfit_is_named(cli, public_data):
    files = sorted((public_data / "pc3_scratch").glob("*.csv"))
    options = ["--spacing", 24, "--model", "B", "--simulations", 8000, "--seed", 1, "--json"]
    answer = json.loads(cli("scratch", "fit", *files, *options).stdout)
    # The model misses these data, so no one value is right. An independent fit of it gave 80 to 140 µm²/h.
    diffusivity = answer["parameters"]["diffusivity"]
    assert 30 < diffusivity["q05"] < 140 and 80 < diffusivity["q95"] < 200
    assert answer["parameters"]["proliferation"]["median"] == pytest.approx(0.044, abs=0.003)
    assert not answer["fit_check"]["passed"] and "inside the wound" in answer["warnings"][0]
