"""Tables in text files. They are read a part at a time, so a large one is never in memory whole."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import pandas as pd

from ...errors import InputError
from .incucyte import plate_table
from .layout import HEAD, find_table
from .numbers import is_number
from .table import Table

_BLOCK = 10**6  # characters
_CELLS_AT_ONCE = 400_000
_SEPARATORS = "\t;,| "

# A byte that is not UTF-8 is read as Windows and ImageJ write it.
_AS_WINDOWS = "cellmig.cp1252"
codecs.register_error(
    _AS_WINDOWS,
    lambda error: (error.object[error.start : error.end].decode("cp1252", "replace"), error.end),  # type: ignore[attr-defined]
)


def text_table(path: Path, known: re.Pattern[str], encoding: str) -> Table:
    """The table in a text file, with whichever separator sets its numbers apart."""
    opened = partial(path.open, encoding=encoding, errors=_AS_WINDOWS)
    with opened() as file:
        start = file.read(_BLOCK)
        if "\0" in start:
            raise InputError(f"{path} is not a text table, a workbook or XML. Export it as CSV in UTF-8.")
        if len(start) == _BLOCK and "\n" not in start:
            raise InputError(f"{path} is not a table: its first line is over a million characters long.")
        if re.search(r"(?m)^Time Stamp:\t", start[:10_000]):
            return plate_table(path, start + file.read())
        length = start.count("\n") + sum(block.count("\n") for block in iter(partial(file.read, _BLOCK), "")) - 1
    present = [separator for separator in _SEPARATORS if separator in start] or [","]
    separator = max(present, key=partial(_merit, start)) if present[1:] else present[0]
    try:
        with opened() as file:
            head = list(islice(_rows(file, separator), HEAD))
    except csv.Error as error:
        raise _not_a_table(path, error) from error

    def body(skipped: int, columns: list[int]) -> Iterator[pd.DataFrame]:
        width = max(len(table.headings), *map(len, head)) + 1  # the last shows any row that is too long
        with opened() as file:
            list(islice(_rows(file, separator), skipped))
            try:
                for part in _parts(file, separator, width, columns):
                    yield part.set_axis(part.index + skipped + 1)
            except pd.errors.ParserError as error:
                raise _not_a_table(path, error) from error

    table = find_table(path, head, body, known, separator=separator)
    table.length = length
    return table


def _parts(file: io.TextIOBase, separator: str, width: int, columns: list[int]) -> Iterable[pd.DataFrame]:
    """The rest of a file. Outside `columns`, only a cell's first byte is kept: enough to show that it is filled."""
    return pd.read_csv(
        file,
        sep=r"\s+" if separator == " " else separator,
        header=None,
        names=range(width),
        index_col=False,
        dtype=dict.fromkeys(range(width), "S1") | dict.fromkeys(columns, "object"),
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        chunksize=max(1000, _CELLS_AT_ONCE // width),
        low_memory=False,
    )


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
    return sum(0.01 + (share * weight if weight else share > 0) for share in shares)


def _not_a_table(path: Path, error: Exception) -> InputError:
    return InputError(
        f"{path} is not a table ({str(error).strip()}). Look for a quotation mark that is not closed, "
        "or a row with too many cells, as decimal commas give."
    )
