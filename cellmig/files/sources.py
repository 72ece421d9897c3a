"""Finding the tables that a reader can use, and loading their rows of data."""

import re
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from pathlib import Path

from ..errors import InputError
from .labels.doses import dose_roles
from .labels.names import table_names
from .reading import CLOCKS, Paths, Reading, Source, familiar_headings
from .tables import units
from .tables.opening import MAX_ROWS, open_tables
from .tables.table import Table, key, listed

_MEASURED = ("x", "y", "size", "at", "core", "count")
_TYPED_ONCE = ("id", "group", "line", "dose", "block", "plate", "time", "date", "unit", "time unit")
_SUMMARY_SHEET = re.compile(r"summary|means?|averages?|stat(istic)?s")


class NotThisTable(InputError):
    """A table that lacks the columns to be read. In a workbook, the other sheets are still read."""


def find_sources(
    reading: Reading, paths: Paths, headings: Mapping[str, str], recognise: Callable[[Table], dict[str, int]]
) -> list[Source]:
    """Each table in the files in which `recognise` finds the columns to read."""
    files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    if len({file.resolve() for file in files}) < len(files) or not files:
        raise InputError("Give at least one file, and each file only once.")
    if strange := set(reading.columns) - set(headings):
        raise InputError(f"--column cannot set {listed(strange)}. It sets {', '.join(headings)}.")
    chosen = [re.escape(key(name)) for name in reading.columns.values() if not name.isdecimal() and key(name)]
    known = familiar_headings(headings, *chosen)
    found, length = [], 0
    for file in files:
        tables = open_tables(file, known, reading.sheets)
        length += sum(table.length for table in tables)
        if length > MAX_ROWS:
            raise InputError(f"{file} takes the input over the limit of {MAX_ROWS:,} rows. Export fewer frames.")
        found += _recognised(reading, tables, recognise)
    for option in ("times", "wells", "groups", "doses", "blocks"):
        if len(given := getattr(reading, f"file_{option}")) not in (0, len(found)):
            raise InputError(
                f"--file-{option} has {len(given)} values for {len(found)} tables: "
                f"{listed(table.sheet or table.path for table, _ in found)}. Give one for each, in that order."
            )
    if any(table.sheet is not None for table, _ in found):
        reading.use("--sheet")
    names = table_names([table for table, _ in found])
    return [Source(table, roles, names[number], number) for number, (table, roles) in enumerate(found)]


def _recognised(
    reading: Reading, tables: list[Table], recognise: Callable[[Table], dict[str, int]]
) -> list[tuple[Table, dict[str, int]]]:
    """Those of one file's tables that hold data. Unless they were asked for, covers and summaries do not."""
    data = [
        table
        for table in tables
        if (table.holds_numbers() or not table.sample) and not _SUMMARY_SHEET.fullmatch(key(table.sheet or ""))
    ]
    found, refusals = [], []
    for table in data if not reading.sheets and any(table.sample for table in data) else tables:
        try:
            found.append((table, recognise(table)))
        except NotThisTable as refusal:
            refusals.append((table, refusal))
    if refusals and not found and len(tables) == 1 and tables[0].sample and not data:
        raise InputError(f"{refusals[0][1]} If it is a plate map, give it with --plate-map.")
    if refusals and (reading.sheets or not found):
        raise max(refusals, key=lambda refused: len(refused[0].headings))[1]
    read = {table.sheet for table, _ in found}
    if skipped := [table.sheet for table in tables if table.headings and table.sheet not in read]:
        reading.notes.append(f"{tables[0].path}: sheets {listed(skipped)} were not read. Choose sheets with --sheet.")
    return found


def find_roles(reading: Reading, table: Table, headings: Mapping[str, str]) -> dict[str, int]:
    """The table's column for each role that it has."""
    try:
        for role, name in reading.columns.items():
            if name:
                table.named(name, f"--column {role}")
    except InputError as error:
        raise NotThisTable(str(error)) from None
    # A column of times that the user names beats any other.
    ignored = dict.fromkeys(CLOCKS, "") if any(reading.columns.get(clock) for clock in CLOCKS) else {}
    roles = table.roles(headings, {**ignored, **reading.columns})
    return dose_roles(table, roles, reading.columns)


def load(reading: Reading, source: Source, others: Iterable[int]) -> None:
    """Read the selected rows of data, in the columns with a role and some `others`, and their units."""
    table, roles = source.table, source.roles
    filters = {name: table.named(name, "--select") for name in reading.select}
    measured = {column for role, column in roles.items() if role.split()[0] in _MEASURED}
    labels = ({*roles.values(), *others} - measured) | {*filters.values()}
    table.load(labels, measured)
    for column in {roles[role] for role in _TYPED_ONCE if role in roles} | {*filters.values()}:
        table.fill_down(column)
    names = {roles[role] for role in ("id", "group", "image", "well", "time") if role in roles}
    for column in sorted(table.cells):
        if column in names or "" in table.cells[column].values:
            table.leave_out_summaries(column, of_groups=column == roles.get("group"))
    for name, column in filters.items():
        reading.use(*(f"--select {name}={value}" for value in table.select(column, reading.select[name])))
    for role, scaled in (("unit", ("x", "y", "size")), ("time unit", ("time",))):
        if role in roles and len(table.lines):
            stated = table.cells[roles[role]].recoded(map(units.plain, table.cells[roles[role]].values))
            if stated.codes.any():
                problem = "differs from the unit above it. Use one unit, or --select."
                raise table.fault(roles[role], stated.codes > 0, problem)
            table.units |= {roles[name]: stated.values[0] for name in scaled if name in roles}
