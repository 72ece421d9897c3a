"""Wound widths, areas or closure over time, from long or wide tables."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from . import curves
from .labels.gathering import DESIGN, gather
from .positions import HEADINGS as POSITION_HEADINGS
from .reading import SHARED_HEADINGS, Paths, Reading, Source
from .sources import NotThisTable, find_sources
from .tables import units
from .tables.table import Table, key, listed

HEADINGS = {"replicate": POSITION_HEADINGS["replicate"] + " wound(id|no|number) id", "size": "value", **SHARED_HEADINGS}
HEADINGS["line"] = "cellline(name)? celltype"  # a plain Line may be one of several drawn across the wound
_SHARE = r"%|per ?cent|relative|normali[sz]ed|fraction"
# The first to match a heading is its measure. `open` is the wound that is left, as a share of anything.
_WORDS = {
    "closure": r"closure|closed|healed|wound healing (\(?%|rate)|wound (density|confluence)|\brwd\b|covered",
    "open": rf"^(?=.*({_SHARE})).*(area|width|open|remaining|gap)|^open$",
    "width": r"width|\bww\b|\bgap$|(gap|wound|scratch) (size|distance)? ?\((u|m)m\)|gap distance",
    "area": r"area|(m|px|pixels?)\^?2\b",
}
_POWERS = {"width": 1, "area": 2}
_FOREIGN = re.compile(
    r"(?<!wound )confluenc[ey]|intensity|fluorescence|luminescence|absorbance|viability|radius|diameter|volume"
    r"|object area|speed|velocity|slope"
)
_MOST_OF_A_FRACTION = 1.5


def _measure_in(heading: str) -> str | None:
    words = units.plain(heading).replace("_", " ")
    if _FOREIGN.search(words):
        return None
    return next((measure for measure, pattern in _WORDS.items() if re.search(pattern, words)), None)


WOUND = curves.Subject(
    noun="wound",
    id_role="replicate",
    headings=HEADINGS,
    measures=("width", "area", "closure", "open"),
    measure_in=_measure_in,
    foreign=_FOREIGN,
    advice="Export each wound's width, area or relative density. Spheroids go to `cellmig spheroid`.",
)


def read_wounds(
    paths: Paths,
    *,
    measure: str | None = None,
    length_unit: str | None = None,
    image_height: float | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read wounds as `replicate, time` and one of `width` (µm), `area` (µm²) or `closure` (per cent), in hours.

    `measure` is width, area, closure or open; the share that is still open comes back as closure. `image_height` is
    the length of wound in an image, such as ``"1450um"`` or ``"904px"``, and turns areas into widths. The other
    options, the optional columns and the `attrs` are those of `read_positions`.
    """
    columns = dict(options.pop("columns", {}))
    for name in set(columns).intersection(WOUND.measures):
        if "size" in columns or measure not in (None, name):
            raise InputError(f"--column {name} names the measure and its column. Give no other measure or size.")
        measure, columns["size"] = name, columns.pop(name)
    if measure is not None and measure not in WOUND.measures:
        raise InputError(f"--measure must be {WOUND.choices}, not {measure!r}.")
    reading = Reading(clock="hours", columns=columns, **options)
    words = {"size": "value .*(width|area|closure|density).*"}
    sources = find_sources(
        reading, paths, HEADINGS | words, lambda table: _recognise(reading, table, measure, image_height)
    )
    parts, measures = [], {}
    for source, rows, found, tidy in curves.read_curves(reading, sources, WOUND):
        values = []
        for column in found:
            its = _measure(source, column, measure)
            measures[its] = source.table
            values.append(_values(reading, source.table, column, its, length_unit, tidy))
        rows["value"] = np.concatenate(values)
        parts.append(rows if "size" in source.roles else rows.dropna(subset="value"))  # a wide table's gaps
    if len(measures) > 1:
        held = " and ".join(f"{table} holds {its}" for its, table in measures.items())
        raise InputError(f"{held}. Read one measure at a time.")
    wounds = curves.without_empty_times(reading, gather(reading, sources, parts), "value", sources[0].table)
    curves.refuse_crowds(wounds, sources, WOUND, "If each row is a cell, use `cellmig scratch`.")
    [(measure, table)] = measures.items()
    if measure not in _POWERS:
        wounds["value"], measure = _closure(reading, wounds, measure, table), "closure"
    if image_height is not None and measure == "area":
        wounds["value"], measure = wounds["value"] / _height(reading, image_height), "width"
    reading.require_used({"--length-unit": length_unit, "--image-height": image_height})
    wounds = wounds.rename(columns={"id": "replicate", "value": measure})
    return reading.finish(wounds, ["replicate", "time", measure, *DESIGN])


def _recognise(reading: Reading, table: Table, measure: str | None, height: float | str | None) -> dict[str, int]:
    keys = [key(heading) for heading in table.headings]
    axes = [any(re.fullmatch(POSITION_HEADINGS[axis].replace(" ", "|"), name) for name in keys) for axis in "xy"]
    counted = "position" in keys and any(re.match(POSITION_HEADINGS["count"], name) for name in keys)
    bare_pairs = not table.headed and len(list(filter(None, table.headings))) == 2
    is_cells = all(axes) or counted or bare_pairs or (axes[0] and "count" in keys)
    if is_cells and not (measure or "size" in reading.columns or re.search("wound|scratch|gap", " ".join(keys))):
        raise NotThisTable(
            f"{table} seems to hold the positions of cells, which go to `cellmig scratch`. "
            "If it does hold wounds, name their column, as in --column area=NAME."
        )
    if not measure and "size" not in reading.columns and "area" in map(_measure_in, table.headings):
        # ImageJ's Width, beside BX, is that of a box around the wound.
        measure = "area" if height is not None or "bx" in keys else None
    return curves.recognise(reading, table, WOUND, measure)


def _measure(source: Source, column: int, given: str | None) -> str:
    """A column's measure. Where the table does not say, the name of its file or sheet may."""
    table = source.table
    stated = _measure_in(table.headings[column]) or _measure_in(WOUND.metric(table))
    named = None if stated else _measure_in(table.sheet or "") or _measure_in(table.path.stem)
    # A name such as wound_closure.csv may be only the name of the assay.
    is_certain = stated or re.search(r"(?i)(?<![a-z])(ww|rwd)(?![a-z])", source.name)
    if given and is_certain and {given, stated or named} in ({"width", "closure"}, {"area", "closure"}):
        raise InputError(f"{table} says that it holds {stated or named}, not {given}. Leave out it, or --measure.")
    return WOUND.describe(table, column, given or (named if is_certain else None))[0]


def _values(reading: Reading, table: Table, column: int, measure: str, unit: str | None, tidy: bool) -> Array:
    values = table.numbers(column, reading.decimal)
    if np.isinf(values).any():
        raise table.fault(column, np.isinf(values), "is not a usable number. Correct it, or leave it empty.")
    if measure not in _POWERS:
        return values
    scale = reading.length_scale(table, column, option="--length-unit", given=unit, tidy=tidy, power=_POWERS[measure])
    return values * scale


def _closure(reading: Reading, wounds: pd.DataFrame, measure: str, table: Table) -> "pd.Series[float]":
    """Per cent closed, from per cent, from a fraction, or from the share that is still open."""
    values = wounds["value"]
    curve = wounds.dropna(subset="value").sort_values("time").groupby("id")["value"]
    first, last = curve.first(), curve.last()
    if measure == "open":
        if (first <= 0).any():
            raise InputError(f"{table}: {listed(first.index[first <= 0])} start with no wound. Give --measure closure.")
        reading.notes.append("Closure is the share of each wound's first reading that has gone since.")
        return 100 * (1 - values / wounds["id"].map(first))
    if last.median() < first.median() and first.median() > 0.5 * values.abs().max():
        raise InputError(f"{table}: closure starts high and falls. If it is the share still open, give --measure open.")
    in_per_cent = re.search(
        "%|per ?cent", units.plain(" ".join([*table.headings, *table.title, *table.units.values()]))
    )
    if values.abs().max() <= _MOST_OF_A_FRACTION and not in_per_cent:
        reading.notes.append("Closure was read as a fraction, and is now in per cent.")
        return 100 * values
    return values


def _height(reading: Reading, height: float | str) -> float:
    """The length of wound in an image, in the unit that the areas now have."""
    reading.use("--image-height")
    match = re.fullmatch(r"(\d+(?:\.\d*)?) ?(\D*)", units.plain(str(height)))
    size, unit = (float(match[1]), match[2]) if match else (0, "")
    if not size or (unit and not units.is_size(unit)):
        raise InputError(f"--image-height must be a length such as 1450um or 904px, not {height!r}.")
    if "length" in reading.unknown or (units.in_pixels(unit) and reading.pixel_size is None):
        raise InputError(
            "--image-height needs the areas' scale. Give --pixel-size or --length-unit, and a height in µm."
        )
    if not unit and reading.pixel_size is not None:
        raise InputError(f"Is --image-height in pixels or µm? Write {size:g}px or {size:g}um.")
    size *= (reading.pixel_size if units.in_pixels(unit) else units.micrometres(unit)) or 1
    reading.notes.append(f"Each area was divided by {size:,.5g} µm, the length of wound in an image, to give a width.")
    return size
