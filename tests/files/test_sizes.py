from datetime import datetime

import numpy as np
import pytest

from cellmig import InputError, read_sizes

# Each holds radii of 100 and 200 µm at days 0 and 2; 31415.93 is π × 100², and 4188790 is 4π/3 × 100³.
INCUCYTE = "Vessel Name: 12\nMetric: Largest Brightfield Object Area (µm²)\nPassage: 1\n\n"
TOLD = {"measure": "radius", "size_unit": "um"}
ONE_SPHEROID = {
    "tidy radius": ("spheroid,time,radius\ns,0,100\ns,2,200", {}),
    "tidy diameter": ("time,diameter\n0,200\n2,400", {}),
    "tidy area": ("spheroid,time,area\ns,0,31415.93\ns,2,125663.7", {}),
    "tidy volume": ("spheroid,time,volume\ns,0,4188790\ns,2,3.351032e7", {}),
    "mm and hours": ("ID,Time (h),Mean diameter (mm),Viability\ns,0,.2,9\ns,48,.4,9", {}),
    "scaled unit": ("Day,Volume (×10⁶ µm³)\n0,4.18879\n2,33.51032", {}),
    "nanolitres": ("Days after seeding,Vol [nL]\n0,4.18879\n2,33.51032", {}),
    "a column of units": ("spheroid,time,radius,unit\ns,0,.1,mm\ns,2,.2,mm", {}),
    "told its units": ("t,V\n0,4.18879\n48,33.51032", {"size_unit": "1e-3 mm3", "time_unit": "h"}),
    "pixels and frames": ("Slice,Area\n0,7853.982\n4,31415.93", {"pixel_size": 2, "frame_interval": "12h"}),
    "ln": ("day,ln(radius)\n0,4.60517019\n2,5.29831737", {"size_unit": "um"}),
    "log10": ("day,log10(Radius (mm))\n0,-1\n2,-0.69897", {}),
    "log in the unit": ("day,Radius (log10 mm)\n0,-1\n2,-0.69897", {"size_unit": "mm"}),
    "told its base": ("A note of some length\n\nday LOGradius\n 0 2\n 2 2.30103", {"logarithm": 10, "size_unit": "um"}),
    "a class of size": ("spheroid,time,size,radius\ns,0,small,100\ns,2,large,200", {}),
    "means and errors": ("Day,Mean radius (um),SD radius (um)\n0,100,3\n2,200,4", {}),
    "another measure": ("time,radius,area\n0,1,31415.93\n2,1,125663.7", {"measure": "area"}),
    "no headings": ("0,100\n2,200", TOLD | {"columns": {"time": "1", "size": "2"}, "time_unit": "d"}),
    "days as words": ("time,radius\nDay 0,100\nDay 2,200", {}),
    "ISO dates": ("Date,Radius (um)\n2024-02-28,100\n2024-03-01,200", {}),
    "dotted dates": ("Date;Radius (um)\n01.03.2024 09:00;100\n03.03.2024 09:00;200", {}),
    "day first": ("Date,Radius (um)\n11/03/2024,100\n13/03/2024,200", {}),
    "month first": ("Date,Radius (um)\n3/11/24 1:00 PM,100\n3/13/24 1:00 PM,200", {}),
    "told the order": ("Date,Radius (um)\n01/03/2024,100\n03/03/2024,200", {"date_order": "dmy"}),
    "named months": ('Date,Radius (um)\n28-Feb-24,100\n"March 1, 2024",200', {}),
    "serial dates": ("Date,Radius (um)\n45361,100\n45363,200", {}),
    "date and clock": ("Date,Time,Radius (um)\n2024-03-01,14:30,100\n2024-03-03,14:30,200", {}),
    "workbook": ({"S": [["Date", "Radius (µm)"], [datetime(2024, 3, 1), 100], [datetime(2024, 3, 3), "200,0"]]}, {}),
    "selected": ("line,day,radius\na,0,100\nb,0,1\nA,2,200", {"select": {"Line": "a"}, "size_unit": "um"}),
    "IncuCyte": (INCUCYTE + "Date Time\tElapsed\t: B2\t: B2 (Std Err)\n오후\t0\t31415,93\t1\n?\t48\t125663,7\t1", {}),
    "IncuCyte plate maps": (
        INCUCYTE + "Time Stamp:\t1/1/24\tElapsed:\t0\thours\n\t1\t2\nB\t\t31415.93\n\nStd Err Img\n\t1\t2\nB\t\t5\n\n"
        "Time Stamp:\t3/1/24\tElapsed:\t48\thours\n\t1\t2\nB\t\t125663.7\n",
        {},
    ),
}


@pytest.mark.parametrize("name", ONE_SPHEROID)
def test_every_table_gives_the_same_curve(save, name):
    content, options = ONE_SPHEROID[name]
    sizes = read_sizes(save(content), **options)
    np.testing.assert_allclose(sizes[["time", "radius"]], [[0, 100], [2, 200]], rtol=1e-6)
    assert sizes["spheroid"].nunique() == 1
    assert "unknown_units" not in sizes.attrs


@pytest.mark.parametrize(
    ("content", "options", "names"),
    [
        ("Day,A,B,Mean,SD\n0,1,3,2,1\n2,2,4,3,1", TOLD, ["A", "B"]),
        ("Day,A,B,Notes\n0,1,3,fed\n2,2,4,", TOLD, ["A", "B"]),
        ("Day,Control radius,Drug radius\n0,1,3\n2,2,4", TOLD, ["Control radius", "Drug radius"]),
        ("Day,P,Q,R\n0,1,,3\n2,2,,4", TOLD, ["P", "R"]),
        ("Day,1,2\n0,1,3\n2,2,4", TOLD, ["1", "2"]),
        ("Day,Spheroid D,1% DMSO\n0,1,3\n2,2,4", TOLD, ["Spheroid D", "1% DMSO"]),
        ("Day,Radius 1 (µm),Radius 2 (µm)\n0,1,3\n2,2,4", {}, ["Radius 1", "Radius 2"]),
        ("Radius (µm)\nDay,drug,drug\n0,1,3\n1,,\n2,2,4", {}, ["drug-1", "drug-2"]),
        ("Well,Day 0,Day 2\nA,1,2\nB,3,4", TOLD, ["A", "B"]),
        (",0h,48h\nA,1,2\nB,3,4", TOLD, ["A", "B"]),
        ("Name,0,2\nA,1,2\nB,3,4", TOLD | {"time_unit": "d"}, ["A", "B"]),
        ("Spheroid,radius_day0,radius_day2\nA,1,2\nB,3,4", {"size_unit": "um"}, ["A", "B"]),
        ("Spheroid,2024-03-01,2024-03-03\nA,1,2\nB,3,4", TOLD, ["A", "B"]),
        ("time,radius\n0,1\n0,3\n2,2\n2,4", {"number_by_order": True}, ["1", "2"]),
        ("group,time,radius\nc,0,1\nc,2,2\nd,0,3\nd,2,4", {}, ["c", "d"]),
        ("spheroid,line,time,radius\n1,a,0,1\n1,b,0,3\n1,a,2,2\n1,b,2,4", {}, ["a-1", "b-1"]),
        ("Day,Control,Treatment\n0,1,3\n2,2,4", TOLD, ["Control", "Treatment"]),
        ("group,time,radius\nc,0,.5\nc,0,1.5\nc,0,0\nc,2,2\nd,0,3\nd,2,4", {"average": True}, ["c", "d"]),
        ("spheroid,group,time,radius\n1,c,0,1\n1,c,2,2\n1,d,0,3\n1,d,2,4", {}, ["c-1", "d-1"]),
        (" ,Label,Radius\n1,A_day0.tif,1\n2,B_day0.tif,3\n3,A_day2.tif,2\n4,B_day2.tif,4", TOLD, ["A", "B"]),
        ({f"Day {t}": [["Well", "Radius"], ["A", r], ["B", r + 2]] for t, r in [(0, 1), (2, 2)]}, TOLD, ["A", "B"]),
        ({n: [["time", "radius"], [0, r], [2, r + 1]] for n, r in [("A", 1), ("B", 3)]}, {}, ["A", "B"]),
    ],
)
def test_every_layout_gives_the_same_two_spheroids(save, content, options, names):
    sizes = read_sizes(save(content, "t.csv"), **options)
    curves = {name: rows[["time", "radius"]].to_numpy().tolist() for name, rows in sizes.groupby("spheroid")}
    assert curves == {names[0]: [[0, 1], [2, 2]], names[1]: [[0, 3], [2, 4]]}
    assert "unknown_units" not in sizes.attrs


def test_a_failed_size_loses_no_other(save):
    sizes = read_sizes(save("spheroid,time,volume\na,0,4188790\nb,0,0\nc,0,-4188790\nd,0,n/a\na,1,NaN\nb,1,"))
    np.testing.assert_allclose(sizes["radius"], [100, 0, -100, np.nan], rtol=1e-6)
    assert any("missing at times '1'" in note for note in sizes.attrs["notes"])


def test_wells_are_put_in_groups_by_name(save):
    path = save("Radius (um)\nDay,B2,B3,C2,D2\n0,1,2,3,4")
    sizes = read_sizes(path, groups={"control": "b*", "drug": ["C2"]})
    assert sizes[["spheroid", "group"]].to_numpy().tolist() == [["B2", "control"], ["B3", "control"], ["C2", "drug"]]
    assert any("left out: 'D2'" in note for note in sizes.attrs["notes"])
    for groups, message in [({"a": "B*", "b": "*2"}, "'B2' in two groups"), ({"a": "E*"}, "fits none of 'B2'")]:
        with pytest.raises(InputError, match=message):
            read_sizes(path, groups=groups)


def test_one_repeated_time_is_not_many_spheroids(save):
    assert read_sizes(save("time,radius\n0,1\n1,2\n1,2.1\n2,3"))["time"].tolist() == [0, 1, 1, 2]


def test_units_that_are_not_stated_are_not_guessed(save):
    sizes = read_sizes(save("t,R\n0,1\n48,2"))
    assert sizes[["time (unit unknown)", "radius (unit unknown)"]].to_numpy().tolist() == [[0, 1], [48, 2]]
    assert "--size-unit" in sizes.attrs["unknown_units"]
    assert "--time-unit" in sizes.attrs["unknown_units"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Metric: Phase Area Confluence (%)\n\nDate Time\tElapsed\tB2\n1\t0\t7", TOLD, "Confluence.*not a size"),
        ("Metric: Total Integrated Intensity (GCU x µm²/Image)\n\nElapsed\tB2\n0\t7", {}, "Intensity.*not a size"),
        ("Metric: Wound Width (µm)\n\nElapsed\tB2\n0\t7", {}, "Wound Width.*not a size"),
        ("spheroid,time,viability\na,0,7", {}, "viability.*not a size"),
        ("time,Area (% of day 0)\n0,100\n1,120", {}, "not a size"),
        ("spheroid,time,weight\na,0,7", {}, "no radius.*'weight'"),
        (" \tArea\tMean\tMin\n1\t80\t255\t255\n2\t90\t255\t255\n3\t9\t255\t255", {}, "no time"),
        ("Day,A,B\n0,1,2", {}, "--measure"),
        ("day,log volume\n0,1", {}, "--logarithm"),
        ("id,day,Inner area,Outer area\n1,0,1,2", {}, "--column size"),
        ("time,radius\n0,1\n0,2\n1,2\n1,3", {}, "--number-by-order"),
        ("time,radius\n0,1\n0,2\n0,2", {}, "--number-by-order"),
        ("spheroid,kind,time,radius\n1,a,0,1\n1,b,0,2\n1,a,1,2\n1,b,1,3", {}, "--column group"),
        ("time,radius\n0,1\n0,2\n1,2", {"number_by_order": True}, "2 at time 0 and 1 at time 1"),
        ("Date,radius\n01/03/2024,1\n03/03/2024,2", {}, "line 2.*--date-order"),
        ("Date,radius\n13/03/2024,1\n03/14/2024,2", {}, "line 3.*not a date"),
        ("Day,Time,radius\n1,09:00,1\n2,09:30,2", {}, "time of day"),
        ("time,radius\n0,1\n1,12O", {}, "line 3, column 'radius': '12O'"),
        ("time,radius\n0,1\n1,1000", {"logarithm": "10"}, "infinite"),
        ("time,volume\n0,1", {"size_unit": "mm2"}, "--size-unit"),
    ],
)
def test_a_refusal_names_the_cause(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_sizes(save(content), **options)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("spheroid,time,radius,core\ns,0,100,0\ns,2,200,100", {}),
        ("spheroid,time,diameter,core\ns,0,200,0\ns,2,400,100", {}),
        ("Day,whole_area_um2,core_area_um2\n0,31415.93,0\n2,125663.7,31415.93", {}),
        ("Day,Diameter (mm),Necrotic core diameter\n0,.2,0\n2,.4,.2", {}),
        ("Day,Radius,Dead\n0,50,0\n2,100,50", {"columns": {"core": "Dead"}, "pixel_size": 2}),
    ],
)
def test_a_core_is_the_necrotic_radius_of_the_same_spheroid(save, content, options):
    sizes = read_sizes(save(content), **options)
    np.testing.assert_allclose(sizes[["radius", "core"]], [[100, 0], [200, 100]], rtol=1e-6)
    assert sizes["spheroid"].nunique() == 1


def test_a_list_of_sizes_for_each_day_can_be_averaged(save):
    paths = [save(f"Radius (mm)\n0.{day}1\n0.{day}3", f"day{day}.csv") for day in (1, 2)]
    np.testing.assert_allclose(read_sizes(paths, average=True)[["time", "radius"]], [[1, 120], [2, 220]])


def test_dates_and_elapsed_times_are_not_mixed(save):
    paths = [save("Date,Radius (um)\n2024-03-01,1", "a.csv"), save("Day,Radius (um)\n2,1", "b.csv")]
    with pytest.raises(InputError, match="all times in one way"):
        read_sizes(paths)
