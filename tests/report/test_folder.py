"""The report's files, from a made-up result, so that no fit has to run."""

import errno
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from defusedxml import ElementTree

from cellmig import InputError
from cellmig.plots.style import Captioned, literal, panels
from cellmig.report import check_folder, write_report
from cellmig.result import Result

NAME = "=<script>$x^$ 球\x07"


class MadeUp(Result):
    kind = "spheroid fit"

    def summary(self):
        return pd.DataFrame({"spheroid": [NAME], "q05": [-0.012345], "median": [1234.5], "q95": [np.inf]})

    def verdict(self):
        return [f"{NAME} grows."]

    def methods(self):
        return f"{NAME} was fitted."

    def to_dict(self):
        return {}


def made_up(*figures):
    posterior = xr.Dataset({"rate": ("draw", [1.0, 2.0])})
    return MadeUp.build(
        {"posterior": posterior}, {"seed": 4321, "warnings": [NAME], "notes": [NAME], "figures": figures}
    )


@pytest.fixture(autouse=True)
def _figures(monkeypatch):
    def draw(result):
        figure, axes = panels()
        axes[0, 0].set_title(literal(NAME))
        return [Captioned(name, NAME, NAME, figure) for name in result.details["figures"]]

    monkeypatch.setattr("cellmig.plots.spheroid.report_figures", draw)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_names_stay_text_everywhere(tmp_path):
    result = made_up("data")
    page = write_report(result, tmp_path / "new" / "out").read_text("utf-8")
    folder = tmp_path / "new" / "out"
    assert set(contents(folder)) == {"report.html", "summary.csv", "result.nc", "data.svg"}
    for html in (page, result._repr_html_()):
        assert "<script" not in html
        assert "=&lt;script&gt;$x^$ 球" in html
        assert all(f">{number}<" in html for number in ("−0.0123 to ∞", "1,234"))
    assert "seed was 4321" in page
    assert "=<script>$x^$ 球" in ElementTree.parse(folder / "data.svg").getroot().itertext()
    assert pd.read_csv(folder / "summary.csv").iloc[0].tolist() == ["'" + NAME, -0.012345, 1234.5, np.inf]


def test_overwriting_replaces_the_earlier_report_and_nothing_else(tmp_path):
    (tmp_path / "data.svg").write_text("the user's own")
    write_report(made_up("data", "old"), tmp_path)
    (tmp_path / "kept.svg").write_bytes((tmp_path / "old.svg").read_bytes())
    before = contents(tmp_path)
    with pytest.raises(InputError, match="--overwrite"):
        write_report(made_up("data"), tmp_path)
    assert contents(tmp_path) == before
    write_report(made_up("data", "new"), tmp_path, overwrite=True)
    assert {file.stem for file in tmp_path.glob("*.svg")} == {"data", "data-2", "new", "kept"}
    assert (tmp_path / "data.svg").read_text() == "the user's own"


@pytest.mark.parametrize(("fault", "seen"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, InputError)])
def test_a_failure_in_the_last_file_changes_nothing(tmp_path, monkeypatch, fault, seen):
    write_report(made_up("old"), tmp_path)
    before = contents(tmp_path)

    def fail(*arguments):
        raise fault

    monkeypatch.setattr(MadeUp, "save", fail)
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(seen):
            write_report(made_up("new"), folder, overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("folder", ["file", "file/below"])
def test_a_file_is_no_folder(tmp_path, folder):
    (tmp_path / "file").touch()
    with pytest.raises(InputError):
        check_folder(tmp_path / folder, overwrite=True)


@pytest.mark.parametrize("locked", ["summary.csv", "report.html", "old.svg"])
def test_a_file_that_is_open_in_excel_leaves_the_earlier_report_whole(tmp_path, monkeypatch, locked):
    write_report(made_up("data", "old"), tmp_path)
    before = contents(tmp_path)

    def refusing(act):
        def attempt(*paths, **options):
            if tmp_path / locked in map(Path, paths):
                raise PermissionError(errno.EACCES, "Access is denied", str(paths[-1]))
            return act(*paths, **options)

        return attempt

    for name in ("replace", "rename", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    with pytest.raises(InputError, match=f"{locked}. If it is open in another program, close it"):
        write_report(made_up("data", "new"), tmp_path, overwrite=True)
    assert contents(tmp_path) == before
