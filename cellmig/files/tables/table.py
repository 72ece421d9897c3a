"""A table as a file holds it, and its columns as numbers or labels."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Array
from ...errors import InputError
from ...formatting import counted
from .numbers import MISSING, NUMBER, decimal_marks, has_thousands, is_number, tidied, without_thousands
from .units import in_pixels, plain, split_heading

_WHOLE = re.compile(r"^(-?\d+)[.,]0$")
_MEAN = r"mean|average|avg|median|(grand )?total|sum"
_STATISTIC = rf"{_MEAN}|sd|s\.d\.|se|sem|std|st ?dev|standard (deviation|error)|min(imum)?|max(imum)?|count|n|cv"
SUMMARY = re.compile(rf"(?i)(?!(n|se|cv)$)({_STATISTIC}) ?(values?)?:?")
_SUMMARY_LABEL = re.compile(rf"(?i)({_STATISTIC})( ?values?|[ _][^.]+)?:?|[^.]+[ _(]({_MEAN}|sd|sem|st ?dev)\)?")


@lru_cache(2**15)
def key(heading: str) -> str:
    """A heading without its unit, letter case or punctuation."""
    return re.sub(r"[\W_º]", "", split_heading(heading)[0])


def listed(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, for a message."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


class Part(NamedTuple):
    """Some rows of a table: their lines in the file, and their text in some columns."""

    lines: NDArray[np.int64]
    cells: dict[int, NDArray[np.object_]]

    @classmethod
    def of(cls, rows: list[list[str]], lines: Iterable[int], columns: Iterable[int]) -> "Part":
        """The `columns` of some rows."""
        return cls(np.fromiter(lines, np.int64), {i: np.array([row[i] for row in rows], object) for i in columns})

    def row(self, place: int) -> list[str]:
        """One row's cells."""
        return [cells[place] for cells in self.cells.values()]

    def take(self, places: NDArray[np.intp]) -> "Part":
        """Only some of the rows."""
        return Part(self.lines[places], {column: cells[places] for column, cells in self.cells.items()})


class Coded(NamedTuple):
    """A column of few values: each row's place among them, and the values in order of first use."""

    codes: NDArray[np.intp]
    values: NDArray[np.object_]

    @classmethod
    def of(cls, cells: NDArray[np.object_]) -> "Coded":
        """From each row's text."""
        return cls(*pd.factorize(cells))

    def among(self, values: Collection[str]) -> NDArray[np.bool_]:
        """Which rows have one of the `values`."""
        return np.array([value in values for value in self.values], bool)[self.codes]

    def recoded(self, values: Iterable[str]) -> "Coded":
        """With each value replaced, so that some may merge."""
        merged = Coded.of(np.array(list(values), object))
        return Coded(merged.codes[self.codes], merged.values)

    def rows(self) -> NDArray[np.object_]:
        """Each row's text."""
        return self.values[self.codes]


@dataclass
class Table:
    """One text file, sheet or XML file. Columns are known by their index, because headings may repeat."""

    path: Path
    headings: list[str]  # 1, 2, ... if the file has none
    fetch: Callable[[list[int]], Iterable[Part]]  # the rows of data in these columns, a part at a time
    sheet: str | None = None
    headed: bool = True
    title: list[str] = field(default_factory=list)  # the lines above the headings
    units: dict[int, str] = field(default_factory=dict)  # those stated outside the headings
    marks: set[str] = field(default_factory=set)  # decimal marks seen in the first rows
    separator: str = ""
    length: int = 0  # in lines, for the limit
    row_word: str = "line"
    notes: list[str] = field(default_factory=list)
    sample: list[list[str]] = field(default_factory=list)  # the first rows of data
    cells: dict[int, Coded] = field(default_factory=dict)  # the loaded columns of labels
    measured: dict[int, str] = field(default_factory=dict)  # those of numbers, each as one text, which is far smaller
    lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))  # of the loaded rows

    @classmethod
    def of(
        cls, path: Path, headings: list[str], rows: list[list[str]], row_word: str, lines: Sequence[int] = ()
    ) -> "Table":
        """A table of `rows` that are all data."""
        part = Part.of(rows, lines or range(1, len(rows) + 1), range(len(headings)))
        return cls(path, headings, lambda _: [part], row_word=row_word, length=len(rows), sample=rows[:200])

    def __str__(self) -> str:
        return str(self.path) if self.sheet is None else f"{self.path}, sheet {self.sheet!r}"

    def unit(self, column: int) -> str:
        """The unit that the file states for a column, or an empty string."""
        return self.units.get(column) or split_heading(self.headings[column])[1]

    def named(self, name: str, option: str) -> int:
        """The column that a user means by `name`: its heading, or else its number from 1."""
        for spelling in (str.strip, plain, key):
            found = [i for i, heading in enumerate(self.headings) if spelling(heading) == spelling(name)]
            if len(found) == 1:
                return found[0]
        if name.isdecimal() and 1 <= int(name) <= len(self.headings):
            return int(name) - 1
        raise InputError(
            f"{self}: {option} names {name!r}, which is not the heading of one column. "
            f"Give its number, or one of {listed(self.headings, 40)}."
        )

    def roles(self, patterns: Mapping[str, str], chosen: Mapping[str, str]) -> dict[str, int]:
        """The column for each role: the user's choice, or else the first of its space-separated patterns to match."""
        roles = {role: self.named(name, f"--column {role}") for role, name in chosen.items() if name}
        keys = [key(heading) for heading in self.headings]
        for role in (role for role in patterns if role not in chosen):
            for pattern in map(re.compile, patterns[role].split()):
                found = [i for i, name in enumerate(keys) if pattern.fullmatch(name) and i not in roles.values()]
                clock = None if {"x", "replicate", "spheroid"} & set(roles) else roles.get("time", roles.get("date"))
                if role in ("group", "dose") and clock is not None:
                    found = [i for i in found if not self._is_curve(i, clock)]
                found = [i for i in found if self.unit(i) and not in_pixels(self.unit(i))] or found
                # Any channel's file names tell the images apart, and trackpy writes the frame twice.
                if len(found) > 1 and role not in ("image", "frame", "pieces"):
                    raise InputError(
                        f"{self}: any of {listed(self.headings[i] for i in found)} could be the {role}. "
                        f"Choose one by its heading or number, as in --column {role}={found[0] + 1}."
                    )
                if found:
                    roles[role] = found[0]
                    break
        return roles

    def _is_curve(self, column: int, clock: int) -> bool:
        """Whether a column's numbers change down a table with a row for each time, as under Control and Treatment."""
        values, times = {row[column] for row in self.sample} - {""}, {row[clock] for row in self.sample}
        return len(times) == len(self.sample) and len(values) > max(1, len(times) / 2) and any(map(is_number, values))

    def load(self, labels: Iterable[int], measured: Iterable[int] = ()) -> None:
        """Read columns of `labels`, which take few values, and columns of `measured` numbers."""
        cells: dict[int, list[NDArray[np.object_]]] = {column: [] for column in labels}
        texts: dict[int, list[str]] = {column: [] for column in measured if column not in cells}
        lines = []
        for part in self.fetch(sorted({*cells, *texts})):
            lines.append(part.lines)
            for column, found in cells.items():
                found.append(part.cells[column].copy())  # a view would keep the other columns in memory
            for column, joined in texts.items() if len(part.lines) else ():
                joined.append(_one_to_a_line(part.cells[column].tolist()))
        self.lines = np.concatenate(lines)
        self.cells = {column: Coded.of(np.concatenate(cells.pop(column))) for column in list(cells)}
        self.measured = {column: "\n".join(joined) for column, joined in texts.items()}

    def keep(self, rows: NDArray[np.bool_]) -> None:
        """Drop all other loaded rows."""
        if not rows.all():
            self.lines = self.lines[rows]
            self.measured = {column: "\n".join(compress(self.texts(column), rows)) for column in self.measured}
            for column, (codes, values) in self.cells.items():
                codes, used = pd.factorize(codes[rows])
                self.cells[column] = Coded(codes, values[used])

    def fill_down(self, column: int) -> None:
        """Where a value is typed once, or in a merged cell, give it to the rows below."""
        if "" not in self.cells[column].values[1:]:
            return
        codes, blank = self.cells[column].codes, self.cells[column].among({""})
        if blank.mean() >= 0.5 and not ((codes[1:] == codes[:-1]) & ~blank[1:]).any():
            self.cells[column] = Coded.of(self.cells[column].rows()[~blank][np.cumsum(~blank) - 1])
            self.notes.append(f"Empty cells in {self.headings[column]!r} were given the value above them.")

    def select(self, column: int, wanted: list[str]) -> set[str]:
        """Keep the rows with one of the `wanted` values, in which * is any text. Returns the values that were met."""
        labels = self.labels(column)
        matches = {value: [label for label in labels.values if _matches(label, value)] for value in wanted}
        if absent := [value for value in wanted if not matches[value]]:
            heading = self.headings[column]
            self.notes.append(f"{self}: no row has {heading} {listed(absent)}, only {listed(labels.values)}.")
        self.keep(labels.among({label for met in matches.values() for label in met}))
        return set(wanted) - set(absent)

    def leave_out(self, rows: NDArray[np.bool_], reason: str) -> None:
        """Drop some rows, with a note that names the first."""
        count, first = counted(int(rows.sum()), "row"), self.lines[rows][0]
        self.notes.append(f"{self}: left out {count}, from {self.row_word} {first}, {reason}.")
        self.keep(~rows)

    def leave_out_summaries(self, column: int, *, of_groups: bool) -> None:
        """Drop the rows that a column labels as statistics. With no mean beside them, Max or a group SD are names."""
        labels = self.cells[column]
        found = [label for label in labels.values if _SUMMARY_LABEL.fullmatch(label.strip())]
        if len(found) < len(labels.values) and re.search(
            _MEAN if of_groups else f"{_MEAN}|sd|sem|dev", " ".join(found).lower()
        ):
            self.leave_out(labels.among(set(found)), f"as summaries ({listed(found, 3)})")

    def unlabelled(self, column: int) -> NDArray[np.bool_]:
        """Which rows have no name in a column. NA is no name among numbered ones, but elsewhere it may be one."""
        labels = self.cells[column]
        missing = {label for label in labels.values if MISSING.fullmatch(label.strip("<> "))}
        names = set(labels.values) - missing if missing else set()
        stems = {re.sub(r"[\d.]+", "", name) for name in names}
        if not (stems == {""} or len(stems) == 1 < len(names)):
            missing = {label for label in missing if label.strip() not in ("NA", "ND", "None")}
        return labels.among(missing)

    def texts(self, column: int) -> list[str]:
        """The text in each of a loaded column's rows."""
        return self.measured[column].split("\n") if column in self.measured else self.cells[column].rows().tolist()

    def fault(self, column: int, bad: NDArray[np.bool_], problem: str) -> InputError:
        """An error about the first of the `bad` rows."""
        line, text = self.lines[bad.argmax()], self.texts(column)[bad.argmax()]
        others = f" {bad.sum() - 1:,} more rows are like it." if bad.sum() > 1 else ""
        found = repr(text[:60]) if text.strip() else "an empty cell"
        return InputError(
            f"{self}, {self.row_word} {line}, column {self.headings[column]!r}: {found} {problem}{others}"
        )

    def labels(self, column: int) -> Coded:
        """A column as names. 3.0 is 3, since programs write whole numbers both ways."""
        cells = self.cells[column]
        return cells.recoded(_WHOLE.sub(r"\1", " ".join(text.split())) for text in cells.values)

    def numbers(self, column: int, decimal: str | None) -> Array:
        """A column as numbers, with NaN where one is missing. A unit typed after every number goes into `units`."""
        if column in self.measured:
            text, rows = self.measured[column], np.arange(len(self.lines))
        else:
            text, rows = _one_to_a_line(self.cells[column].values.tolist()), self.cells[column].codes
        text, unit = tidied(text, self.unit(column))
        if unit:
            self.units[column] = unit
        cells = self._with_decimal_points(column, text, decimal, rows).split("\n")
        try:
            return np.fromiter(map(float, cells), float, len(cells))[rows]
        except ValueError:
            values = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
        bad = np.isnan(values)
        bad[bad] = [not MISSING.fullmatch(cells[row]) for row in np.flatnonzero(bad)]
        if bad.any():
            raise self.fault(column, bad[rows], "is not a number. Correct it, or choose another column with --column.")
        return values[rows]

    def holds_numbers(self) -> bool:
        """Whether any column is mostly numbers, as none on a cover sheet is."""
        columns = (list(filter(None, column)) for column in zip(*self.sample, strict=False))
        return any(sum(map(is_number, cells)) > len(cells) / 2 for cells in columns)

    def _with_decimal_points(self, column: int, text: str, decimal: str | None, rows: NDArray[np.intp]) -> str:
        if "," not in text and decimal != "," and self.separator != ";" and self.marks != {","}:
            return text
        marks = {decimal} if decimal else decimal_marks(text)
        # Other columns settle it, unless this one runs 975; 1.025 as only thousands would.
        if not marks and not (self.separator == ";" and self.marks == {"."} and re.search(r"(?m)^\d{3}$", text)):
            marks = self.marks
        # Semicolons go with decimal commas, so there it is the point that may mark thousands.
        doubtful = "." if self.separator == ";" else ","
        if not marks and has_thousands(text, doubtful):
            bad = np.array([doubtful in cell for cell in text.split("\n")])[rows]
            raise self.fault(column, bad, "may have decimals or thousands. Give --decimal point or --decimal comma.")
        if len(marks) == 1:
            text = without_thousands(text, "," if marks == {"."} else ".")
        return text if decimal == "." else text.replace(",", ".")


def _one_to_a_line(cells: list[str]) -> str:
    text = "\n".join(cells)
    return text if text.count("\n") < len(cells) else "\n".join(cell.replace("\n", " ") for cell in cells)


def _matches(label: str, wanted: str) -> bool:
    return _comparable(label) == _comparable(wanted) or ("*" in wanted and fnmatchcase(plain(label), plain(wanted)))


def _comparable(label: str) -> str | float:
    try:
        return float(label.replace(",", ".")) if NUMBER.fullmatch(label) else plain(label)
    except ValueError:
        return label
