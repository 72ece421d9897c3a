"""Columns of times: numbers, frames, durations and dates."""

import re
import warnings

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import InputError
from ..reading import CLOCKS, Reading
from ..tables.numbers import NUMBER
from ..tables.table import Coded, Table, key
from ..tables.units import duration, hours

_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(?:\d\d|\d{4})\b")
_DATE = re.compile(
    r"\d{4}[./-] ?\d\d?[./-] ?\d|\d\d?[./-] ?\d\d?[./-] ?\d\d|\d{8}\b|.*[a-z]{3}.*\d{4}|\d+.[a-z]{3}.\d\d", re.I
)
_SPREADSHEET_EPOCH = 25569  # the number that spreadsheets give to 1 January 1970


def column_times(reading: Reading, table: Table, clocks: dict[str, int], tidy: bool) -> Array:
    """Each row's time, from the best of the columns in `clocks`: time, frame, slice or date."""
    order = CLOCKS if reading.frame_interval is None else ("frame", "slice", *CLOCKS)
    role = next(role for role in order if role in clocks)
    column = clocks[role]
    heading, first, last = table.headings[column], *(text.strip() for text in table.cells[column].values[[0, -1]])
    if role == "time" and "date" in clocks and re.match(r"\d\d?:\d\d", first):  # the time of day
        days = table.cells[clocks["date"]]
        days = days.recoded(day.removesuffix(" 00:00:00") for day in days.values)
        table.cells[column] = Coded.of(days.rows() + " " + table.cells[column].rows())
        first = table.cells[column].values[0]
    if key(heading) == "date" or (is_date(first) and not NUMBER.fullmatch(first)):
        reading.dated = True
        if re.fullmatch(r"\d{5}([.,]\d+)?", first):
            return (reading.finite(table, column) - _SPREADSHEET_EPOCH) * 24 / reading.hours
        reading.use("--date-order")
        return _dates(table, column, reading.date_order) / reading.hours
    if duration(first) is not None or duration(last) is not None:
        return _durations(reading, table, column) / reading.hours
    values, stated = reading.finite(table, column), table.unit(column)
    if not stated and (word := re.match("day|hour|hr|min|week", key(heading))):
        stated = word[0]
    # An image that was never calibrated claims one second for each frame.
    in_seconds = role == "time" and "frame" in clocks and hours(stated) == 1 / 3600 and reading.time_unit is None
    if role in ("frame", "slice") or (in_seconds and np.array_equal(values, reading.finite(table, clocks["frame"]))):
        stated = "frames"
    return values * reading.time_scale(f"{table}, column {heading!r},", stated, tidy)


def is_date(text: str) -> bool:
    """Whether `text` looks like a date with its year."""
    return len(text) < 60 and _DATE.match(text.strip()) is not None


def _durations(reading: Reading, table: Table, column: int) -> Array:
    """The hours in a column of text such as ``Day 3`` or ``12:30:00``."""
    codes, texts = table.cells[column]
    elapsed = np.array([0 if text.strip() == "0" else duration(text) for text in texts], float)[codes]
    if np.isnan(elapsed).any():
        raise table.fault(column, np.isnan(elapsed), "is not a time. Write times as numbers, or as in 36h or Day 3.")
    if ":" in texts[0]:
        has_days = any(re.fullmatch("days?", key(heading)) for heading in table.headings)
        if has_days or (elapsed.max() < 24 and elapsed.min() < elapsed[0] < elapsed.max()):
            raise InputError(
                f"{table}: {table.headings[column]!r} seems to be the time of day. "
                "Name a column of dates or of elapsed times with --column time=NAME."
            )
        if re.search(r"m+:s", table.unit(column)) and texts[0].count(":") == 1:
            return elapsed / 60
        reading.notes.append(f"Times such as {texts[-1]} were read as hours and minutes.")
    return elapsed


def _dates(table: Table, column: int, order: str | None) -> Array:
    """A column of dates, as hours since 1970. `order` is dmy or mdy, for dates that do not show which they are."""
    codes, cells = table.cells[column]
    texts = [text.strip() for text in cells]
    matches = [_DAY_AND_MONTH.match(text) for text in texts]
    pairs = np.array([(int(match[1]), int(match[3])) if match else (0, 0) for match in matches])
    if order is None:
        if (pairs[:, 0] > 12).any() or any(match and match[2] == "." for match in matches):
            order = "dmy"
        elif (pairs[:, 1] > 12).any() or (pairs[:, 0] == pairs[:, 1]).all():
            order = "mdy"
        else:
            doubtful = (pairs[:, 0] != pairs[:, 1])[codes]
            raise table.fault(column, doubtful, "may have its day or its month first. Give --date-order dmy or mdy.")
    day_first = order == "dmy"
    # The parser would quietly swap a month of 13 with its day.
    possible = pairs[:, int(day_first)] <= 12
    elapsed = np.array(
        [
            _hours_since_1970(text, day_first and match is not None) if fits and is_date(text) else np.nan
            for text, match, fits in zip(texts, matches, possible, strict=True)
        ]
    )[codes]
    if np.isnan(elapsed).any():
        raise table.fault(
            column, np.isnan(elapsed), "is not a date like the others. Write dates as in 2024-03-31 14:00."
        )
    return elapsed


def _hours_since_1970(text: str, day_first: bool) -> float:
    with warnings.catch_warnings(action="ignore"):  # about the names of time zones
        moment = pd.to_datetime(text, dayfirst=day_first, format="mixed", errors="coerce", utc=True)
    return np.nan if pd.isna(moment) else moment.timestamp() / 3600
