"""An option that did nothing is an error."""

import pytest

from cellmig import InputError, read_positions, read_sizes

CELLS, SIZES = "kind,time,x,y\na,0,1,2", "spheroid,time,radius\ns,0,1\ns,1,2"


@pytest.mark.parametrize(
    ("reader", "content", "options", "message"),
    [
        (read_positions, CELLS, {"sheets": ["one"]}, "--sheet does nothing"),
        (read_positions, CELLS, {"date_order": "dmy"}, "--date-order does nothing"),
        (read_positions, CELLS, {"all_cells": True}, "--all-cells does nothing"),
        (read_positions, CELLS, {"select": {"kind": ["a", "typo"]}}, "--select kind=typo does nothing"),
        (read_positions, CELLS, {"columns": {"count": "kind"}}, "--column count does nothing"),
        (read_positions, CELLS, {"columns": {"time": "time", "frame": "kind"}}, "only one"),
        (read_positions, CELLS, {"columns": {"time": "time"}, "file_times": [0]}, "only one"),
        (read_positions, CELLS, {"columns": {"group": "kind"}, "groups": {"all": "*"}}, "only one"),
        (read_positions, "x,y\n1,2", {"frame_interval": 2}, "--frame-interval does nothing"),
        (read_sizes, "time,radius\n12h,1\n24h,2", {"time_unit": "min"}, "--time-unit does nothing"),
        (read_sizes, SIZES, {"average": True}, "--average does nothing"),
        (read_sizes, SIZES, {"number_by_order": True}, "--number-by-order does nothing"),
    ],
)
def test_an_option_that_did_nothing_is_refused(save, reader, content, options, message):
    with pytest.raises(InputError, match=message):
        reader(save(content), **options)
