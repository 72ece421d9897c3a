"""Giving each row its well or spheroid (its `id`), its time and its group, from columns, names and options."""

import re
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError
from . import units
from .names import IMAGE_SUFFIX, Named, read_name
from .reading import Reading
from .table import NUMBER, Table, listed
from .times import column_times

# An id that is used twice at once is told apart by these.
QUALIFIERS = ("site", "well", "plate", "group", "file")


def place(reading: Reading, index: int, table: Table, roles: dict[str, int], name: str, *, tidy: bool) -> pd.DataFrame:
    """For each loaded row of the `index`th table, which is called `name`: `id`, `time` and any `QUALIFIERS`."""
    clocks = {role: roles[role] for role in roles if role in ("time", "frame", "date") and not reading.file_times}
    varying = {role: column for role, column in clocks.items() if table.cells[column].nunique() > 1}
    codes, named = _names(reading, table, roles, name, table.cells[next(iter(varying.values()))] if varying else None)
    if reading.file_times:
        # Files or sheets that all differ in time, and whose names say nothing, are one well.
        one_well = len(set(reading.file_times)) == len(reading.file_times) > 1
        well = name.removesuffix(f"/{table.sheet}")
        well = "1" if one_well and well == name else well
        time = str(reading.file_times[index])
        named = [entry._replace(id=well if entry.id == name else entry.id, time=time) for entry in named]
    # A still image is frame 0 or 1 of itself, which says nothing.
    if not varying and list(clocks) != ["time"] and (named[0].time is not None or "image number" in roles):
        clocks = {}
    if varying and "frame" not in varying:
        clocks.pop("frame", None)

    rows = pd.DataFrame({"file": name, "id": np.array([entry.id for entry in named], object)[codes]}, table.cells.index)
    rows["time"] = column_times(reading, table, clocks, tidy) if clocks else _named_times(reading, table, named)[codes]
    if named[0].group is not None:
        rows["group"] = np.array([entry.group for entry in named], object)[codes]
    for role in ("id", *QUALIFIERS):
        if role in roles and (blank := (labels := table.labels(roles[role])) == "").mean() < 1:
            if blank.any() and role in ("id", "group"):
                raise table.fault(
                    roles[role], blank.to_numpy(), "leaves its row unnamed. Fill it in, or delete the row."
                )
            rows[role] = labels
    for role, given in (("id", reading.file_wells), ("group", reading.file_groups)):
        if given:
            rows[role] = str(given[index])
    return rows


def gather(reading: Reading, tables: list[Table], parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Join the rows of all tables, so that each `id` is one well or one spheroid."""
    reading.notes += [note for table in tables for note in table.notes]
    if not parts:
        hint = " ".join(["--select keeps none.", *reading.notes[-2:]]) if reading.select else "Export it again."
        raise InputError(f"{tables[0]} has no rows of data. {hint}")
    rows = pd.concat(parts, ignore_index=True)
    untimed = rows["time"].isna()
    if untimed.all() and len(tables) == 1 and reading.clock == "hours":  # a still image of cells is worth showing
        rows["time"] = 0.0
        reading.notes.append("No time was found, so this is one time point. Name a column with --column time=NAME.")
    elif untimed.any():
        raise InputError(
            f"There is no time in the columns or the names of {listed(rows['file'][untimed].unique())}. "
            "Give one for each file or sheet with --file-times 0,24,48 (and choose sheets with --sheet), "
            "or name the column with --column time=NAME, or describe the names with --name-pattern."
        )
    rows["time"] = (rows["time"] - rows["time"].min() * reading.dated).round(9)  # so that 3 × 0.1 and 0.3 are one time
    if "group" in rows and rows["group"].isna().any():
        raise InputError("Only some of the files name a group. Give one for each file with --file-groups.")
    names = [name for name in ("id", "group") if name in rows]
    for name in names:
        rows[name] = _one_spelling(reading, rows[name])
    for qualifier in QUALIFIERS:
        if qualifier in rows:
            rows["id"] = _told_apart(reading, rows, qualifier)
    rows = rows.astype(dict.fromkeys(names, "str"))
    return _grouped(reading, rows) if reading.groups else rows


def _grouped(reading: Reading, rows: pd.DataFrame) -> pd.DataFrame:
    """The rows of the wells that the user has put in groups."""
    wells, groups = rows["id"].unique(), dict[str, str]()
    for group, patterns in reading.groups.items():
        for pattern in patterns:
            members = [well for well in wells if fnmatchcase(units.plain(well), units.plain(pattern))]
            if not members:
                raise InputError(f"--group {group} names {pattern!r}, which fits none of {listed(wells)}.")
            if twice := [well for well in members if groups.setdefault(well, group) != group]:
                raise InputError(f"--group puts {listed(twice)} in two groups. Give each well only one.")
    if left := [well for well in wells if well not in groups]:
        reading.notes.append(f"These are in no group, and were left out: {listed(left)}.")
    return rows.assign(group=rows["id"].map(groups)).dropna(subset="group")


def _one_spelling(reading: Reading, labels: "pd.Series[str]") -> "pd.Series[str]":
    """Control, control and CONTROL. are one name, in its commonest spelling."""
    usual: dict[str, str] = {}
    spellings = {
        name: usual.setdefault(units.plain(str(name)).rstrip("."), str(name)) for name in labels.value_counts().index
    }
    if len(usual) == len(spellings):
        return labels
    changed = [name for name in spellings if spellings[name] != name]
    reading.notes.append(f"{listed(changed)} were taken as other spellings of {listed(map(spellings.get, changed))}.")
    return labels.map(spellings)


def _told_apart(reading: Reading, rows: pd.DataFrame, qualifier: str) -> "pd.Series[str]":
    ids, values = rows["id"], rows[qualifier].fillna("")
    if values.nunique() == 1:
        return ids
    spans = rows["time"].groupby([ids, values]).agg(["min", "max"]).sort_values("min")
    # One well may continue in a second file, but it cannot be in two at once, or ever in two groups.
    end_of_previous = spans["max"].groupby(level=0).shift()
    if not (end_of_previous.notna() if qualifier == "group" else spans["min"] <= end_of_previous).any():
        return ids
    if qualifier == "file":
        values = values.map({name: read_name(name, None).id for name in values.unique()})
        if reading.file_wells or reading.name_pattern or values.nunique() == 1 or (values == ids).any():
            raise InputError(
                f"Two of {listed(rows['file'].unique())} are the same well at the same time. "
                "Tell them apart with --file-wells, --file-times or --name-pattern, or leave one out."
            )
    if (ids == rows["file"]).all():  # no column named them
        return values
    reading.notes.append(f"The same name occurs in more than one {qualifier}, so the {qualifier} was added to it.")
    return ids + "-" + values if qualifier in ("site", "well") else values + "-" + ids


def _names(
    reading: Reading, table: Table, roles: dict[str, int], name: str, times: "pd.Series[str] | None"
) -> tuple[NDArray[np.intp], list[Named]]:
    """What the table's name says; or, if it holds many images, which is each row's and what their names say."""
    codes, names = np.zeros(len(table.cells), np.intp), [name]
    if "image" in roles and (times is None or "id" not in roles):
        labels = table.cells[roles["image"]]
        images, found = pd.factorize(labels.map({text: _image_name(text, times is None) for text in labels.unique()}))
        is_file = "image" in reading.columns or re.search(f"{IMAGE_SUFFIX}|:", labels.iloc[0])
        is_name = not NUMBER.fullmatch(found[0]) and (len(found) < len(labels) or read_name(found[0], None).time)
        are_frames = times is not None and pd.Series(images, times.index).groupby(times).nunique().max() == 1
        if len(found) > 1 and (is_file or (is_name and times is None)) and not are_frames:
            codes, names = images, list(found)
            reading.notes.append(f"Column {table.headings[roles['image']]!r} was read as the names of separate images.")
    # The time in the name of a film, as in well_48h, is part of its name.
    if times is not None and reading.name_pattern is None and times.groupby(codes).nunique().max() > 1:
        return codes, [Named(text) for text in names]
    return codes, [read_name(text, reading.name_pattern) for text in names]


def _image_name(label: str, untimed: bool) -> str:
    """ImageJ labels a row image:outline:slice. A stack made from a folder names each slice after its file."""
    image, *rest = (re.split(IMAGE_SUFFIX, part)[0].strip() for part in re.sub(r"^\w+:[\\/]", "", label).split(":"))
    return rest[-1] if untimed and rest and read_name(rest[-1], None).time else image


def _named_times(reading: Reading, table: Table, named: list[Named]) -> Array:
    times = np.full(len(named), np.nan)
    for row, (_, time, _) in enumerate(named):
        if time is None:
            continue
        if (hours := units.duration(time)) is not None:
            times[row] = hours / reading.hours
        elif re.fullmatch(r"-?\d{1,15}([.,]\d+)?", time):
            scale = reading.time_scale(f"The name of {table}", "", tidy=bool(reading.file_times))
            times[row] = float(time.replace(",", ".")) * scale
        else:
            raise InputError(f"{table}: {time!r} is not a time. Write times as numbers, or as in 36h or 3d.")
        if not reading.file_times:
            reading.notes.append("Times were read from the names of the files, sheets or images.")
    return times
