import json
from pathlib import Path

import pytest


def test_scratch_read_reports_the_cells_and_suggests_their_spacing(cli):
    grid = "".join(f"{1000 + 10 * i},{10 * j}\n" for i in range(30) for j in range(20))
    names = ["A1_0h.csv", "A1_12h.csv", "B1_0h.csv"]
    for name in names:
        Path(name).write_text(grid)
    facts = json.loads(cli("scratch", "read", *names, "--pixel-size", 2, "--json").stdout)
    expected = {"cells": 1800, "replicates": 2, "times": [0, 12], "x": [2000, 2580], "y": [0, 380]}
    assert {name: facts[name] for name in expected} == expected
    assert facts["suggested_spacing"] == pytest.approx(20, rel=0.05)


def test_read_shows_a_file_in_its_own_units_and_fit_asks(cli):
    Path("spots.csv").write_text("frame,x,y\n1,5,6\n2,7,8\n")
    shown = cli("scratch", "read", "spots.csv")
    assert shown.returncode == 0
    assert "(1, 2), in frames" in shown.stdout
    assert "x: 5 to 7, in the file's own unit" in shown.stdout
    assert "--pixel-size" in shown.stderr
    refused = cli("scratch", "fit", "spots.csv", "--spacing", 20, "--json")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "--frame-interval" in refused.stderr


def test_fit_refuses_a_few_cells_tracked_by_hand(cli):
    Path("hand.csv").write_text("Track n°,Slice n°,X,Y\n1,1,5,6\n1,2,7,8\n", "utf-8")
    refused = cli("scratch", "fit", "hand.csv", "--spacing", 20, "--pixel-size", 1, "--frame-interval", "1h")
    assert refused.returncode == 2
    assert "tracked subset" in refused.stderr


def test_spheroid_read_takes_the_options(cli):
    Path("s.csv").write_text("Line,Seeded,Hours,D\na,1,0,2\na,1,0,4\nb,1,0,9\na,2,48,6\na,3,48,9\n")
    options = "--select Line=a --select Seeded=1,2 --column group=Seeded --column size=D --measure diameter"
    read = cli("spheroid", "read", "s.csv", *options.split(), "--size-unit", "mm", "--number-by-order", "--json")
    facts = json.loads(read.stdout)
    expected = {"spheroids": 3, "readings": 3, "time": [0, 2], "radius": [1000, 3000], "groups": ["1", "2"]}
    assert {name: facts[name] for name in expected} == expected


@pytest.mark.parametrize("command", [["scratch", "fit", "--spacing", "20"], ["spheroid", "fit"]])
def test_an_earlier_result_is_noticed_before_any_file_is_read(cli, command):
    Path("out").mkdir()
    Path("out/summary.csv").write_text("earlier")
    refused = cli(*command, "absent.csv", "--out", "out")
    assert refused.returncode == 2
    assert "--overwrite" in refused.stderr
    assert Path("out/summary.csv").read_text() == "earlier"


def test_wound_read_reports_widths_and_the_design(cli):
    Path("map.csv").write_text("Well,Treatment\nA1,DMSO\nA2,10 nM\nA3,1 uM\n")
    Path("w.csv").write_text("Area (px)\nHours,A1,A2,A3\n0,4000,4000,3000\n6,500,1000,2000\n")
    read = cli(
        "wound", "read", "w.csv", "--pixel-size", 2, "--image-height", "10px", "--plate-map", "map.csv", "--json"
    )
    facts = json.loads(read.stdout)
    expected = {
        "wells": 3,
        "readings": 6,
        "time": [0, 6],
        "value": [100, 800],
        "measure": "width",
        "doses": [0, 0.01, 1],
    }
    assert {name: facts[name] for name in expected} == expected


@pytest.mark.parametrize("options", ["--column group=line --column Group=dose", "--time-unit h --time-unit=min"])
def test_an_option_given_twice_is_refused(cli, options):
    refused = cli("spheroid", "read", "s.csv", *options.split())
    assert refused.returncode == 2
    assert "is given twice" in refused.stderr
