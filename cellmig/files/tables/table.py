"""A table as a file holds it, and its columns as numbers or labels."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...arrays import Array
from ...errors import InputError
from .numbers import MISSING, NUMBER, decimal_marks, has_thousands, is_number, tidied, without_thousands
from .units import in_pixels, plain, split_heading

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


@dataclass
class Table:
    """One text file, sheet or XML file. Columns are known by their index, because headings may repeat."""

    path: Path
    headings: list[str]  # 1, 2, ... if the file has none
    fetch: Callable[[list[int]], Iterable[pd.DataFrame]]  # the text in these columns, by line, a part at a time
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
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)  # the loaded columns of labels, by place in `lines`
    measured: dict[int, str] = field(default_factory=dict)  # those of numbers, each as one text, which is far smaller
    lines: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))

    @classmethod
    def of(
        cls, path: Path, headings: list[str], rows: list[list[str]], row_word: str, lines: Sequence[int] = ()
    ) -> "Table":
        """A table of `rows` that are all data."""
        cells = pd.DataFrame(rows, lines or range(1, len(rows) + 1), range(len(headings)), dtype=object)
        return cls(path, headings, lambda _: [cells], row_word=row_word, length=len(rows), sample=rows[:200])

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
                if role in ("group", "dose") and (clock := roles.get("time", roles.get("date"))) is not None:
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
        lines = [self.lines[:0]]
        for part in filter(len, self.fetch(sorted({*cells, *texts}))):
            lines.append(part.index.to_numpy(np.int64))
            for column, found in cells.items():
                found.append(part[column].to_numpy().copy())
            for column, joined in texts.items():
                joined.append(_one_to_a_line(part[column].tolist()))
        self.lines = np.concatenate(lines)
        whole = {column: np.concatenate(found or [np.empty(0, object)]) for column, found in cells.items()}
        self.cells = pd.DataFrame(whole, range(len(self.lines)), dtype=object, copy=False)
        self.measured = {column: "\n".join(joined) for column, joined in texts.items()}

    def fill_down(self, column: int) -> None:
        """Where a value is typed once, or in a merged cell, give it to the rows below."""
        cells = self.cells[column].to_numpy()
        blank = ~cells.astype(bool)
        if blank.any() and blank.mean() >= 0.5 and not blank[0] and not ((cells[1:] == cells[:-1]) & ~blank[1:]).any():
            self.cells[column] = self.cells[column].mask(blank).ffill()
            self.notes.append(f"Empty cells in {self.headings[column]!r} were given the value above them.")

    def select(self, column: int, wanted: list[str]) -> set[str]:
        """Keep the rows with one of the `wanted` values, in which * is any text. Returns the values that were met."""
        labels = self.labels(column)
        found = labels.unique()
        matches = {value: [label for label in found if _matches(label, value)] for value in wanted}
        if absent := [value for value in wanted if not matches[value]]:
            self.notes.append(f"{self}: no row has {self.headings[column]} {listed(absent)}, only {listed(found)}.")
        self.cells = self.cells[labels.isin([label for met in matches.values() for label in met])]
        return set(wanted) - set(absent)

    def leave_out(self, rows: NDArray[np.bool_], reason: str) -> None:
        """Drop some rows, with a note that names the first."""
        first = self.lines[self.cells.index[rows][0]]
        self.notes.append(f"{self}: {rows.sum():,} rows, from {self.row_word} {first}, {reason} and were left out.")
        self.cells = self.cells[~rows]

    def leave_out_summaries(self, column: int) -> None:
        """Drop the rows that a column labels as means, and with them those that it labels as other statistics."""
        labels = self.cells[column].unique()
        found = [label for label in labels if _SUMMARY_LABEL.fullmatch(label.strip())]
        if len(found) < len(labels) and re.search(_MEAN, " ".join(found).lower()):
            self.leave_out(self.cells[column].isin(found).to_numpy(), f"are summaries ({listed(found, 3)})")

    def unlabelled(self, column: int) -> NDArray[np.bool_]:
        """Which rows have no name in a column. NA is no name among numbered ones, but elsewhere it may be one."""
        labels = self.labels(column)
        missing = {label for label in labels.unique() if MISSING.fullmatch(label.strip("<>"))}
        names = set(labels.unique()) - missing
        stems = {re.sub(r"\d+", "", name) for name in names}
        if not (stems == {""} or len(stems) == 1 < len(names)):
            missing -= {"NA", "ND", "None"}
        return labels.isin(missing).to_numpy()

    def texts(self, column: int) -> list[str]:
        """The text in each of a loaded column's rows."""
        if column not in self.measured:
            return self.cells[column].tolist()
        texts = self.measured[column].split("\n")
        return texts if len(texts) == len(self.cells) else [texts[row] for row in self.cells.index]

    def fault(self, column: int, bad: NDArray[np.bool_], problem: str) -> InputError:
        """An error about the first of the `bad` rows."""
        row = int(bad.argmax())
        line, text = self.lines[self.cells.index[row]], self.texts(column)[row]
        others = f" {bad.sum() - 1:,} more rows are like it." if bad.sum() > 1 else ""
        found = repr(text[:60]) if text.strip() else "an empty cell"
        return InputError(
            f"{self}, {self.row_word} {line}, column {self.headings[column]!r}: {found} {problem}{others}"
        )

    def labels(self, column: int) -> "pd.Series[str]":
        """A column as names. 3.0 is 3, since programs write whole numbers both ways."""
        codes, texts = pd.factorize(self.cells[column].to_numpy())
        names = np.array([re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(text.split())) for text in texts], object)
        return pd.Series(names[codes], self.cells.index, dtype=object, copy=False)

    def numbers(self, column: int, decimal: str | None) -> Array:
        """A column as numbers, with NaN where one is missing. A unit typed after every number goes into `units`."""
        if column in self.measured and len(self.cells) == len(self.lines):
            text, rows = self.measured[column], np.arange(len(self.lines))
        else:
            rows, texts = pd.factorize(np.array(self.texts(column), object))
            text = _one_to_a_line(texts.tolist())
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
