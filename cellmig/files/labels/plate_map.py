"""A plate map: what was put in each well, as a list of wells or drawn as the plate."""

import re
from pathlib import Path

import pandas as pd

from ...errors import InputError
from ..reading import SHARED_HEADINGS, Reading, familiar_headings
from ..tables.opening import open_tables
from ..tables.table import Table, key, listed
from ..tables.units import plain
from .doses import column_doses, dose_roles
from .names import plate_position

_HEADINGS = {
    "well": "well(id|name|position)? spheroid(id)? sample(id)? id|name replicate",
    "line": SHARED_HEADINGS["line"] + " cells?|celltype",
    "group": SHARED_HEADINGS["group"] + " drug|compound",
    "dose": SHARED_HEADINGS["dose"],
    "dose unit": SHARED_HEADINGS["dose unit"] + " units?",
    "block": SHARED_HEADINGS["block"] + " " + SHARED_HEADINGS["plate"],
}
_OF_NO_ACCOUNT = re.compile(r"notes?|comments?|remarks?|rep(licate)?|row|col(umn)?|")


def apply_plate_map(reading: Reading, units: pd.DataFrame) -> pd.DataFrame:
    """The `units` that the map lists, with its `line`, `group`, `dose` and `block`."""
    path = Path(str(reading.plate_map))
    tables = [table for table in open_tables(path, familiar_headings(_HEADINGS), ()) if table.headings]
    if len(tables) != 1:
        raise InputError(f"--plate-map needs a file with one table, and {path} has {len(tables)}.")
    table = tables[0]
    wells = _drawn(table) if _is_drawn(table) else _listed(table, reading.decimal)
    wells["key"] = [plate_position(name) if len(name) < 5 else None for name in wells["well"]]
    wells["key"] = wells["key"].fillna(wells["well"]).map(plain)
    known = set(wells["key"])
    keys = pd.Series(None, units.index, dtype="str")
    for names in (units[label].fillna("") for label in ("id", "name", "well") if label in units):
        for spelt in (names.map(plain), names.map(lambda name: plain(plate_position(name) or ""))):
            keys = keys.fillna(spelt.where(spelt.isin(known)))
    if "block" in wells and wells["key"].duplicated().any():  # several plates, which the data must name too
        plates = units[next(label for label in ("block", "plate", "file") if label in units)]
        keys = plates.map(plain) + "/" + keys
        wells["key"] = wells["block"].map(plain) + "/" + wells["key"]
    if (twice := wells["key"].duplicated()).any():
        raise InputError(f"{table} lists {listed(wells['well'][twice].unique())} twice. List each well once.")
    mapped = keys.isin(wells["key"])
    if not mapped.any():
        raise InputError(
            f"{table} lists {listed(wells['key'], 4)}, but the data hold {listed(units['id'].unique(), 4)}. "
            "Name the wells alike in both, and the plates too if there are several."
        )
    if not mapped.all():
        reading.notes.append(
            f"These are not in the plate map, and were left out: {listed(units['id'][~mapped].unique())}."
        )
    found = wells.drop(columns="well").set_index("key").loc[keys[mapped]]
    return units[mapped].assign(**{str(label): found[label].to_numpy() for label in found})


def _is_drawn(table: Table) -> bool:
    return (
        all(re.fullmatch("[A-Pa-p]?", row[0]) for row in table.sample[1:])
        and len(table.sample) > 0
        and (not table.headed or all(re.fullmatch(r"\d*", heading) for heading in table.headings[1:]))
    )


def _drawn(table: Table) -> pd.DataFrame:
    """Rows A, B, ... under the numbers of the plate's columns, with a treatment in each place."""
    table.load(range(len(table.headings)))
    letters, *columns = (table.labels(column).rows() for column in range(len(table.headings)))
    numbers = table.headings[1:] if table.headed else [column[0] for column in columns]
    wells = [
        (letter.upper() + number, group)
        for number, column in zip(numbers, columns, strict=True)
        for letter, group in zip(letters, column, strict=True)
        if len(letter) == 1 and number.isdecimal() and plain(group) not in ("", "-", "empty", "blank")
    ]
    return pd.DataFrame(wells, columns=["well", "group"], dtype="str")


def _listed(table: Table, decimal: str | None) -> pd.DataFrame:
    roles = dose_roles(table, table.roles(_HEADINGS, {}), {})
    if "well" not in roles or len(roles) == 1:
        raise InputError(
            f"{table} is not a plate map. It needs a column Well, and any of Treatment, Dose, Cell line and Block; "
            "or rows A, B, ... under columns 1, 2, ..., with a treatment in each place."
        )
    table.load(range(len(table.headings)))
    for role in {"line", "group", "block"}.intersection(roles):
        table.fill_down(roles[role])
    for column, heading in enumerate(table.headings):
        unused = column not in roles.values() and not _OF_NO_ACCOUNT.fullmatch(key(heading))
        if unused and len(table.labels(column).values) > 1:
            raise InputError(
                f"{table}: the wells differ in {heading!r}, which is not understood. "
                "Add it to the names of the treatments, or head it Notes if it does not matter."
            )
    wells = pd.DataFrame({role: table.labels(column).rows() for role, column in roles.items() if role != "dose unit"})
    if "dose" in roles:
        wells["dose"] = column_doses(table, roles, decimal).rows()
    return wells[(wells[[role for role in ("well", "group", "line", "block") if role in wells]] != "").all(axis=1)]
