"""Rows that a column sets apart, as channels, planes or wells, are never read as one set without asking."""

import re
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...errors import InputError
from ..reading import CLOCKS, Reading, Source
from ..tables.table import Coded, Table, key, listed
from .placing import LABELS, row_sets

_CHANNEL = re.compile(r"c|ch|cpos|channel(id|name|no|number|index)?|wavelength|stain|dye")
_MEASURE = re.compile(r"measure(ment)?|metric|parameter|variable|quantity|statistic")
_PLACE = re.compile(r"(dish|well|chamber|position|image|field|sample|movie|file|stack|flask)(id|n|no|number|name)?")
_OUTLINE = re.compile(r":\d+(-\d+)+")  # ImageJ's name for a cell, within the label of its image
_PLANE = re.compile(r"zpos|z?(plane|slice|section)(id|n|no|number|index)?|z(index|step|level)")
DEPTH = re.compile(r"(position|marker|centroid|.*center)?z|centroid0")
# These describe a cell, not the image that it is in.
_OF_A_CELL = re.compile(
    r"(cell|marker)?type|counter|class(ification)?|colou?r|.*phase|category|parent|track.*|name|set\d*"
)
_TREATMENT = re.compile(r"line|treatment|condition|drug|compound|inhibitor|genotype|strain|medium|si?h?rna|stimulus")
_FEW_VALUES = 12
_LEAST_IN_A_SET = 5


def suspects(source: Source) -> list[int]:
    """The columns that might set rows apart: by their headings, or since their first rows hold few values."""
    table, taken = source.table, set(source.roles.values())
    return [
        column
        for column, name in enumerate(map(key, table.headings))
        if name
        and column not in taken
        and not _OF_A_CELL.fullmatch(name)
        and (
            _CHANNEL.fullmatch(name)
            or _PLANE.fullmatch(name)
            or len({row[column] for row in table.sample}) <= max(_FEW_VALUES, len(table.sample) / 5)
        )
    ]


def refuse_pooling(reading: Reading, source: Source, rows: pd.DataFrame, *, averaged: bool = False) -> None:
    """Ask about any column that splits the `rows` of one well at one time, or those to be `averaged`, into sets."""
    table, roles = source.table, source.roles
    chosen = {table.named(name, "--select") for name in reading.select}
    # An image's name, or a second clock, may show that what the other columns call one frame is several.
    clocks = [role for role in CLOCKS if role in roles]
    doubted = {"image", *(clocks if clocks[1:] or reading.file_times else ())}
    understood = chosen | {column for role, column in roles.items() if role not in doubted}
    varying = [column for column, cells in table.cells.items() if column not in understood and len(cells.values) > 1]
    apart = [name for name in (*LABELS, "time") if name in rows and not (averaged and name in ("id", "site", "well"))]
    is_grouped = reading.groups or reading.plate_map or reading.file_groups or "group" in reading.columns
    for column in varying:
        if _CHANNEL.fullmatch(key(table.headings[column])):
            raise _question(table, table.headings[column], table.cells[column], "Which channel should be read?")
    for column in varying:
        heading, name, labels = table.headings[column], key(table.headings[column]), table.cells[column]
        if column == roles.get("image") and ":" in labels.values[0]:
            labels = labels.recoded(_OUTLINE.sub("", label) for label in labels.values)
            _refuse_hyperstack(table, heading, labels)
        ask = partial(_question, table, heading, labels)
        if _MEASURE.fullmatch(name):
            raise ask("Which measure should be read?")
        if _TREATMENT.fullmatch(name) and not is_grouped and "line" not in reading.columns:
            groups = row_sets(rows, [label for label in ("group", "line", "dose") if label in rows])
            if len(_split(groups, labels)) > groups.max() + 1:
                role = "line" if "group" in rows else "group"
                raise ask(f'To keep them apart, give --column {role}="{heading}".')
        # What belongs to an image comes in runs of rows, and what belongs to a cell does not.
        runs = np.count_nonzero(np.diff(labels.codes)) + 1
        mingled = averaged or any(kind.fullmatch(name) for kind in (DEPTH, _PLANE, _PLACE))
        if not mingled and runs > 2 * len(rows) / _LEAST_IN_A_SET:
            continue
        frames = row_sets(rows, apart)
        sets = _split(frames, labels)
        if _PLANE.fullmatch(name) and len(sets) > frames.max() + 1:
            raise ask("Which plane should be read?")
        are_large = sets.mean() >= (2 if averaged else _LEAST_IN_A_SET)
        if are_large and (mingled or runs <= 2 * len(sets)) and sets.groupby(level=0).max().sum() <= 0.9 * len(rows):
            raise ask(f'Say what it is with --column ROLE="{heading}": a site, group, block or frame.')


def _split(sets: NDArray[np.intp], labels: Coded) -> "pd.Series[int]":
    """How many rows of each set have each label."""
    return pd.Series(sets).groupby([sets, labels.codes], sort=False).size()


def _question(table: Table, heading: str, labels: Coded, question: str) -> InputError:
    return InputError(
        f"{table}: column {heading!r} sets its rows apart, as {listed(labels.values, 4)}. {question} "
        f'Keep only some with --select "{heading}={labels.values[0]}"; '
        f'or, if they do belong together, give --select "{heading}=*".'
    )


def _refuse_hyperstack(table: Table, heading: str, labels: Coded) -> None:
    """ImageJ's label for a slice of a hyperstack, such as ``c:1/2 z:3/5 t:1/9``, may be the only sign of its layers."""
    text = "\n".join(labels.values)
    for letter, layer in (("c", "channel"), ("z", "plane"), ("s", "scene")):
        if len(found := sorted(set(re.findall(rf"\b{letter}:\d+/", text)))) > 1:
            raise InputError(
                f"{table} holds {len(found)} {layer}s. Which {layer} should be read? "
                f'Keep one with --select "{heading}=*{found[0]}*".'
            )
