"""Every export here is made up, in the layout of the program that it is named after."""

import numpy as np
import pytest

from cellmig import InputError, read_positions, read_sizes, read_wounds

INCUCYTE = (
    "Vessel Name: 7\nMetric: {}\nPassage: 1\n\nDate Time\tElapsed\t: B2\t: B2 (Std Err)\n?\t0\t{}\t1\n?\t6\t{}\t1"
)
TOOL = " ,Label,Area pixels^2,Area %,Width pixels,Standard deviation pixels\n"
TOOL += "1,A1_0h.tif,200000,40,400,11\n2,A1_6h.tif,50000,10,100,12"
# Each holds a wound 1000 µm long, which narrows from 800 to 200 µm in 6 h.
EXPECTED = {"width": [800, 200], "area": [800_000, 200_000], "closure": [0, 75]}
EXPORTS = {
    "tidy width": ("replicate,time,width\nA,0,800\nA,6,200", {}, "width"),
    "tidy area": ("replicate,time,area\nA,0,8e5\nA,6,2e5", {}, "area"),
    "tidy closure": ("replicate,time,closure\nA,0,0\nA,6,75", {}, "closure"),
    "a fraction": ("time,closure\n0,0\n6,0.75", {}, "closure"),
    "typed with its sign": ("Hours,% closed\n0,0%\n6,75 %", {}, "closure"),
    "still open": ("Hours,Wound area (% of start)\n0,100\n6,25", {}, "closure"),
    "told that it is open": ("Hours,A\n0,1\n6,0.25", {"measure": "open"}, "closure"),
    "other units": ("Well,Time (min),Gap width (mm)\nA,0,.8\nA,360,.2", {}, "width"),
    "an area and a height": ("Hours,Wound area (mm²)\n0,.8\n6,.2", {"image_height": "1mm"}, "width"),
    "a named column": ("Hours,a,b\n0,1,800\n6,2,200", {"columns": {"width": "b"}, "length_unit": "um"}, "width"),
    "IncuCyte width": (INCUCYTE.format("Wound Width (µm)", 800, 200), {}, "width"),
    "IncuCyte density": (INCUCYTE.format("Relative Wound Density (Percent)", 0, 75), {}, "closure"),
    "IncuCyte wound confluence": (INCUCYTE.format("Wound Confluence (Percent)", 0, 75), {}, "closure"),
    "Wound Healing Size Tool": (TOOL, {"pixel_size": 2}, "width"),
    "its areas": (TOOL, {"pixel_size": 2, "measure": "area"}, "area"),
    "its areas as widths": (TOOL, {"pixel_size": 2, "image_height": "500px"}, "width"),
    "MRI Wound Healing Tool": (" ,Label,Area\n1,w_0h.tif,2e5\n2,w_6h.tif,5e4", {"pixel_size": 2}, "area"),
    "ImageJ's areas alone": (
        " ,Area\n0,2e5\n1,5e4",
        {"pixel_size": 2, "columns": {"frame": "1"}, "frame_interval": 6},
        "area",
    ),
    "ImageJ with boxes": (
        " ,Area,BX,BY,Width,Height,Slice\n1,2e5,3,0,450,500,0\n2,5e4,9,0,300,500,2",
        {"pixel_size": 2, "frame_interval": 3},
        "area",
    ),
    "PyScratch": ("Time (min)\tArea (pixel^2)\tNormalized \n0.0\t2e5\t1\n360.0\t5e4\t0", {"pixel_size": 2}, "area"),
    "times across": ("Well,0h,6h\nA,800,200", {"measure": "width", "length_unit": "um"}, "width"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_wound(save, name):
    content, options, measure = EXPORTS[name]
    wounds = read_wounds(save(content), **options)
    assert list(wounds) == ["replicate", "time", measure]
    assert wounds["time"].tolist() == [0, 6]
    assert wounds["replicate"].nunique() == 1
    np.testing.assert_allclose(wounds[measure], EXPECTED[measure])


def test_a_sheet_for_each_repeat_gives_groups_and_blocks(save):
    paths = [save(f"Hours,WT UT,WT E\n0,80{day},700\n6,200,500", f"run{day}_WW.csv") for day in (1, 2)]
    start = read_wounds(paths, length_unit="um").query("time == 0")
    assert start[["group", "block", "width"]].to_numpy().tolist() == [
        ["WT UT", "run1_WW", 801],
        ["WT E", "run1_WW", 700],
        ["WT UT", "run2_WW", 802],
        ["WT E", "run2_WW", 700],
    ]
    assert start["replicate"].is_unique


@pytest.mark.parametrize(
    "headings",
    [
        "Hours,ctrl,ctrl,drug,drug",
        "Hours,ctrl,,drug,",
        "Hours,ctrl 1,ctrl 2,drug 1,drug 2",
        ",ctrl,,drug,\nHours,1,2,1,2",
    ],
)
def test_columns_under_one_treatment_are_its_wells(save, headings):
    wounds = read_wounds(save(f"{headings}\n0,11,12,13,14\n6,1,2,3,4"), measure="width", length_unit="um")
    assert wounds["replicate"].nunique() == 4
    assert wounds.groupby("group")["width"].agg(sorted).to_dict() == {"ctrl": [1, 2, 11, 12], "drug": [3, 4, 13, 14]}


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Hours,A,B\n0,1,2", {}, "--measure"),
        ("Hours,closure\n0,100\n6,25", {}, "--measure open"),
        (INCUCYTE.format("Phase Object Confluence (Percent)", 5, 9), {}, "Confluence.*not a size"),
        (INCUCYTE.format("Relative Wound Density (Percent)", 0, 9), {"measure": "width"}, "holds closure, not width"),
        ("Hours,Min width (um),Max width (um)\n0,1,2", {}, "could be the size"),
        ("time,width\n0,1\n0,2\n1,1\n1,2", {}, "--column replicate"),
        ("time,width\n0,800", {"image_height": 1000}, "--image-height does nothing"),
        ("time,closure\n0,8", {"pixel_size": 2}, "--pixel-size does nothing"),
        (TOOL, {"pixel_size": 2, "image_height": 500}, "500px or 500um"),
        (TOOL, {"image_height": "500px"}, "--pixel-size"),
        ("time,area\n0,800", {"image_height": "tall"}, "must be a length"),
    ],
)
def test_a_refusal_names_the_cause(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_wounds(save(content), **options)


def test_two_measures_are_never_read_as_one(save):
    paths = [save("Hours,A\n0,1\n1,2", name) for name in ("a_WW.csv", "a_RWD.csv")]
    for options in ({}, {"measure": "width"}):
        with pytest.raises(InputError, match="holds closure"):
            read_wounds(paths, **options)


@pytest.mark.parametrize(
    ("reader", "content", "command"),
    [
        (read_wounds, "replicate,time,x,y\nA,0,1,2", "scratch"),
        (read_wounds, " ,Area,X,Y,Slice\n1,50,1,2,1", "scratch"),
        (read_wounds, "time,x,count\n0,25,3", "scratch"),
        (read_wounds, "1.5,2\n3,4", "scratch"),
        (read_wounds, "spheroid,time,radius\nA,0,1", "spheroid"),
        (read_positions, "replicate,time,width\nA,0,1", "wound"),
        (read_positions, "Elapsed,a,b\n0,1,2", "wound"),
        (read_positions, TOOL, "wound"),
        (read_sizes, INCUCYTE.format("Wound Width (µm)", 8, 2), "wound"),
    ],
)
def test_each_reader_sends_the_others_files_to_their_command(save, reader, content, command):
    with pytest.raises(InputError, match=f"cellmig {command}"):
        reader(save(content))
