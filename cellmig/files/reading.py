"""What the readers share: their options, their rules for units, and their record of what was assumed."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from .. import tidy
from ..arrays import Array
from ..errors import InputError
from .tables import units
from .tables.table import Table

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
    "well": "well(id|name)?",
    "repeat": "replicate|rep",
    "site": "site field|fov|fieldid series|scene",
    "block": "block (experiment|exp|repeat|batch)(id|no|number)? bio(logical)?rep(licate)?",
    "plate": "plate(id|no|number|name)?",
    "image": "(image)?filename.* (original)?image(name)? label",
    "unit": "(length|size)?units?",
    "time unit": "timeunits?",
}
CLOCKS = ("time", "frame", "slice", "date")  # best first
_MANY_NOTES = 20


class Source(NamedTuple):
    """A table that a reader has recognised."""

    table: Table
    roles: dict[str, int]  # its column for each role
    name: str  # as much of its folder, file name and sheet name as tells it from the others
    number: int  # its place among them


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
