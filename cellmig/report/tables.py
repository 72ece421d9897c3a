"""A result's numbers as tables for people, in one order of columns, and never wider than a page."""

from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..formatting import number

INTERVAL = "90% interval"
_LAST = ("quantity", "median", "unit", INTERVAL, "verdict")  # after the columns that say whose a number is
_MOST_COLUMNS, _MOST_ROWS = 7, 40
_SHORT_NAME = 12  # letters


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
        return [*filter(None, [self.note]), *("  ".join(row).rstrip() for row in cells)]


def tables(frame: pd.DataFrame) -> list[Table]:
    """`frame` to three figures. One with too many columns becomes several, whose rows are numbered alike."""
    if frame.empty:
        return []
    texts = _texts(frame)
    numeric = {INTERVAL, *frame.select_dtypes("number")}
    if "median" in texts:
        owners = [name for name in texts if name not in _LAST]
        lengthy = [name for name in owners if texts[name].str.len().max() > _SHORT_NAME]
        varying, note = _without_constants(texts, lengthy if len(texts) > 3 else [])
        return [_table(varying, numeric)._replace(note=note)]
    if len(texts.columns) <= _MOST_COLUMNS:
        return [_table(texts, numeric)]
    varying, note = _without_constants(texts, list(texts) if len(texts) > 1 else [])
    parts = np.array_split(varying.columns.to_numpy(), max(1, -(-len(varying.columns) // (_MOST_COLUMNS - 1))))
    numbered = varying.assign(**{"no.": [str(place + 1) for place in frame.index]})
    first, *rest = [_table(numbered[["no.", *part]], numeric) for part in parts]
    return [first._replace(note=note), *rest]


def record(frame: pd.DataFrame) -> list[Table]:
    """As `tables`, but a plate's hundreds of numbers take one row for each well or group."""
    if len(frame) <= _MOST_ROWS or not {"quantity", "median"} <= set(frame):
        return tables(frame)
    entries = defaultdict(list)
    for row in _texts(frame).to_dict("records"):
        owner = ", ".join(_owner(str(name), text) for name, text in row.items() if text and name not in _LAST)
        interval = f"({row[INTERVAL]})" if row.get(INTERVAL) else ""
        entry = " ".join(filter(None, [row["quantity"], row["median"], row.get("unit"), interval]))
        entries[owner].append(f"{entry}: {row['verdict']}" if row.get("verdict") else entry)
    rows = [[owner, "; ".join(own)] for owner, own in entries.items()]
    return [Table(["whose", f"median ({INTERVAL})"], [False, False], rows)]


def _owner(column: str, text: str) -> str:
    """Some labels explain themselves, and the others need their column's name."""
    return text.strip("()") if column in ("fit", "kind") or text[0] + text[-1] == "()" else f"{column} {text}"


def _without_constants(texts: pd.DataFrame, names: list[Hashable]) -> tuple[pd.DataFrame, str]:
    """Those of the named columns that say the same in every row move into a note."""
    constant = [name for name in names if texts[name].nunique() == 1 or _one_control(texts, name)]
    shared = "; ".join(_owner(_spoken(name), texts[name].max()) for name in constant)
    return texts.drop(columns=constant), f"Throughout: {shared}." if shared else ""


def _one_control(texts: pd.DataFrame, name: Hashable) -> bool:
    """Means leave the column of controls empty."""
    return name == "control" and len(set(texts[name]) - {""}) == 1


def _texts(frame: pd.DataFrame) -> pd.DataFrame:
    texts = frame.astype(object).map(_shown)
    first = texts.columns[0]
    if "kind" not in texts and texts[first].str.fullmatch(r"\(.*\)").all():  # "(group mean)" is no spheroid's name
        texts = texts.assign(**{first: texts[first].str[1:-1]}).rename(columns={first: "kind"})
    if "quantity" in texts:
        texts["quantity"] = texts["quantity"].map(_spoken)
    if "q05" in texts and "q95" in texts:
        low, high = texts.pop("q05"), texts.pop("q95")
        texts[INTERVAL] = (low + " to " + high).where((low != "") & (high != "") & (low != "∞"), "")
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
