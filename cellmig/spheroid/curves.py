"""From a table of sizes to one clean curve per spheroid, and from curves to their mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError
from ..formatting import counted
from ..inference.study import Place, layout
from ..tidy import require_units
from .wording import days

MOST_SPHEROIDS = 5000
FEWEST_READINGS, MOST_READINGS = 3, 5000  # of one spheroid, for a law
_POSSIBLE_RADII = (10, 5000)  # µm: from one cell to a ball 1 cm across
_MOST_DAYS = 100  # of a mean curve
_SAME_VISIT = 0.1  # days. Imaging a plate takes a while


@dataclass
class Curve:
    """One spheroid's readings in order of time, or the mean of spheroids that were not followed one by one.

    Attributes:
        start: Its first day, even if that reading has been left out as wild. Likewise `end`.
        samples: If it is a mean, the `time` and `radius` of each reading behind it.
        treated_from: The day on which it was treated, if that is known.
        parts_after: The last day on which its group was like its control, if they part later.
        fault: Why its readings are of no use.
    """

    name: str
    place: Place
    times: Array
    radii: Array
    start: float = np.nan
    end: float = np.nan
    samples: pd.DataFrame | None = None
    treated_from: float | None = None
    parts_after: float | None = None
    warnings: list[str] = field(default_factory=list)
    fault: str | None = None

    def between(self, start: float, end: float) -> Self:
        """The part from one day to another, give or take the time that a visit takes."""
        kept = (self.times >= start - _SAME_VISIT) & (self.times <= end + _SAME_VISIT)
        times = self.times[kept]
        if len(times):
            start = self.start if self.start >= start - _SAME_VISIT else times[0]
            end = self.end if self.end <= end + _SAME_VISIT else times[-1]
        return replace(self, times=times, radii=self.radii[kept], start=float(start), end=float(end))


def tidy_readings(sizes: pd.DataFrame, from_day: float | None) -> pd.DataFrame:
    """The table from `from_day` on, with numbers as numbers, and a name of its own for each spheroid."""
    require_units(sizes)
    if missing := [name for name in ("time", "radius") if name not in sizes]:
        raise InputError(
            f"The table has no column named {' or '.join(missing)}. It needs spheroid, time (days) and radius (µm); "
            "cellmig.read_sizes makes these from other layouts."
        )
    if sizes.empty:
        raise InputError("The table has no readings.")
    table = sizes.reset_index(drop=True)
    if "spheroid" not in table or table["spheroid"].isna().all():
        table = table.assign(spheroid="mean")
    for column in filter(table.__contains__, ("group", "spheroid")):
        if table[column].isna().any():
            raise InputError(f"Row {np.argmax(table[column].isna()) + 1} of the table has no {column}. Fill it in.")
    try:
        table = table.astype(dict.fromkeys(filter(table.__contains__, ("time", "radius", "core")), float))
    except (TypeError, ValueError) as error:
        raise InputError(f"time must be a number of days, and radius and core numbers of µm ({error}).") from error
    if "core" in table and (impossible := (table["core"] > table["radius"]) | (table["core"] < 0)).any():
        row = table[impossible].iloc[0]
        raise InputError(
            f"On day {row['time']:g}, spheroid {row['spheroid']} has a core of {row['core']:.4g} µm and a radius of "
            f"{row['radius']:.4g} µm. A core is a radius, from 0 to the spheroid's own: check that it is no diameter."
        )
    table["spheroid"] = table["spheroid"].astype(str)
    for column in filter(table.__contains__, ("dose", "group", "block")):  # numbering may start again in each
        if table.groupby("spheroid")[column].nunique(dropna=False).max() > 1:
            table["spheroid"] = table[column].map(str) + "/" + table["spheroid"]
    if from_day is not None and not (table["time"] >= from_day).any():
        raise InputError(f"There are no readings from day {from_day:g}. The last is on day {table['time'].max():g}.")
    return table if from_day is None else table[~(table["time"] < from_day)]


def split_curves(table: pd.DataFrame) -> list[Curve]:
    """One curve per spheroid of `tidy_readings`, in its order. A fault in one spheroid stays with that spheroid.

    Where most of a group were measured once each, those become one curve, their mean.
    """
    places = layout(table, "spheroid")
    times, radii = table["time"].to_numpy(), table["radius"].to_numpy()
    rows = table.reset_index(drop=True).groupby("spheroid", sort=False).indices
    curves = [Curve(name, place, times[rows[name]], radii[rows[name]]) for name, place in places.items()]
    for members in gathered(curves, by_block=True):
        once = [each for each in members if len(set(each.times)) == 1]
        if len(once) > max(1, len(members) / 2):
            place, merged = replace(once[0].place, well=None), {each.name for each in once}
            name = " ".join(filter(None, ["mean of", place.block, place.label]))
            together = np.concatenate([each.times for each in once]), np.concatenate([each.radii for each in once])
            curves = [each for each in curves if each.name not in merged]
            curves.append(_as_mean(Curve(name, place, *together)))
    if len(curves) > MOST_SPHEROIDS:
        raise InputError(f"There are {len(curves)} spheroids, and one fit takes at most {MOST_SPHEROIDS}.")
    for curve in curves:
        _clean(curve)
    return curves


def gathered(curves: Iterable[Curve], *, by_block: bool = False) -> list[list[Curve]]:
    """The curves of each group, or of each group in each block."""
    members = defaultdict(list)
    for curve in curves:
        members[curve.place.label, curve.place.block if by_block else None].append(curve)
    return list(members.values())


def visits(times: Array, gap: float = np.inf) -> Array:
    """Each time replaced by the mean of those taken together with it. `gap` is the usual one between visits."""
    distinct, which = np.unique(times, return_inverse=True)
    reach = max(min(_SAME_VISIT, gap / 2), np.ptp(distinct) / _MOST_DAYS)
    first = 0
    while first < len(distinct):
        after = max(first + 1, int(np.searchsorted(distinct, distinct[first] + reach)))
        distinct[first:after], first = distinct[first:after].mean(), after
    return distinct[which]


def on_visits(curves: Sequence[Curve]) -> pd.DataFrame:
    """The radii, with a row for each visit and a column for each curve."""
    gaps = np.concatenate([np.diff(each.times) for each in curves])
    times = visits(np.concatenate([each.times for each in curves]), float(np.median(gaps)) if len(gaps) else np.inf)
    names = np.repeat([each.name for each in curves], [len(each.times) for each in curves])
    radii = pd.Series(np.concatenate([each.radii for each in curves]))
    return radii.groupby([times, names]).mean().unstack()[[each.name for each in curves]]


def mean_curves(curves: Sequence[Curve]) -> pd.DataFrame:
    """The mean radius, with a row for each visit and a column for each group. It does not jump when one drops out."""
    table, means = on_visits(curves), {}
    for members in gathered(curves):
        own = table[[each.name for each in members]].dropna(how="all")
        radii, read, sizes = own.fillna(0).to_numpy(), own.notna().to_numpy(), np.ones(len(members))
        for _ in range(20):
            mean = radii.sum(axis=1) / (read @ sizes)
            sizes = radii.sum(axis=0) / (mean @ read)
            sizes /= sizes.mean()
        means[members[0].place.label] = pd.Series(mean, own.index)
    return pd.DataFrame(means)


def _as_mean(curve: Curve) -> Curve:
    curve.samples = pd.DataFrame({"time": curve.times, "radius": curve.radii})
    return curve


def _clean(curve: Curve) -> None:
    times, radii = curve.times.round(6), curve.radii
    timed, sized = np.isfinite(times), np.isfinite(radii)
    if not timed.all():
        curve.warnings.append("Readings with no time were left out.")
    for faulty, fault in ((~sized, "missing"), (sized & (radii <= 0), "zero or negative")):
        if (faulty & timed).any():
            curve.warnings.append(f"Sizes that are {fault} were left out ({days(times[faulty & timed])}).")
    usable = timed & sized & (radii > 0)
    if not usable.any():
        curve.fault = " ".join(["It has no usable readings.", *curve.warnings])
        return
    times, radii = times[usable], radii[usable]
    distinct, counts = np.unique(times, return_counts=True)
    repeated = distinct[counts > 1]
    if curve.samples is not None or len(repeated) > max(1, len(counts) / 3) or counts.max() > 3:
        times = visits(times)
        curve.samples = pd.DataFrame({"time": times, "radius": radii})
    elif len(repeated):
        curve.warnings.append(f"Readings at the same time were averaged ({days(repeated)}).")
    curve.times, which, counts = np.unique(times, return_inverse=True, return_counts=True)
    curve.radii = np.bincount(which, radii) / counts
    curve.start, curve.end = float(curve.times[0]), float(curve.times[-1])
    typical = np.median(curve.radii)
    if len(counts) > MOST_READINGS:
        curve.fault = f"It has readings at {counted(len(counts), 'time')}, and a fit takes at most {MOST_READINGS}."
    elif not _POSSIBLE_RADII[0] <= typical <= _POSSIBLE_RADII[1]:
        curve.fault = (
            f"Its radius is about {typical:.3g} µm, which no spheroid's is ({_POSSIBLE_RADII[0]} to "
            f"{_POSSIBLE_RADII[1]} µm). Check the unit, and whether the sizes are radii, diameters, areas or volumes."
        )
    if curve.end - curve.start > 150:
        curve.warnings.append("The readings span more than 150 days. Check that the times are not hours or minutes.")
