"""Groups of spheroids compared on the days that they share."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import interpolate

from ..arrays import Array
from ..inference import study
from ..parameters import Parameter
from . import wording
from .curves import Curve, gathered
from .findings import QUANTITIES

_SLACK = 0.1  # of the shared days: how far short of them a spheroid's readings may stop
_LEVELLED = 1.5  # final radii are compared only if they are less than this many times the last


class Window(NamedTuple):
    """The days on which the typical spheroid of every group, in every block, was being read."""

    start: float
    end: float
    crops: bool  # whether it leaves out days of some group

    @classmethod
    def of(cls, curves: Sequence[Curve]) -> Self:
        """The days that these curves' groups share. If there are none, `end` is before `start`."""
        groups = gathered(curves, by_block=True)
        starts = [np.quantile([each.start for each in members], 0.5, method="higher") for members in groups]
        ends = [np.quantile([each.end for each in members], 0.5, method="lower") for members in groups]
        start, end = float(max(starts)), float(min(ends))
        return cls(start, end, bool(max(np.ptp(starts), np.ptp(ends)) > 0.02 * (end - start)))


def end_radius(day: float) -> Parameter:
    """The size on the last shared day."""
    return Parameter("end_radius", f"radius on day {day:g}", "µm", logarithmic=True)


def compare(
    curves: Sequence[Curve],
    window: Window,
    turn: float | None,
    first_rates: Mapping[str, Array] | None,
    final_radii: Mapping[str, Array],
    control: str | None,
) -> study.Study:
    """Compare growth and size.

    Args:
        curves: Those with usable readings.
        window: The days that their groups share.
        turn: The day from which groups may differ, if that is known or was found.
        first_rates: By spheroid, the laws' growth rate at the window's start. Without them, or after a turn, growth
            is averaged from the readings, which takes no law.
        final_radii: By spheroid, from its own readings alone.
        control: As the user named it.
    """
    start = window.start if turn is None else max(window.start, turn)
    name = "growth_rate" if start == window.start else "later_growth_rate"
    rate = Parameter(name, f"growth rate over days {start:g}–{window.end:g}", "per day")
    if first_rates is not None:
        rate = replace(rate, label=f"growth rate on day {start:g}")
    slack = _SLACK * max(window.end - window.start, 0)
    levelled = all(each.name in final_radii or not len(final_radii) for each in curves if len(each.times) > 2) and all(
        np.median([np.median(final_radii.get(each.name, np.inf)) / each.radii[-1] for each in members]) < _LEVELLED
        for members in gathered(curves)
    )
    units, short = [], []
    for curve in curves if window.end >= window.start else []:
        first, last = _radius(curve, start, slack), _radius(curve, window.end, slack)
        if curve.samples is not None:
            day = curve.times[np.abs(curve.times - window.end).argmin()]
            scale = np.nan if last is None else last / np.interp(day, curve.times, curve.radii)
            for index, radius in enumerate(curve.samples.query("time == @day")["radius"], 1):
                units.append(curve.place.unit(f"{curve.name} {index}", {"end_radius": [radius * scale]}))
            continue
        estimates: dict[str, ArrayLike] = {} if last is None else {"end_radius": [last]}
        if first_rates is None:
            if first and last and start < window.end and len(curve.times) > 1:
                estimates[name] = [3 * np.log(last / first) / (window.end - start)]
        elif curve.name in first_rates and abs(curve.between(start, np.inf).start - start) <= slack / 4:
            estimates[name] = first_rates[curve.name]
        if levelled and turn is None and not window.crops and curve.name in final_radii:
            estimates["final_radius"] = final_radii[curve.name].clip(max=10 * curve.radii[-1])
        if name not in estimates or last is None:
            short.append(curve.name)
        if estimates:
            units.append(curve.place.unit(curve.name, estimates))
    quantities = [rate, end_radius(window.end), QUANTITIES["final_radius"]]
    primary = name if first_rates is None and any(name in unit.estimates for unit in units) else None
    found = study.compare(units, quantities, control=control if units else None, noun="spheroid", primary=primary)
    if len(gathered(curves)) > 1:
        found["warnings"] += wording.window_warnings(short, start, window.end)
    return found


def _radius(curve: Curve, day: float, slack: float) -> float | None:
    """Interpolated between the readings, or carried a little beyond them."""
    if not curve.start - slack <= day <= curve.end + slack:
        return None
    times, logs = curve.times, np.log(curve.radii)
    if len(times) == 1 or day in times:
        return float(curve.radii[np.abs(times - day).argmin()])
    inside = times[0] < day < times[-1]
    line = interpolate.PchipInterpolator(times, logs) if inside else interpolate.make_interp_spline(times, logs, k=1)
    return float(np.exp(line(day)))
