"""A wound fit in sentences."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Interval
from ..formatting import counted, listed, number, with_interval
from ..inference import study
from .curves import AREA, CLOSURE, LEAST_SHARE, MEASURES, RAGGED, UNSCALED_SHARE, Curve, Measure
from .diffusivity import EDGE_LIMITS, LIMITS
from .record import HALF_TIME, LAG, Well, WoundDetails, reference


def verdict(details: WoundDetails, parameters: Mapping[str, Interval]) -> list[str]:
    """The treatments first, then the wounds of the only group or the control, whose `parameters` these are."""
    found, rate = details["study"], MEASURES[details["measure"]].rate
    lines = study.describe(found)
    if parameters:
        whose = "The" if list(found["groups"]) == ["all"] else f"In group {reference(found)}, the"
        text = f"{whose} {rate.label} is {with_interval(parameters[rate.name], rate.unit, explained=True)}"
        if math.isfinite(parameters[HALF_TIME.name]["median"]):
            text += f", and a wound is half closed after {with_interval(parameters[HALF_TIME.name], 'h')}"
        if LAG.name in parameters and parameters[LAG.name]["q05"] > 0.05 * parameters[HALF_TIME.name]["median"]:
            text += f", which includes a lag of {with_interval(parameters[LAG.name], 'h')}"
        lines.append(f"{text}.")
    return [*lines, *_diffusivity(details, parameters.get("diffusivity"))]


def methods(details: WoundDetails) -> str:
    """A paragraph for a methods section."""
    measure = MEASURES[details["measure"]]
    until = (
        f"{RAGGED:g} µm wide and at least {LEAST_SHARE:.0%} closed"
        if measure.fronts > 1
        else f"{UNSCALED_SHARE:.0%} closed"
    )
    text = (
        f"Each wound's {measure.size.label} was fitted until it was {until}, as a constant during a "
        "lag and a straight line after it, with errors of reading that may be correlated, and a random walk. The "
        "posterior was summed on a grid. Readings of a closed wound, and readings that jumped away from their "
        "neighbours, were left out."
    )
    if measure.fronts > 1:
        text += " The front speed is half the slope."
    if details["diffusivity"]:
        edges = [details["edge_density"]] if details["edge_density"] else EDGE_LIMITS
        text += (
            " The diffusivity is that at which the mean density of an exclusion process, dividing at "
            f"{details['proliferation']:.3g} per hour, closes the wound as far in the same time. Its limits allow for "
            f"edges drawn at {' to '.join(f'{edge:.0%}' for edge in edges)} of the sheet's density."
        )
    return f"{text} {study.methods(details['study'])}".rstrip()


def failures(curves: Sequence[Curve]) -> list[str]:
    """A sentence for each reason that wells were not fitted."""
    errors = dict.fromkeys(curve.error for curve in curves if curve.error)
    lines = [f"Could not fit {_wells([c.name for c in curves if c.error == error])}: {error}" for error in errors]
    return lines[:5]


def warnings(curves: Sequence[Curve], wells: Sequence[Well], identical: Sequence[Sequence[str]]) -> list[str]:
    """What is wrong with which wells."""
    lines = failures(curves)
    groups = {well["id"]: well.get("group") for well in wells}
    for names in identical:
        apart = len({groups[name] for name in names}) > 1
        effect = "They are in different groups, so check the export" if apart else "They count as one"
        lines.append(f"Wells {listed(names)} have identical readings, as if one were a copy. {effect}.")
    fitted = [(curve, well) for curve, well in zip(curves, wells, strict=True) if "quantities" in well]
    rates = {well["id"]: next(iter(well["quantities"].values())) for _, well in fitted}
    if names := [curve.name for curve, _ in fitted if curve.frozen]:
        lines.append(f"The readings of {_wells(names)} never change, as when a mask fails. No group's mean uses them.")
    if names := [curve.name for curve, _ in fitted if not curve.frozen and rates[curve.name]["q05"] <= 0]:
        lines.append(
            f"No closing is clear in {_wells(names)}. In a group's mean, such a well counts at the slowest rate that "
            "its readings could show."
        )
    if names := [curve.name for curve, _ in fitted if len(curve.fitted()) < 2]:
        lines.append(
            f"In {_wells(names)}, the wound had closed by the second reading, so only the lower limit of the rate is "
            "known. Take images sooner."
        )
    return lines


def notes(
    measure: Measure, curves: Sequence[Curve], wells: Sequence[Well], common_sizes: Mapping[str, float]
) -> list[str]:
    """What was left out or assumed."""
    lines = []
    if wild := [f"{well['id']} at {listed(map(number, well['left_out']))} h" for well in wells if well.get("left_out")]:
        count = sum(len(well.get("left_out", [])) for well in wells)
        more = f"; and more, in {counted(len(wild) - 8, 'well')}" if wild[8:] else ""
        lines.append(f"Left out as failed masks, {counted(count, 'reading')}: {'; '.join(wild[:8])}{more}.")
    if names := [curve.name for curve in curves if curve.gaps[~curve.wild].min() > curve.first / 2]:
        lines.append(f"Never half closed: {_wells(names)}. There the half time supposes that the rate holds.")
    if common_sizes:
        smallest = listed(map(number, np.unique(list(common_sizes.values()))), "or")
        lines.append(
            f"The groups' wounds start unequal, and fronts may slow as they go. So groups' means and effects are as if "
            f"every wound had started at {smallest} {measure.size.unit}. Each well's own numbers are for its own size."
        )
    if measure is AREA:
        lines.append(
            "Areas compare fairly only if all images are of one size. For a speed in µm/h, give --image-height."
        )
    if measure is CLOSURE:
        lines.append("Closure gives no speed in µm, and compares fairly only if the wounds start equally wide.")
    return lines


def _diffusivity(details: WoundDetails, found: Interval | None) -> list[str]:
    if details["ridges"]:
        return [
            "Widths alone cannot tell movement from division. For a diffusivity, give --doubling-time, or "
            "--no-proliferation if division was blocked."
        ]
    if not details["diffusivity"]:
        return []
    rate = details["proliferation"]
    given = f"If uncrowded cells double in {number(math.log(2) / rate)} h" if rate else "With division blocked"
    doubt = "" if details["edge_density"] else " The limits are wide, since the density that marks the edge is unknown."
    if found is None:
        return [f"{given}, each group has the diffusivity in the table.{doubt}"]
    if found["q95"] >= LIMITS[1]:
        return [f"{given}, the diffusivity is at least {number(found['q05'])} µm²/h. These widths set no upper limit."]
    return [f"{given}, the diffusivity is {with_interval(found, 'µm²/h')}.{doubt}"]


def _wells(names: Sequence[str]) -> str:
    return f"{'well' if len(names) == 1 else 'wells'} {listed(names)}"
