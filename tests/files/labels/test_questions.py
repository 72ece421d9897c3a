"""What varies and is not understood gets a question. What is not data is left out."""

import itertools
import struct
import zipfile

import numpy as np
import openpyxl
import pytest
from openpyxl.chart import LineChart

from cellmig import InputError, read_positions, read_sizes

CELLS = 12  # in each image


def images(headings, *labels):
    """A table of cells, with an image for each row of labels."""
    places = np.random.default_rng(1).uniform(0, 900, (len(labels), CELLS, 2)).round(2)
    return f"{headings},X,Y" + "".join(
        f"\n{row},{x},{y}" for row, image in zip(labels, places, strict=True) for x, y in image
    )


def crossed(template, *levels):
    return [template.format(*values) for values in itertools.product(*levels)]


def frames(cells):
    """The number of wells, and the times; provided that each frame holds one image."""
    assert set(cells.groupby(["replicate", "time"]).size()) == {CELLS}
    return cells["replicate"].nunique(), sorted(cells["time"].unique())


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (images("Image", *crossed("w_{}h.czi - Scene #{}", (0, 8), "123")), {}, (3, [0, 8])),
        (images("Image", *crossed("w_{}h.lif - Series00{}", (0, 8), "12")), {}, (2, [0, 8])),
        (images("ImageNumber,Metadata_Frame,Metadata_Series", "1,0,0", "2,1,0"), {"frame_interval": 8}, (1, [0, 8])),
        (images("ImageNumber,Metadata_Hours", "1,0", "2,8"), {}, (1, [0, 8])),
        (images("Label,Slice", "S:B1_0h,1", "S:B1_8h,2", "S:B2_0h,3", "S:B2_8h,4"), {}, (2, [0, 8])),
        (images("Label,Slice", "S:B1_0h,1", "S:B1_8h,2"), {}, (1, [0, 8])),
        (images("FileName,Frame", "ctrl_0h.tif,1", "drug_0h.tif,2"), {}, (2, [0])),
        (images("FileName,Hours", "B1.tif,0", "B2.tif,0.1"), {}, (2, [0, 0.1])),
        (images("Slice,Z-pos,T-pos", "1,1,1", "2,1,1", "3,1,1"), {"frame_interval": 2}, (1, [2, 4, 6])),
        (images("Ch,Hours", *crossed("{},{}", "12", "08")), {"select": {"Ch": 2}}, (1, [0, 8])),
        (images("Label,Hours", *crossed("w.tif:c:{}/2,{}", "12", "08")), {"select": {"Label": "*c:1/*"}}, (1, [0, 8])),
        (images("Kammer,Hours", *crossed("{},{}", "ab", "08")), {"columns": {"site": "Kammer"}}, (2, [0, 8])),
    ],
)
def test_each_image_is_one_frame_of_one_well(save, content, options, expected):
    assert frames(read_positions(save(content), **options)) == expected


@pytest.mark.parametrize(
    ("stamps", "times"),
    [
        (["2023y12m31d_22h30m", "2024y01m01d_04h30m", "2024y01m02d_22h30m"], [0, 6, 48]),
        (["20240304_0900", "20240305_2100"], [0, 36]),
        (["2024-03-04T09-00-00", "2024-03-04T21-00-00"], [0, 12]),
        (["2024-02-28", "2024-03-01"], [0, 48]),
        (["20240304_0900_0h", "20240304_1500_6h"], [0, 6]),
    ],
)
def test_a_date_in_a_name_is_a_time(save, stamps, times):
    paths = [save(images("n", "1"), f"VID9_C3_1_{stamp}.csv") for stamp in stamps]
    assert frames(read_positions(paths)) == (1, times)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (images("Ch,Frame", *crossed("{},{}", "12", "12")), "Which channel.*--select .Ch=1"),
        (images("Metadata_Channel,Frame", *crossed("{},{}", ("dapi", "gfp"), "12")), "Which channel"),
        (images("C-pos,Slice", "1,1", "2,2", "1,3", "2,4"), "Which channel"),
        (images("Label,Frame", *crossed("w.tif:c:{}/2 t:1/2 - w,{}", "12", "12")), "Which channel"),
        (images("Label,Frame", *crossed("w.tif:z:{}/2 t:1/2 - w,{}", "12", "12")), "Which plane"),
        (images("Slice,Frame", *crossed("{},{}", "123", "12")), "Which plane"),
        (images("Image", *crossed("w_{}h.tif ({})", "08", ("red", "green"))), "channels or planes"),
        (images("Z", "0.0", "2.5", "5.0"), "'Z' sets its rows apart"),
        (images("centroid-0", "0", "1").replace("X,Y", "centroid-1,centroid-2"), "'centroid-0' sets its rows apart"),
        (images("Kammer,Hours", *crossed("{},{}", "ab", "08")), "'Kammer' sets its rows apart"),
        (images("Well,Group,Genotype", "A1,c,wt", "A2,c,ko"), "--column line=.Genotype"),
        (images("Label,Frame", *crossed("w.nd2:s:{}/2 t:1/2 - w,{}", "12", "12")), "Which scene"),
        (images("Label,Hours", *crossed("{},{}", ("left", "right"), "08")), "'Label' sets its rows apart"),
        (images("Well,FileName,Hours", *crossed("A1,{}.tif,{}", "ab", "08")), "'FileName' sets its rows apart"),
        (images("Date,Hours", *crossed("2024-03-0{},{}", "18", "08")), "'Date' sets its rows apart"),
        (images("Well,Medium", "A1,rich", "A2,poor"), "--column group=.Medium"),
        (
            "Image,Nuclei,Nuclei,Nuclei,Cells,Cells\nImageNumber,ObjectNumber"
            + ",Location_Center_X,Location_Center_Y" * 2
            + "\n1,1,1,2,3,4",
            "Nuclei.*Cells",
        ),
    ],
)
def test_layers_and_unknown_sets_of_cells_get_a_question(save, content, message):
    with pytest.raises(InputError, match=message):
        read_positions(save(content))


@pytest.mark.parametrize(
    "layers",
    [
        ("_ch1", "_ch2"),
        ("_z01", "_z02"),
        ("_DAPI", "_FITC"),
        ("_w1", "_w2"),
        ("_c1", "_c2"),
        ("_green", "_red"),
        ("_Nuclei", "_Cells"),
        ("", "_DAPI"),
    ],
)
def test_files_of_two_layers_are_not_two_wells(save, layers):
    with pytest.raises(InputError, match="channels or planes"):
        read_positions([save("1.5,2", f"B2{layer}_0h.csv") for layer in layers])


@pytest.mark.parametrize("names", [("run1_w1", "run1_w2"), ("exp2_C1", "exp2_C2"), ("w1", "w2"), ("GFP_1", "RFP_1")])
def test_wells_that_are_named_like_channels_are_wells(save, names):
    assert read_positions([save("1.5,2", f"{name}_0h.csv") for name in names])["replicate"].nunique() == 2


def test_what_describes_a_cell_does_not_split_an_image(save):
    rng = np.random.default_rng(2)
    rows = [f"{rng.integers(3)},{1 + cell // 30},{rng.uniform(0, 9):.2f},{cell},5" for cell in range(60)]
    assert len(read_positions(save("\n".join(["Neighbours,Type,Z,X,Y", *rows])))) == 60


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("Day,major_diameter_um,minor_diameter_um\n0,2,1", {"measure": "diameter"}, "could be the size"),
        ("Day,Diameter 1 (um),Diameter 2 (um)\n0,2,1", {}, "could be the size"),
        ("spheroid,time,Measure,Value\na,0,radius,1\nb,0,diameter,2", {"measure": "radius"}, "Which measure"),
        ("Well,Medium,Day 0,Day 2\nA1,rich,5,6\nA2,poor,5,6", {"measure": "radius"}, "'Medium'"),
        ("Day,outer_area_um2,hull_area_um2\n0,2,1", {}, "could be the size"),
        ("Metric: Total Green Object Area (µm²/Image)\n\nElapsed\tB2\n0\t7", {}, "not a size"),
        ("Metric: Organoid Object Total Area (µm²/Image)\n\nElapsed\tB2\n0\t7", {}, "not a size"),
        ("Seeded,time,radius\n" + "\n".join(crossed("{},{},{}", "25", "01", "789")), {"average": True}, "'Seeded'"),
        ("spheroid,time,radius\n" + "\n".join(crossed("{},{},5", "aabcdef", "0123")), {}, "for 'a'"),
    ],
)
def test_second_measures_and_sums_are_not_spheroids(save, content, options, message):
    with pytest.raises(InputError, match=message):
        read_sizes(save(content), **options)


@pytest.mark.parametrize(
    "label", ["nan", "NA", "", "#N/A", "Mean", "SD", "Average of wells", "ctrl mean", "MeanValues"]
)
def test_unlabelled_rows_and_summaries_are_not_spheroids(save, label):
    rows = [f"{name},{day},{radius}" for day in (0, 1) for name, radius in (("s1", 100), (label, 7), ("s2", 110))]
    sizes = read_sizes(save("\n".join(["spheroid,time,radius", *rows])))
    assert sizes["radius"].tolist() == [100, 110, 100, 110]
    assert any("left out" in note for note in sizes.attrs["notes"])


def test_an_average_is_over_the_named_spheroids_of_each_group(save):
    rows = [
        f"{group},{group}{day}{k},{day},{base + day + k}"
        for group, base in (("a", 10), ("b", 20))
        for day in (0, 4)
        for k in (0, 2)
    ]
    sizes = read_sizes(save("\n".join(["group,spheroid,time,radius", *rows])), average=True)
    assert sizes[["spheroid", "radius"]].to_numpy().tolist() == [["a", 11], ["a", 15], ["b", 21], ["b", 25]]


def test_covers_summaries_charts_and_hidden_sheets_are_not_data(save):
    def sheet(radius):
        return [["spheroid", "time", "radius"], ["s", 0, radius], ["s", 1, radius + 1]]

    cover = [["Figure", "Outer radius", "Inner radius"], ["1a", "next sheet", "not measured"]]
    path = save({"About": cover, "sizes": sheet(100), "Summary": sheet(500), "old": sheet(900)}, "book.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook["old"].sheet_state = "hidden"
    workbook.create_chartsheet("Chart").add_chart(LineChart())
    workbook.save(path)
    assert read_sizes(path)["radius"].tolist() == [100, 101]
    assert read_sizes(path, sheets=["old"])["radius"].tolist() == [900, 901]


def test_a_summary_may_be_labelled_in_any_column(save):
    sizes = read_sizes(save("Note,Day,Radius (um)\n,0,100\n,1,110\nAverage,0.5,105\n,2,120"))
    assert sizes["radius"].tolist() == [100, 110, 120]


def test_a_chart_sheet_in_a_binary_workbook_is_passed_over(tmp_path):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind, 1]) + bytes([len(data)]) + data

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    sheets = {"chartsheet": "Chart", "worksheet": "Sizes"}
    book = b"".join(record(156, bytes(8) + text(kind) + text(name)) for kind, name in sheets.items())
    link = '<Relationship Id="{0}" Target="{1}" Type="{2}/{0}"/>'
    schema = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    links = "".join(link.format(kind, f"{kind}s/sheet1.bin", schema) for kind in sheets)
    cells = b"".join(
        record(0, struct.pack("<I", line) + bytes(13))
        + b"".join(record(6, struct.pack("<II", column, 0) + text(cell)) for column, cell in enumerate(row))
        for line, row in enumerate([["time", "radius"], ["0", "100"], ["1", "110"]])
    )
    with zipfile.ZipFile(tmp_path / "book.xlsb", "w") as archive:
        archive.writestr(
            "_rels/.rels", f"<Relationships>{link.format('officeDocument', 'xl/workbook.bin', schema)}</Relationships>"
        )
        archive.writestr("xl/workbook.bin", record(131) + record(143) + book + record(144) + record(132))
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{links}</Relationships>")
        archive.writestr("xl/chartsheets/sheet1.bin", record(129) + record(130))
        extent = record(148, struct.pack("<4I", 0, 2, 0, 1))
        archive.writestr("xl/worksheets/sheet1.bin", record(129) + extent + record(145) + cells + record(146))
    assert read_sizes(tmp_path / "book.xlsb")["radius"].tolist() == [100, 110]
