"""Nothing that is done to a table lets pixels, frames or a few tracks be fitted as the cells' positions in µm."""

import pandas as pd
import pytest

from cellmig import InputError, read_positions, read_sizes, read_wounds
from cellmig.tidy import require_all_cells, require_units

GOOD_CELLS = "replicate,time,x,y\nB,0,1,2"
CASES = [
    (read_positions, "replicate,time,x (px),y (px)\nA,0,1,2", GOOD_CELLS, "--pixel-size"),
    (read_positions, "replicate,frame,x (um),y (um)\nA,0,1,2", GOOD_CELLS, "--frame-interval"),
    (read_positions, "Trajectory,Hours,x (um),y (um)\n1,0,1,2", GOOD_CELLS, "tracked subset"),
    (read_sizes, "Day,Radius\n0,1", "spheroid,time,radius\nB,0,1", "--size-unit"),
    (read_wounds, "Hours,Width (px)\n0,1", "replicate,time,width\nB,0,1", "--pixel-size"),
]


def require(table):
    require_units(table)
    require_all_cells(table)


@pytest.mark.parametrize(("reader", "doubtful", "good", "message"), CASES)
def test_a_refusal_survives_joining_copying_and_saving(tmp_path, reader, doubtful, good, message):
    path = tmp_path / "table.csv"

    def read(text):
        path.write_text(text, "utf-8")
        return reader(path)

    table, other = read(doubtful), read(good)
    require(other)
    saved = read(table.to_csv(index=False))
    for changed in (pd.concat([other, table]), pd.DataFrame(table.to_dict("list")), pd.read_csv(path), saved):
        with pytest.raises(InputError, match=message):
            require(changed)
