"""What the readers share: their options, their rules for units, and their record of what was assumed."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .. import tidy
from ..arrays import Array
from ..errors import InputError
from .doses import is_dose_unit, unit_in
from .names import table_names
from .tables import units
from .tables.opening import MAX_ROWS, open_tables
from .tables.table import Table, key, listed

Paths: TypeAlias = str | PathLike[str] | Iterable[str | PathLike[str]]

# For each role, patterns for the `key` of its heading, best first.
SHARED_HEADINGS = {
    "time": (
        "elapsed(time)?|timeelapsed time positiont time(point)?s? "
        "(days?|hours?|hrs?|mins|minutes?|weeks?)((after|post|since).*)? t age|birth"
    ),
    "frame": "frame frame(number|no|n|index|id)|timeindex|tpos metadatat",
    "slice": "slice(n|no|number)?",
    "date": "date(and)?time|timestamp date",
    "group": "group treatment condition drug|compound",
    "line": "(cell)?line(name)?",
    "dose": "dose (drug|compound|inhibitor)?(dose|dosage|conc|concentration)([num]gml)?",
    "dose unit": "(dose|conc|concentration)units?",
    "well": "well(id|name)? replicate|rep",
    "site": "site field|fov|fieldid series|scene",
    "block": "block (experiment|exp|repeat|batch)(id|no|number)? bio(logical)?rep(licate)?",
    "plate": "plate(id|no|number|name)?",
    "image": "(image)?filename.* (original)?image(name)? label",
    "unit": "(length|size)?units?",
    "time unit": "timeunits?",
}
CLOCKS = ("time", "frame", "slice", "date")  # best first
_MEASURED = ("x", "y", "size", "at", "core", "count")
_TYPED_ONCE = ("id", "group", "line", "dose", "block", "plate", "time", "date", "unit", "time unit")
_SUMMARY_SHEET = re.compile(r"summary|means?|averages?|stat(istic)?s")
_MANY_NOTES = 20


class Source(NamedTuple):
    """A table that a reader has recognised."""

    table: Table
    roles: dict[str, int]  # its column for each role
    name: str  # as much of its folder, file name and sheet name as tells it from the others
    number: int  # its place among them


class NotThisTable(InputError):
    """A table that lacks the columns to be read. In a workbook, the other sheets are still read."""


@dataclass(kw_only=True)
class Reading:
    """The options of one call to a reader, and what it has assumed so far."""

    clock: str  # the unit of time that the reader returns: hours or days
    pixel_size: float | None = None
    time_unit: str | None = None
    frame_interval: float | str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    select: Mapping[str, Any] = field(default_factory=dict)
    groups: Mapping[str, Any] = field(default_factory=dict)
    sheets: Sequence[str] = ()
    file_times: Sequence[float | str] = ()
    file_wells: Sequence[str] = ()
    file_groups: Sequence[str] = ()
    file_doses: Sequence[float | str] = ()
    file_blocks: Sequence[str] = ()
    plate_map: str | PathLike[str] | None = None
    name_pattern: str | None = None
    decimal: str | None = None
    date_order: str | None = None
    notes: list[str] = field(default_factory=list, init=False)
    unknown: dict[str, tuple[str, str]] = field(default_factory=dict, init=False)  # a unit's name, and the remedy
    dated: bool = field(default=False, init=False)  # times are dates, which count from the earliest of all
    dose_unit: str = field(default="", init=False)
    used: set[str] = field(default_factory=set, init=False)  # the options that have had an effect

    def __post_init__(self) -> None:
        if self.pixel_size is not None and not 0 < self.pixel_size < np.inf:
            raise InputError(f"--pixel-size must be a positive number of µm, not {self.pixel_size}.")
        if self.time_unit is not None and units.hours(self.time_unit) is None:
            raise InputError(f"--time-unit must be s, min, h, days or weeks, not {self.time_unit!r}.")
        if self.time_unit is not None and self.frame_interval is not None:
            raise InputError("Give --time-unit for times, or --frame-interval for frame numbers, but not both.")
        if self.frame_interval is not None:
            units.interval_hours(self.frame_interval, self.hours)
        if sum(map(bool, (self.file_times, self.columns.get("time"), self.columns.get("frame")))) > 1:
            raise InputError("Give only one of --file-times, --column time and --column frame.")
        if sum(map(bool, (self.groups, self.file_groups, self.columns.get("group")))) > 1:
            raise InputError("Give only one of --group, --file-groups and --column group.")
        if self.file_wells and (self.columns.get("replicate") or self.columns.get("spheroid")):
            raise InputError("Name the wells with --file-wells or with --column, but not both.")
        if self.decimal not in (None, ".", ",", "point", "comma"):
            raise InputError(f"--decimal must be point or comma, not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")
        self.decimal = {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)
        self.select, self.groups = (
            {name: [str(value) for value in np.atleast_1d(np.array(values, object))] for name, values in given.items()}
            for given in (self.select, self.groups)
        )
        self.sheets = [self.sheets] if isinstance(self.sheets, str) else self.sheets

    @property
    def hours(self) -> float:
        """The hours in the unit of time that the reader returns."""
        return {"hours": 1.0, "days": 24.0}[self.clock]

    @property
    def file_labels(self) -> dict[str, Sequence[float | str]]:
        """The labels that were given with a value for each table."""
        given = {"id": self.file_wells, "group": self.file_groups, "dose": self.file_doses, "block": self.file_blocks}
        return {label: values for label, values in given.items() if len(values)}

    def use(self, *options: str) -> None:
        """Record that these options had an effect."""
        self.used.update(options)

    def require_used(self, options: Mapping[str, object]) -> None:
        """Refuse any of these options that was given and did nothing, since its user believes that it did."""
        for option, value in options.items():
            if value and option not in self.used:
                raise InputError(f"{option} does nothing with these files. Leave it out.")

    def sources(
        self, paths: Paths, headings: Mapping[str, str], recognise: Callable[[Table], dict[str, int]]
    ) -> list[Source]:
        """Each table in the files in which `recognise` finds the columns to read."""
        files = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
        if len({file.resolve() for file in files}) < len(files) or not files:
            raise InputError("Give at least one file, and each file only once.")
        if strange := set(self.columns) - set(headings):
            raise InputError(f"--column cannot set {listed(strange)}. It sets {', '.join(headings)}.")
        chosen = [re.escape(key(name)) for name in self.columns.values() if not name.isdecimal() and key(name)]
        known = familiar_headings(headings, *chosen)
        found, length = [], 0
        for file in files:
            tables = open_tables(file, known, self.sheets)
            length += sum(table.length for table in tables)
            if length > MAX_ROWS:
                raise InputError(f"{file} takes the input over the limit of {MAX_ROWS:,} rows. Export fewer frames.")
            found += self._recognised(tables, recognise)
        for option in ("times", "wells", "groups", "doses", "blocks"):
            if len(given := getattr(self, f"file_{option}")) not in (0, len(found)):
                raise InputError(
                    f"--file-{option} has {len(given)} values for {len(found)} tables: "
                    f"{listed(table.sheet or table.path for table, _ in found)}. Give one for each, in that order."
                )
        if any(table.sheet is not None for table, _ in found):
            self.use("--sheet")
        names = table_names([table for table, _ in found])
        return [Source(table, roles, names[number], number) for number, (table, roles) in enumerate(found)]

    def _recognised(
        self, tables: list[Table], recognise: Callable[[Table], dict[str, int]]
    ) -> list[tuple[Table, dict[str, int]]]:
        """Those of one file's tables that hold data. Unless they were asked for, covers and summaries do not."""
        data = [
            table
            for table in tables
            if (table.holds_numbers() or not table.sample) and not _SUMMARY_SHEET.fullmatch(key(table.sheet or ""))
        ]
        found, refusals = [], []
        for table in data if not self.sheets and any(table.sample for table in data) else tables:
            try:
                found.append((table, recognise(table)))
            except NotThisTable as refusal:
                refusals.append((table, refusal))
        if refusals and not found and len(tables) == 1 and tables[0].sample and not data:
            raise InputError(f"{refusals[0][1]} If it is a plate map, give it with --plate-map.")
        if refusals and (self.sheets or not found):
            raise max(refusals, key=lambda refused: len(refused[0].headings))[1]
        read = {table.sheet for table, _ in found}
        if skipped := [table.sheet for table in tables if table.headings and table.sheet not in read]:
            self.notes.append(f"{tables[0].path}: sheets {listed(skipped)} were not read. Choose sheets with --sheet.")
        return found

    def roles(self, table: Table, headings: Mapping[str, str]) -> dict[str, int]:
        """The table's column for each role that it has."""
        try:
            for role, name in self.columns.items():
                if name:
                    table.named(name, f"--column {role}")
        except InputError as error:
            raise NotThisTable(str(error)) from None
        # A column of times that the user names beats any other.
        ignored = dict.fromkeys(CLOCKS, "") if any(self.columns.get(clock) for clock in CLOCKS) else {}
        roles = table.roles(headings, {**ignored, **self.columns})
        return dose_roles(table, roles, self.columns)

    def load(self, source: Source, others: Iterable[int]) -> None:
        """Read the selected rows of data, in the columns with a role and some `others`, and their units."""
        table, roles = source.table, source.roles
        filters = {name: table.named(name, "--select") for name in self.select}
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
            self.use(*(f"--select {name}={value}" for value in table.select(column, self.select[name])))
        for role, scaled in (("unit", ("x", "y", "size")), ("time unit", ("time",))):
            if role in roles and len(table.lines):
                stated = table.cells[roles[role]].recoded(map(units.plain, table.cells[roles[role]].values))
                if stated.codes.any():
                    problem = "differs from the unit above it. Use one unit, or --select."
                    raise table.fault(roles[role], stated.codes > 0, problem)
                table.units |= {roles[name]: stated.values[0] for name in scaled if name in roles}

    def length_scale(
        self, table: Table, column: int, *, option: str, given: str | None, tidy: bool, power: int = 1
    ) -> float:
        """The factor that takes a column to µm, or to their `power`. It is 1 where the unit is not known."""
        stated, ours = table.unit(column), "µm" + ["", "²", "³"][power - 1]
        unit = given or stated
        self.use(option, "--pixel-size")
        factor = units.micrometres(unit, power)
        if given and factor is None and not units.in_pixels(given):
            raise InputError(
                f"{option} must be a unit such as {ours}, {ours.replace('µ', 'm')} or pixel, not {given!r}."
            )
        if factor is not None and self.pixel_size is not None:
            raise InputError(
                f"{table} is in {unit}, so --pixel-size would scale it twice. Leave that out; "
                f"or, if the numbers are really pixels, give {option} pixel with it."
            )
        if given and stated and units.micrometres(stated, power) not in (None, factor):
            self.notes.append(f"{option} {given} was used in place of the file's own unit, {stated}.")
        if self.pixel_size is not None:
            self.notes.append(f"Lengths were read as pixels of {self.pixel_size:g} µm.")
            return self.pixel_size**power
        if factor is not None:
            self.notes.append(
                f"Measurements were read in {units.spelt(unit)}, as {option if given else 'the file'} says."
            )
        elif tidy and not unit and not re.search(r"\b(nm|mm|cm|px|[Pp]ixels?)[23²³]?\b", " ".join(table.title)):
            self.notes.append(f"Measurements were taken to be in {ours}. If not, give {option} or --pixel-size.")
        elif units.in_pixels(unit):
            self.unknown["length"] = "pixels", f"{table} is in pixels. Give their size in µm with --pixel-size."
        else:
            found = (
                f"gives the unit of {table.headings[column]!r} as {unit!r}"
                if unit
                else f"states no unit for {table.headings[column]!r}"
            )
            remedy = f"{table} {found}. Give --pixel-size in µm, or a unit, as in {option} {units.plain(ours)}."
            self.unknown.setdefault("length", ("the file's own unit", remedy))
        return factor or 1.0

    def finish(self, rows: pd.DataFrame, columns: list[str], warnings: Iterable[str] = ()) -> pd.DataFrame:
        """Those of the `columns` that the rows have, named for their units, with what was assumed attached."""
        self.require_used(
            {
                "--pixel-size": self.pixel_size,
                "--time-unit": self.time_unit,
                "--frame-interval": self.frame_interval,
                "--date-order": self.date_order,
                "--sheet": self.sheets,
            }
            | {f"--select {name}={value}": True for name, values in self.select.items() for value in values}
        )
        rows = rows[[name for name in columns if name in rows]].reset_index(drop=True)
        notes = list(dict.fromkeys(self.notes))
        if len(notes) > _MANY_NOTES:
            notes = [*notes[:_MANY_NOTES], f"There are {len(notes) - _MANY_NOTES:,} more notes like these."]
        own = {quantity: name for quantity, (name, _) in self.unknown.items()}
        rows.attrs = {"notes": notes, "warnings": list(warnings), "units": {"length": "µm", "time": self.clock} | own}
        if self.dose_unit:
            rows.attrs["units"]["dose"] = self.dose_unit
        for quantity, (name, _) in self.unknown.items():
            unit = name if name in (tidy.PIXELS, tidy.FRAMES) else tidy.UNKNOWN
            columns = ["time"] if quantity == "time" else list(tidy.LENGTHS)
            rows = rows.rename(columns={column: tidy.unscaled(column, unit) for column in columns})
        if self.unknown:
            rows.attrs["unknown_units"] = " ".join(remedy for _, remedy in self.unknown.values())
        return rows

    def finite(self, table: Table, column: int) -> Array:
        """A column in which every row needs a number."""
        values = table.numbers(column, self.decimal)
        if not (np.abs(values) < 1e15).all():
            raise table.fault(
                column, ~(np.abs(values) < 1e15), "is not a usable number. Fill it in, or delete the row."
            )
        return values

    def time_scale(self, place: str, stated: str, tidy: bool) -> float:
        """The factor that takes times in the `stated` unit to ours. It is 1 where the unit is not known."""
        ours = self.hours
        self.use("--time-unit", "--frame-interval")
        if self.frame_interval is not None:
            if units.hours(stated) is not None:
                raise InputError(
                    f"{place} is in {stated}, not frames. Leave out --frame-interval, or give --time-unit."
                )
            interval = units.interval_hours(self.frame_interval, ours) / ours
            self.notes.append(f"Times are frame numbers multiplied by {interval:g} {self.clock}.")
            return interval
        unit = self.time_unit or stated
        if (hours := units.hours(unit)) is not None:
            self.notes.append(
                f"Times were read in {units.spelt(unit)}, as {'--time-unit' if self.time_unit else 'the file'} says."
            )
            return hours / ours
        if re.fullmatch(units.FRAMES, units.plain(unit)):
            remedy = f"{place} counts frames. Give the time between them, as in --frame-interval 15min."
            self.unknown["time"] = "frames", remedy
        elif tidy and not unit:
            self.notes.append(f"Times were taken to be in {self.clock}. If not, give --time-unit.")
        else:
            remedy = f"{place} states no unit of time. Give --time-unit, or --frame-interval if it counts frames."
            self.unknown["time"] = "the file's own unit", remedy
        return 1.0


def familiar_headings(headings: Mapping[str, str], *others: str) -> re.Pattern[str]:
    """What matches the `key` of any heading that has a role."""
    return re.compile("|".join([*" ".join(headings.values()).split(), *others]))


def dose_roles(table: Table, roles: dict[str, int], chosen: Mapping[str, str]) -> dict[str, int]:
    """Add to `roles` a column that only its unit shows to hold doses, as in ``Erlotinib (nM)``."""
    found = [
        column
        for column, heading in enumerate(table.headings)
        if column not in roles.values()
        and unit_in(heading)
        and not re.search(r"radius|diam|width|area|volume|size|length|^.$", key(heading))
        and len({row[column] for row in table.sample}) <= max(1, len(table.sample) / 2)
    ]
    if "dose" not in roles and "dose" not in chosen and found:
        if found[1:]:
            raise InputError(
                f"{table}: any of {listed(table.headings[column] for column in found)} could be the dose. "
                "Give --column dose=NAME, and keep one value of the others with --select."
            )
        roles["dose"] = found[0]
    if "dose" in roles and "unit" in roles and any(is_dose_unit(row[roles["unit"]]) for row in table.sample):
        roles["dose unit"] = roles.pop("unit")
    return roles
