"""Whether a table of cells, and its units, can be those of a scratch assay."""

import numpy as np
import pandas as pd

from ..errors import InputError
from ..formatting import number
from ..tidy import require_all_cells, require_units
from .assay import EDGES, check_spacing
from .field import suggest_spacing

DURATION_LIMITS = (0.25, 336.0)  # hours from a well's first frame to its last
_FASTEST_DOUBLING = 4.0  # hours
_LABELS = ("replicate", "track")


def check_cells(
    cells: pd.DataFrame, spacing: float, field: tuple[float, float] | None, across: str, edges: str
) -> None:
    """Refuse a table of cells, or an option of `map_cells`, that cannot be right."""
    require_units(cells)
    require_all_cells(cells)
    needed = ["replicate", "time", "x", "count" if "count" in cells and "y" not in cells else "y"]
    check_columns(cells, needed, "cells")
    if cells.empty or ("y" not in cells and not cells["count"].any()):
        raise InputError("The table holds no cells.")
    _check_times(cells)
    check_spacing(spacing)
    if field is not None and not (len(field) == 2 and all(0 < side < np.inf for side in field)):
        raise InputError(f"The field must be two lengths in µm, above 0, not {field}.")
    if across not in ("auto", "x", "y"):
        raise InputError(f"--across must be auto, x or y, not {across!r}.")
    if edges not in ("auto", *EDGES):
        raise InputError(f"The edges must be auto, wall or reservoir, not {edges!r}.")
    if (suggested := suggest_spacing(cells)) and not 1 / 3 < suggested / spacing < 20:
        crowd = "more cells than sites" if suggested < spacing else "hardly any cells"
        raise InputError(
            f"At a spacing of {spacing:g} µm there are {crowd} in the most crowded places, where cells are "
            f"{suggested:.3g} µm apart. Check the units of the spacing and of the positions."
        )


def check_columns(table: pd.DataFrame, needed: list[str], noun: str) -> None:
    """Refuse a table that lacks one of the `needed` columns, or a value in one."""
    if missing := [name for name in needed if name not in table]:
        raise InputError(f"The table of {noun} has no column {missing[0]}. It needs {', '.join(needed)}.")
    for name in needed if len(table) else []:
        column = table[name]
        if name not in _LABELS and not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"The column {name} must hold numbers. read_positions converts a file's text.")
        wrong = column.isna().to_numpy() if name in _LABELS else ~np.isfinite(column.to_numpy(float))
        if wrong.any():
            raise InputError(f"Row {wrong.argmax() + 1} of the table has no {name}. Fill it in, or remove the row.")


def _check_times(cells: pd.DataFrame) -> None:
    """Refuse a well with one frame, and ask about times that no scratch assay has if they are in hours."""
    frames = cells.groupby(["replicate", "time"], observed=True)
    totals = frames.size() if "y" in cells else frames["count"].sum()
    question = "Give --time-unit, or --frame-interval if the times count frames. In Python, times are in hours."
    for well, counts in totals.groupby(level="replicate", observed=True):
        name = str(well)
        if len(counts) < 2:
            raise InputError(f"Well {name} has one time point only. Movement needs a start and a later frame.")
        hours, first, last = np.ptp(counts.index.get_level_values("time")), counts.iloc[0], counts.iloc[-1]
        if hours > DURATION_LIMITS[1]:
            raise InputError(
                f"Well {name} lasts {number(hours)} h, or {number(hours / 24)} days, and the limit is "
                f"{DURATION_LIMITS[1] / 24:g} days. Are its times in minutes or seconds? {question}"
            )
        if hours < DURATION_LIMITS[0]:
            raise InputError(f"Well {name} lasts only {number(hours * 60)} min. Is the unit of time right? {question}")
        if first and last - 3 * np.sqrt(last) > first * max(1.2, 2 ** (hours / _FASTEST_DOUBLING)):
            raise InputError(
                f"Well {name} grows from {number(first)} to {number(last)} cells in {number(hours)} h, faster than "
                f"cells divide. Are its times in days? {question}"
            )
