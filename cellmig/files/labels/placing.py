"""Giving each row of one table its time and its labels, from columns, names and options."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Array
from ...errors import InputError
from ..reading import CLOCKS, Reading, Source
from ..tables import units
from ..tables.numbers import NUMBER
from ..tables.table import Coded, Table
from .doses import column_doses
from .names import IMAGE_SUFFIX, Named, are_one_film, read_name
from .times import column_times, is_date

# `id` is the well or the spheroid. One that is used twice at once is told apart by the others, in this order.
LABELS = ("id", "site", "well", "repeat", "plate", "group", "line", "dose", "block", "file")
Codes = NDArray[np.intp]  # which of a few values each row has


def place(reading: Reading, source: Source, *, tidy: bool) -> pd.DataFrame:
    """For each loaded row: `time`, `id`, `file` and any other `LABELS`."""
    table, roles, name = source.table, source.roles, source.name
    clocks = {role: roles[role] for role in CLOCKS if role in roles and not reading.file_times}
    varying = {role: column for role, column in clocks.items() if len(table.cells[column].values) > 1}
    times = table.cells[next(iter(varying.values()))].codes if varying else None
    codes, names = _images(reading, source, times)
    if names[1:] and times is not None and _are_stills(reading, varying, codes, times):
        clocks, varying, times = {}, {}, None
    # The time in the name of a film, as in well_48h, is part of its name.
    is_film = times is not None and reading.name_pattern is None and not _one_each(times, codes)
    named = [Named(text) if is_film else read_name(text, reading.name_pattern) for text in names]
    if reading.file_times:
        # Files or sheets that all differ in time, and whose names say nothing, are one well.
        one_well = len(set(reading.file_times)) == len(reading.file_times) > 1
        well = name.removesuffix(f"/{table.sheet}")
        well = "1" if one_well and well == name else well
        time = str(reading.file_times[source.number])
        named = [entry._replace(id=well if entry.id == name else entry.id, time=time) for entry in named]
    # A still image is frame 0 or 1 of itself, which says nothing.
    if not varying and list(clocks) != ["time"] and (named[0].time is not None or "image number" in roles):
        clocks = {}
    clocks = {role: column for role, column in clocks.items() if role in ("time", "date", *(varying or clocks))}

    columns = {"file": name} | {
        field: np.array([getattr(entry, field) for entry in named], object)[codes]
        for field in Named._fields
        if field != "time" and getattr(named[0], field) is not None
    }
    when = column_times(reading, table, clocks, tidy) if clocks else _named_times(reading, table, named)[codes]
    labels = {role: found.rows() for role, found in _column_labels(reading, source).items()}
    given = {role: str(values[source.number]) for role, values in reading.file_labels.items()}
    rows = pd.DataFrame(columns | labels | given, range(len(codes)), dtype=object, copy=False)
    rows["time"] = when
    return rows


def row_sets(rows: pd.DataFrame, labels: list[str]) -> Codes:
    """Number the sets of rows that agree in these labels, in order of first use."""
    codes = np.zeros(len(rows), np.intp)
    for label in labels:
        own, values = pd.factorize(rows[label].to_numpy())
        if own.any():
            codes = pd.factorize(codes * (len(values) + 1) + own + 1)[0]  # a missing label is -1
    return codes


def _column_labels(reading: Reading, source: Source) -> dict[str, Coded]:
    table, roles = source.table, source.roles
    found = {}
    for role in LABELS:
        if role in roles and any((labels := table.labels(roles[role])).values):
            if "" in labels.values and role in ("id", "group", "block"):
                problem = "leaves its row unnamed. Fill it in, or delete the row."
                raise table.fault(roles[role], labels.among({""}), problem)
            found[role] = column_doses(table, roles, reading.decimal) if role == "dose" else labels
    return found


def _images(reading: Reading, source: Source, times: Codes | None) -> tuple[Codes, list[str]]:
    """Which image each row is from, and the images' names. Unless a column names several, the table is one image."""
    table, roles = source.table, source.roles
    whole = np.zeros(len(table.lines), np.intp), [source.name]
    if "image" not in roles or (times is not None and "id" in roles):
        return whole
    cells = table.cells[roles["image"]]
    labels = cells.values
    is_file = "image" in reading.columns or re.search(f"{IMAGE_SUFFIX}|:", labels[0])
    if times is not None and not is_file:
        return whole
    # ImageJ labels a row image:outline:slice. A stack made from a folder names each slice after its file.
    parts = [re.sub(IMAGE_SUFFIX, "", re.sub(r"^\w+:[\\/]", "", label)).split(":") for label in labels]
    images, slices = ([label[end].strip() for label in parts] for end in (0, -1))
    if times is None:
        named_slices = all(read_name(text).time for text in set(slices))
    else:
        named_slices = _one_each(cells.recoded(slices).codes, times) and not re.match(r"\d+(/\d+|$)", slices[0])
    if named_slices and len(set(images)) > 1 and images != slices:
        slices = [f"{image}/{name}" for image, name in zip(images, slices, strict=True)]
    codes, found = cells.recoded(slices if named_slices else images)
    if times is not None and _one_each(codes, times) and are_one_film(found):
        # The column of times stands, unless it only counts images whose names give the time.
        timed = all(units.duration(read_name(text).time or "") is not None for text in found)
        if not timed or reading.frame_interval is not None:
            return whole
    is_name = not NUMBER.fullmatch(found[0]) and (len(found) < len(codes) or read_name(found[0]).time)
    if len(found) == 1 or not (is_file or is_name):
        return whole
    reading.notes.append(f"Column {table.headings[roles['image']]!r} was read as the names of separate images.")
    return codes, list(found)


def _one_each(values: Codes, sets: Codes) -> bool:
    """Whether the rows of each set all have one value."""
    one = np.zeros(sets.max() + 1, np.intp)
    one[sets] = values
    return bool((one[sets] == values).all())


def _are_stills(reading: Reading, clocks: dict[str, int], images: Codes, times: Codes) -> bool:
    """Whether the frames only count separate images, as the slices of a stack of several wells do."""
    counts_only = set(clocks) <= {"frame", "slice"} and not set(CLOCKS) & set(reading.columns)
    return counts_only and _one_each(images, times) and times.max() == images.max()


def _named_times(reading: Reading, table: Table, named: list[Named]) -> Array:
    times = np.full(len(named), np.nan)
    for row, time in enumerate(entry.time for entry in named):
        if time is None:
            continue
        if (hours := units.duration(time)) is not None:
            times[row] = hours / reading.hours
        elif re.fullmatch(r"-?\d{1,15}([.,]\d+)?", time):
            scale = reading.time_scale(f"The name of {table}", "", tidy=bool(reading.file_times))
            times[row] = float(time.replace(",", ".")) * scale
        elif is_date(time) and not pd.isna(moment := pd.to_datetime(time, format="ISO8601", errors="coerce")):
            reading.dated = True
            times[row] = moment.timestamp() / 3600 / reading.hours
        else:
            raise InputError(f"{table}: {time!r} is not a time. Write times as numbers, or as in 36h or 3d.")
        if not reading.file_times:
            reading.notes.append("Times were read from the names of the files, sheets or images.")
    return times
