"""Tables in text files. They are read a part at a time, so a large one is never in memory whole."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from ...errors import InputError
from .incucyte import plate_table
from .layout import HEAD, find_table
from .numbers import is_number
from .table import Part, Table

_BLOCK = 10**6  # characters
_SEPARATORS = "\t;,| "


def _as_windows_wrote_it(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("cellmig.cp1252", _as_windows_wrote_it)


def text_table(path: Path, known: re.Pattern[str], encoding: str) -> Table:
    """The table in a text file, with whichever separator sets its numbers apart."""
    opened = partial(path.open, encoding=encoding, errors="cellmig.cp1252")
    with opened() as file:
        start = file.read(_BLOCK)
        if "\0" in start:
            raise InputError(f"{path} is not a text table, a workbook or XML. Export it as CSV in UTF-8.")
        if len(start) == _BLOCK and "\n" not in start:
            raise InputError(f"{path} is not a table: its first line is over a million characters long.")
        if re.search(r"(?m)^Time Stamp:\t", start[:10_000]):
            return plate_table(path, start + file.read())
        length = start.count("\n") + sum(block.count("\n") for block in iter(partial(file.read, _BLOCK), "")) - 1
    present = [separator for separator in _SEPARATORS if separator in start]
    if present in ([], [" "]):
        present.insert(0, ",")  # one column, whose heading may hold spaces
    separator = max(present, key=partial(_merit, start)) if present[1:] else present[0]
    try:
        with opened() as file:
            head = list(islice(_rows(file, separator), HEAD))
    except csv.Error as error:
        raise _not_a_table(path, error) from error

    def body(skipped: int, columns: list[int]) -> Iterator[Part]:
        with opened() as file:
            list(islice(_rows(file, separator), skipped))
            try:
                yield from _parts(file, separator, columns, skipped + 1)
            except pd.errors.ParserError as error:
                raise _not_a_table(path, error) from error

    table = find_table(path, head, body, known, separator=separator)
    table.length = length
    return table


def _parts(file: TextIO, separator: str, columns: list[int], line: int) -> Iterator[Part]:
    """The rest of a file, which starts at `line`."""
    numbers = separator.join(map(str, range(columns[-1] + 1)))  # as headings, so that shorter rows are padded
    while lines := file.read(_BLOCK) + file.readline():
        if lines.count('"') % 2:  # a quoted cell may hold line ends
            lines += file.read()
        cells = pd.read_csv(
            io.BytesIO(f"{numbers}\n{lines}".encode()),
            sep=r"\s+" if separator == " " else separator,
            usecols=columns,
            index_col=False,
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
        yield Part(line + np.arange(len(cells)), {column: cells[str(column)].to_numpy() for column in columns})
        line += len(cells)


def _rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _merit(text: str, separator: str) -> float:
    """About one for each line in which `separator` sets numbers apart."""
    lines = list(islice(io.StringIO(text), HEAD))
    if separator == " ":  # spaces within the names in another kind of table are no evidence
        lines = [line for line in lines if not (re.search(r"[^\W\d_eE]", line) and re.search(r"[\t;|]|\D,|,\D", line))]
    try:
        rows = [[cell for cell in row[:50] if cell.strip()] for row in _rows(lines, separator)]
    except csv.Error:
        return 0
    shares = [sum(map(is_number, row)) / len(row) for row in rows if len(row) > 1 and not row[0].endswith(",")]
    # Commas and spaces also occur within numbers, dates and names, so they must earn their place.
    weight = {",": 0.9, " ": 0.7}.get(separator)
    return sum(0.01 * (separator != " ") + (share * weight if weight else share > 0) for share in shares)


def _not_a_table(path: Path, error: Exception) -> InputError:
    return InputError(f"{path} is not a table ({str(error).strip()}). Look for a quotation mark that is not closed.")
