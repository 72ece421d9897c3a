"""A table as a file holds it, and its columns as numbers or labels."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError
from .units import in_pixels, is_unit, plain, split_heading

NUMBER = re.compile(r"[-+−]?(?:\d+(?:[.,'’\s]\d{3})*(?:[.,]\d+)?|[.,]\d+|\d+\.)(?:[eE][-+]?\d+)?")
MISSING = re.compile(r"|na|n/a|n\.a\.|nan|nd|n\.d\.|null|none|missing|[-–—.?]+|#[a-z/0]+[!?]?", re.IGNORECASE)

# Numbers that can be read in only one way. 1,234 and 1.234 are neither.
_PROOF = (
    r"^[-+]?(?:(?:0|\d{{4,}})?{0}\d+|\d+{0}(?:\d\d?|\d{{4,}}|\d+[eE][-+]?\d+)|\d+(?:{1}\d{{3}})+(?:{0}\d+|{1}\d{{3}}))$"
)
_PROVES = {
    ".": re.compile(_PROOF.format(r"\.", ","), re.MULTILINE),
    ",": re.compile(_PROOF.format(",", r"\."), re.MULTILINE),
}
_GROUPED = r"(?m)^[-+]?[1-9]\d{{0,2}}(?:[{0}]\d{{3}})+(?:[.,]\d+)?$"


@lru_cache(2**15)
def key(heading: str) -> str:
    """A heading without its unit, letter case or punctuation."""
    return re.sub(r"[\W_º]", "", split_heading(heading)[0])


def listed(names: Iterable[object], limit: int = 12) -> str:
    """The first few names, for a message."""
    shown = [repr(str(name)[:60]) for name in names]
    return ", ".join(shown[:limit]) + (f" and {len(shown) - limit:,} more" if len(shown) > limit else "")


def decimal_marks(text: str) -> set[str]:
    """The decimal marks that the numbers in `text`, one to a line, prove to be in use."""
    return {mark for mark, proof in _PROVES.items() if ("." in text or "," in text) and proof.search(text)}


@dataclass
class Table:
    """One text file, sheet or XML file. Columns are known by their index, because headings may repeat."""

    path: Path
    headings: list[str]  # 1, 2, ... if the file has none
    fetch: Callable[[list[int]], pd.DataFrame]  # the text in these columns, indexed by line; wide files stay cheap
    sheet: str | None = None
    headed: bool = True
    title: list[str] = field(default_factory=list)  # the lines above the headings
    units: dict[int, str] = field(default_factory=dict)  # those stated outside the headings
    marks: set[str] = field(default_factory=set)  # decimal marks seen in the first rows
    separator: str = ""
    length: int = 0  # in lines, for the limit
    row_word: str = "line"
    notes: list[str] = field(default_factory=list)
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)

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
                found = [i for i in found if self.unit(i) and not in_pixels(self.unit(i))] or found
                # Any channel's file names tell the images apart, and trackpy writes the frame twice.
                if len(found) > 1 and role not in ("image", "frame"):
                    raise InputError(
                        f"{self}: any of {listed(self.headings[i] for i in found)} could be the {role}. "
                        f"Choose one by its heading or number, as in --column {role}={found[0] + 1}."
                    )
                if found:
                    roles[role] = found[0]
                    break
        return roles

    def load(self, columns: Iterable[int], select: Mapping[str, list[str]], sparse: Iterable[int]) -> None:
        """Read `columns` into `cells`, for the rows that `select` keeps.

        In the `sparse` columns, a value may be typed once, or in a merged cell, for all the rows below it.
        """
        filters = {self.named(name, "--select"): wanted for name, wanted in select.items()}
        self.cells = self.fetch(sorted({*columns, *filters}))
        for column in {*sparse, *filters} if len(self.cells) else ():
            cells = self.cells[column].to_numpy()
            blank = cells == ""
            if blank.mean() >= 0.5 and not blank[0] and not ((cells[1:] == cells[:-1]) & ~blank[1:]).any():
                self.cells[column] = self.cells[column].mask(blank).ffill()
                self.notes.append(f"Empty cells in {self.headings[column]!r} were given the value above them.")
        for column, wanted in filters.items():
            labels = self.labels(column)
            keys = {label: _comparable(label) for label in labels.unique()}
            if absent := [value for value in wanted if _comparable(value) not in keys.values()]:
                self.notes.append(f"{self}: no row has {self.headings[column]} {listed(absent)}, only {listed(keys)}.")
            self.cells = self.cells[labels.map(keys).isin([_comparable(value) for value in wanted])]

    def fault(self, column: int, bad: NDArray[np.bool_], problem: str) -> InputError:
        """An error about the first of the `bad` rows."""
        line, text = next(iter(self.cells[column][bad].items()))
        others = f" {bad.sum() - 1:,} more rows are like it." if bad.sum() > 1 else ""
        found = repr(text[:60]) if text.strip() else "an empty cell"
        return InputError(
            f"{self}, {self.row_word} {line}, column {self.headings[column]!r}: {found} {problem}{others}"
        )

    def labels(self, column: int) -> "pd.Series[str]":
        """A column as names. 3.0 is 3, since programs write whole numbers both ways."""
        codes, texts = pd.factorize(self.cells[column])
        names = np.array([re.sub(r"^(-?\d+)[.,]0$", r"\1", " ".join(text.split())) for text in texts], object)
        return pd.Series(names[codes], self.cells.index, dtype="str")

    def numbers(self, column: int, decimal: str | None) -> Array:
        """A column as numbers, with NaN where one is missing. A unit typed after every number goes into `units`."""
        cells = self.cells[column].tolist()
        text = "\n".join(cells)
        if text.count("\n") >= len(cells):
            cells = [cell.replace("\n", " ") for cell in cells]
            text = "\n".join(cells)
        if re.search(r"[^-+\d.,eE\n]", text):
            text = self._tidied(column, text)
            cells = text.split("\n")
        if (pointed := self._with_decimal_points(column, text, decimal)) != text:
            cells = pointed.split("\n")
        try:
            return np.fromiter(map(float, cells), float, len(cells))
        except ValueError:
            values = pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float)
        bad = np.isnan(values)
        bad[bad] = [not MISSING.fullmatch(cells[row]) for row in np.flatnonzero(bad)]
        if bad.any():
            raise self.fault(column, bad, "is not a number. Correct it, or choose another column with --column.")
        return values

    def _tidied(self, column: int, text: str) -> str:
        text = "\n".join(
            cell.strip().lstrip("'") for cell in unicodedata.normalize("NFKC", text).replace("−", "-").split("\n")
        )
        suffixes = set(re.findall(r"(?m)(?<=\d)[^\S\n]?([^\W\d_]+\^?[23]?)$", text))
        if len(suffixes) == 1 and is_unit(unit := suffixes.pop()) and plain(self.unit(column)) in ("", plain(unit)):
            self.units[column] = unit
            text = re.sub(rf"(?m)[^\S\n]?{re.escape(unit)}$", "", text)
        return re.sub(_GROUPED.format("'’ "), lambda number: re.sub(r"['’\s]", "", number[0]), text)

    def _with_decimal_points(self, column: int, text: str, decimal: str | None) -> str:
        if "," not in text and decimal != "," and self.separator != ";" and self.marks != {","}:
            return text
        marks = {decimal} if decimal else decimal_marks(text)
        # Other columns settle it, unless this one runs 975; 1.025 as only thousands would.
        if not marks and not (self.separator == ";" and self.marks == {"."} and re.search(r"(?m)^\d{3}$", text)):
            marks = self.marks
        if not marks:
            # Semicolons go with decimal commas, so there it is the point that may mark thousands.
            doubtful = "." if self.separator == ";" else ","
            if re.search(_GROUPED.format(doubtful), text):
                bad = np.array([doubtful in cell for cell in text.split("\n")])
                raise self.fault(
                    column, bad, "may have decimals or thousands. Give --decimal point or --decimal comma."
                )
        if len(marks) == 1:
            thousands = "," if marks == {"."} else "."
            if thousands in text:
                text = re.sub(_GROUPED.format(thousands), lambda number: number[0].replace(thousands, ""), text)
        return text if decimal == "." else text.replace(",", ".")


def _comparable(label: str) -> str | float:
    try:
        return float(label.replace(",", ".")) if NUMBER.fullmatch(label) else plain(label)
    except ValueError:
        return label
