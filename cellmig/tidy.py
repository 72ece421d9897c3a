"""The names of a tidy table's columns say what its numbers are, so that nothing done to the table can lose that.

`x` and `time` are in our units. Numbers in other units are called `x (pixels)`, `time (frames)` or
`x (unit unknown)`, and the positions of a tracked subset of the cells are `tracked_x` and `tracked_y`.
"""

import re

import pandas as pd

from .errors import InputError

PIXELS, FRAMES, UNKNOWN = "pixels", "frames", "unit unknown"
TRACKED = {"x": "tracked_x", "y": "tracked_y"}
LENGTHS = ("x", "y", "radius", "core", "width", "area", *TRACKED.values())  # the columns whose unit is that of length
_UNSCALED = re.compile(rf"(\w+) \(({PIXELS}|{FRAMES}|{UNKNOWN})\)")


def unscaled(column: str, unit: str) -> str:
    """The name of a column whose numbers are in `PIXELS`, `FRAMES` or an `UNKNOWN` unit."""
    return f"{column} ({unit})"


def require_units(table: pd.DataFrame) -> None:
    """Refuse a table of which any part is not in our units."""
    remedies = []
    for column, unit in (match.groups() for name in table if (match := _UNSCALED.match(str(name)))):
        if unit == FRAMES:
            remedies.append("The times are frame numbers. Give the time between them, as in --frame-interval 15min.")
        elif unit == PIXELS:
            remedies.append("The lengths are in pixels. Give their size in µm with --pixel-size.")
        elif column == "time":
            remedies.append("The times have no unit. Give --time-unit, or --frame-interval if they count frames.")
        else:
            option = "--size-unit" if column in ("radius", "core") else "--length-unit"
            remedies.append(f"The lengths have no unit. Give --pixel-size in µm, or a unit with {option}.")
    if remedies:
        raise InputError(" ".join([*dict.fromkeys(remedies), "In Python, give these options to the reader."]))


def require_all_cells(table: pd.DataFrame) -> None:
    """Refuse a table of which any part is a tracked subset."""
    if any(str(name).startswith(TRACKED["x"]) for name in table):
        raise InputError(
            "The table holds only a tracked subset of the cells. Crowding depends on every cell, so export all of "
            "them: see 'Get positions from images' in the book. If none is left out, read it with --all-cells."
        )


def field_height(counts: pd.DataFrame) -> float | None:
    """The length in µm of the columns in which cells were counted, if the table gives it."""
    if "height" not in counts:
        return None
    if counts["height"].nunique(dropna=False) > 1:
        raise InputError("The counts are from fields of different heights, or some have none. Fit them separately.")
    return float(counts["height"].max()) if counts["height"].max() > 0 else None


def as_tracks(table: pd.DataFrame) -> pd.DataFrame:
    """A table with positions as `x` and `y`, for a use that does not need every cell."""
    require_units(table)
    for axis, tracked in TRACKED.items():
        if tracked in table:
            positions = table[tracked].fillna(table[axis]) if axis in table else table[tracked]
            table = table.drop(columns=tracked).assign(**{axis: positions})
    return table


def as_read(table: pd.DataFrame) -> pd.DataFrame:
    """A reader's table under the plain names, whatever its units. This is for showing it, never for fitting."""
    return table.rename(columns=lambda name: name.partition(" (")[0].removeprefix("tracked_"))
