"""However a table is saved or typed, it reads the same; and what is not a table is refused, never a crash."""

import contextlib
import zipfile

import numpy as np
import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cellmig import InputError, read_positions, read_sizes
from cellmig.files import sources
from cellmig.files.tables import opening
from cellmig.tidy import as_read

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
NAMES = ["A1", "07", "é µ", "NA", "=1+1", "x", "D", "a;b", "1,5", "Day 3", "#3"]


@st.composite
def saved_tables(draw, headings):
    """Rows of a name, a time and measurements, and the bytes of one way to save them."""
    hundredths = st.integers(1, 500_000).map(lambda number: number / 100)
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True))
    rows = [[name, time, *(draw(hundredths) for _ in headings[2:])] for name in names for time in (0, 1.5, 12)]
    separator, mark = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(".,"))
    spelling = draw(st.sampled_from([".2f", ",.2f", ".6e"]))
    case, quote_all = draw(st.sampled_from([str.lower, str.upper, str.title])), draw(st.booleans())
    order = draw(st.permutations(range(len(headings))))
    before, after, space = (draw(st.sampled_from(["", text])) for text in (separator, separator, " "))

    def line(cells):
        cells = [f'"{cells[i]}"' if quote_all or separator in cells[i] else cells[i] + space for i in order]
        return before + (separator + space).join(cells) + after

    def number(value):
        return format(value, spelling).translate(str.maketrans(".,", ",.") if mark == "," else {})

    lines = [line([name, *map(number, values)]) for name, *values in rows]
    lines.insert(draw(st.integers(0, len(lines))), draw(st.sampled_from(["", separator * 3, "# checked"])))
    titles = ["Plate 3, 12 March 2024", f"Passage{separator}4", f"Time{separator}14:00", "", f"sep={separator}"]
    lines = [*draw(st.lists(st.sampled_from(titles), max_size=3)), line([case(name) for name in headings]), *lines]
    ending, encoding = draw(st.sampled_from(["\n", "\r\n", "\r"])), draw(st.sampled_from(ENCODINGS))
    return rows, (ending.join(lines) + draw(st.sampled_from(["", ending * 2]))).encode(encoding)


ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@seeded
@given(saved_tables(["replicate", "time", "x", "y"]))
def test_positions_read_the_same_however_they_are_saved(save, table):
    rows, content = table
    assert read_positions(save(content)).to_numpy().tolist() == rows


@seeded
@given(saved_tables(["spheroid", "time", "radius"]))
def test_sizes_read_the_same_however_they_are_saved(save, table):
    rows, content = table
    assert read_sizes(save(content)).to_numpy().tolist() == rows


WORDS = [
    *["time", "x", "y", "radius", "Date", "well", "group", "frame", "count", "Label", "unit", "track", "Day 1", "A"],
    *["", "", "1", "2", "0", "-1.5", "1,234", "1e999", "nan", '"', "12:30", "2024-01-02", "1/2/24", "a.tif", "5 mm"],
]


@settings(seeded, max_examples=200)
@given(
    st.sampled_from([["time", "x", "y"], ["time", "radius"], ["x", "count"], ["Date", "A"], []]),
    st.lists(st.lists(st.sampled_from(WORDS), max_size=4), max_size=5),
    st.sampled_from(",;\t "),
)
def test_a_jumble_is_read_or_refused_but_never_crashes(save, headings, rows, separator):
    rows = [headings + (rows[0] if rows else []), *rows[1:]]
    path = save("\n".join(separator.join(row) for row in rows))
    for reader in (read_positions, read_sizes):
        with contextlib.suppress(InputError):
            assert np.isfinite(as_read(reader(path))["time"]).all()


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234", "20"], {"decimal": "comma"}, [1.234, 20]),
        (["1,234", "20"], {"decimal": "point"}, [1234, 20]),
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "20.5"], {}, [1234, 20.5]),
        (["1.234", "20,5"], {}, [1234, 20.5]),
        (["1.234", "20"], {}, [1.234, 20]),
        (["1\u202f234,5", "1'000"], {}, [1234.5, 1000]),
        (["−1.5", "'2"], {}, [-1.5, 2]),
    ],
)
def test_marks_of_decimals_and_thousands(save, cells, options, values):
    path = save("x\ty\n" + "".join(f"{cell}\t1\n" for cell in cells))
    assert as_read(read_positions(path, **options))["x"].tolist() == values


def test_entities_and_deep_nesting_are_refused(save):
    laughs = '<?xml version="1.0"?><!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><TrackMate>&b;</TrackMate>'
    with pytest.raises(InputError, match="entities"):
        read_positions(save(laughs))
    with pytest.raises(InputError, match="nested"):
        read_positions(save("<TrackMate>" + "<a>" * 1000))


def test_an_oversized_file_is_refused_unread(save):
    path = save("x,y\n")
    with path.open("ab") as file:
        file.truncate(opening.MAX_BYTES + 1)
    with pytest.raises(InputError, match="1 GB"):
        read_positions(path)


def test_the_limit_on_rows_counts_all_files(save, monkeypatch):
    monkeypatch.setattr(sources, "MAX_ROWS", 10)
    paths = [save("1,2\n" * 8, f"{time}h.csv") for time in (0, 1)]
    assert len(read_positions(paths[0])) == 8
    with pytest.raises(InputError, match="limit of 10 rows"):
        read_positions(paths)


def test_a_workbook_that_would_exhaust_memory_is_refused(save, monkeypatch):
    path = save({"S": [["x", "y"], [1, 2]]}, "book.xlsx")
    workbook = openpyxl.load_workbook(path)
    workbook["S"]["XFD9000"] = 1
    workbook.save(path)
    with pytest.raises(InputError, match="far-off"):
        read_positions(path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", " " * 10**6)
    monkeypatch.setattr(opening, "MAX_BYTES", 10**5)
    with pytest.raises(InputError, match="unpacks"):
        read_positions(path)
