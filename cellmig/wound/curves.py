"""From a tidy table to each well's curve, without the readings at which a mask failed."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage

from ..arrays import Array
from ..errors import InputError
from ..parameters import Parameter
from ..tidy import require_units
from .masks import CLOSED, noise_of, opening, wild_readings

# Ragged fronts meet in patches once they are a few cells apart. The width then falls slowly, however fast they move.
RAGGED = 100.0  # µm
LEAST_SHARE, UNSCALED_SHARE = 0.6, 0.8  # of the closing, that is fitted of a narrow wound and of one with no width
MAX_HOURS = 30 * 24
MAX_WELLS = 10_000
_LARGEST = 1e15  # a number beyond this is some program's mark for a missing one
_WIDTH_LIMITS = (10.0, 20_000.0)  # µm
_USUAL_NOISE, _LEAST_NOISE = 0.03, 0.001  # as shares of the first size


@dataclass(frozen=True)
class Measure:
    """What was measured of each wound, and the rate at which it closes, which is shared between so many `fronts`."""

    size: Parameter
    rate: Parameter
    fronts: int = 1

    def reach(self, size: float) -> float:
        """How much of the closing of a wound of this first size is fitted."""
        return max(LEAST_SHARE * size, size - RAGGED) if self.fronts > 1 else UNSCALED_SHARE * size


WIDTH = Measure(Parameter("width", "width", "µm"), Parameter("speed", "front speed", "µm/h", logarithmic=True), 2)
AREA = Measure(Parameter("area", "area", "µm²"), Parameter("area_rate", "closing rate", "µm²/h", logarithmic=True))
CLOSURE = Measure(
    Parameter("closure", "closure", "%"), Parameter("closure_rate", "closing rate", "%/h", logarithmic=True)
)
MEASURES = {each.size.name: each for each in (WIDTH, AREA, CLOSURE)}


@dataclass(frozen=True, eq=False)
class Curve:
    """One well's readings.

    Attributes:
        name: Its ID.
        measure: What the readings are.
        times: In hours, rising.
        gaps: What is still open: a width, an area, or 100 minus the closure.
        wild: Which readings are failed masks.
        error: Why it cannot be fitted, if it cannot.
    """

    name: str
    measure: Measure
    times: Array
    gaps: Array
    wild: NDArray[np.bool_]
    error: str | None = None

    @property
    def first(self) -> float:
        """The first sound reading."""
        return float(self.gaps[~self.wild][0])

    @property
    def frozen(self) -> bool:
        """Whether it has several readings, all exactly alike."""
        return len(self.gaps) >= 4 and not np.ptp(self.gaps)

    def fitted(self, size: float | None = None) -> NDArray[np.intp]:
        """The readings to fit: the sound, open ones, up to the first by which most of a wound of `size` has closed."""
        sound = np.flatnonzero(~self.wild)
        gaps = self.gaps[sound]
        smooth = ndimage.median_filter(gaps, 3, mode="nearest")
        count = _first(smooth <= self.first - self.measure.reach(self.first)) + 1
        if size:
            count = min(count, max(_first(smooth <= self.first - self.measure.reach(size)) + 1, 4))
        return sound[: min(count, _first(gaps <= CLOSED * self.first))]


class Noise(NamedTuple):
    """A reading's `likely` error, and the `least` that it can be. They differ if no well can show it."""

    likely: float
    least: float


def curves_of(wounds: pd.DataFrame) -> tuple[Measure, list[Curve]]:
    """The table's measure, and a curve for each well. Refuses a table that no fit could use."""
    measure = _measure(wounds)
    try:
        times, values = (wounds[column].to_numpy(float, na_value=np.nan) for column in ("time", measure.size.name))
    except (TypeError, ValueError) as error:
        raise InputError(f"The columns time and {measure.size.name} must hold numbers: {error}.") from error
    if wounds["replicate"].isna().any():
        raise InputError("Some rows have no replicate. Give every row the name of its well.")
    wells = wounds.groupby(wounds["replicate"].astype(str), sort=False).indices
    if len(wells) > MAX_WELLS:
        raise InputError(f"{len(wells):,} wells are beyond the limit of {MAX_WELLS:,}.")
    gaps = 100 - values if measure is CLOSURE else values
    curves = [_curve(str(name), measure, times[rows], gaps[rows]) for name, rows in wells.items()]
    noise = plate_noise([curve for curve in curves if not curve.error])
    curves = [curve if curve.error else _screened(curve, noise.likely) for curve in curves]
    _check_units(measure, [curve for curve in curves if not curve.error])
    return measure, [curve if curve.error else replace(curve, error=_absurdity(curve)) for curve in curves]


def plate_noise(curves: Sequence[Curve]) -> Noise:
    """The typical error of a sound reading. A well with few readings cannot tell its own."""
    size = float(np.median([opening(curve.gaps) for curve in curves] or 0))
    each = np.array([noise_of(curve.times[~curve.wild], curve.gaps[~curve.wild]) for curve in curves])
    if np.isnan(each).all():
        return Noise(_USUAL_NOISE * size, _LEAST_NOISE * size)
    seen = max(float(np.nanmedian(each)), _LEAST_NOISE * size)
    return Noise(seen, seen)


def twins(curves: Sequence[Curve]) -> list[list[str]]:
    """Sets of wells whose readings are identical, beyond what chance allows."""
    alike = defaultdict(list)
    for curve in curves:
        if len(np.unique(curve.gaps)) >= 3:
            alike[curve.gaps.tobytes()].append(curve.name)
    return [names for names in alike.values() if len(names) > 1]


def _measure(wounds: pd.DataFrame) -> Measure:
    if not isinstance(wounds, pd.DataFrame):
        raise InputError("Give a table of wounds, such as cellmig.read_wounds returns for a file.")
    require_units(wounds)
    found = [measure for name, measure in MEASURES.items() if name in wounds]
    if not found and {"x", "y"} <= set(wounds):
        raise InputError("The table holds the positions of cells. Fit those with `cellmig scratch fit` or fit_scratch.")
    if len(found) != 1 or not {"replicate", "time"} <= set(wounds):
        raise InputError(
            "A table of wounds needs the columns replicate and time, and one of width, area and closure. "
            f"This has: {', '.join(map(str, wounds.columns[:20]))}."
        )
    if wounds.empty:
        raise InputError("The table of wounds has no rows.")
    return found[0]


def _check_units(measure: Measure, curves: Sequence[Curve]) -> None:
    if not curves:
        return
    hours = float(np.median([np.ptp(curve.times) for curve in curves]))
    if hours > MAX_HOURS:
        raise InputError(f"The readings span {hours:,.0f} h. Are the times in minutes or seconds? Give --time-unit.")
    first = float(np.median([curve.first for curve in curves]))
    if measure is WIDTH and not _WIDTH_LIMITS[0] <= first <= _WIDTH_LIMITS[1]:
        raise InputError(f"The wounds start {first:g} µm wide. Is that their unit? Give --length-unit or --pixel-size.")
    if measure is CLOSURE and 0.3 < max(100 - curve.gaps.min() for curve in curves) <= 1.05:
        raise InputError("No closure is above 1, so these seem to be fractions. Give closure in per cent.")


def _absurdity(curve: Curve) -> str | None:
    """What is wrong with one well's units, on a plate whose others are right."""
    if np.ptp(curve.times) > MAX_HOURS:
        return f"readings over more than {MAX_HOURS} h. Check the unit of time."
    if curve.measure is WIDTH and not _WIDTH_LIMITS[0] <= curve.first <= _WIDTH_LIMITS[1]:
        return f"a first width of {curve.first:g} µm. Check its unit."
    return None


def _curve(name: str, measure: Measure, times: Array, gaps: Array) -> Curve:
    usable = (np.abs(times) < _LARGEST) & (np.abs(gaps) < _LARGEST)
    order = np.argsort(times[usable], kind="stable")
    times, gaps = times[usable][order], gaps[usable][order]
    curve = Curve(name, measure, times, gaps, np.zeros(len(times), bool))
    if (repeated := np.diff(times) == 0).any():
        return replace(curve, error=f"two readings at {times[1:][repeated][0]:g} h. Give each field its own name.")
    if len(times) < 2:
        return replace(curve, error="fewer than two readings.")
    return curve


def _screened(curve: Curve, noise: float) -> Curve:
    curve = replace(curve, wild=wild_readings(curve.times, curve.gaps, noise))
    if np.sum(~curve.wild) < 2 or curve.first <= CLOSED * max(np.median(curve.gaps), 0):
        return replace(curve, error="no wound at the first reading.")
    return curve


def _first(flags: NDArray[np.bool_]) -> int:
    """The index of the first that is true, or the length."""
    return int(np.argmax(np.append(flags, True)))
