"""Every export here is made up, in the layout of the program that it is named after."""

import numpy as np
import pytest

from cellmig import InputError, read_positions
from cellmig.tidy import as_tracks

# Each holds the same two cells: (10, 20) µm at 0.5 h and (30, 40) µm at 1 h.
PIXELS = {"pixel_size": 2, "frame_interval": "30min"}
EXPORTS = {
    "tidy": ("replicate,time,x,y\nA,0.5,10,20\nA,1,30,40", {}),
    "tidy in other units": (
        "replicate,time,x,y\nA,30,.01,.02\nA,60,.03,.04",
        {"length_unit": "mm", "time_unit": "min"},
    ),
    "units in headings": ("Well,Time (min),X [mm],y_mm\nA,30,.01,.02\nA,60,.03,.04", {}),
    "units in a row": ("well,time,x,y\n-,min,mm,mm\nA,30,.01,.02\nA,60,.03,.04", {}),
    "a row of dashes": ("replicate,time,x,y\n,-,-,-\nA,0.5,10,20\nA,1,30,40", {}),
    "units in cells": ("well,time,x,y\nA,30 min,10 µm,20um\nA,1h,30 µm,40um", {}),
    "units in columns": ("replicate,time,time unit,x,y,unit\nA,30,min,.01,.02,mm\nA,60,min,.03,.04,mm", {}),
    "durations": ("replicate,time,x,y\nA,0:30:00,10,20\nA,1:00:00,30,40", {}),
    "TrackMate 7": (
        "LABEL,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_Z,POSITION_T,FRAME,VISIBILITY\n"
        "Label,Spot ID,Track ID,X,Y,Z,T,Frame,Visibility\nLabel,Spot ID,Track ID,X,Y,Z,T,Frame,Visibility\n"
        ",,,(micron),(micron),(micron),(sec),,\nID1,1,0,10,20,0,1800.0,1,1\nID3,3,,9,9,0,1800,1,0\n"
        "ID2,2,,30,40,0,3600.0,2,1",
        {},
    ),
    "TrackMate 3": (
        " ,Label,ID,TRACK_ID,POSITION_X,POSITION_Y,POSITION_T,FRAME\n1,ID1,1,None,5,10,7,1\n2,ID2,2,0,15,20,14,2",
        PIXELS,
    ),
    "TrackMate project": (
        '<?xml version="1.0" encoding="UTF-8"?><TrackMate><Model spatialunits="µm" timeunits="min"><AllSpots>'
        '<SpotsInFrame><Spot ID="1" POSITION_X="10" POSITION_Y="20" POSITION_T="30" FRAME="1" VISIBILITY="1">0 1</Spot>'
        '<Spot ID="3" POSITION_X="0" POSITION_Y="0" POSITION_T="30" FRAME="1" VISIBILITY="0"/></SpotsInFrame>'
        '<SpotsInFrame><Spot ID="2" POSITION_X="30" POSITION_Y="40" POSITION_T="60" FRAME="2"/></SpotsInFrame>'
        '</AllSpots><AllTracks><Track TRACK_ID="4"><Edge SPOT_SOURCE_ID="1" SPOT_TARGET_ID="2"/></Track></AllTracks>'
        "</Model></TrackMate>",
        {},
    ),
    "TrackMate tracks": (
        '<?xml version="1.0"?><Tracks spaceUnits="micron" frameInterval="30" timeUnits="min"><particle>'
        '<detection t="1" x="10" y="20" z="0"/><detection t="2" x="30" y="40" z="0"/></particle></Tracks>',
        {},
    ),
    "Cell Counter": (
        "<CellCounter_Marker_File><Image_Properties><X_Calibration>2.0</X_Calibration><Y_Calibration>4.0"
        "</Y_Calibration><Calibration_Unit>micron</Calibration_Unit></Image_Properties><Marker_Data><Marker_Type>"
        "<Type>1</Type><Marker><MarkerX>5</MarkerX><MarkerY>5</MarkerY><MarkerZ>1</MarkerZ></Marker>"
        "<Marker><MarkerX>15</MarkerX><MarkerY>10</MarkerY><MarkerZ>2</MarkerZ></Marker></Marker_Type><Marker_Type>"
        "<Type>2</Type><Marker><MarkerX>1</MarkerX><MarkerY>1</MarkerY><MarkerZ>2</MarkerZ></Marker></Marker_Type>"
        "</Marker_Data></CellCounter_Marker_File>",
        {"columns": {"frame": "MarkerZ"}, "frame_interval": 0.5, "select": {"Type": 1}},
    ),
    "Cell Counter table": (
        " \tType\tSlice\tX\tY\tValue\tT-pos\tX(µm)\tY(µm)\n1\t1\t3\t5\t10\t9\t1\t10\t20\n2\t1\t6\t15\t20\t9\t2\t30\t40",
        {"frame_interval": 0.5},
    ),
    "ImageJ stack, summarised": (
        " ,Label,Min,BX,BY,XM,YM,X,Y,Slice\n1,a.tif:1,255,0,0,1,1,5,10,1\n2,a.tif:2,255,0,0,1,1,15,20,2\n"
        "3,Mean,255,0,0,1,1,10,15,1.5\n4,SD,0,0,0,0,0,7,7,0.7\n5,Min,255,0,0,1,1,5,10,1\n6,Max,255,0,0,1,1,15,20,2",
        PIXELS,
    ),
    "ImageJ batch": (" ,Label,X,Y,Slice\n1,A1_30min.tif,5,10,1\n2,A1_1h.tif:0001-0020,15,20,1", {"pixel_size": 2}),
    "ImageJ folder as a stack": (" ,Label,X,Y\n1,s:01-10:A_30min,5,10\n2,s:02-20:A_1h,15,20", {"pixel_size": 2}),
    "an image per frame": ("FileName,Frame,X,Y\nC:\\a\\im01.tif,1,5,10\nC:\\a\\im02.tif,2,15,20", PIXELS),
    "Manual Tracking": ("Track n°,Slice n°,X,Y,Distance\n1,1,5,10,-1\n1,2,15,20,9".encode("latin-1"), PIXELS),
    "MTrackJ": ("Nr\tTID\tPID\tx [µm]\ty [µm]\tt [min]\n1\t1\t1\t10\t20\t30\n2\t1\t2\t30\t40\t60", {}),
    "CellProfiler frames": (
        "Image,Nuclei,Nuclei,Nuclei\nImageNumber,ObjectNumber,Location_Center_X,Location_Center_Y\n1,1,5,10\n2,1,15,20",
        PIXELS | {"columns": {"frame": "ImageNumber"}},
    ),
    "CellProfiler metadata": (
        "ImageNumber,Metadata_Frame,Metadata_Timepoint,Metadata_Well,AreaShape_Center_X,AreaShape_Center_Y\n"
        "1,0,1,A01,5,10\n2,0,2,A01,15,20",
        PIXELS,
    ),
    "CellProfiler file names": (
        "ImageNumber,FileName_DNA,FileName_GFP,Nuclei_Location_Center_X,Nuclei_Location_Center_Y\n"
        "1,B2_00d00h30m.tif,g.tif,5,10\n2,B2_00d01h00m.tif,h.tif,15,20",
        {"pixel_size": 2},
    ),
    "Imaris": (
        "\nPosition\n ==================== \nPosition X,Position Y,Position Z,Unit,Category,Collection,Time,ID,\n"
        "10,20,3,um,Spot,Position,1,0,\n30,40,3,um,Spot,Position,2,1,",
        {"frame_interval": "0.5h"},
    ),
    "Imaris workbook": (
        {
            "Area": [["Area"], ["Area", "Unit", "Time", "ID"], [7, "um^2", 1, 0]],
            "Position": [
                ["Position"],
                ["Position X", "Position Y", "Unit", "Category", "Collection", "Time", "ID"],
                [10, 20, "um", "Spot", "Position", 1, 0],
                [30, 40, "um", "Spot", "Position", 2, 1],
            ],
        },
        {"frame_interval": 0.5},
    ),
    "trackpy": (",y,x,mass,frame,particle\n0,10,5,9,1,0.0\n1,20,15,9,2,0.0", PIXELS),
    "trackpy with its index": ("frame,y,x,mass,frame,particle\n1,10,5,9,1,0\n2,20,15,9,2,0", PIXELS),
    "scikit-image": ("label,centroid-0,centroid-1,frame\n1,10,5,1\n1,20,15,2", PIXELS),
    "R": ('"time" "x" "y"\n"1" 0.5 10 20\n"2" 1 30 40', {}),
    "any names": ("Bild,links,oben\n1,5,10\n2,15,20", PIXELS | {"columns": {"x": "links", "y": "OBEN", "frame": "1"}}),
    "no headings": ("1 5 10\n2 15 20", PIXELS | {"columns": {"frame": "1", "x": "2", "y": "3"}}),
    "a sheet per time": (
        {"30 min": [["X (µm)", "Y (µm)"], [10, 20]], "Notes": [["By hand"]], "1 h": [[], [None, 30, 40]]},
        {},
    ),
    "sheets told their times": (
        {"Last": [["x", "y"], [15, 20]], "Other": [["x", "y"], [1, 1]], "First": [["x", "y"], [5, 10]]},
        {"sheets": ["first", "Last"], "file_times": [0.5, "60min"], "pixel_size": 2},
    ),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_cells(save, name):
    content, options = EXPORTS[name]
    cells = read_positions(save(content), **options)
    np.testing.assert_allclose(as_tracks(cells)[["time", "x", "y"]], [[0.5, 10, 20], [1, 30, 40]])
    assert cells["replicate"].nunique() == 1
    assert "unknown_units" not in cells.attrs


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("x,y,frame\n5,10,1\n15,20,2", ["--pixel-size", "--frame-interval"]),
        ("Well,Time,X,Y\nA,1,5,10\nA,2,15,20", ["--length-unit", "--time-unit"]),
        ("replicate,time,x (px),y (px)\nA,1,5,10\nA,2,15,20", ["--pixel-size"]),
        ("replicate,time,x (inch),y (inch)\nA,1,5,10\nA,2,15,20", ["--pixel-size"]),
        ("Positions in pixels\nreplicate,time,x,y\nA,1,5,10\nA,2,15,20", ["--pixel-size"]),
        ("POSITION_X,POSITION_Y,POSITION_T,FRAME\n(um),(um),(sec),\n5,10,1,1\n15,20,2,2", ["--frame-interval"]),
    ],
)
def test_units_that_are_not_stated_are_not_guessed(save, content, options):
    cells = read_positions(save(content))
    np.testing.assert_array_equal(cells.iloc[:, 1:4], [[1, 5, 10], [2, 15, 20]])
    assert all(option in cells.attrs["unknown_units"] for option in options)


def test_a_wrong_calibration_can_be_overruled_but_not_applied_twice(save):
    path = save("time,x (um),y (um)\n0,5,10")
    with pytest.raises(InputError, match="twice"):
        read_positions(path, pixel_size=2)
    assert read_positions(path, pixel_size=2, length_unit="pixel")["x"].item() == 10


@pytest.mark.parametrize(
    ("names", "options", "wells", "times"),
    [
        (["run_500_H1_12h.csv", "run_500_D2_1.5h.csv"], {}, ["run_500_H1", "run_500_D2"], [12, 1.5]),
        (["a/0h.csv", "b/90min.csv"], {}, ["a", "b"], [0, 1.5]),
        (["day1/A1.csv", "day 2/A1.csv"], {}, ["A1", "A1"], [24, 48]),
        (["T0H_A1.txt", "T24H_A1.txt"], {}, ["A1", "A1"], [0, 24]),
        (["ctrl0h.csv", "ctrl24hrs.csv"], {}, ["ctrl", "ctrl"], [0, 24]),
        (["0h_2D.csv", "6h_2D.csv"], {}, ["2D", "2D"], [0, 6]),
        (["A1_t000.csv", "A1_t004.csv"], {"frame_interval": "15min"}, ["A1", "A1"], [0, 1]),
        (["p.csv", "q.csv"], {"file_times": [0, 8], "file_wells": ["A", "A"]}, ["A", "A"], [0, 8]),
        (["before.csv", "after.csv"], {"file_times": [0, 8]}, ["1", "1"], [0, 8]),
        (["x-0-B.csv", "y-30-B.csv"], {"name_pattern": "*-{time}-{well}", "time_unit": "min"}, ["B", "B"], [0, 0.5]),
        (["c_1_0h.csv", "d_1_2h.csv"], {"name_pattern": "{group}_{well}_{time}h.csv"}, ["c-1", "d-1"], [0, 2]),
    ],
)
def test_names_give_the_well_and_the_time(save, names, options, wells, times):
    cells = read_positions([save("1.5,2\n", name) for name in names], **options)
    assert cells["replicate"].tolist() == wells
    assert cells["time"].tolist() == times
    assert "unknown_units" not in cells.attrs


@pytest.mark.parametrize(
    ("files", "wells"),
    [
        ({"a.csv": "replicate,time,x,y\n1,0,1,1\n1,2,1,1", "b.csv": "replicate,time,x,y\n1,1,1,1"}, ["a-1", "b-1"]),
        ({"a.csv": "replicate,time,x,y\n1,0,1,1", "b.csv": "replicate,time,x,y\n1,1,1,1"}, ["1"]),
        ({"a_0h.csv": "time,x,y\n0,1,1\n9,1,1", "a_9h.csv": "time,x,y\n0,1,1\n9,1,1"}, ["a_0h", "a_9h"]),
        ({"a.csv": "replicate,time,x,y,group\n1,0,1,1,c\n1,0,1,1,d"}, ["c-1", "d-1"]),
        ({"a.csv": "replicate,well,time,x,y\n1,A,0,1,1\n1,B,0,1,1"}, ["1-A", "1-B"]),
        ({"a.csv": "Plate,Well,Site,time,x,y\np,A,1,0,1,1\np,A,2,0,1,1\nq,A,1,0,1,1"}, ["p-A-1", "p-A-2", "q-A-1"]),
        ({"a.csv": "replicate,time,x,y\nA1,0,1,1\na1 ,1,1,1\nA1,2,1,1\n01,0,1,1\n1,0,1,1"}, ["A1", "01", "1"]),
        ({"a.csv": "replicate,time,x,y\nA,0,1,1\n,,2,2\nB,0,1,1\n,,2,2"}, ["A", "B"]),
        ({"a.csv": "Label,X,Y,Slice\nA:1,1,1,1\nA:2,1,1,2\nB:1,1,1,1\nB:2,1,1,2"}, ["A", "B"]),
        ({"a.csv": "ImageNumber,Location_Center_X,Location_Center_Y\n1,1,1\n2,1,1"}, ["1", "2"]),
        ({"a.csv": "replicate,time,x,y\nMax,0,1,1\nMax,1,1,1\nNA,0,1,1"}, ["Max", "NA"]),
    ],
)
def test_wells_are_neither_pooled_nor_split(save, files, wells):
    cells = read_positions([save(content, name) for name, content in files.items()])
    assert cells["replicate"].unique().tolist() == wells


def test_counts_per_column_read_side_by_side_or_one_under_another(save):
    wide = "Column,Position,Num_Cells1,Dens1,Num_Cells2,AvgCell,Time\n1,25,3,.1,5,4,0\n2,75,0,0,1,1,0"
    long = "replicate,time,x,count\nt-1,0,25,3\nt-1,0,75,0\nt-2,0,25,5\nt-2,0,75,1"
    expected = {"replicate": ["t-1", "t-1", "t-2", "t-2"], "time": [0] * 4, "x": [25, 75] * 2, "count": [3, 0, 5, 1]}
    for content in (wide, long):
        assert read_positions(save(content, "t.csv"), length_unit="um", time_unit="h").to_dict("list") == expected


def tracks(heading, lengths):
    return heading + "".join(f"\n{k},{frame},{k},5" for k, length in enumerate(lengths) for frame in range(length))


@pytest.mark.parametrize(
    ("content", "warned", "refused"),
    [
        (tracks("Track n°,Slice n°,X,Y", [5] * 6), True, True),
        (tracks("ntrack,frame,x,y", range(2, 12)), True, True),
        (tracks("Track n°,Slice n°,X,Y", [5] * 80), True, False),
        (tracks("TRACK_ID,FRAME,POSITION_X,POSITION_Y", [5] * 80), True, False),
        (tracks("TRACK_ID,FRAME,POSITION_X,POSITION_Y", [5] * 80) + "\n,1,3,3", False, False),
        (tracks("track,time,x,y", [5] * 6), False, False),
    ],
    ids=["by hand", "dwindling", "many by hand", "all in tracks", "some untracked", "tidy"],
)
def test_a_tracked_subset_is_named(save, content, warned, refused):
    attrs = read_positions(save(content)).attrs
    assert (bool(attrs["warnings"]), "tracked_subset" in attrs) == (warned, refused)
    assert "tracked_subset" not in read_positions(save(content), all_cells=True).attrs


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (
            "Metric: Wound Width (µm)\n\nDate Time\tElapsed\tB2\n1/1/24\t0\t700",
            {},
            "wound width.*positions from images",
        ),
        ("time,Wound area\n0,700\n1,600", {}, "wound area"),
        ("time,Area\n0,700\n1,600", {}, "no x and y.*'Area'"),
        ("Hours,Confluence (%)\n0,70\n1,80", {}, "holds confluence"),
        (" \tArea\tMean\n1\t80\t255", {}, "no x and y.*Centroid"),
        ("1,2,3\n4,5,6", {}, "no headings"),
        ("time,x,y\n0,1,2\n\n0,,2", {}, "line 4, column 'x': an empty cell"),
        (",2\n1,2\n3,4", {}, "line 1, column '1': an empty cell"),
        ("time,x,y\n0,1,2\n0,1,inf", {}, "line 3, column 'y': 'inf'"),
        ("time,x,y\n0,1,2\nlate,1,2\n1,1,2", {}, "line 3, column 'time': 'late'"),
        ("time,x,y\n0,1,5,2,5", {}, "line 2 has more cells.*decimal commas"),
        ("time\tx\ty\n0\t1,234\t20", {}, "'1,234'.*--decimal"),
        ("time;x;y\n0;1.234;20", {}, "'1.234'.*--decimal"),
        ("time;x;y\n0.5;975;2\n0.5;1.025;2", {}, "'1.025'.*--decimal"),
        ("replicate,time,x,y\nA,0,1,1\nA,0,1,1\n,0,1,1", {}, "line 4.*unnamed"),
        ("time,x,y,X\n0,1,2,3", {}, "could be the x.*--column x=2"),
        ("ImageNumber,Metadata_Time,x,y\n1,0,1,1\n2,0,1,1\n3,1,1,1", {}, "several images"),
        ("time,x,count\n0,25,1.5", {}, "not a count"),
        ("time,x,count\n0,25,1\n0,25,2", {}, "twice"),
        ("time,x,y", {}, "no rows"),
        ("", {}, "empty"),
        (b"II*\x00\x08\x00", {}, "is an image"),
        (b"PK\x03\x04 cut short", {}, "workbook"),
        ("<?xml version='1.0'?><TrackMate><Model>", {}, "damaged"),
        ("<?xml version='1.0'?><svg/>", {}, "not TrackMate's"),
        ({"A": [["x", "y"], [1, 2]], "B": [["x", "y"], [1, 2]]}, {}, "--file-times"),
        ({"A": [["x", "y"], [1, 2]]}, {"sheets": ["B"]}, "no sheet 'B'.*'A'"),
        ("x,y\n1,2", {"file_times": [0, 1]}, "2 values for 1"),
        ("x,y\n1,2", {"columns": {"x": "XM"}}, "'XM'.*'x', 'y'"),
        ("x,y\n1,2", {"columns": {"z": "x"}}, "cannot set 'z'"),
        ("x,y,kind\n1,2,a", {"select": {"kind": "b"}}, "--select keeps none.*'a'"),
        ("x,y\n1,2", {"name_pattern": "{well}_{time}h"}, "does not fit"),
        ("x,y\n1,2", {"pixel_size": float("nan")}, "--pixel-size"),
        ("x,y\n1,2", {"length_unit": "furlong"}, "--length-unit"),
        ("x,y\n1,2", {"frame_interval": "-5"}, "--frame-interval"),
        ("time (h),x,y\n0,1,2", {"frame_interval": 2}, "not frames"),
    ],
)
def test_a_refusal_names_the_cause(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_positions(save(content), **options)


def test_two_files_cannot_be_one_well_at_one_time(save):
    first, second = save("1,2", "A_60min.csv"), save("1,2", "A_1h.csv")
    with pytest.raises(InputError, match="same well at the same time"):
        read_positions([first, second])
    with pytest.raises(InputError, match="only once"):
        read_positions([first, first])
