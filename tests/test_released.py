"""Results that cellmig 0.1.0 saved, from simulated data. Never write the files in released/ afresh."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cellmig
from cellmig.report import write_report
from cellmig.result import to_json

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(params=["scratch", "spheroid", "plan"])
def folder(request):
    return RELEASED / request.param


def missing_rows(then, now):
    """The rows of one summary whose numbers no row of another gives, in the same columns and for the same quantity."""
    numbers = then.select_dtypes("number").columns
    same = np.isclose(then[numbers].to_numpy(float)[:, None], now[numbers].to_numpy(float), rtol=1e-9, equal_nan=True)
    found = same.all(axis=2)
    if "quantity" in then:
        found &= then["quantity"].to_numpy()[:, None] == now["quantity"].to_numpy()
    return then[~found.any(axis=1)]


def test_it_loads_whole(folder):
    result = cellmig.load(folder / "result.nc")
    with xr.open_datatree(folder / "result.nc", engine="h5netcdf") as saved:
        details = json.loads(saved.attrs["details"])
        for name, group in saved.children.items():
            for variable, values in group.data_vars.items():
                np.testing.assert_array_equal(result.tree[name][variable], values)
    assert result.details["seed"] == details["seed"]
    assert result.warnings == details["warnings"]
    assert result.versions["cellmig"] == "0.1.0"
    assert json.loads(to_json(result.to_dict()))["seed"] == details["seed"]


def test_its_report_gives_the_numbers_that_it_gave_and_opens_again(folder, tmp_path):
    page = write_report(cellmig.load(folder / "result.nc"), tmp_path)
    then, now = pd.read_csv(folder / "summary.csv"), pd.read_csv(tmp_path / "summary.csv")
    assert missing_rows(then, now).to_dict("records") == []
    assert missing_rows(then, cellmig.load(tmp_path / "result.nc").summary()).to_dict("records") == []
    assert page.read_text("utf-8").count("<figure") == len(list(tmp_path.glob("*.svg"))) > 0


def test_a_changed_number_would_be_seen():
    then = pd.read_csv(RELEASED / "scratch" / "summary.csv")
    changed = then.assign(q95=then["q95"].mask(then.index == 3, then["q95"] * 1.000001))
    assert missing_rows(then, changed).index.tolist() == [3]


def test_the_scratch_fit_serves_as_a_pilot(cli):
    pilot = RELEASED / "scratch" / "result.nc"
    done = cli("scratch", "design", "--pilot-fit", pilot, "--rows", 10, "--replicates", 2, "--seed", 1, "--json")
    assert done.returncode == 0, done.stderr
    (design,) = json.loads(done.stdout)["designs"]
    # Two small wells add a little to the pilot, whose 90% interval is 304 to 438 µm²/h. Alone, they would say far less.
    assert 0.5 < design["expected_sd"]["diffusivity"] / ((438 - 304) / 3.29) < 1.1
