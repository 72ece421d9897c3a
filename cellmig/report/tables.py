"""A result's numbers as tables for people, in one order of columns, and never wider than a page."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..formatting import number

INTERVAL = "90% interval"
_LAST = ("quantity", "median", "unit", INTERVAL, "verdict")  # after the columns that say whose a number is
_MOST_COLUMNS = 7


class Table(NamedTuple):
    """Cells as text. `numeric` says which columns hold numbers, and `note` what all the rows have in common."""

    headings: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    note: str = ""

    def lines(self) -> list[str]:
        """The table for a terminal."""
        rows = [self.headings, *self.rows]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.numeric]
        cells = [[pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)] for row in rows]
        return [*("  ".join(row).rstrip() for row in cells), *filter(None, [self.note])]


def tables(frame: pd.DataFrame) -> list[Table]:
    """`frame` to three figures. One with too many columns becomes several, whose rows are numbered alike."""
    if frame.empty:
        return []
    texts = _texts(frame)
    numeric = {INTERVAL, *frame.select_dtypes("number")}
    if len(texts.columns) <= _MOST_COLUMNS or "median" in texts:
        return [_table(texts, numeric)]
    constant = [name for name in texts if len(texts) > 1 and texts[name].nunique() == 1]
    shared = "; ".join(f"{_spoken(name)} {texts[name].iloc[0]}" for name in constant)
    varying = texts.columns.drop(constant)
    parts = np.array_split(varying.to_numpy(), max(1, -(-len(varying) // (_MOST_COLUMNS - 1))))
    numbered = texts.assign(**{"no.": [str(place + 1) for place in frame.index]})
    *first, last = [_table(numbered[["no.", *part]], numeric) for part in parts]
    return [*first, last._replace(note=f"In every row: {shared}." if shared else "")]


def _texts(frame: pd.DataFrame) -> pd.DataFrame:
    texts = frame.astype(object).map(_shown)
    if "quantity" in texts:
        texts["quantity"] = texts["quantity"].map(_spoken)
    if "q05" in texts and "q95" in texts:
        low, high = texts.pop("q05"), texts.pop("q95")
        texts[INTERVAL] = (low + " to " + high).where((low != "") & (high != ""), "")
    order = [*(name for name in texts if name not in _LAST), *(name for name in _LAST if name in texts)]
    return texts[[name for name in order if (texts[name] != "").any()]]


def _table(texts: pd.DataFrame, numeric: set[object]) -> Table:
    return Table([_spoken(name) for name in texts], [name in numeric for name in texts], texts.to_numpy().tolist())


def _shown(cell: object) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, float):
        return number(cell)
    return "" if cell is None or cell is pd.NA else str(cell)


def _spoken(name: object) -> str:
    return str(name).replace("_", " ")
