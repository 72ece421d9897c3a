"""Finding the table among rows of text: its headings, its units, and the rows that are not data."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ...errors import InputError
from .numbers import decimal_marks, is_number
from .table import SUMMARY, Part, Table, key
from .units import is_unit

MAX_COLUMNS = 20_000
HEAD = 200  # the headings are looked for in this many rows
_FOOT = 12  # and closing remarks in this many

# Given the rows to skip and the columns to read: the rest of the rows, a part at a time.
Body = Callable[[int, list[int]], Iterable[Part]]


def find_table(
    path: Path, head: list[list[str]], body: Body, known: re.Pattern[str], sheet: str | None = None, separator: str = ""
) -> Table:
    """The table that starts within `head`. `known` matches the `key` of a familiar heading."""
    if any(len(row) > MAX_COLUMNS for row in head):
        raise InputError(f"{path} is over the limit of {MAX_COLUMNS:,} columns. Export fewer.")
    head = [[cell.strip() for cell in row] for row in head]
    top, headed = _first_row(head, known, separator)
    headings = head[top] if headed else [str(number + 1) for number in range(max(map(_width, head[top:]), default=0))]
    if headed and separator in ("\t", " ") and {_width(row) for row in head[top + 1 :]} - {0} == {len(headings) + 1}:
        headings = ["", *headings]  # R gives its row names no heading
    repeated = headings if headed else []  # as where files were pasted together
    table = Table(path, headings, lambda columns: _data(table, body, start, columns, repeated), sheet, headed)
    table.separator, table.row_word = separator, "line" if sheet is None else "row"
    table.title = [" ".join(filter(None, row)) for row in head[:top] if any(row)]
    start = top + headed
    # Under its headings, TrackMate repeats them in two other spellings and then gives their units.
    for row in head[start:] if headed else []:
        stated = {column: cell.strip("()[] ") for column, cell in enumerate(row) if is_unit(cell)}
        if (stated or not "".join(row).strip("-–—")) and not any(
            re.search(r"\d", cell) for cell in row if not is_unit(cell)
        ):
            table.units |= stated
        elif any(map(is_number, row)) or _familiar(row, known) < 2:
            break
        start += 1
    table.sample = [row + [""] * (len(headings) - len(row)) for row in head[start:] if any(row)]
    table.marks = decimal_marks("\n".join(cell for row in table.sample for cell in row[:50]))
    if not headed:
        table.headings = [name if any(row[i] for row in table.sample) else "" for i, name in enumerate(headings)]
    elif top:
        table.headings = _with_upper_row(head[top - 1], headings)
    return table


def _first_row(head: list[list[str]], known: re.Pattern[str], separator: str) -> tuple[int, bool]:
    """Where the table starts, and whether it starts with headings."""
    if (
        head
        and [bool(cell) for cell in head[0]] in ([True], [False, True])
        and _familiar(head[0], known)
        and max(map(len, head)) == len(head[0])
    ):
        return 0, True  # one measurement, perhaps after ImageJ's row numbers
    filled = [sum(map(bool, row)) for row in head]
    numeric = [any(map(is_number, row)) for row in head]
    data = [i for i in range(len(head)) if filled[i] > 1 and numeric[i]]
    usual = sorted(filled[i] for i in data)[len(data) // 2] if data else 2
    wide = [i for i in range(len(head)) if filled[i] >= max(2, usual / 2)]
    if separator == " ":  # here a sentence above the table also splits into many cells
        wide = [i for i in wide if abs(filled[i] - usual) <= 1]
    if not wide:
        return 0, False
    last = data[:50][-1] if data else len(head)
    # Titles can hold a familiar word too, but the headings hold more, or are wider, or repeat less.
    scores = {
        i: (min(_familiar(head[i], known), 2), min(filled[i], usual), min(len({*head[i]} - {""}), usual))
        for i in wide
        if i <= last
    }
    best = max(scores, key=scores.__getitem__, default=wide[0])
    if _familiar(head[best], known):
        return best, True
    first = next((i for i in data if filled[i] >= usual and is_number(head[i][_width(head[i]) - 1])), len(head))
    above = [i for i in wide if i < first and filled[i] >= usual - 1 and not all(map(is_number, filter(None, head[i])))]
    gapped = [i for i, row in enumerate(head[:first]) if numeric[i] and filled[i] == 1 < len(row)]
    return (above[-1], True) if above else (min([first, *data, *gapped]), False)


def _with_upper_row(upper: list[str], headings: list[str]) -> list[str]:
    """Headings that repeat are told apart by the row above, whose cells may each span several columns."""
    spans = upper + [""] * (len(headings) - len(upper))
    for column in range(1, len(spans)):
        spans[column] = spans[column] or spans[column - 1]
    counts = Counter(filter(None, headings))
    repeats = [counts[heading] > 1 for heading in headings]
    if len({spans[i] for i in np.flatnonzero(repeats)} - {""}) < 2:
        return headings
    return [f"{spans[i]} {heading}".strip() if repeats[i] else heading for i, heading in enumerate(headings)]


def _data(table: Table, body: Body, start: int, columns: list[int], headings: list[str]) -> Iterator[Part]:
    """The rows of data, without blank rows, remarks, repeated `headings` and closing summaries."""
    width = len(table.headings)
    columns = sorted({*columns, *range(min(2, width))})
    held = Part.of([], (), columns)
    for part in body(start, [*columns, width]):
        if (beyond := part.cells.pop(width).astype(bool)).any():
            raise InputError(
                f"{table}, {table.row_word} {part.lines[beyond][0]} has more cells than the table's {width} columns. "
                "If its numbers have decimal commas, save it with semicolons or tabs between the cells."
            )
        first = part.cells[0].astype("U1")
        blank, repeated = np.flatnonzero(first == ""), np.arange(len(first) if headings else 0)
        for column in reversed(columns):
            blank = blank[part.cells[column][blank] == ""]
            repeated = repeated[part.cells[column][repeated] == headings[column]] if headings else repeated
        remarks = [row for row in np.flatnonzero(first == "#").tolist() if not any(map(is_number, part.row(row)[1:]))]
        if len(blank) or len(repeated) or remarks:
            part = part.take(np.delete(np.arange(len(first)), [*blank, *repeated, *remarks]))
        if len(part.lines):
            yield held
            held = part
    end = len(held.lines)
    while end > max(1, len(held.lines) - _FOOT) and _is_footer(held.row(end - 1), held.row(end - 2)):
        end -= 1
        table.notes.append(f"{table}: {table.row_word} {held.lines[end]} is a summary or a remark, and was left out.")
    yield held.take(np.arange(end))


def _is_footer(row: list[str], above: list[str]) -> bool:
    cells = [cell for cell in row if cell.strip()]
    remark = len(cells) == 1 and re.search(r"[^\W\d_]{3}|^\W{3,}$", cells[0]) is not None
    return remark or any(SUMMARY.fullmatch(cell.strip()) for cell in row[:2] if cell not in above)


def _familiar(row: list[str], known: re.Pattern[str]) -> int:
    return sum(known.fullmatch(key(cell)) is not None for cell in row[:300] if not is_number(cell))


def _width(row: list[str]) -> int:
    return max((column + 1 for column, cell in enumerate(row) if cell.strip()), default=0)
