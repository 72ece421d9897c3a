"""Spheroid sizes over time, from long or wide tables."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from . import units
from .placing import gather, place
from .reading import Paths, Reading
from .size_columns import HEADINGS, MEASURES, measure_in, metric_of, recognise, time_in
from .table import Table, key, listed
from .times import column_times

_BASES = {"e": np.e, "10": 10.0, "2": 2.0}
_TIDY = {"spheroid", "time", "group", "", *MEASURES}
_LOGARITHM = re.compile(r"(?<![a-z])(?:ln|log[ _]?(10|2|e\b)?)")


def read_sizes(
    paths: Paths,
    *,
    measure: str | None = None,
    size_unit: str | None = None,
    logarithm: str | int | None = None,
    number_by_order: bool = False,
    average: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Read spheroid sizes as `spheroid, time, radius`, with `group` if known, in µm and days.

    `measure` is radius, diameter, area or volume, and `logarithm` the base (e, 10 or 2) of sizes given as logarithms.
    Where spheroids have no names, `number_by_order` takes the k-th row at each time to be spheroid k, and `average`
    makes one curve of each group's mean radius. The other options and the `attrs` are those of `read_positions`.
    """
    if measure is not None and measure not in MEASURES:
        raise InputError(f"--measure must be radius, diameter, area or volume, not {measure!r}.")
    if logarithm is not None and str(logarithm) not in _BASES:
        raise InputError(f"--logarithm must be e, 10 or 2, not {logarithm!r}.")
    if number_by_order and average:
        raise InputError("Give --number-by-order or --average, but not both.")
    reading = Reading(clock="days", **options)
    words = {"size": HEADINGS["size"] + "".join(f" .*(?:{pattern}).*" for _, _, pattern in MEASURES.values())}
    found = reading.tables(paths, HEADINGS | words, lambda table: recognise(reading, table, measure))
    parts = []
    for index, (table, roles, name) in enumerate(found):
        reading.load(table, roles)
        if len(table.cells):
            tidy = _is_tidy(table)
            rows, columns = _series(reading, index, table, roles, name, tidy)
            radii = [_radii(reading, table, column, measure, size_unit, logarithm, tidy) for column in columns]
            rows["radius"] = np.concatenate(radii)
            parts.append(rows if "size" in roles else rows.dropna(subset="radius"))  # a wide table's gaps
    sizes = gather(reading, [table for table, _, _ in found], parts).rename(columns={"id": "spheroid"})
    labelled = all("id" in roles or "size" not in roles for _, roles, _ in found)
    if number_by_order:
        sizes = _numbered(reading, sizes, found[0][0])
    sizes = _measured(reading, sizes, found[0][0])
    if average:
        sizes = _averaged(reading, sizes)
    _refuse_pooling(sizes, found[0][0], labelled)
    return reading.finish(sizes[[name for name in ("spheroid", "time", "radius", "group") if name in sizes]], [])


def _series(
    reading: Reading, index: int, table: Table, roles: dict[str, int], name: str, tidy: bool
) -> tuple[pd.DataFrame, list[int]]:
    """The spheroid, time and group of each size, column after column, and the columns of sizes."""
    if [key(table.headings[roles[role]]) for role in ("date", "time") if role in roles] == ["datetime", "elapsed"]:
        table.units[roles["time"]] = table.unit(roles["time"]) or "hours"  # IncuCyte leaves this unsaid
    rows = place(reading, index, table, roles, name, tidy=tidy)
    columns = [column for role, column in roles.items() if role.startswith(("size", "at "))]
    if "size" in roles:
        return rows, columns
    numeric = [column for column in columns if any(re.match(r"\W*\d", cell) for cell in table.cells[column].to_numpy())]
    if numeric and (wordy := [table.headings[column] for column in sorted(set(columns) - set(numeric))]):
        reading.notes.append(f"Columns {listed(wordy)} hold no numbers, and were left out.")
    columns, down = numeric or columns, len(rows)
    rows = rows.iloc[np.tile(np.arange(down), len(columns))]
    if f"at {columns[0]}" in roles:
        if "id" not in roles:
            rows["id"] = np.tile(np.arange(1, down + 1).astype(str), len(columns))
        cells = pd.DataFrame([time_in(table.headings[column]) for column in columns], np.add(columns, 1), dtype=object)
        across = Table(table.path, ["headings"], cells.__getitem__, table.sheet, row_word="place", cells=cells)
        return rows.assign(time=column_times(reading, across, {"time": 0}, tidy=False).repeat(down)), columns
    names = pd.Series([_without_unit(table.headings[column].lstrip(": ")) for column in columns])
    # Several columns under one heading are the spheroids of one group.
    if names.duplicated().any():
        rows["group"] = names.to_numpy().repeat(down)
        names += "-" + (names.groupby(names).cumcount() + 1).astype("str")
    return rows.assign(id=names.to_numpy().repeat(down)), columns


def _without_unit(heading: str) -> str:
    unit = units.split_heading(heading)[1]
    is_size = any(units.micrometres(unit, power) for power in (1, 2, 3))
    return re.sub(r"\s*[(\[（][^(\[（]*$", "", heading) if is_size else heading


def _is_tidy(table: Table) -> bool:
    keys = {key(heading) for heading in table.headings}
    return "time" in keys and bool(keys & set(MEASURES)) and ("spheroid" in keys or keys <= _TIDY)


def _radii(
    reading: Reading,
    table: Table,
    column: int,
    measure: str | None,
    unit: str | None,
    logarithm: str | int | None,
    tidy: bool,
) -> Array:
    heading, metric = table.headings[column], metric_of(table)
    description = heading if measure_in(heading) and not (metric and len(heading) == 1) else metric
    measure = measure or measure_in(description)
    if measure is None:
        raise InputError(
            f"{table} does not say what {heading!r} measures. Give --measure radius, diameter, area or volume."
        )
    power, of_unit_sphere, _ = MEASURES[measure]
    values = table.numbers(column, reading.decimal)
    stated = units.split_heading(metric)[1]
    if stated and measure_in(metric) == measure and not units.micrometres(table.unit(column), power):
        table.units[column] = stated
    if logarithm is None and (word := _LOGARITHM.search(units.plain(description))):
        if word[0] != "ln" and word[1] is None:
            raise InputError(
                f"{table}: {description!r} is a logarithm, of no stated base. Give --logarithm e, 10 or 2."
            )
        logarithm = word[1] or "e"
    if logarithm is not None:
        with np.errstate(over="ignore"):
            values = _BASES[str(logarithm)] ** values
        reading.notes.append(f"Sizes were read as logarithms to base {logarithm}.")
    if np.isinf(values).any():
        raise table.fault(column, np.isinf(values), "gives an infinite size. Correct it, or check --logarithm.")
    values = values * reading.scale(table, column, option="--size-unit", given=unit, tidy=tidy, power=power)
    if measure != "radius":
        reading.notes.append(f"Each {measure} was turned into the radius of a sphere.")
    return np.sign(values) * (np.abs(values) / of_unit_sphere) ** (1 / power)


def _numbered(reading: Reading, sizes: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Name spheroids by their order within each time, which needs the same number of rows at every time."""
    sets = sizes["spheroid"]
    for name, times in sizes["time"].groupby(sets):
        counts = times.value_counts().sort_index()
        if counts.nunique() > 1:
            raise InputError(
                f"{table}: the rows of {name!r} cannot be numbered by order, since there are {counts.max()} at time "
                f"{counts.idxmax():g} and {counts.min()} at time {counts.idxmin():g}. Separate its sets of spheroids "
                "with --column group=NAME and --select, or fit their mean with --average."
            )
    numbers = (sizes.groupby([sets, "time"]).cumcount() + 1).astype("str")
    reading.notes.append("Spheroids were numbered by the order of their rows at each time.")
    return sizes.assign(spheroid=sets + "-" + numbers if sets.nunique() > 1 else numbers)


def _measured(reading: Reading, sizes: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Leave out the times at which nothing was measured. Other gaps stay, for the fit to name."""
    measured = sizes["radius"].notna().groupby(sizes["time"]).transform("any")
    if not measured.any():
        raise InputError(f"{table} has no sizes: they are all missing. Choose another column with --column size=NAME.")
    if not measured.all():
        times = [f"{time:g}" for time in sizes["time"][~measured].unique()]
        reading.notes.append(f"Every size is missing at times {listed(times, 5)}, which were left out.")
    return sizes[measured]


def _averaged(reading: Reading, sizes: pd.DataFrame) -> pd.DataFrame:
    if failed := int((sizes["radius"] <= 0).sum()):
        reading.notes.append(f"{failed:,} sizes of zero or less were left out of the means.")
    reading.notes.append("Each curve is the mean radius of all its rows at each time, and not one spheroid.")
    curves = [name for name in ("spheroid", "time", "group") if name in sizes]
    return sizes[sizes["radius"] > 0].groupby(curves)["radius"].mean().reset_index()


def _refuse_pooling(sizes: pd.DataFrame, table: Table, labelled: bool) -> None:
    """A repeated reading is fine, but many spheroids must never pass as one."""
    counts = sizes.groupby(["spheroid", "time"]).size()
    repeats = int((counts - 1).sum())
    if (counts > 1).mean() > 0.5 if labelled else repeats > max(1, len(counts) / 5):
        raise InputError(
            f"{table} has up to {counts.max():,} sizes at one time, and nothing that tells their spheroids apart. "
            "Name them with --column spheroid=NAME or --column group=NAME, or keep some rows with --select. "
            "If they come in the same order at each time, give --number-by-order; if not, --average fits their mean."
        )
