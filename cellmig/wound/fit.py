"""The fit of a plate of wounds: each well alone, then the groups."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import LEVELS, Array, interval
from ..batches import Workers, choose_seed, run_batches, serial_linear_algebra
from ..errors import InputError
from ..inference import study
from ..inference.study.places import arrange
from . import wording
from .curves import CLOSURE, WIDTH, Curve, Measure, Noise, curves_of, plate_noise, twins
from .diffusivity import EDGE_LIMITS, diffusivity
from .front import Front, closed_at_once, fit_front
from .record import HALF_TIME, LAG, Ridge, Well, WoundDetails, quantities
from .result import WoundFit

_DOUBLING_LIMITS = (4.0, 1000.0)  # hours
_UNEQUAL = 1.2  # groups whose wounds start further apart than this factor are compared over a common distance
_RIDGE_RATES = np.linspace(0, 0.06, 7)  # divisions per hour
_RIDGES = 4
_SAVED_DRAWS = 200


class _Fitted(NamedTuple):
    curve: Curve
    front: Front
    compared: Front  # over a distance that the groups have in common


def fit_wounds(
    wounds: pd.DataFrame,
    *,
    control: object = None,
    doubling_time: float | None = None,
    proliferation: bool = True,
    edge_density: float | None = None,
    seed: int | None = None,
    workers: Workers = None,
) -> WoundFit:
    """Find each wound's speed, lag and time to half closure, and compare the groups.

    Args:
        wounds: `replicate`, `time` (h) and one of `width` (µm), `area` (µm²) or `closure` (per cent), as from
            `read_wounds`. It may have `group`, `block`, `dose` and `well`. Only widths give a speed in µm/h.
        control: The group to compare the others with, or the word that marks each cell line's control. A dose of 0
            is a control already.
        doubling_time: Of uncrowded cells, in hours, in all the groups. With it, widths also give a diffusivity.
        proliferation: False if division was blocked, which gives a diffusivity too.
        edge_density: The share of the sheet's density at which the wound's edge was drawn, if you know it. By
            default the diffusivity's limits allow for any from 0.1 to 0.5.
        seed: The same seed gives the same result, with any workers. Another changes it very little.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed = choose_seed(seed)
    measure, curves = curves_of(wounds)
    division = _division(measure, doubling_time, proliferation, edge_density)
    places = study.layout(wounds, "replicate")
    named = study.check_control(control, places)
    sound = [curve for curve in curves if not curve.error]
    if not sound:
        raise InputError(" ".join(["No well could be fitted.", *wording.failures(curves)]))
    sizes = {} if measure is CLOSURE else _common_sizes(sound, places, named)
    work = partial(_fit_well, noise=plate_noise(sound))
    jobs = [(curve, sizes.get(places[curve.name].label)) for curve in sound]
    with serial_linear_algebra():
        outcomes = run_batches(work, jobs, seed=seed, workers=workers, description="Fitting wounds")
        fitted = {each.curve.name: each for each in outcomes}
        identical = twins(sound)
        counted = [fitted[name] for name in _independent(sound, identical, places)]
        units = [places[each.curve.name].unit(each.curve.name, _compared(each.compared, measure)) for each in counted]
        found = study.compare(
            units, quantities(measure.size.name), control=named, noun="well", primary=measure.rate.name
        )
    fronts = defaultdict(list)
    for each in counted if measure is WIDTH else []:
        fronts[places[each.curve.name].label].append(each.front)
    wells = [_well(curve, places[curve.name], fitted.get(curve.name), measure) for curve in curves]
    details = WoundDetails(
        seed=seed,
        warnings=[*wording.warnings(curves, wells, identical), *found["warnings"], *wounds.attrs.get("warnings", [])],
        notes=[*wounds.attrs.get("notes", []), *wording.notes(measure, sound, wells, sizes)],
        measure=measure.size.name,
        proliferation=division,
        edge_density=edge_density,
        control=named,
        wells=wells,
        identical=identical,
        diffusivity={}
        if division is None
        else {g: diffusivity(own, division, edge_density) for g, own in fronts.items()},
        ridges=_ridges(fronts, found, edge_density) if division is None else {},
        study=found,
    )
    return WoundFit.build(_datasets(list(fitted.values()), measure), details)


def _division(measure: Measure, doubling_time: float | None, dividing: bool, edge: float | None) -> float | None:
    """Divisions per hour, if they are known."""
    if doubling_time is not None and not dividing:
        raise InputError("Give --doubling-time or --no-proliferation, not both.")
    if measure is not WIDTH and (doubling_time is not None or not dividing or edge is not None):
        remedy = (
            "Export the widths instead." if measure is CLOSURE else "Give --image-height, to turn areas into widths."
        )
        raise InputError(f"A diffusivity needs widths in µm, and the table holds {measure.size.name}. {remedy}")
    if edge is not None and not 0.01 <= edge <= EDGE_LIMITS[1]:
        raise InputError(f"--edge-density is a share of the sheet's density, from 0.01 to 0.5, not {edge:g}.")
    if doubling_time is None:
        return None if dividing else 0.0
    low, high = _DOUBLING_LIMITS
    if not low <= doubling_time <= high:
        raise InputError(f"--doubling-time is in hours, from {low:g} to {high:g}, not {doubling_time:g}.")
    return math.log(2) / doubling_time


def _common_sizes(curves: Sequence[Curve], places: Mapping[str, study.Place], control: str | None) -> dict[str, float]:
    """For groups that share a control but whose wounds start unequal, the smallest of their first sizes.

    Most fronts slow as they go. Followed further, a wide wound would seem slower than a narrow one of the same cells.
    """
    firsts = defaultdict(list)
    families: dict[str, dict[str, float]] = defaultdict(dict)
    for curve in curves:
        firsts[places[curve.name].label].append(curve.first)
    controls = arrange([places[curve.name] for curve in curves], control).controls
    for group, own in firsts.items():
        head = controls.get(group, group)
        families[controls.get(head, head)][group] = float(np.median(own))
    unequal = [sizes for sizes in families.values() if max(sizes.values()) > _UNEQUAL * min(sizes.values())]
    return {group: min(sizes.values()) for sizes in unequal for group in sizes}


def _fit_well(job: tuple[Curve, float | None], rng: np.random.Generator, *, noise: Noise) -> _Fitted:
    curve, common = job

    def front(error: float, size: float | None = None) -> Front:
        fitted = curve.fitted(size)
        if len(fitted) < 2:
            return closed_at_once(curve.first, curve.times[~curve.wild][1] - curve.times[0])
        return fit_front(curve.times[fitted] - curve.times[0], curve.gaps[fitted], error, rng, size)

    own = front(noise.likely)
    # A guess at the noise must not overrule the scatter that the replicates show.
    return _Fitted(curve, own, own if common is None and noise.least == noise.likely else front(noise.least, common))


def _independent(curves: Sequence[Curve], identical: list[list[str]], places: Mapping[str, study.Place]) -> list[str]:
    """The wells that count: not the copies within a group, nor those whose readings never change, unless all are so."""
    copies = set()
    for names in identical:
        copies |= set(names) - set({places[name].label: name for name in reversed(names)}.values())
    names = [curve.name for curve in curves if curve.name not in copies and not curve.frozen]
    return names or [curve.name for curve in curves]


def _moves(front: Front) -> bool:
    return bool(np.quantile(front.rate, LEVELS["q05"]) > front.least_rate)


def _quoted(front: Front, measure: Measure) -> dict[str, Array]:
    half_time = front.half_time if _moves(front) else np.where(front.rate > front.least_rate, front.half_time, np.inf)
    draws = {measure.rate.name: front.rate / measure.fronts, HALF_TIME.name: half_time}
    return draws | ({LAG.name: front.lag} if front.lag is not None and _moves(front) else {})


def _compared(front: Front, measure: Measure) -> dict[str, Array]:
    draws = _quoted(front, measure)
    # Rates are compared by their ratios, so a wound that stands still counts at the least that could be seen.
    draws[measure.rate.name] = np.maximum(front.rate, front.least_rate) / measure.fronts
    draws[HALF_TIME.name] = front.half_time
    if LAG.name in draws:  # its posterior mean is above 0 even if there is none, and over many wells that would show
        draws[LAG.name] = draws[LAG.name] - draws[LAG.name].mean() + np.median(draws[LAG.name])
    return draws


def _well(curve: Curve, place: study.Place, fitted: _Fitted | None, measure: Measure) -> Well:
    well = Well(id=curve.name)
    if place.group is not None or place.dose is not None:
        well["group"] = place.label
    if place.block is not None:
        well["block"] = place.block
    if fitted is None:
        well["error"] = str(curve.error)
        return well
    well["quantities"] = {name: interval(draws) for name, draws in _quoted(fitted.front, measure).items()}
    well["start"] = float(np.median(fitted.front.start))
    last = curve.times[0] + fitted.front.hours
    well["left_out"] = curve.times[curve.wild & (curve.times <= last)].tolist()
    return well


def _ridges(fronts: Mapping[str, list[Front]], found: study.Study, edge: float | None) -> dict[str, Ridge]:
    """Of as many groups as one figure can show."""
    return {
        group: Ridge(
            proliferation=_RIDGE_RATES.tolist(),
            diffusivity=[diffusivity(fronts[group], rate, edge) for rate in _RIDGE_RATES],
        )
        for group in [group for group in found["groups"] if group in fronts][:_RIDGES]
    }


def _datasets(fitted: Sequence[_Fitted], measure: Measure) -> dict[str, xr.Dataset]:
    curves, names = [each.curve for each in fitted], [each.curve.name for each in fitted]
    posterior = {}
    for quantity in quantities(measure.size.name):
        draws = [_quoted(each.front, measure).get(quantity.name, np.full(_SAVED_DRAWS, np.nan)) for each in fitted]
        kept = np.stack([each[:: len(each) // _SAVED_DRAWS] for each in draws], axis=-1)
        posterior[quantity.name] = (("chain", "draw", "well"), kept[None], {"unit": quantity.unit})
    gaps = np.concatenate([curve.gaps for curve in curves])
    observed = {
        "replicate": ("reading", np.repeat(names, [len(curve.times) for curve in curves])),
        "time": ("reading", np.concatenate([curve.times for curve in curves]), {"unit": "h"}),
        measure.size.name: ("reading", 100 - gaps if measure is CLOSURE else gaps, {"unit": measure.size.unit}),
        "fitted": ("reading", np.concatenate([np.isin(np.arange(len(each.times)), each.fitted()) for each in curves])),
        "wild": ("reading", np.concatenate([curve.wild for curve in curves])),
    }
    coordinates = {"chain": [0], "draw": np.arange(_SAVED_DRAWS), "well": names}
    return {"posterior": xr.Dataset(posterior, coordinates), "observed_data": xr.Dataset(observed)}
