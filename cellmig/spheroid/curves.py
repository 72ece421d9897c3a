"""From a table of sizes to one clean curve per spheroid, and what a curve's shape rules out before any fit."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import ndimage, stats

from ..arrays import Array
from ..errors import InputError
from ..tidy import require_units

MOST_SPHEROIDS = 5000
MOST_READINGS = 5000  # of one spheroid
_POSSIBLE_RADII = (10, 5000)  # µm: from one cell to a ball 1 cm across


@dataclass
class Curve:
    """One spheroid's readings, in order of time. `error` says why it cannot be fitted."""

    name: str
    group: str | None
    times: Array
    radii: Array
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def split_curves(sizes: pd.DataFrame, from_day: float | None) -> list[Curve]:
    """One curve per spheroid, in the table's order. A fault in one spheroid stays with that spheroid."""
    require_units(sizes)
    if missing := [name for name in ("spheroid", "time", "radius") if name not in sizes]:
        raise InputError(
            f"The table has no column named {' or '.join(missing)}. It needs spheroid, time (days) and radius (µm); "
            "cellmig.read_sizes makes these from other layouts."
        )
    if sizes.empty:
        raise InputError("The table has no readings.")
    keys = [name for name in ("group", "spheroid") if name in sizes]
    for column in keys:
        if sizes[column].isna().any():
            raise InputError(f"Row {np.argmax(sizes[column].isna()) + 1} of the table has no {column}. Fill it in.")
    try:
        times, radii = (np.asarray(sizes[name].astype(float), np.float64) for name in ("time", "radius"))
    except (TypeError, ValueError) as error:
        raise InputError(f"time must be a number of days, and radius a number of µm ({error}).") from error
    labels = sizes[keys].astype(str).reset_index(drop=True)
    spheroids = labels.drop_duplicates()
    if len(spheroids) > MOST_SPHEROIDS:
        raise InputError(f"There are {len(spheroids)} spheroids, and one fit takes at most {MOST_SPHEROIDS}.")
    reused = spheroids["spheroid"].duplicated().any()  # numbering that starts again in each group
    curves = []
    for key, rows in labels.groupby(keys, sort=False):
        name, group = "/".join(map(str, key)) if reused else str(key[-1]), str(key[0]) if len(key) > 1 else None
        curve = Curve(name, group, times[rows.index], radii[rows.index])
        try:
            _clean(curve, from_day)
        except InputError as error:
            curve.error = str(error)
        curves.append(curve)
    _warn_of_forming([curve for curve in curves if curve.error is None])
    return curves


def _warn_of_forming(curves: list[Curve]) -> None:
    forming = [(curve, day) for curve in curves if (day := forming_until(curve)) is not None]
    latest = max((day for _, day in forming), default=0)  # the option takes one day for all
    for curve, _ in forming:
        curve.warnings.append(
            "It seems to be still forming at first: its outline leaps or compacts, which no growth law describes. "
            f"Leave those days out with --from-day {latest:g} (in Python, from_day)."
        )


def _clean(curve: Curve, from_day: float | None) -> None:
    wanted = ~(curve.times < (-np.inf if from_day is None else from_day))
    times, radii = curve.times[wanted], curve.radii[wanted]
    timed, sized = np.isfinite(times), np.isfinite(radii)
    if not timed.all():
        curve.warnings.append("Readings with no time were left out.")
    for faulty, fault in ((~sized, "missing"), (sized & (radii <= 0), "zero or negative")):
        if (faulty & timed).any():
            curve.warnings.append(f"Sizes that are {fault} were left out ({_days(times[faulty & timed])}).")
    usable = timed & sized & (radii > 0)
    curve.times, which, counts = np.unique(times[usable].round(6), return_inverse=True, return_counts=True)
    curve.radii = np.bincount(which, radii[usable]) / counts
    repeated = curve.times[counts > 1]
    if len(repeated) > max(1, len(counts) / 3) or counts.max(initial=0) > 3:
        raise InputError(
            f"It has up to {counts.max()} readings at one time ({_days(repeated)}), so it looks like several spheroids "
            "under one name. Give each its own name, or average the readings if they are of one spheroid."
        )
    if len(repeated):
        curve.warnings.append(f"Readings at the same time were averaged ({_days(repeated)}).")
    if not 3 <= len(counts) <= MOST_READINGS:
        since = "" if from_day is None else f" from day {from_day:g}"
        count = f"It has usable readings at {len(counts)} time{'s' * (len(counts) != 1)}{since}"
        raise InputError(" ".join([f"{count}, and a fit needs 3 to {MOST_READINGS}.", *curve.warnings]))
    typical = np.median(curve.radii)
    if not _POSSIBLE_RADII[0] <= typical <= _POSSIBLE_RADII[1]:
        raise InputError(
            f"Its radius is about {typical:.3g} µm, which no spheroid's is ({_POSSIBLE_RADII[0]} to "
            f"{_POSSIBLE_RADII[1]} µm). Check the unit, and whether the sizes are radii, diameters, areas or volumes."
        )
    if np.ptp(curve.times) > 150:
        curve.warnings.append("The readings span more than 150 days. Check that the times are not hours or minutes.")


def forming_until(curve: Curve) -> float | None:
    """The day by which loose cells seem to have become a spheroid, if the curve starts before that.

    Settling cells make the outline leap, and compaction then shrinks it. No growth law does either.
    """
    times, logs = curve.times, np.log(curve.radii)
    early = np.flatnonzero(times <= times[0] + min(5, np.ptp(times) / 3))
    least = max(0.05, 4 * _noise(curve))
    falls = (np.maximum.accumulate(logs) - logs)[early]
    trough = int(np.argmax(falls))
    regrows = _smooth(logs)[trough:].max() - logs[trough] > least
    leaps = np.flatnonzero(np.diff(logs[early]) > least + np.diff(times[early]))  # twentyfold in volume in a day
    ends = [*(leaps + 1), *([trough] if falls[trough] > least and regrows else [])]
    return float(times[max(ends)]) if ends else None


def shrinkage(curve: Curve) -> str | None:
    """How the spheroid shrinks, overall or after a peak, by more than its readings' noise; None if it does not."""
    times, logs = curve.times, np.log(curve.radii)
    line = stats.linregress(times, logs)
    fall = -line.slope * np.ptp(times)
    clear = line.slope < -stats.t.ppf(0.999, len(times) - 2) * line.stderr
    if (clear and fall > 0.03) or fall > max(0.1, 3 * _noise(curve) * (len(times) > 4)):
        return f"its radius falls by about {-np.expm1(-fall):.0%} from day {times[0]:g} to day {times[-1]:g}"
    smooth = _smooth(logs)
    peak = int(np.argmax(smooth))
    fall = smooth[peak] - np.median(logs[-max(1, len(logs) // 8) :])
    if fall > max(0.1, 4 * _noise(curve)) and times[peak] > (forming_until(curve) or -np.inf):
        return f"its radius falls by about {-np.expm1(-fall):.0%} after day {times[peak]:g}"
    return None


def _noise(curve: Curve) -> float:
    """The relative scatter of readings about the line through their neighbours."""
    times, logs = curve.times, np.log(curve.radii)
    share = (times[1:-1] - times[:-2]) / (times[2:] - times[:-2])
    misses = np.abs(logs[1:-1] - (1 - share) * logs[:-2] - share * logs[2:])
    return float(np.quantile(misses, 0.68, method="lower")) / np.sqrt(1.5)


def _smooth(logs: Array) -> Array:
    return ndimage.median_filter(logs, size=2 * (len(logs) // 10) + 1, mode="mirror")


def _days(times: Array) -> str:
    listed = ", ".join(f"{time:g}" for time in times[:5])
    return f"day {listed}" if len(times) == 1 else f"days {listed}" + f" and {len(times) - 5} more" * (len(times) > 5)
