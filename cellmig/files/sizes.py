"""Spheroid sizes over time, from long or wide tables."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from . import curves
from .labels.gathering import DESIGN, gather
from .reading import SHARED_HEADINGS, Paths, Reading
from .sources import find_sources
from .tables import units
from .tables.table import Table, key


class Measure(NamedTuple):
    """A way to state a sphere's size."""

    power: int  # of length
    of_unit_sphere: float
    words: str


MEASURES = {
    "radius": Measure(1, 1.0, r"radius|radii|^(ln|log\d*)?r$"),
    "diameter": Measure(1, 2.0, r"diam"),
    "area": Measure(2, np.pi, r"area"),
    "volume": Measure(3, 4 * np.pi / 3, r"volume|vol$|^vol|^(ln|log\d*)?v$"),
}
_CORE = "(necrotic(core)?|core|necrosis)"
HEADINGS = {
    "spheroid": (
        "spheroid (sphero(id)?|organoid|tumou?r)(id|no|n|number|name|index)? well(id|name)? id sample(id)? "
        "replicate|rep name"
    ),
    "size": "size|value",
    "core": f"{_CORE}(radius|r)?|radius{_CORE} {_CORE}diameter {_CORE}area|area{_CORE} {_CORE}volume",
    "pieces": "multiple|pieces?|fragments?",
    **SHARED_HEADINGS,
    "line": SHARED_HEADINGS["line"] + " celltype",
}
_NOT_A_SIZE = re.compile(
    r"confluenc[ey]|wound ?(width|area|density)?|intensity|fluorescence|luminescence|absorbance|viability"
    r"|eccentricity|circularity|\bcount\b|percent|%|normali[sz]ed|\bratio\b|fold change"
    r"|/well\b|total .*object area|object total area"  # IncuCyte's sums over all objects
)
_BASES = {"e": np.e, "10": 10.0, "2": 2.0}
_LOGARITHM = re.compile(r"(?<![a-z])(?:ln|log[ _]?(10|2|e\b)?)")


def _measure_in(heading: str) -> str | None:
    if _NOT_A_SIZE.search(units.plain(heading)):
        return None
    named = [name for name, measure in MEASURES.items() if re.search(measure.words, key(heading))]
    power = re.search(r"m\^?([23])\b", units.split_heading(heading)[1])
    return named[0] if named else power and {"2": "area", "3": "volume"}[power[1]]


SPHEROID = curves.Subject(
    noun="spheroid",
    id_role="spheroid",
    headings=HEADINGS,
    measures=tuple(MEASURES),
    measure_in=_measure_in,
    foreign=_NOT_A_SIZE,
    advice=(
        "Export each spheroid's radius, diameter, area or volume (in IncuCyte, the area of the largest object, not a "
        "total). Wounds go to `cellmig wound`."
    ),
)


def read_sizes(
    paths: Paths,
    *,
    measure: str | None = None,
    size_unit: str | None = None,
    logarithm: str | int | None = None,
    number_by_order: bool = False,
    average: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Read spheroid sizes as `spheroid, time, radius`, in µm and days; with `core`, the necrotic radius, if given.

    `measure` is radius, diameter, area or volume, and `logarithm` the base (e, 10 or 2) of sizes given as logarithms.
    Where spheroids have no names, `number_by_order` takes the k-th row at each time to be spheroid k, and `average`
    makes one curve of each group's mean radius. The other options, the optional columns and the `attrs` are those of
    `read_positions`.
    """
    if measure is not None and measure not in MEASURES:
        raise InputError(f"--measure must be {SPHEROID.choices}, not {measure!r}.")
    if logarithm is not None and str(logarithm) not in _BASES:
        raise InputError(f"--logarithm must be e, 10 or 2, not {logarithm!r}.")
    if number_by_order and average:
        raise InputError("Give --number-by-order or --average, but not both.")
    reading = Reading(clock="days", **options)
    words = {"size": HEADINGS["size"] + "".join(f" .*(?:{measure.words}).*" for measure in MEASURES.values())}
    sources = find_sources(
        reading, paths, HEADINGS | words, lambda table: curves.recognise(reading, table, SPHEROID, measure)
    )
    parts = []
    for (table, roles, *_), rows, columns, tidy in curves.read_curves(reading, sources, SPHEROID, averaged=average):
        radii = [_radii(reading, table, column, measure, size_unit, logarithm, tidy) for column in columns]
        rows["radius"] = np.concatenate(radii)
        if "size" not in roles:
            rows = rows.dropna(subset="radius")  # a wide table's gaps
        elif "core" in roles:
            rows["core"] = _cores(reading, table, roles, size_unit, tidy)
        if "size" in roles and "pieces" in roles:
            rows["piece"] = [text.lower() not in ("", "0", "false", "no") for text in table.texts(roles["pieces"])]
        parts.append(rows)
    sizes, table = gather(reading, sources, parts), sources[0].table
    if "piece" in sizes and curves.are_named(sources):
        sizes = _joined(reading, sizes)
    if number_by_order:
        sizes = _numbered(reading, sizes, table)
    sizes = curves.without_empty_times(reading, sizes, "radius", table)
    if average:
        sizes = _averaged(reading, sizes, curves.are_named(sources))
    remedy = "If they come in the same order at each time, give --number-by-order; if not, --average fits their mean."
    curves.refuse_crowds(sizes, sources, SPHEROID, remedy)
    return reading.finish(sizes.rename(columns={"id": "spheroid"}), ["spheroid", "time", "radius", "core", *DESIGN])


def _radii(
    reading: Reading,
    table: Table,
    column: int,
    measure: str | None,
    unit: str | None,
    logarithm: str | int | None,
    tidy: bool,
) -> Array:
    values = table.numbers(column, reading.decimal)
    measure, description = SPHEROID.describe(table, column, measure)
    if logarithm is None and (word := _LOGARITHM.search(units.plain(description))):
        if word[0] != "ln" and word[1] is None:
            raise InputError(
                f"{table}: {description!r} is a logarithm, of no stated base. Give --logarithm e, 10 or 2."
            )
        logarithm = word[1] or "e"
    if logarithm is not None:
        with np.errstate(over="ignore"):
            values = _BASES[str(logarithm)] ** values
        reading.notes.append(f"Sizes were read as logarithms to base {logarithm}.")
    if np.isinf(values).any():
        raise table.fault(column, np.isinf(values), "gives an infinite size. Correct it, or check --logarithm.")
    power, of_unit_sphere, _ = MEASURES[measure]
    values = values * reading.length_scale(table, column, option="--size-unit", given=unit, tidy=tidy, power=power)
    if measure != "radius":
        reading.notes.append(f"Each {measure} was turned into the radius of a sphere.")
    return np.sign(values) * (np.abs(values) / of_unit_sphere) ** (1 / power)


def _cores(reading: Reading, table: Table, roles: dict[str, int], unit: str | None, tidy: bool) -> Array:
    """The necrotic radii. A core that states no unit has that of the size beside it."""
    column = roles["core"]
    measure = _measure_in(table.headings[column]) or "radius"
    if not table.unit(column):
        table.units[column] = table.unit(roles["size"])
    if units.micrometres(table.unit(column), MEASURES[measure].power) and not units.in_pixels(unit or ""):
        unit = None
    reading.notes.append(f"Column {table.headings[column]!r} was read as the {measure} of the necrotic core.")
    return _radii(reading, table, column, measure, unit, None, tidy)


def _joined(reading: Reading, sizes: pd.DataFrame) -> pd.DataFrame:
    """A spheroid in several pieces has the sum of their volumes."""
    pieces = sizes[sizes["piece"].eq(True)]
    volumes = (pieces["radius"] ** 3).groupby([pieces["id"], pieces["time"]]).transform("sum", min_count=1)
    later = pieces.index[pieces.duplicated(["id", "time"])]
    if len(later):
        reading.notes.append(f"{len(later):,} pieces were joined to their spheroids, by adding volumes.")
    sizes.loc[pieces.index, "radius"] = np.cbrt(volumes)
    return sizes.drop(later)


def _numbered(reading: Reading, sizes: pd.DataFrame, table: Table) -> pd.DataFrame:
    """Name spheroids by their order within each time, which needs the same number of rows at every time."""
    sets = sizes["id"]
    for name, times in sizes["time"].groupby(sets):
        counts = times.value_counts().sort_index()
        if counts.nunique() > 1:
            raise InputError(
                f"{table}: the rows of {name!r} cannot be numbered by order, since there are {counts.max()} at time "
                f"{counts.idxmax():g} and {counts.min()} at time {counts.idxmin():g}. Separate its sets of spheroids "
                "with --column group=NAME and --select, or fit their mean with --average."
            )
    numbers = sizes.groupby([sets, "time"]).cumcount() + 1
    if numbers.max() == 1:
        raise InputError("--number-by-order does nothing here: no two rows share a name and a time. Leave it out.")
    reading.notes.append("Spheroids were numbered by the order of their rows at each time.")
    return sizes.assign(id=sets + "-" + numbers.astype("str") if sets.nunique() > 1 else numbers.astype("str"))


def _averaged(reading: Reading, sizes: pd.DataFrame, named: bool) -> pd.DataFrame:
    design = [name for name in ("block", "group", "dose") if name in sizes]
    if named:
        labels = sizes[design].astype("str").fillna("").replace(r"\.0$", "", regex=True)
        sizes = sizes.assign(id=["-".join(filter(None, row)) or "mean" for row in labels.to_numpy()])
    if not sizes.duplicated(["id", "time"]).any():
        raise InputError("--average does nothing here: each group has one size at each time. Leave it out.")
    if not (sizes["radius"] > 0).any():
        raise InputError("There is nothing to average: no size is above zero.")
    if failed := int((sizes["radius"] <= 0).sum()):
        reading.notes.append(f"{failed:,} sizes of zero or less were left out of the means.")
    reading.notes.append("Each curve is the mean radius of all its rows at each time, and not one spheroid.")
    radii = [name for name in ("radius", "core") if name in sizes]
    return sizes[sizes["radius"] > 0].groupby(["id", "time", *design], dropna=False)[radii].mean().reset_index()
