import numpy as np
import pandas as pd

from cellmig.report.tables import record, tables


def test_columns_come_in_one_order_whatever_the_result_gives():
    rows = [
        {"q05": 0.25, "median": 0.5, "q95": 1234.5, "unit": "h", "quantity": "half_time", "well": "a_1", "group": None},
        {"median": 0.98765, "quantity": "probability", "well": "a_2"},
    ]
    [table] = tables(pd.DataFrame(rows))
    assert table.lines() == [
        "well  quantity     median  unit   90% interval",
        "a_1   half time       0.5  h     0.25 to 1,234",
        "a_2   probability   0.988",
    ]


def test_a_wide_table_is_split_and_loses_no_column():
    frame = pd.DataFrame(np.arange(28).reshape(2, 14), columns=list("abcdefghijklmn"), index=[3, 4]).assign(sides=1)
    parts = tables(frame)
    assert max(len(part.headings) for part in parts) <= 7
    assert [cell for part in parts for cell in part.rows[1][1:]] == [str(each) for each in range(14, 28)]
    assert {part.rows[1][0] for part in parts} == {"5"}
    assert parts[0].note == "Throughout: sides 1."


def test_a_plate_takes_a_row_for_each_well():
    rows = [
        {
            "group": "drug",
            "well": f"W{well}",
            "quantity": name,
            "unit": "h",
            "median": well + 0.5,
            "q05": 0.0,
            "q95": 99.0,
        }
        for well in range(96)
        for name in ("lag", "half_time")
    ]
    [table] = record(pd.DataFrame(rows))
    assert len(table.rows) == 96
    assert table.rows[7] == ["group drug, well W7", "lag 7.5 h (0 to 99); half time 7.5 h (0 to 99)"]
