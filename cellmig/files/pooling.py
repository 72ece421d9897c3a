"""Rows that a column sets apart, as channels, planes or wells, are never read as one set without asking."""

import re

import pandas as pd

from ..errors import InputError
from .placing import LABELS
from .reading import Reading, Source
from .tables.table import Table, key, listed

_CHANNEL = re.compile(r"c|ch|cpos|channel(id|name|no|number|index)?|wavelength|stain|dye")
_PLANE = re.compile(r"zpos|z?(plane|slice|section)(id|n|no|number|index)?|z(index|step|level)")
DEPTH = re.compile(r"(position|marker|centroid|.*center)?z|centroid0")
# These describe a cell, not the image that it is in.
_OF_A_CELL = re.compile(
    r"(cell|marker)?type|counter|class(ification)?|colou?r|.*phase|category|parent|track.*|name|set\d*"
)
_TREATMENT = re.compile(r"treatment|condition|drug|compound|inhibitor|genotype|strain|medium|si?h?rna|stimulus")
_FEW_VALUES = 12


def suspects(table: Table) -> list[int]:
    """The columns that might set rows apart: by their headings, or since their first rows hold few values."""
    return [
        column
        for column, name in enumerate(map(key, table.headings))
        if name
        and not _OF_A_CELL.fullmatch(name)
        and (
            _CHANNEL.fullmatch(name)
            or _PLANE.fullmatch(name)
            or len({row[column] for row in table.sample}) <= max(_FEW_VALUES, len(table.sample) / 5)
        )
    ]


def refuse_pooling(reading: Reading, source: Source, rows: pd.DataFrame, *, averaged: bool = False) -> None:
    """Ask about any column that splits the `rows` of one well at one time, or those to be `averaged`, into sets."""
    table = source.table
    chosen = {table.named(name, "--select") for name in reading.select}
    if "image" in source.roles and source.roles["image"] not in chosen:
        _refuse_hyperstack(table, source.roles["image"])
    understood = chosen | {column for role, column in source.roles.items() if role != "slice"}
    varying = [column for column in table.cells if column not in understood and table.cells[column].nunique() > 1]
    if not varying:
        return
    apart = [name for name in (*LABELS, "time") if name in rows and not (averaged and name in ("id", "site", "well"))]
    frames = rows.groupby(apart, sort=False, dropna=False).ngroup()
    design = [name for name in ("group", "line", "dose") if name in rows]
    is_grouped = reading.groups or reading.plate_map or reading.file_groups or "group" in reading.columns
    for column in varying:
        heading, values = table.headings[column], table.labels(column)
        sets = values.groupby([frames, values], sort=False).size()
        if _TREATMENT.fullmatch(key(heading)) and not is_grouped:
            _refuse_second_factor(table, heading, values, rows[design])
        if _CHANNEL.fullmatch(key(heading)):
            question = "Which channel should be read?"
        elif _PLANE.fullmatch(key(heading)) and len(sets) > frames.nunique():
            question = "Which plane should be read?"
        elif _are_sets(
            sets, values, least=2 if averaged else 5, mingled=averaged or bool(DEPTH.fullmatch(key(heading)))
        ):
            question = "What is it?"
        else:
            continue
        raise InputError(
            f"{table}: column {heading!r} sets its rows apart, as {listed(values.unique(), 4)}. {question} "
            f"Keep some with --select '{heading}={values.iloc[0]}'; or give --column ROLE='{heading}', where ROLE is "
            f"site, group or frame; or, if they do belong together, --select '{heading}=*'."
        )


def _refuse_second_factor(table: Table, heading: str, values: "pd.Series[str]", design: pd.DataFrame) -> None:
    if len(design.assign(factor=values).drop_duplicates()) > len(design.assign(factor="").drop_duplicates()):
        remedy = (
            f"--column line='{heading}', which splits each group by it"
            if "group" in design
            else f"--column group='{heading}'"
        )
        raise InputError(
            f"{table}: the rows differ in {heading!r}, as {listed(values.unique(), 4)}, and would be pooled. "
            f"Give {remedy}; or keep one with --select; or, if it does not matter, --select '{heading}=*'."
        )


def _are_sets(sets: "pd.Series[int]", values: "pd.Series[str]", *, least: int, mingled: bool) -> bool:
    """Whether the values form large sets within frames. Unless these may be `mingled`, each is a run of rows."""
    outside_largest = 1 - sets.groupby(level=0).max().sum() / len(values)
    in_runs = (values != values.shift()).sum() <= 2 * len(sets)
    return bool(outside_largest >= 0.1 and sets.mean() >= least and (mingled or in_runs))


def _refuse_hyperstack(table: Table, column: int) -> None:
    """ImageJ's label for a slice of a hyperstack, such as ``c:1/2 z:3/5 t:1/9``, may be the only sign of its layers."""
    labels = "\n".join(table.cells[column].unique())
    for letter, layer in (("c", "channel"), ("z", "plane")):
        if len(found := sorted(set(re.findall(rf"\b{letter}:\d+/", labels)))) > 1:
            raise InputError(
                f"{table} holds {len(found)} {layer}s. Which {layer} should be read? "
                f"Keep one with --select '{table.headings[column]}=*{found[0]}*'."
            )
