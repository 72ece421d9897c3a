"""What holds of both estimators, and the command line."""

import json

import pandas as pd
import pytest
from scipy import stats

from cellmig import Assay, InputError, fit_scratch

QUICK = {"spacing": 26, "model": "B", "proliferation": False, "simulations": 3000, "seed": 1}
either = pytest.mark.parametrize("error_free", [False, True])


@either
def test_workers_and_the_order_of_rows_change_nothing(positions, error_free):
    cells = positions().drop(columns="track")
    one = fit_scratch(cells, **QUICK, error_free=error_free, workers=1)
    many = fit_scratch(cells.sample(frac=1, random_state=1), **QUICK, error_free=error_free, workers=3)
    assert one.to_dict() == many.to_dict()
    assert one.to_dict()["simulations"] == 3000


@either
def test_a_truth_beyond_the_prior_is_flagged_and_no_draw_leaves_it(positions, error_free):
    priors = {"adhesion": stats.uniform(0.1, 0.5), "motility": stats.uniform(1, 1)}
    fit = fit_scratch(positions(adhesion=-0.3), **QUICK, error_free=error_free, priors=priors)
    assert fit.draws()["adhesion"].between(0.1, 0.6).all() and fit.draws()["motility"].between(1, 2).all()
    assert any("motility sits at its upper limit of 2" in warning for warning in fit.warnings)
    assert any("adhesion sits at its lower limit of 0.1" in warning for warning in fit.warnings)


@either
def test_counts_per_column_give_motility_and_proliferation(positions, near, error_free):
    cells = positions(Assay.ideal(columns=40, rows=60, replicates=3), adhesion=0, proliferation=0.05)
    bins = pd.Categorical(cells["x"] // 52 * 52 + 26, pd.RangeIndex(26, 1040, 52).astype(float))
    counts = cells.assign(x=bins).groupby(["replicate", "time", "x"], observed=False).size().reset_index(name="count")
    options = QUICK | {"proliferation": True, "simulations": 4000, "error_free": error_free}
    fit = fit_scratch(counts.astype({"x": float}), **options, field=(1040, 1560))
    assert near(fit, "motility", 4, sd=2) and near(fit, "proliferation", 0.05, sd=0.01 if error_free else 0.015)
    assert not fit.to_dict()["adheres"]


@either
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
        ({"edges": "open"}, "edges"),
    ],
)
def test_impossible_fits_are_refused(positions, changes, message, error_free):
    with pytest.raises(InputError, match=message):
        fit_scratch(positions(), **QUICK | changes, error_free=error_free)


def test_the_command_line_simulates_and_fits(cli, tmp_path):
    simulation = ["scratch", "simulate", "--assay", "realisable", "--model", "A", "--motility", 5, "--out", "c.csv"]
    assert cli(*simulation, "--adhesion", 0.5).returncode == 2
    assert not list(tmp_path.iterdir())
    written = json.loads(cli(*simulation, "--adhesion", 0.1, "--seed", 1, "--json").stdout)
    assert written["times"] == [0, 4, 8, 12] and written["replicates"] == 5 and written["y"] == [13, 585]
    assert "exists already" in cli(*simulation, "--adhesion", 0.1).stderr
    options = ["--spacing", 26, "--edges", "reservoir", "--model", "A", "--no-proliferation", "--simulations", 3000]
    for assumptions, wells in (([], 5), (["--error-free"], 0)):
        answer = json.loads(cli("scratch", "fit", "c.csv", *options, *assumptions, "--seed", 1, "--json").stdout)
        assert set(answer["parameters"]) == {"motility", "diffusivity", "adhesion", "contact_factor"}
        assert answer["parameters"]["diffusivity"]["median"] == pytest.approx(5 * 26**2 / 4, rel=0.35)
        assert len(answer["wells"]) == wells
