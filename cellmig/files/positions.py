"""Cell positions, or counts per column, from the files that imaging programs and people write."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..tidy import TRACKED
from .labels.gathering import DESIGN, gather
from .labels.placing import LABELS, place
from .labels.questions import DEPTH, refuse_pooling, suspects
from .reading import SHARED_HEADINGS, Paths, Reading, Source
from .sources import NotThisTable, find_roles, find_sources, load
from .tables.numbers import MISSING
from .tables.table import Table, key, listed
from .tables.units import plain

_PLACE = "(position|pos|location|marker|centroid|cent(er|re)|coord(inate)?|tracked)"
_AXIS = f"{{0}} {_PLACE}{{0}}|{{0}}{_PLACE} .*locationcenter{{0}} .*areashapecenter{{0}} {{0}}m"
HEADINGS = {
    "x": _AXIS.format("x") + " centroid2 centroid1",  # scikit-image gives the plane and the row first
    "y": _AXIS.format("y") + " centroid1 centroid0",
    "replicate": "replicate well(id|name)? rep|replicate(id|no|number) sample(id)? dish movie",
    "track": "track (track|traj|trajectory|tracking)(id|n|no|number)?|ntrack|particle|tid trackobjectslabel.*",
    "count": "counts?|cellcounts?|(n|num|numberof)?cells",
    **SHARED_HEADINGS,
}
_COLUMN_CENTRES = {"x": "x position|distance", "height": "height"}
_ORDER = ["replicate", "time", "x", "y", *TRACKED.values(), "count", "height", "track", *DESIGN]
_TIDY = {*map(key, _ORDER), ""}
_NOT_POSITIONS = re.compile(
    r"(relative )?(wound|scratch|gap)[ _]?(width|area|density|confluence|closure)|confluenc[ey]|\bclosure"
)
_HOW_TO = "See 'Get positions from images' in the book."
_TO_WOUND = "Widths, areas and closure of wounds go to `cellmig wound`."
_FEW_TRACKS = 50  # a monolayer has more cells than this in any field that shows a wound


def read_positions(
    paths: Paths, *, length_unit: str | None = None, all_cells: bool = False, **options: Any
) -> pd.DataFrame:
    """Read cell positions as `replicate, time, x, y`, in µm and hours, with `track` if known.

    Counts per column come back as `replicate, time, x, count`. `all_cells` states that a table of tracks leaves no
    cell out. The other options are `pixel_size`, `time_unit`, `frame_interval`, `columns`, `select`, `groups`,
    `plate_map`, `sheets`, `file_times`, `file_wells`, `file_groups`, `file_doses`, `file_blocks`, `name_pattern`,
    `decimal` and `date_order`, which the book's page on file formats describes.

    Where they are known, the table also has `group`, `dose`, `block` (a plate or a repeat of the experiment) and
    `well` (for several fields of one). A column that cannot be fitted says so in its name: `x (pixels)`, `tracked_x`.

    `attrs["notes"]` says what was assumed, and `attrs["warnings"]` what is in doubt. `attrs["unknown_units"]` and
    `attrs["tracked_subset"]` are present only if the table cannot be fitted as it is, and say why.
    """
    reading = Reading(clock="hours", **options)
    sources = find_sources(reading, paths, HEADINGS, lambda table: _recognise(reading, table))
    parts = []
    for source in sources:
        table, roles = source.table, source.roles
        load(reading, source, suspects(source) if "y" in roles else [])
        if "visible" in roles:
            table.keep(~table.labels(roles["visible"]).among({"0"}))
        if len(table.lines):
            parts.append(_cells(reading, source, length_unit))
        else:
            reading.notes.append(f"{table} has no cells.")
    if len({"count" in part for part in parts}) > 1:
        raise InputError("Some of the files hold positions and others hold counts per column. Read them separately.")
    cells, table = gather(reading, sources, parts).rename(columns={"id": "replicate"}), sources[0].table
    if "count" in cells and cells.duplicated(["replicate", "time", "x"]).any():
        raise InputError(f"{table} counts one column twice at one time. Name the wells: --column replicate=NAME.")
    if "track" in cells:
        cells["track"] = cells["track"].astype("str")
    marked = any("trackedx" in map(key, source.table.headings) for source in sources)
    reading.require_used({"--all-cells": all_cells and "track" not in cells and not marked})
    warnings, certain = ([], False) if all_cells else _subset(cells, table, marked)
    cells = reading.finish(cells.rename(columns=TRACKED) if certain else cells, _ORDER, warnings)
    if certain:
        cells.attrs["tracked_subset"] = warnings[0]
    return cells


def _recognise(reading: Reading, table: Table) -> dict[str, int]:
    roles = find_roles(reading, table, HEADINGS | {"count": ""})
    keys = [key(heading) for heading in table.headings]
    filled = [column for column, heading in enumerate(table.headings) if heading]
    if not table.headed and len(filled) == 2 and not roles:
        roles = dict(zip("xy", filled, strict=True))
    if "y" in roles:
        reading.require_used({"--column count": reading.columns.get("count")})
    else:
        roles = table.roles(_COLUMN_CENTRES | {"count": HEADINGS["count"]}, {}) | roles
        side_by_side = {
            f"count {name}": i for i, name in enumerate(keys) if re.fullmatch(rf"({HEADINGS['count']})\d+", name)
        }
        roles |= {} if "count" in roles else side_by_side
    if "x" not in roles or not any(role == "y" or role.startswith("count") for role in roles):
        raise NotThisTable(_why_not(table))
    if "replicate" in roles:
        roles["id"] = roles.pop("replicate")
    if "collection" in keys and "time" in roles and "time" not in reading.columns:  # Imaris, whose Time counts frames
        table.units[roles["time"]] = table.unit(roles["time"]) or "frames"
    for role, name in (("image number", "imagenumber"), ("visible", "visibility")):  # CellProfiler's and TrackMate's
        if name in keys and keys.index(name) not in roles.values():
            roles[role] = keys.index(name)
    return roles


def _why_not(table: Table) -> str:
    if quantity := _NOT_POSITIONS.search(plain(" | ".join([*table.title, *table.headings]))):
        return (
            f"{table} holds {quantity[0]}. {_TO_WOUND} "
            f"`cellmig scratch` needs the position of each cell, or counts per column. {_HOW_TO}"
        )
    if not table.headings:
        return f"{table} holds no table. It needs a row for each cell, with its x and y."
    if not table.headed:
        return f"{table} has no headings, and is not just x and y. Number its columns, as in --column x=2 --column y=3."
    return (
        f"{table} has no x and y columns, only {listed(filter(None, table.headings))}. Name them with --column x=NAME "
        f"--column y=NAME, or measure the cells' centres (in ImageJ, tick Centroid in Set Measurements). {_HOW_TO} "
        f"{_TO_WOUND}"
    )


def _cells(reading: Reading, source: Source, unit: str | None) -> pd.DataFrame:
    table, roles = source.table, source.roles
    keys = {key(heading) for heading in table.headings}
    tidy = "time" in keys and bool({"x", "trackedx"} & keys) and ("replicate" in keys or keys <= _TIDY - {"well"})
    if "id" in roles and (unnamed := table.unlabelled(roles["id"])).any() and not unnamed.all():
        raise table.fault(roles["id"], unnamed, "leaves its row unnamed. Fill it in, or delete the row.")
    rows = place(reading, source, tidy=tidy)
    axes = {axis: reading.finite(table, roles[axis]) for axis in "xy" if axis in roles}
    for axis, values in axes.items():
        rows[axis] = values * reading.length_scale(
            table, roles[axis], option="--length-unit", given=unit, tidy=tidy or not table.headed
        )
    if "track" in roles:
        tracks = table.labels(roles["track"])
        rows["track"] = np.where(
            tracks.among({"ø", "-1", *filter(MISSING.fullmatch, tracks.values)}), np.nan, tracks.rows()
        )
    if "image number" in roles:
        _separate_images(reading, table, roles, rows)
    if "y" in roles:
        refuse_pooling(reading, source, rows)
    if not table.headed:
        reading.notes.append(f"There are no headings, so column {roles['x'] + 1} was read as x.")
    elif not tidy:
        words = {
            "x": "x",
            "y": "y",
            "id": "wells",
            "time": "times",
            "frame": "frames",
            "slice": "slices",
            "group": "groups",
        }
        used = [f"{word} from {table.headings[roles[role]]!r}" for role, word in words.items() if role in roles]
        reading.notes.append(f"Took {', '.join(used)}.")
    if "id" not in roles and "y" in roles and (rows["id"] == source.name).all():
        reading.notes.append(
            "No column names the wells, so a table is one well. Name one with --column replicate=NAME."
        )
    if any(DEPTH.fullmatch(key(heading)) for i, heading in enumerate(table.headings) if i not in roles.values()):
        reading.notes.append("Depth (z) was ignored: the model is of one layer of cells.")
    return rows if "y" in roles else _counts(reading, table, roles, rows)


def _separate_images(reading: Reading, table: Table, roles: dict[str, int], rows: pd.DataFrame) -> None:
    """CellProfiler numbers its images without saying whether they are fields or frames. They must not be pooled."""
    images = pd.Series(table.labels(roles["image number"]).rows(), dtype=object)
    wells = [rows[name] for name in LABELS if name in rows]
    if images.groupby([*wells, rows["time"].fillna(0)]).nunique().max() == 1:
        return
    if rows["time"].notna().any():
        raise InputError(
            f"{table} has several images of one well at one time. Name the column that tells them apart, with "
            "--column replicate=NAME or --column site=NAME; or, if they are frames, give --column frame=ImageNumber."
        )
    rows["id"] = rows["id"] + "-" + images if "id" in roles else images
    reading.notes.append(
        "Each image was read as a separate field. If they are frames, give --column frame=ImageNumber."
    )


def _counts(reading: Reading, table: Table, roles: dict[str, int], rows: pd.DataFrame) -> pd.DataFrame:
    """Counts per column, with the wells one under another or side by side."""
    wells = []
    if "height" in roles:
        rows["height"] = table.numbers(roles["height"], reading.decimal)
    for role, column in roles.items():
        if role.startswith("count"):
            counts = reading.finite(table, column)
            if (bad := (counts < 0) | (counts != np.round(counts))).any():
                raise table.fault(column, bad, "is not a count of cells. Give counts, not densities or averages.")
            number = re.sub(r"\D", "", role)
            wells.append(rows.assign(count=counts.astype(int), id=rows["id"] + (number and f"-{number}")))
    return pd.concat(wells)


def _subset(cells: pd.DataFrame, table: Table, marked: bool) -> tuple[list[str], bool]:
    """A warning if the table seems to hold only the cells that were tracked, and whether that is certain."""
    remedy = f"Crowding depends on every cell, so export all of them. {_HOW_TO} If none is left out, give --all-cells."
    if marked:
        return [f"{table} holds a tracked subset of the cells, as its heading tracked_x says. {remedy}"], True
    if "track" not in cells or cells["track"].isna().any():
        return [], False
    counts = cells.groupby(["replicate", "time"]).size().groupby("replicate")
    most = int(counts.max().max())
    keys = {key(heading) for heading in table.headings}
    dwindles = bool((counts.last() < counts.max() / 2).all())
    is_whole = keys <= _TIDY or "TrackMate project" in table.title
    by_hand = {"trackn", "slicen"} <= keys or {"tid", "pid"} <= keys
    few = cells.groupby("replicate")["track"].nunique().max() < _FEW_TRACKS
    if most < _FEW_TRACKS and (by_hand or dwindles or (few and not is_whole)):
        return [f"{table} holds only a tracked subset of the cells: at most {most} a frame. {remedy}"], True
    if is_whole:
        return [], False
    return [
        f"Every cell in {table} is in a track (at most {most:,} a frame), so it may be a tracked subset. {remedy}"
    ], False
