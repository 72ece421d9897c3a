"""Opening a file as the kind that its content shows it to be, whatever its name."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError
from .markup import xml_table
from .table import Table
from .text import text_table
from .workbook import sheet_tables

MAX_BYTES = 10**9  # of a file, or of a workbook once unpacked
MAX_ROWS = 10_000_000
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_IMAGE = (b"II*\x00", b"MM\x00*", b"\x89PNG", b"\xff\xd8\xff")
_XML = re.compile(rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE|TrackMate|Tracks|CellCounter)")


def open_tables(path: Path, known: re.Pattern[str], sheets: Sequence[str]) -> list[Table]:
    """The tables in a file. `known` matches the `key` of a familiar heading."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of 1 GB. Export fewer columns or frames, or one file per well.")
        with path.open("rb") as file:
            start = file.read(1000)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the name of a table file.") from error
    if not start:
        raise InputError(f"{path} is empty. Export it again.")
    if not path.is_file():
        raise InputError(f"{path} is not a file on a disk. Save it as one.")
    if start.startswith(_IMAGE):
        raise InputError(f"{path} is an image. Measure it first: see 'Get positions from images' in the book.")
    if start.startswith(_WORKBOOK):
        return sheet_tables(path, known, sheets, MAX_BYTES)
    if _XML.match(start):
        return [xml_table(path)]
    return [text_table(path, known, "utf-16" if start.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")]
