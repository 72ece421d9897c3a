"""Fit every growth law to every spheroid of a table and to their cohort, forecast, and compare the groups."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import LEVELS, Array, interval
from ..batches import Workers, choose_seed, run_batches, serial_linear_algebra
from ..errors import InputError
from ..inference import study
from ..inference.priors import Prior
from ..inference.study.places import arrange
from ..parameters import Priors
from . import forecast as extrapolation
from . import preparation, wording
from .checks import DRAWS
from .cohort import CohortFit, fit_cohort, median_cores
from .cohort_model import CORE_ERROR, GROUP_ERRORS, PLATE_ERRORS
from .comparison import Window, compare
from .curves import FEWEST_READINGS, Curve, gathered, split_curves, tidy_readings
from .findings import SpheroidDetails, Unfitted
from .law import Law
from .laws import DEFAULT_LAWS, GREENSPAN, LAWS, find_law
from .model import added_parameters, check_errors, check_priors
from .result import SpheroidFit
from .shapes import shrinkage
from .single import Settings, Single, first_growth_rate, fit_single, named
from .treatment import TREATMENT


def fit_spheroids(
    sizes: pd.DataFrame,
    *,
    laws: Sequence[str | Law] | None = None,
    errors: str = "correlated",
    scale: str = "radius",
    priors: Priors | None = None,
    from_day: float | None = None,
    treated_from: float | None = None,
    forecast: float | None = None,
    control: str | None = None,
    cohort: bool = True,
    seed: int | None = None,
    workers: Workers = None,
) -> SpheroidFit:
    """Find how spheroids grow, which law they support, and whether a treatment changes them.

    A spheroid that cannot be fitted is reported and the others go on. Only if none is of use is `InputError` raised.

    Args:
        sizes: A table from `read_sizes`: `spheroid, time, radius` in days and µm, and optionally `group`, `block`,
            `dose` and `core`. Readings with no `spheroid`, and spheroids measured once each, are fitted by their means.
        laws: Names from `cellmig.spheroid.LAWS`, or your own `Law`. Default: gompertz, constant, variable and richards,
            and for a cohort with cores also greenspan.
        errors: ``"correlated"`` or ``"independent"``, for the readings of one spheroid.
        scale: ``"radius"``, ``"volume"`` or ``"log"``, whichever has Gaussian errors of a constant size.
        priors: Frozen `scipy.stats` distributions by name, in place of the defaults.
        from_day: Leave out earlier readings. Default: those from while the spheroids are still forming.
        treated_from: The day on which all but the controls were treated.
        forecast: A day on which to forecast each spheroid's radius.
        control: The group that others are compared with. A dose of 0 is a control without being named.
        cohort: Whether to weigh the laws on the groups' mean curves too. That takes a few seconds.
        seed: The same seed gives the same result, with any workers. Default: a fresh one, which is recorded.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed = choose_seed(seed)
    settings = _settings(laws, errors, scale, dict(priors or {}), forecast)
    for name, day in (("from_day", from_day), ("treated_from", treated_from), ("forecast", forecast)):
        if day is not None and not (isinstance(day, int | float | np.number) and np.isfinite(day)):
            raise InputError(f"{name} must be a number of days, not {day!r}.")
    table = tidy_readings(sizes, from_day)
    curves = split_curves(table)
    control = study.check_control(control, {each.name: each.place for each in curves})
    controls = arrange([each.place for each in curves], control).controls
    curves, notes, parts_after = preparation.prepare(
        curves, controls, treated_from, keep_forming=from_day is not None, by_volume=scale == "volume"
    )
    usable = [each for each in curves if each.fault is None]
    if usable and forecast is not None and forecast < (first := min(each.start for each in usable)):
        raise InputError(f"The forecast is for day {forecast:g}, before the first reading, on day {first:g}.")
    unfittable = _unfittable(curves)
    fittable = [each for each in curves if each.name not in unfittable]
    rng = np.random.default_rng([seed, 1])
    with serial_linear_algebra():
        work = partial(fit_single, settings=settings)
        outcomes = run_batches(work, fittable, seed=seed, workers=workers, description="Fitting spheroids")
        results = dict(zip([each.name for each in fittable], outcomes, strict=True))
        singles = {name: each for name, each in results.items() if isinstance(each, Single)}
        failed = {name: each["error"] for name, each in results.items() if not isinstance(each, Single)} | unfittable
        found = [
            singles[each.name].findings if each.name in singles else Unfitted(**named(each), error=failed[each.name])
            for each in curves
        ]
        if not singles and (len(gathered(usable)) < 2 and sum(len(each.times) > 1 for each in usable) < 2):
            raise InputError("\n".join(["No spheroid could be fitted.", *wording.failures(found)]))
        window = Window.of(usable)
        turn = parts_after if treated_from is None else treated_from
        rates = None if turn is not None else _first_rates(usable, singles, window, settings, rng, workers)
        finals = {name: own.base * np.exp(own.gain) for name, own in _outlooks(singles, "final_radius").items()}
        compared = compare(usable, window, turn, rates, finals, control)
        cores = median_cores(table)
        whole = None
        if cohort and singles and (len(usable) > 1 or usable[0].samples is not None or len(cores)):
            rivals = [GREENSPAN] if laws is None and len(cores) else []
            untreated, cores = preparation.untreated(usable, cores, controls, treated_from)
            whole = fit_cohort(untreated, cores, [*settings.laws, *rivals], settings.priors, rng, workers)
    _extrapolate(usable, singles, whole, "final_radius", np.inf, rng)
    if forecast is not None:
        _extrapolate(usable, singles, whole, "forecast", forecast, rng)
    own_laws = {law.name: law for law in settings.laws if law.name in settings.own_laws}
    details = SpheroidDetails(
        seed=seed,
        warnings=[],
        notes=[*sizes.attrs.get("notes", []), *notes],
        spheroids=found,
        cohort=whole.findings(rng) if whole else None,
        study=compared,
        laws=[law.name for law in settings.laws],
        own_laws={
            name: Prior({each.name: each.prior for each in law.parameters}).described()
            for name, law in own_laws.items()
        },
        errors=errors,
        scale=scale,
        priors=Prior(settings.priors).described(),
        from_day=from_day,
        end_day=window.end,
        treated_from=treated_from,
        parts_after=parts_after,
        forecast_day=forecast,
        law_error=True,
        control=control,
    )
    details["warnings"] = wording.warnings(details, LAWS | own_laws, has_cores=bool(len(cores)))
    details["notes"] += wording.notes(details, cropped=(window.start, window.end) if window.crops else None)
    arrays = _datasets(usable, singles) | (whole.datasets() if whole else {})
    return replace(SpheroidFit.build(arrays, details), own_laws=own_laws)


def _settings(
    laws: Sequence[str | Law] | None, errors: str, scale: str, priors: Priors, forecast: float | None
) -> Settings:
    given = DEFAULT_LAWS if laws is None else [laws] if isinstance(laws, str | Law) else laws
    chosen = list(dict.fromkeys(map(find_law, given or [""])))
    if len({law.name for law in chosen}) < len(chosen):
        raise InputError(f"Two laws have the same name, among {', '.join(law.name for law in chosen)}. Rename one.")
    check_errors(errors, scale)
    of_laws = [each for law in (*LAWS.values(), *chosen) for each in (*law.rind_parameters, *law.parameters)]
    added = (*added_parameters(1, 1, "correlated", scale), *TREATMENT, *PLATE_ERRORS, *GROUP_ERRORS, CORE_ERROR)
    check_priors(priors, [*of_laws, *added])
    return Settings(
        chosen, [law.name for law in chosen if law is not LAWS.get(law.name)], errors, scale, priors, forecast
    )


def _unfittable(curves: Sequence[Curve]) -> dict[str, str]:
    """Why no law is fitted to some curves. Where a group has two readings, a third elsewhere tells no laws apart."""
    groups = gathered((each for each in curves if each.fault is None), by_block=True)
    brief = len(groups) > 1 and any(np.median([len(each.times) for each in own]) < FEWEST_READINGS for own in groups)
    fewest = FEWEST_READINGS + 1 if brief else FEWEST_READINGS
    return {
        each.name: each.fault or wording.too_few(len(each.times), each.warnings)
        for each in curves
        if each.fault or len(each.times) < fewest
    }


def _first_rates(
    curves: Sequence[Curve],
    singles: Mapping[str, Single],
    window: Window,
    settings: Settings,
    rng: np.random.Generator,
    workers: Workers,
) -> dict[str, Array] | None:
    """The laws' growth rates on the first shared day, from the shared days alone. None if a group's would mislead."""
    cropped = {each.name: each.between(window.start, window.end) if window.crops else each for each in curves}

    def described(curve: Curve) -> bool:
        own = cropped[curve.name]
        return curve.name in singles and len(own.times) >= FEWEST_READINGS and not shrinkage(own.times, own.radii)

    if any(np.mean([described(each) for each in members]) < 0.5 for members in gathered(curves)):
        return None
    again = [
        cropped[each.name] for each in curves if described(each) and len(cropped[each.name].times) < len(each.times)
    ]
    work = partial(first_growth_rate, settings=settings)
    refitted = run_batches(work, again, seed=rng, workers=workers, description="Fitting the shared days")
    rates = {name: each.draws.get("growth_rate") for name, each in singles.items()}
    rates |= dict(zip([each.name for each in again], refitted, strict=True))
    return {name: each for name, each in rates.items() if each is not None}


def _outlooks(singles: Mapping[str, Single], quantity: str) -> dict[str, extrapolation.Outlook]:
    return {name: each.outlooks[quantity] for name, each in singles.items() if quantity in each.outlooks}


def _extrapolate(
    curves: Sequence[Curve],
    singles: Mapping[str, Single],
    whole: CohortFit | None,
    quantity: str,
    day: float,
    rng: np.random.Generator,
) -> None:
    """Add the `forecast` or the `final_radius` to each spheroid. Those of a group that end together share strength."""
    outlooks, alike = _outlooks(singles, quantity), defaultdict(list)
    for curve in filter(lambda each: each.name in outlooks, curves):
        shrinks = None in singles[curve.name].findings["model_probabilities"].values()
        alike[curve.place.label, round(curve.times[-1], 1), shrinks].append(curve)
    for (group, last_day, shrinks), members in alike.items():
        in_cohort = whole and group in whole.groups and not shrinks and members[0].treated_from is None
        common = whole.gain(group, last_day, day, rng) if whole and in_cohort else None
        gains = extrapolation.shared_gains([outlooks[each.name] for each in members], common, rng)
        for curve, gain in zip(members, gains, strict=True):
            single = singles[curve.name]
            single.draws[quantity] = extrapolation.extrapolated(curve, day, outlooks[curve.name].base, gain, rng)
            found = interval(single.draws[quantity])
            if quantity == "forecast":
                single.findings["forecast"] = found
            else:
                single.findings["quantities"][quantity] = found
                single.findings["warnings"] += wording.final_radius_warnings(found, curve.radii[-1])


def _datasets(curves: Sequence[Curve], singles: Mapping[str, Single]) -> dict[str, xr.Dataset]:
    missing = np.full(DRAWS, np.nan)
    posterior = {
        name: (
            ("chain", "draw", "spheroid"),
            np.stack([each.draws.get(name, missing) for each in singles.values()], -1)[None],
        )
        for name in dict.fromkeys(name for each in singles.values() for name in each.draws)
    }
    observed = {
        "spheroid": ("reading", np.repeat([each.name for each in curves], [len(each.times) for each in curves])),
        "time": ("reading", np.concatenate([each.times for each in curves]), {"unit": "day"}),
        "radius": ("reading", np.concatenate([each.radii for each in curves]), {"unit": "µm"}),
    }
    found = {"observed_data": xr.Dataset(observed)}
    if singles:
        found["posterior"] = xr.Dataset(posterior, {"chain": [0], "draw": np.arange(DRAWS), "spheroid": list(singles)})
        bands = {
            law: (("spheroid", "step", "level"), np.stack([each.bands[law] for each in singles.values()]))
            for law in next(iter(singles.values())).bands
        }
        if bands:
            found["bands"] = xr.Dataset(bands, {"spheroid": list(singles), "level": list(LEVELS)})
    return found
