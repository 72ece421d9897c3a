"""Each well's group, dose and block, from its labels, a plate map, the options or its name."""

from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ...errors import InputError
from ..reading import Reading
from ..tables.table import listed
from ..tables.units import plain
from .doses import Dose, is_control, is_series, on_one_scale, read_dose, series_served, split_name
from .names import plate_position, without_numbering
from .plate_map import apply_plate_map


def assign_treatments(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """`units` with a `group`, a numeric `dose` and a `block`, where these are known."""
    if reading.plate_map is not None:
        units = apply_plate_map(reading, units)
    if reading.groups:
        units = _grouped(reading, units)
    elif "group" not in units and "dose" not in units and "group" not in reading.columns:
        units = _grouped_by_name(reading, units)
    if "line" in units and units["line"].nunique() > 1 and not reading.groups:
        units["group"] = (units["line"].fillna("") + " " + units.get("group", "")).str.strip()
        reading.notes.append(f"Each group is of one of the lines {listed(units['line'].unique())}.")
    if "block" not in units and "plate" in units and reading.columns.get("block") != "":
        plates = units.groupby("id")["plate"].nunique()
        units = units.assign(block=units["plate"]) if (plates == 1).all() and units["plate"].nunique() > 1 else units
    if "dose" in units or ("group" in units and "dose" not in reading.columns and is_series(units["group"])):
        units = _dosed(reading, units)
    return _files_as_blocks(reading, units)


def _files_as_blocks(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """Files, sheets or folders that each hold a whole comparison are repeats of the experiment."""
    if "block" in units or "block" in reading.columns or not (design := [n for n in ("group", "dose") if n in units]):
        return units
    treatments = units.groupby(design, dropna=False).ngroup()
    for blocks in (units["file"], units["file"].str.rpartition("/")[0]):
        whole = blocks.groupby(units["id"]).nunique().max() == 1 and treatments.groupby(blocks).nunique().min() > 1
        if whole and blocks.groupby(treatments).nunique().max() > 1:
            reading.notes.append(
                f"{listed(blocks.unique())} were read as blocks: separate repeats of the experiment. "
                "If they are not, give --column block= with no name."
            )
            return units.assign(block=blocks)
    return units


def _grouped(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """The wells that the user has put in groups."""
    names = dict(zip(units["id"], units["name"], strict=True))
    spellings = ({well: well for well in names}, names, {well: plate_position(names[well]) or "" for well in names})
    groups: dict[str, str] = {}
    for group, patterns in reading.groups.items():
        for pattern in patterns:
            fits = ([well for well in names if fnmatchcase(plain(its[well]), plain(pattern))] for its in spellings)
            members = next(filter(None, fits), [])
            if not members:
                raise InputError(f"--group {group} names {pattern!r}, which fits none of {listed(names)}.")
            if twice := [well for well in members if groups.setdefault(well, group) != group]:
                raise InputError(f"--group puts {listed(twice)} in two groups. Give each well only one.")
    if left := [well for well in names if well not in groups]:
        reading.notes.append(f"These are in no group, and were left out: {listed(left)}.")
    return units.assign(group=units["id"].map(groups)).dropna(subset="group")


def _grouped_by_name(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """Names such as ctrl_1 and drug_2 are treatments, where one of them is a control or they form a dose series."""
    names = units["name"].where(units["name"] != units["file"], units["id"])
    if not any(is_control(name) or split_name(name)[1] for name in names.unique()):
        return units
    groups = names.map(without_numbering(names.unique()))
    replicated = 1 < groups.nunique() < units["id"].nunique() and any(map(is_control, groups.unique()))
    if (groups == "").any() or not (replicated or is_series(groups)):
        return units
    reading.notes.append(
        f"Groups were read from the names: {listed(groups.unique())}. To choose others, give --group NAME=A,B."
    )
    return units.assign(group=groups)


def _dosed(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """Put doses on one scale. Where there are several series, each becomes a group, with its own control in it."""
    groups = units["group"].tolist() if "group" in units else [""] * len(units)
    stems, doses = map(list, zip(*map(split_name, groups), strict=True))
    if "dose" in units:
        doses = [read_dose(text) for text in units["dose"]]
    treated = {group for group, dose in zip(groups, doses, strict=True) if dose and dose.amount}
    series = sorted({stem for stem, group in zip(stems, groups, strict=True) if group in treated})
    served = series_served([name for name in dict.fromkeys(groups) if is_control(name) and name not in treated], series)
    doses = [dose or (Dose(0) if group in served else None) for group, dose in zip(groups, doses, strict=True)]
    if len(series) > 1:
        own = {control: found[0] for control, found in served.items() if len(found) == 1}
        units["group"] = [own.get(group) or stem or group for group, stem in zip(groups, stems, strict=True)]
    scaled = on_one_scale(dict.fromkeys(filter(None, doses)))
    units["dose"] = [scaled.get(dose, dose).amount if dose else np.nan for dose in doses]
    unit = pd.Series([scaled[dose].unit if dose in scaled else None for dose in doses], units.index).dropna()
    if unit.groupby(units["group"] if len(series) > 1 else np.zeros_like).nunique().gt(1).any():
        raise InputError(
            f"One series has doses in {listed(unit.unique())}, which cannot be put on one scale. "
            "Use one kind of unit, or give --column dose= with no name to read no doses."
        )
    if changing := [name for name, count in units.groupby("id")["dose"].nunique().items() if count > 1]:
        raise InputError(
            f"The dose of {listed(changing)} changes with time. Give each its dose in every row, even before it "
            "was added; or, if these are different wells, give them different names."
        )
    if written := " and ".join(filter(None, unit.unique())):
        reading.dose_unit = written
        reading.notes.append(f"Doses are in {written}.")
    if served:
        reading.notes.append(f"Read as a dose of 0: {listed(served)}.")
    if units["dose"].isna().any():
        undosed = units["group" if "group" in units else "id"][units["dose"].isna()]
        reading.notes.append(f"These have no one dose, so are in no dose series: {listed(undosed.unique())}.")
    return units
