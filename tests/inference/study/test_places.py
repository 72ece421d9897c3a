import pandas as pd
import pytest

from cellmig.errors import InputError
from cellmig.inference.study import check_control, layout
from cellmig.inference.study.places import arrange


def places(**columns):
    return layout(pd.DataFrame(columns).rename_axis("replicate").reset_index(), "replicate")


def arranged(control=None, **columns):
    found = places(**columns)
    return arrange(list(found.values()), check_control(control, found))


@pytest.mark.parametrize("control", [1, "1", 1.0, "1.0"])
@pytest.mark.parametrize("groups", [[1, 2], [1.0, 2.0], ["1", "2"]])
def test_a_numbered_control_matches_however_it_is_typed(control, groups):
    assert arranged(control, group=groups).controls == {"2": "1"}


@pytest.mark.parametrize("control", [None, 0, "0.0"])
def test_each_series_has_its_own_control(control):
    found = arranged(control, group=["WT", "WT", "KO", "KO"], dose=[0, 2.5, 2.5, 0])
    assert found.controls == {"WT 2.5": "WT 0", "KO 2.5": "KO 0"}
    assert found.series["KO"] == {"KO 0": 0, "KO 2.5": 2.5}


def test_naming_a_series_also_compares_the_undosed_lines():
    found = arranged("WT", group=["WT", "WT", "KO", "KO"], dose=[0, 1, 0, 1])
    assert found.controls == {"WT 1": "WT 0", "KO 0": "WT 0", "KO 1": "KO 0"}


@pytest.mark.parametrize(("control", "dose"), [(None, 0), ("DMSO", 0), ("DMSO", None)])
def test_drugs_may_share_a_vehicle(control, dose):
    found = arranged(control, group=["DMSO", "a", "a", "b", "b"], dose=[dose, 1, 2, 1, 2])
    assert set(found.controls.values()) == {"DMSO"} and len(found.controls) == 4
    assert found.series["b"] == {"DMSO": 0, "b 1": 1, "b 2": 2}


def test_groups_of_one_dose_each_are_one_series():
    found = arranged(group=["none", "low", "high"], dose=[0, 1, 10])
    assert found == ({"low": "none", "high": "none"}, {"all": {"none": 0, "low": 1, "high": 10}})


def test_a_word_marks_the_control_of_each_line():
    found = arranged("UT", group=["M1 UT", "M1 A/E", "M10 UT", "M10 E", "M1 KO_UT", "M1 KO_E"])
    assert found.controls == {"M1 A/E": "M1 UT", "M10 E": "M10 UT", "M1 KO_E": "M1 KO_UT"}


def test_one_line_s_control_is_not_the_control_of_another_line_s_treatments():
    found = arranged("WT DMSO", group=["WT DMSO", "WT drug", "KO DMSO", "KO drug", "other"])
    assert found.controls == {"WT drug": "WT DMSO", "KO DMSO": "WT DMSO", "KO drug": "KO DMSO", "other": "WT DMSO"}


@pytest.mark.parametrize(
    ("control", "columns", "message"),
    [
        ("a", {"time": [0, 1]}, "needs a column named group"),
        ("c", {"group": ["a", "b"]}, "The groups are: a, b"),
        ("a", {"group": ["a", "a"]}, "only group"),
        (None, {"dose": [0, -1]}, "0 or more"),
        (None, {"dose": [0, "high"]}, "A dose is a number"),
        (None, {"block": ["Monday", None]}, "has no block"),
    ],
)
def test_a_layout_that_makes_no_sense_is_refused(control, columns, message):
    with pytest.raises(InputError, match=message):
        arranged(control, **columns)


def test_a_unit_has_one_place():
    with pytest.raises(InputError, match="A1 is in two blocks"):
        layout(pd.DataFrame({"replicate": ["A1", "A1"], "block": [1, 2]}), "replicate")


def test_a_table_without_groups_is_one_group():
    assert [place.label for place in places(time=[0, 0]).values()] == ["all", "all"]
