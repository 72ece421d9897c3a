"""Tables of one measurement over time, long or wide, as spheroids and wounds have them."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError
from .labels.names import read_name
from .labels.placing import place, row_sets
from .labels.questions import refuse_pooling, suspects
from .labels.times import column_times, is_date
from .reading import CLOCKS, Reading, Source
from .sources import NotThisTable, find_roles, load
from .tables import units
from .tables.numbers import NUMBER
from .tables.table import Table, key, listed

_NUMBERED = r"\d|(?<![A-Za-z])[A-Z](?![A-Za-z])"  # as in Area 1 or Diameter B
_SPREAD = r"std ?(err|dev)|standard dev|\b(sd|se|sem|std|stdev|error|cv)\b|^(count|min|max|total|sum|blank)$"
_MEAN = r"\b(mean|average|avg|median)\b"
_ASPECT = r"\b(core|necro\w+|inner|outer|whole|major|minor|max|min|feret|convex|long|short)\b"


@dataclass(frozen=True, kw_only=True)
class Subject:
    """What a reader looks for in a table."""

    noun: str
    id_role: str  # what --column calls the name of one
    headings: Mapping[str, str]
    measures: tuple[str, ...]  # best first
    measure_in: Callable[[str], str | None]  # the measure that a heading names
    foreign: re.Pattern[str]  # quantities that are none of the measures
    advice: str  # what to do with those

    @property
    def choices(self) -> str:
        """The measures, for a message."""
        return f"{', '.join(self.measures[:-1])} or {self.measures[-1]}"

    def metric(self, table: Table) -> str:
        """What the lines above a wide table say that it holds. IncuCyte has a line for it."""
        lines = [line.partition(":")[2].strip() for line in table.title if line.lower().startswith("metric:")]
        return next(iter(lines or filter(self.measure_in, table.title)), "")

    def describe(self, table: Table, column: int, measure: str | None) -> tuple[str, str]:
        """A column's measure, and the text that describes it: its heading, or else the table's metric."""
        heading, metric = table.headings[column], self.metric(table)
        description = heading if self.measure_in(heading) and not (metric and len(heading) == 1) else metric
        measure = measure or self.measure_in(description)
        if measure is None:
            raise InputError(f"{table} does not say what {heading!r} measures. Give --measure {self.choices}.")
        if self.measure_in(metric) == measure and not units.is_size(table.unit(column)):
            table.units[column] = units.split_heading(metric)[1]
        return measure, description

    def refusal(self, table: Table, quantity: str) -> NotThisTable:
        """The error for a table that holds something else."""
        return NotThisTable(f"{table} holds {quantity!r}, which is not a size of a {self.noun}. {self.advice}")


class Curves(NamedTuple):
    """One table's readings: the time and labels of each, column after column, and the columns of values."""

    source: Source
    rows: pd.DataFrame
    columns: list[int]
    tidy: bool


def recognise(reading: Reading, table: Table, subject: Subject, measure: str | None) -> dict[str, int]:
    """The roles of a table's columns. A wide table's values are ``size 1`` and so on, or ``at 1`` if each is a time."""
    roles = find_roles(reading, table, subject.headings)
    if subject.id_role in roles:
        roles["id"] = roles.pop(subject.id_role)
    metric = subject.metric(table)
    if metric and not subject.measure_in(metric) and (measure is None or subject.foreign.search(units.plain(metric))):
        raise subject.refusal(table, metric)
    rest = {i: heading for i, heading in enumerate(table.headings) if heading and i not in roles.values()}
    if "size" in roles and (reading.columns.get("size") or not any(map(subject.measure_in, rest.values()))):
        return roles
    roles.pop("size", None)
    if not table.headings:
        raise NotThisTable(f"{table} holds no table. It needs times and sizes.")
    if not table.headed:
        raise NotThisTable(f"{table} has no headings. Number its columns, as in --column time=1 --column size=2.")

    timed = bool(set(CLOCKS) & set(roles))
    times = {} if timed else {i: heading for i, heading in rest.items() if _time_in(heading)}
    may_be_wide = timed and "id" not in roles and "image" not in roles
    if len(times) > 1:
        if before := [i for i in range(min(times)) if i not in roles.values()]:
            roles.setdefault("id", before[0])
        named = {i: subject.measure_in(heading) for i, heading in times.items()}
        best = measure or next((name for name in subject.measures if name in named.values()), None)
        rest = {i: times[i] for i in times if named[i] == best} or times
    elif columns := _measured_columns(reading, table, subject, rest, measure, may_be_wide):
        return roles | ({f"size {i}": i for i in columns} if columns[1:] else {"size": columns[0]})
    others = [heading for heading in rest.values() if subject.foreign.search(units.plain(heading))]
    # Once the quantity is known, a spheroid may be called 1% DMSO.
    if others and not metric and (measure is None or len(others) == len(rest)):
        raise subject.refusal(table, others[0])
    if (len(times) > 1 or may_be_wide) and (columns := _without_spreads(_with_spanned(table, rest))):
        return roles | {f"{'size' if timed else 'at'} {i}": i for i in columns}
    raise NotThisTable(
        f"{table} has no {subject.choices}, only {listed(filter(None, table.headings))}. "
        f"Name the columns, as in --column time=NAME --column size=NAME --measure {subject.measures[0]}."
    )


def read_curves(
    reading: Reading, sources: list[Source], subject: Subject, *, averaged: bool = False
) -> Iterator[Curves]:
    """The readings of each table that has any."""
    for source in sources:
        table, roles = source.table, source.roles
        load(reading, source, suspects(source))
        if "id" in roles and (unnamed := table.unlabelled(roles["id"])).any() and not unnamed.all():
            table.leave_out(unnamed, f"with no name for the {subject.noun}")
        if not len(table.lines):
            continue
        keys = {key(heading) for heading in table.headings}
        allowed = {"time", "group", "dose", "block", "core", "", *subject.measures}
        tidy = "time" in keys and bool(keys & set(subject.measures)) and (subject.id_role in keys or keys <= allowed)
        if [key(table.headings[roles[role]]) for role in ("date", "time") if role in roles] == ["datetime", "elapsed"]:
            table.units[roles["time"]] = table.unit(roles["time"]) or "hours"  # IncuCyte leaves this unsaid
        rows = place(reading, source, tidy=tidy)
        refuse_pooling(reading, source, rows, averaged=averaged)
        if "size" in roles:
            yield Curves(source, rows, [roles["size"]], tidy)
        else:
            yield Curves(source, *_unstacked(reading, source, rows), tidy)


def without_empty_times(reading: Reading, rows: pd.DataFrame, value: str, table: Table) -> pd.DataFrame:
    """Leave out the times at which nothing was measured. Other gaps stay, for the fit to name."""
    measured = rows["time"].isin(rows["time"][rows[value].notna()].unique())
    if not measured.any():
        raise InputError(f"{table} has no sizes: they are all missing. Choose another column with --column size=NAME.")
    if not measured.all():
        times = [f"{time:g}" for time in rows["time"][~measured].unique()]
        reading.notes.append(f"Every size is missing at times {listed(times, 5)}, which were left out.")
    return rows[measured]


def are_named(sources: list[Source]) -> bool:
    """Whether a column or a heading names every curve."""
    return all("id" in source.roles or "size" not in source.roles for source in sources)


def refuse_crowds(rows: pd.DataFrame, sources: list[Source], subject: Subject, remedy: str) -> None:
    """A repeated reading is fine, but many curves must never pass as one."""
    if row_sets(rows, ["id", "time"]).max() + 1 == len(rows):
        return
    counts = rows.groupby(["id", "time"]).size()
    repeated = (counts > 1).groupby(level=0).agg(["sum", "size"])
    # Two curves under one name repeat most of their times, though the rest of the plate may repeat none.
    doubled = ((repeated["sum"] > repeated["size"] / 2) & (repeated["sum"] > 2)).any() or (counts > 1).mean() > 0.5
    if doubled if are_named(sources) else (counts - 1).sum() > max(1, len(counts) / 5):
        raise InputError(
            f"{sources[0].table} has up to {counts.max():,} sizes at one time for {counts.idxmax()[0]!r}, and nothing "  # type: ignore[index]
            f"that tells their {subject.noun}s apart. Name them with --column {subject.id_role}=NAME or "
            f"--column group=NAME, give fields as site=NAME and repeats as block=NAME, "
            f"or keep some rows with --select. {remedy}"
        )


def _measured_columns(
    reading: Reading, table: Table, subject: Subject, headings: dict[int, str], measure: str | None, may_be_wide: bool
) -> list[int]:
    """The columns whose headings name the best measure: one, or one for each curve."""
    lettered = may_be_wide and {"P", "Q"} <= set(headings.values())  # then R and V are spheroids too
    named = {} if lettered else {i: name for i, heading in headings.items() if (name := subject.measure_in(heading))}
    best = measure or next((name for name in subject.measures if name in named.values()), None)
    found = {i: headings[i] for i in named if named[i] == best}
    columns = [i for i in found if key(found[i]) == best] or _without_spreads(found)
    if columns[1:]:
        names = [found[i][: len(units.split_heading(found[i])[0])] for i in columns]
        aspects = {tuple(re.findall(_ASPECT, _words(name))) for name in names}
        may_be_wide = may_be_wide and len(aspects) == 1
        # Two diameters may well be the two axes of one spheroid.
        numbered = all(re.search(_NUMBERED, name) for name in names) and (best, len(names)) != ("diameter", 2)
        if not (may_be_wide and (measure or numbered)):
            remedy = f", or --measure if each is a {subject.noun}" if may_be_wide else ""
            raise InputError(
                f"{table}: any of {listed(found.values())} could be the size. Give --column size=NAME{remedy}."
            )
    if columns and set(named.values()) != {best}:
        reading.notes.append(f"Sizes were taken from {found[columns[0]]!r}. For another measure, give --measure.")
    return columns


def _with_spanned(table: Table, headings: dict[int, str]) -> dict[int, str]:
    """Add the filled columns that have no heading, since a merged cell to their left spans them."""
    for column in range(min(headings, default=0) + 1, len(table.headings)):
        filled = any(NUMBER.fullmatch(row[column]) for row in table.sample)
        if filled and not table.headings[column] and column - 1 in headings:
            headings[column] = table.headings[column] = headings[column - 1]
    return dict(sorted(headings.items()))


def _without_spreads(headings: dict[int, str]) -> list[int]:
    """The columns that are not errors; nor means, unless there are only means."""
    sizes = [i for i in headings if not re.search(_SPREAD, _words(headings[i])) and headings[i] != "n"]
    return [i for i in sizes if not re.search(_MEAN, _words(headings[i]))] or sizes


def _words(heading: str) -> str:
    return units.plain(heading).replace("_", " ")


def _time_in(heading: str) -> str | None:
    """The time that a heading is, or that it carries, as in ``radius_day3``."""
    is_time = NUMBER.fullmatch(heading) or units.duration(heading) is not None or is_date(heading)
    return heading if is_time else read_name(heading).time


def _unstacked(reading: Reading, source: Source, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[int]]:
    """A wide table's `rows`, once for each of its columns of values, and those columns."""
    table, roles = source.table, source.roles
    columns = [column for role, column in roles.items() if role.startswith(("size", "at "))]
    numeric = [column for column in columns if any(re.match(r"\W*\d", cell) for cell in table.texts(column))]
    if numeric and (wordy := [table.headings[column] for column in sorted(set(columns) - set(numeric))]):
        reading.notes.append(f"Columns {listed(wordy)} hold no numbers, and were left out.")
    columns, down = numeric or columns, len(rows)
    rows = rows.iloc[np.tile(np.arange(down), len(columns))]
    if f"at {columns[0]}" in roles:
        if "id" not in roles:
            rows["id"] = np.tile(np.arange(1, down + 1).astype(str), len(columns))
        across = Table.of(table.path, ["headings"], [[_time_in(table.headings[i]) or ""] for i in columns], "place")
        across.load([0])
        return rows.assign(time=column_times(reading, across, {"time": 0}, tidy=False).repeat(down)), columns
    names = pd.Series([_without_unit(table.headings[column].lstrip(": ")) for column in columns])
    # Several columns under one heading are the curves of one group.
    if names.duplicated().any():
        rows["line" if "group" in rows else "group"] = names.to_numpy().repeat(down)
        names += "-" + (names.groupby(names).cumcount() + 1).astype("str")
    return rows.assign(id=names.to_numpy().repeat(down)), columns


def _without_unit(heading: str) -> str:
    is_size = units.is_size(units.split_heading(heading)[1]) and not re.search(r"\d ?[nµμum]M", heading)
    return re.sub(r"\s*[(\[（][^(\[（]*$", "", heading) if is_size else heading
