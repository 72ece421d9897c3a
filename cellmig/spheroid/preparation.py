"""What is settled about the curves before any fit: which readings to leave out, who was treated, and from when."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import InputError
from . import shapes, wording
from .curves import FEWEST_READINGS, Curve, gathered, mean_curves, on_visits

_ALIKE = 0.15  # in the logarithm of the radius: groups that start further apart were seeded differently
_PLATE_WIDE_MISS = 0.3  # a smaller step that most of a group take together is real


def prepare(
    curves: Sequence[Curve],
    controls: Mapping[str, str],
    treated_from: float | None,
    *,
    keep_forming: bool,
    by_volume: bool = False,
) -> tuple[list[Curve], list[str], float | None]:
    """The curves ready to fit, notes on what was assumed, and the day after which groups part, if that was found."""
    usable = [each for each in curves if each.fault is None]
    if not usable:
        return list(curves), [], None
    if treated_from is not None:
        _mark_treated(usable, _untreated_groups(usable, controls), treated_from)
    # A wild reading can pass for forming, and forming for wild readings. So those are judged once more after it.
    tamed = [replace(each, warnings=[]) for each in usable]
    _drop_wild_readings(tamed, by_volume)
    formed = _forming_days(tamed, controls)
    notes = wording.means([each.name for each in usable if each.samples is not None])
    if keep_forming:
        for curve in filter(lambda each: each.name in formed, usable):
            curve.warnings.append(wording.still_forming(max(formed.values())))
    else:
        curves = _without_forming(curves, formed)
        notes += wording.forming(formed)
    usable = [each for each in curves if each.fault is None]
    _drop_wild_readings(usable, by_volume)
    return list(curves), notes, _mark_parting(usable, controls) if usable and treated_from is None else None


def untreated(
    curves: Sequence[Curve], cores: pd.DataFrame, controls: Mapping[str, str], treated_from: float | None
) -> tuple[list[Curve], pd.DataFrame]:
    """The curves and cores that no treatment has touched: the controls' or, without any, those from before it."""
    if groups := _untreated_groups(curves, controls):
        return [each for each in curves if each.place.label in groups], cores
    last = np.inf if treated_from is None else treated_from
    return [each.between(-np.inf, last) for each in curves], cores[cores["time"] <= last]


def _untreated_groups(curves: Sequence[Curve], controls: Mapping[str, str]) -> set[str]:
    """The controls, and any other group with a dose of 0."""
    return {*controls.values(), *(each.place.label for each in curves if each.place.dose == 0)}


def _mark_treated(curves: Sequence[Curve], untreated: set[str], day: float) -> None:
    """Give the day to every curve that is not a control's. It must fall among the readings."""
    first, last = min(each.start for each in curves), max(each.end for each in curves)
    if not first <= day < last:
        raise InputError(
            f"The treatment starts on day {day:g}, but the readings run from day {first:g} to day {last:g}. Give a "
            "day from the first reading's to before the last's, or leave --treated-from out if it came earlier."
        )
    for curve in curves:
        if curve.place.label not in untreated and day < curve.end:
            curve.treated_from = day


def _drop_wild_readings(curves: Sequence[Curve], by_volume: bool) -> None:
    """Leave out and name each reading that is far out of line, unless its whole group takes that turn."""
    for members in gathered(curves, by_block=True):
        found = [shapes.wild_readings(each.times, each.radii, by_volume=by_volume) for each in members]
        shared = Counter(round(wild.time, 1) for own in found for wild in own)
        for curve, own in zip(members, found, strict=True):
            dropped = []
            for wild in own:
                together = shared[round(wild.time, 1)] > max(1, len(members) / 2)
                glitch = (
                    curve.start < wild.time < curve.end and abs(np.log(wild.radius / wild.expected)) > _PLATE_WIDE_MISS
                )
                if glitch or not together:
                    dropped.append(wild)
            if dropped:
                kept = ~np.isin(curve.times, [wild.time for wild in dropped])
                curve.times, curve.radii = curve.times[kept], curve.radii[kept]
                curve.warnings.append(wording.wild(dropped))


def _forming_days(curves: Sequence[Curve], controls: Mapping[str, str]) -> dict[str, float]:
    """The day on which each spheroid that starts unformed has formed, by its name.

    A treatment can make a spheroid shrink and regrow, just as compaction does. So a fall counts as compaction only if
    the group's control shows it too or, where no control is named, if every group does.
    """
    groups = {members[0].place.label: members for members in gathered(curves)}
    compacts = {label: _group_forms_until(members) for label, members in groups.items()}
    formed = {}
    for label, members in groups.items():
        trusted = label not in controls if controls else len(groups) == 1 or None not in compacts.values()
        common = compacts[label] if trusted else compacts.get(controls.get(label, ""))
        for curve in members:
            rest = curve if common is None else curve.between(common, np.inf)
            own = [common, shapes.leaps_until(curve.times, curve.radii), _forms_until(rest) if trusted else None]
            if later := [day for day in own if day is not None and day > curve.start]:
                formed[curve.name] = max(later)
    return formed


def _without_forming(curves: Sequence[Curve], formed: Mapping[str, float]) -> list[Curve]:
    """The curves from the day on which each has formed."""
    kept = [each.between(formed[each.name], np.inf) if each.name in formed else each for each in curves]
    return [each if len(each.times) else replace(each, fault="Its readings end while it is forming.") for each in kept]


def _mark_parting(curves: Sequence[Curve], controls: Mapping[str, str]) -> float | None:
    """Find the day after which groups part from their controls, or else from the one that ends largest."""
    means = mean_curves(curves).dropna().apply(np.log)
    if len(means) < FEWEST_READINGS or means.shape[1] < 2:
        return None
    largest = str(means.iloc[-1].idxmax())
    pairs = controls or {label: largest for label in means.columns if label != largest}
    if not controls and np.ptp(means.iloc[0]) > _ALIKE:
        return None
    gaps = {label: means[label] - means[other] for label, other in pairs.items() if {label, other} <= set(means)}
    day = shapes.parting_day(means.index.to_numpy(), np.column_stack(list(gaps.values()))) if gaps else None
    for curve in curves:
        if curve.place.label in gaps:
            curve.parts_after = day
    return day


def _group_forms_until(members: Sequence[Curve]) -> float | None:
    """The median of unlike curves can dip where none of them does, so most members must show what it shows."""
    day = _forms_until(_typical(members))
    if day is None:
        return None

    def shows(curve: Curve) -> bool:
        then, before = np.interp(day, curve.times, curve.radii), curve.radii[curve.times < day]
        dips = before.max(initial=0) > 1.01 * then and curve.radii[curve.times > day].max(initial=0) > 1.03 * then
        return bool(dips) or shapes.leaps_until(curve.times, curve.radii) is not None

    return day if np.mean([shows(each) for each in members]) > 0.5 else None


def _typical(members: Sequence[Curve]) -> Curve:
    """The median of a group's curves, each scaled to the group's size."""
    logs = on_visits(members).apply(np.log)
    typical = (logs - logs.sub(logs.median(axis=1), axis=0).median()).median(axis=1)
    return replace(members[0], times=typical.index.to_numpy(), radii=np.exp(typical.to_numpy()))


def _forms_until(curve: Curve) -> float | None:
    if len(curve.times) < FEWEST_READINGS:
        return None
    leap = shapes.leaps_until(curve.times, curve.radii)
    rest, treated = curve if leap is None else curve.between(leap, np.inf), curve.treated_from
    compact = shapes.compacts_until(
        rest.times, rest.radii, np.inf if treated is None else treated, after_leap=leap is not None
    )
    return leap if compact is None else compact
