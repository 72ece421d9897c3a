"""Joining the rows of all tables, so that each `id` is one well or one spheroid."""

import numpy as np
import pandas as pd

from ...errors import InputError
from ..reading import Reading, Source
from ..tables.table import listed
from ..tables.units import plain
from .names import read_name, refuse_layers, well_of_field
from .placing import LABELS, row_sets
from .treatments import assign_treatments

DESIGN = ("group", "dose", "block", "well")  # the optional columns of every tidy table
_TWENTY_YEARS = 20 * 365 * 24  # hours; dates count from 1970, and other times from about 0


def gather(reading: Reading, sources: list[Source], parts: list[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all `parts`, with their labels reduced to `id` and those of the `DESIGN`."""
    reading.notes += [note for source in sources for note in source.table.notes]
    if not parts:
        hint = " ".join(["--select keeps none.", *reading.notes[-2:]]) if reading.select else "Export it again."
        raise InputError(f"{sources[0].table} has no rows of data. {hint}")
    rows = pd.concat(parts, ignore_index=True)
    rows["time"] = _times(reading, rows, len(sources))
    # Names are settled on a table with a row for each set of labels, which is far shorter.
    labels = [name for name in LABELS if name in rows]
    codes = row_sets(rows, labels)
    firsts, start, end = (np.full(codes.max() + 1, bound) for bound in (len(codes), np.inf, -np.inf))
    np.minimum.at(firsts, codes, np.arange(len(codes)))
    np.minimum.at(start, codes, rows["time"].to_numpy())
    np.maximum.at(end, codes, rows["time"].to_numpy())
    units = rows[labels].iloc[firsts].astype("str").reset_index(drop=True)
    units = units.assign(start=start, end=end, rows=np.bincount(codes))
    if not (reading.file_wells or reading.name_pattern or all("id" in source.roles for source in sources)):
        refuse_layers(set(units["id"]))
    units = _named(reading, units)
    places = units.index.get_indexer(pd.RangeIndex(codes.max() + 1))[codes]
    rows = rows.drop(columns=labels)
    if (places < 0).any():
        rows, places = rows[places >= 0], places[places >= 0]
    return rows.assign(**{name: units[name].array.take(places) for name in ("id", *DESIGN) if name in units})


def _times(reading: Reading, rows: pd.DataFrame, tables: int) -> "pd.Series[float]":
    untimed = rows["time"].isna()
    if untimed.all() and tables == 1 and "x" in rows:  # a still image of cells is worth showing
        reading.notes.append("No time was found, so this is one time point. Name a column with --column time=NAME.")
        return rows["time"].fillna(0)
    if untimed.any():
        raise InputError(
            f"There is no time in the columns or the names of {listed(rows['file'][untimed].unique())}. "
            "Give one for each file or sheet with --file-times 0,24,48 (and choose sheets with --sheet), "
            "or name the column with --column time=NAME, or describe the names with --name-pattern. "
            "If ImageJ's row numbers count the frames of a stack, give --column frame=1."
        )
    if reading.dated:
        if np.ptp(rows["time"]) * reading.hours > _TWENTY_YEARS:
            raise InputError("The times span over twenty years. Check the dates, and write all times in one way.")
        reading.notes.append("Times are counted from the earliest date.")
    start = rows["time"].min() if reading.dated else 0
    return (rows["time"] - start).round(9)  # so that 3 × 0.1 and 0.3 are one time


def _named(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    for label in ("group", "block", "dose"):
        if label in units and units[label].isna().any():
            raise InputError(f"Only some of the files give a {label}. Give one for each file with --file-{label}s.")
    for label in units.columns.intersection(["id", "group", "block", "line"]):
        units[label] = _one_spelling(reading, units, label)
    units["name"] = units["id"]
    if "well" in units:
        units["well"] = units["well"].mask(units["well"] == "").fillna(units["id"])
    elif reading.columns.get("well") != "":
        wells = units["id"].map(lambda name: well_of_field(name, numbered=reading.clock == "hours"))
        if "site" in units or (wells != units["id"]).any():
            units["well"] = units["id"] if "site" in units else wells
    units = assign_treatments(reading, _told_apart(reading, units))
    if "well" in units and units.groupby("well")["id"].nunique().max() == 1:
        return units.drop(columns="well")
    if "well" in units:
        shared = units[units.groupby("well")["id"].transform("nunique") > 1]
        reading.notes.append(
            f"Some share a well, so are not replicates of each other: {listed(shared['id'].unique(), 4)}. "
            "If they are, name their repeats with --column block=NAME, or give --column well= with no name."
        )
    return units


def _one_spelling(reading: Reading, units: pd.DataFrame, label: str) -> "pd.Series[str]":
    """Control, control and CONTROL. are one name, in its commonest spelling."""
    usual: dict[str, str] = {}
    by_use = units["rows"].groupby(units[label], sort=False).sum().sort_values(ascending=False, kind="stable")
    spellings = {name: usual.setdefault(plain(name).rstrip("."), name) for name in by_use.index.tolist()}
    if changed := [name for name in spellings if spellings[name] != name]:
        reading.notes.append(
            f"{listed(changed)} were taken as other spellings of {listed(map(spellings.get, changed))}."
        )
    return units[label].map(spellings)


def _told_apart(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """Lengthen each `id`, and each `well`, by the labels that show it to be more than one."""
    for label in (label for label in LABELS[1:] if label in units and units[label].nunique(dropna=False) > 1):
        values = units[label].fillna("")
        clash = _clash(units, "id", label)
        if clash and label == "file":
            values = _file_names(reading, units)
        if (
            "well" in units
            and label not in ("site", "well")
            and (clash if label == "file" else _clash(units, "well", label))
        ):
            units["well"] = values + "-" + units["well"]
        if not clash:
            continue
        if (units["id"] == units["file"]).all():  # no column named them
            units["id"] = values
        else:
            units["id"] = (
                units["id"] + "-" + values if label in ("site", "well", "repeat") else values + "-" + units["id"]
            )
            reading.notes.append(f"The same name occurs in more than one {label}, so the {label} was added to it.")
    return units


def _clash(units: pd.DataFrame, name: str, label: str) -> bool:
    """One well may continue in a second file, but it cannot be in two at once, or ever in two groups or blocks."""
    spans = units.groupby([name, label], dropna=False).agg({"start": "min", "end": "max"}).sort_values("start")
    end_of_previous = spans["end"].groupby(level=0).shift()
    if label in ("block", "line", "group"):
        return bool(end_of_previous.notna().any())
    return bool((spans["start"] <= end_of_previous).any())


def _file_names(reading: Reading, units: pd.DataFrame) -> "pd.Series[str]":
    names = units["file"].map({name: read_name(name).id for name in units["file"].unique()})
    if _clash(units.assign(id=names + "-" + units["id"]), "id", "file") and (units["start"] < units["end"]).any():
        names = units["file"]  # whole experiments, named after their dates
    if reading.file_wells or reading.name_pattern or names.nunique() == 1 or (names == units["id"]).any():
        raise InputError(
            f"Two of {listed(units['file'].unique())} are the same well at the same time. "
            "Tell them apart with --file-wells, --file-times or --name-pattern, or leave one out."
        )
    refuse_layers(set(names))
    return names
