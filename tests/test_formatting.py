import math

import pytest

from cellmig.formatting import counted, number, with_interval

WRITTEN = {
    0: "0",
    0.030727: "0.0307",
    -2.5367: "−2.54",
    4.0: "4",
    99.97: "100",
    365.28: "365",
    1234.6: "1,235",
    0.0000123: "1.23e−5",
    -2e9: "−2e9",
    math.inf: "∞",
    -math.inf: "−∞",
    math.nan: "",
    None: "",
}


@pytest.mark.parametrize("value", WRITTEN)
def test_a_number_has_three_figures(value):
    assert number(value) == WRITTEN[value]


def test_intervals_and_counts_read_as_prose():
    found = {"q05": 303.51, "median": 365.28, "q95": math.inf}
    assert with_interval(found) == "365 (304 to ∞)"
    assert with_interval(found, "µm²/h", explained=True) == "365 µm²/h (90% interval 304 to ∞)"
    assert [counted(count, "well") for count in (1, 1200)] == ["1 well", "1,200 wells"]
