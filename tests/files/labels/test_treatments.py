"""Groups, doses, blocks and fields, from columns, names and plate maps."""

import numpy as np
import pytest

from cellmig import InputError, read_positions, read_sizes, read_wounds


def wells(headings, *rows):
    """A tidy table of wounds, with two readings for each row of labels."""
    return f"{headings},time,width" + "".join(f"\n{row},{time},500" for row in rows for time in (0, 1))


def design(table, *columns):
    return table.drop_duplicates(table.columns[0])[list(columns)].astype(object).fillna("none").to_numpy().tolist()


@pytest.mark.parametrize(
    ("content", "doses", "unit"),
    [
        (wells("replicate,dose", "a,0", "b,0.01", "c,1"), [0, 0.01, 1], None),
        (wells("replicate,dose", "a,DMSO", "b,10 nM", "c,1 µM"), [0, 0.01, 1], "µM"),
        (wells("replicate,dose", "a,0", "b,10nM", "c,1000 nM"), [0, 10, 1000], "nM"),
        (wells("replicate,Conc (uM)", "a,vehicle", "b,10 nM", "c,1"), [0, 0.01, 1], "µM"),
        (wells("replicate,Erlotinib (nM)", "1,0", "1,3", "1,30"), [0, 3, 30], "nM"),
        (wells("replicate,dose,unit", "a,0,nM", "b,10,nM", "c,1,mM"), [0, 0.01, 1000], "µM"),
        (wells("replicate,dose", "a,0", 'b,"0,5"', 'c,"2,5"'), [0, 0.5, 2.5], None),
        (wells("replicate,group", "a,untreated", "b,drug 500 ng/mL", "c,drug 2 ug/ml"), [0, 0.5, 2], "µg/mL"),
        (wells("replicate,group", "a,0.1% DMSO", "b,10 nM", "c,1 µM"), [0, 0.01, 1], "µM"),
        (wells("replicate", "DMSO_rep1", "x_0p5uM_rep1", "x_2uM_rep1"), [0, 0.5, 2], "µM"),
        (wells("replicate", "DMSO (A1)", "1 nM (A2)", "3 nM (A3)"), [0, 1, 3], "nM"),
        (wells("replicate", "A1_DMSO", "A2_1nM", "A3_3nM"), [0, 1, 3], "nM"),
        ("Width (um)\nHours,DMSO,10 nM,1 µM\n0,5,5,5", [0, 0.01, 1], "µM"),
    ],
)
def test_doses_come_out_on_one_scale(save, content, doses, unit):
    wounds = read_wounds(save(content))
    assert design(wounds, "dose") == [[dose] for dose in doses]
    assert wounds.attrs["units"].get("dose") == unit


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        (["DMSO", "untreated", "1 nM", "3 nM"], [["DMSO", 0], ["untreated", "none"], ["1 nM", 1], ["3 nM", 3]]),
        (["ctrl", "pos ctrl", "1 nM", "3 nM"], [["ctrl", 0], ["pos ctrl", "none"], ["1 nM", 1], ["3 nM", 3]]),
        (["A DMSO", "A 1 nM", "A 3 nM", "B DMSO", "B 1 nM"], [["A", 0], ["A", 1], ["A", 3], ["B", 0], ["B", 1]]),
        (
            ["DMSO", "p 1 nM", "p 3 nM", "q 5 ng/mL", "p 1 nM + q 5 ng/mL"],
            [["DMSO", 0], ["p", 1], ["p", 3], ["q", 5], ["p 1 nM + q 5 ng/mL", "none"]],
        ),
    ],
)
def test_each_series_has_its_own_control_where_that_is_plain(save, groups, expected):
    wounds = read_wounds(save(wells("replicate,group", *(f"w{i},{group}" for i, group in enumerate(groups)))))
    assert design(wounds, "group", "dose") == expected


@pytest.mark.parametrize("groups", [["ctrl", "TGF 10 ng/mL"], ["ctrl", "50 nm beads", "100 nm beads"]])
def test_a_name_with_a_number_is_not_always_a_dose_series(save, groups):
    wounds = read_wounds(save(wells("replicate,group", *(f"w{i},{group}" for i, group in enumerate(groups)))))
    assert list(wounds) == ["replicate", "time", "width", "group"]
    assert wounds["group"].unique().tolist() == groups


def test_numbers_that_may_be_doses_are_not_taken_for_replicates(save):
    assert "group" not in read_wounds(save(wells("replicate", "ctrl_0", "drug_1", "drug_10")))


def test_cell_lines_are_never_pooled(save):
    rows = [f"{line}{dose},{line},{dose}" for line in "PQ" for dose in (0, 5)]
    assert design(read_wounds(save(wells("replicate,Cell line,dose", *rows))), "group", "dose") == [
        ["P", 0],
        ["P", 5],
        ["Q", 0],
        ["Q", 5],
    ]


@pytest.mark.parametrize("heading", ["block", "Plate", "Experiment", "Biological replicate"])
def test_a_name_used_in_two_blocks_is_two_wells(save, heading):
    wounds = read_wounds(save(wells(f"replicate,{heading}", "A1,mon", "A1,tue")))
    assert design(wounds, "replicate", "block") == [["mon-A1", "mon"], ["tue-A1", "tue"]]


@pytest.mark.parametrize(
    ("files", "blocks"),
    [
        ({"mon": ["1,c", "2,d"], "tue": ["1,c", "2,d"]}, ["mon", "tue"]),
        ({"day1": ["1,c", "2,d"], "day2": ["1,c", "2,d"]}, ["day1", "day2"]),
        ({"a/1": ["1,c"], "a/2": ["2,d"], "b/1": ["3,c"], "b/2": ["4,d"]}, ["a", "b"]),
        ({"c": ["1,c", "2,c"], "d": ["1,d", "2,d"]}, []),
    ],
)
def test_files_are_blocks_only_if_each_holds_a_comparison(save, files, blocks):
    wounds = read_wounds([save(wells("replicate,group", *rows), f"{name}.csv") for name, rows in files.items()])
    assert wounds["replicate"].nunique() == 4
    assert list(dict.fromkeys(wounds.get("block", []))) == blocks


@pytest.mark.parametrize(
    ("content", "fields"),
    [
        (wells("replicate,well", "a,B2", "b,B2", "c,B3"), [2, 1]),
        (wells("replicate,well,block", "a,B2,p", "b,B2,p", "c,B2,q"), [2, 1]),
        (wells("replicate,well", "a,B2", "b,B2", "c,", "d,"), [2, 1, 1]),
        (wells("replicate,Site", "B2,1", "B2,2", "B3,1"), [2, 1]),
        (wells("replicate", "B2_s1", "B2_s2", "B3_s1"), [2, 1]),
        ('Width (um)\nHours,"B2, Image 1","B2, Image 2","B3, Image 1"\n0,5,5,5', [2, 1]),
        (wells("replicate,well", "1,B2", "2,B2", "1,B3"), [2, 1]),
        (wells("replicate,well,block", "1,B2,p", "2,B2,q"), [1, 1]),
    ],
)
def test_fields_of_one_well_are_known_as_such(save, content, fields):
    wounds = read_wounds(save(content))
    assert wounds.groupby(wounds.get("well", "replicate"), sort=False)["replicate"].nunique().tolist() == fields


@pytest.mark.parametrize(
    "layout",
    [
        "Well,Treatment\nA1,DMSO\nA2,x 10 nM\nB1,x 1 uM\nB2,other",
        "Well\tDrug\tDose\tNotes\nA01\tDMSO\t0\tok\nA02\tx\t10 nM\t\nB01\tx\t1 uM\tbubble",
        ",1,2\nA,DMSO,10 nM\nB,1 µM,",
        {"Plate": [["Layout"], [None, 1, 2], ["A", "Control", "x 10 nM"], ["B", "x 1 µM", "empty"]]},
    ],
)
def test_a_plate_map_gives_each_well_its_treatment(save, layout):
    paths = [save("time,width\n0,5\n1,4", f"scan_{well}_data.csv") for well in ("A1", "A2", "B1", "C9")]
    wounds = read_wounds(paths, plate_map=save(layout, "map.csv"))
    assert design(wounds, "replicate", "dose") == [["scan_A1_data", 0], ["scan_A2_data", 0.01], ["scan_B1_data", 1]]
    assert any("left out: 'scan_C9_data'" in note for note in wounds.attrs["notes"])


def test_a_plate_map_may_hold_several_plates(save):
    layout = save("Plate,Well,Treatment\np,A1,c\np,A2,d\nq,A1,d\nq,A2,c", "map.csv")
    wounds = read_wounds([save(wells("replicate", "A1", "A2"), f"{plate}.csv") for plate in "pq"], plate_map=layout)
    assert design(wounds, "block", "group") == [["p", "c"], ["p", "d"], ["q", "d"], ["q", "c"]]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("Well,Treatment\nA1,c\nA1,d", "'A1' twice"),
        ("Well,Treatment\nH1,c\nH2,d", "Name the wells alike"),
        ("Well,Treatment,Coating\nA1,c,x\nA2,c,y", "differ in 'Coating'"),
        ("a,b\nc,d", "not a plate map"),
    ],
)
def test_a_plate_map_that_cannot_be_followed_is_refused(save, layout, message):
    with pytest.raises(InputError, match=message):
        read_wounds(save(wells("replicate", "A1", "A2")), plate_map=save(layout, "map.csv"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (wells("replicate,dose", "a,low", "b,high"), "line 2.*'low' is not a dose"),
        (wells("replicate,log dose (uM)", "a,1"), "logarithm"),
        (wells("replicate,dose", "a,-1"), "not a dose"),
        (wells("replicate,dose", "a,10", "b,1 uM"), "Only some of the doses have a unit"),
        (wells("replicate,dose", "a,1 ng/mL", "b,1 uM"), "one scale"),
        (wells("replicate,dose", 'a,"1,000 nM"'), "not a dose"),
        ("replicate,dose,time,width\na,0,0,5\na,3,1,5", "changes with time"),
        (wells("replicate,MEKi (nM),PI3Ki (nM)", "a,0,1", "b,1,0"), "could be the dose"),
    ],
)
def test_doubtful_doses_are_refused(save, content, message):
    with pytest.raises(InputError, match=message):
        read_wounds(save(content))


def test_names_and_options_give_cells_a_design_too(save):
    paths = [save("1.5,2", f"{day}_{dose}_A1_0h.csv") for day in ("mon", "tue") for dose in ("0", "5")]
    expected = [["mon", 0], ["mon", 5], ["tue", 0], ["tue", 5]]
    assert design(read_positions(paths, name_pattern="{block}_{dose}_{well}_{time}"), "block", "dose") == expected
    given = read_positions(paths, file_blocks=["mon", "mon", "tue", "tue"], file_doses=[0, 5, 0, 5])
    assert design(given, "block", "dose") == expected


def test_experiments_that_number_their_spheroids_afresh_at_each_dose_read_together(save):
    text = "day;drug concentration (uM);spheroIndex;Wells;multiple;Equivalent Diameter (pix)\n"
    text += "0;0;1;705;False;50,5\n0;0,1;1;705;False;50\n2;0;1;3;False;80\n"
    text += "2;0,1;1;4;True;30\n2;0,1;1;4;True;40\n2;0,1;1;4;True;50\n"  # 3³ + 4³ + 5³ = 6³
    sizes = read_sizes([save(text, f"exp{number}.csv") for number in (1, 2)], pixel_size=2)
    assert design(sizes, "block", "dose") == [["exp1", 0], ["exp1", 0.1], ["exp2", 0], ["exp2", 0.1]]
    np.testing.assert_allclose(sizes["radius"], [50.5, 50, 80, 60] * 2)


def test_a_concentration_measured_in_each_cell_is_no_dose(save):
    cells = read_positions(save("Well,Hours,X,Y,Concentration\n" + "".join(f"A1,0,{i},5,0.{i}\n" for i in range(1, 9))))
    assert (cells["replicate"].nunique(), "dose" in cells) == (1, False)


def test_wells_with_one_replicate_number_are_still_separate_wells(save):
    sizes = read_sizes(save("Well,Replicate,Day,Radius (um)\nA1,1,0,5\nA2,1,0,5\nA1,2,0,5"))
    assert (sizes["spheroid"].tolist(), "well" in sizes) == (["A1-1", "A2-1", "A1-2"], False)
