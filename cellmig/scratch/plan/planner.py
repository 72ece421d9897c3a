"""From a pilot or a prior, and the choices to compare, to a forecast for each design."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ...arrays import Array
from ...batches import Workers, choose_seed, progress, serial_linear_algebra
from ...errors import InputError
from ...parameters import Priors
from ..assay import MAX_WELLS, PAPER_SPACING, Assay
from ..fit import ScratchFit, fit_scratch
from ..priors import quantities
from ..rules import RULES, HopRule, RuleChoice, chosen_rules
from . import wording
from .alike import alike_outlook
from .basis import GROUPS, Basis, Outlook
from .designs import Choices, Design
from .details import PlanDetails, described
from .differing import Imperfections, differing_outlook
from .result import ScratchPlan, over_target

Forecaster = Callable[[Sequence[Design]], xr.Dataset]


def plan_scratch(
    pilot: pd.DataFrame | ScratchFit | None = None,
    *,
    rows: Sequence[int] | None = None,
    columns: Sequence[int] | None = None,
    fields: Sequence[tuple[float, float]] | None = None,
    replicates: Sequence[int] | None = None,
    times: Sequence[Sequence[float]] | None = None,
    densities: Sequence[float] | None = None,
    sides: Sequence[int] | None = None,
    target_sd: Mapping[str, float] | None = None,
    spacing: float | None = None,
    model: RuleChoice | None = None,
    proliferation: bool | None = None,
    priors: Priors | None = None,
    error_free: bool = False,
    fit_options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: Workers = None,
) -> ScratchPlan:
    """Rank every combination of the choices by its expected information gain.

    Whatever is not given comes from the pilot, or else from the realisable assay. New wells are taken to differ, and
    the model to err, as much as in the pilot. With no pilot neither is known, and the plan is of the best case.

    Args:
        pilot: The cells of a pilot experiment, or their fit. Gains are then beyond the pilot, and widths are of both
            experiments together.
        rows: Lengths of the field along the wound, in sites.
        columns: Widths of the field across the wound, in sites. The field is cropped or widened about its centre.
        fields: Sizes in µm, as (x, y). x crosses the wound, unless the pilot's y does.
        replicates: Numbers of wells.
        times: Schedules, each in hours after the first frame, such as ``[(4, 8, 12), (12, 24)]``.
        densities: Seeding densities, as the share of sites that cells fill away from the wound.
        sides: 1 for a field that shows one front of the wound, and 2 for both.
        target_sd: The wanted posterior standard deviation of any of motility, diffusivity, contact_factor,
            proliferation and a rule's own parameters, such as adhesion. The plan names the cheapest design that is
            expected to reach them all.
        spacing: The width Δ of a site in µm. Default: 26.
        model: As for `fit_scratch`. Default: ``"both"``. A pilot that was fitted with your own rule needs it again.
        proliferation: Whether cells divide at an unknown rate. By default they do.
        priors: As for `fit_scratch`. A fitted pilot brings its own spacing, model, proliferation and priors.
        error_free: Take a pilot's wells, and the new ones, as identical and the model as true, as `fit_scratch` can.
        fit_options: Further arguments of `fit_scratch`, for a pilot given as cells. With no pilot, ``edges`` and
            ``floor`` apply to the candidates that have one front.
        seed: The same seed gives the same plan, with any workers.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed, options = choose_seed(seed), dict(fit_options or {})
    rng, rules = np.random.default_rng(seed), chosen_rules("both" if model is None else model)
    choices = Choices(rows, columns, fields, replicates, times, densities, sides)
    if isinstance(pilot, ScratchFit):
        built_in = model is not None and all(rule in RULES.values() for rule in rules)
        if built_in or options or any(each is not None for each in (spacing, proliferation, priors)):
            raise InputError(
                "A fitted pilot brings its own spacing, model, proliferation and priors. Leave those options out."
            )
    else:
        dividing = proliferation is None or proliferation
        basis = Basis.from_prior(_default_assay(pilot, spacing, options), rules, priors, dividing)
        # Mistakes in the choices show here, before a pilot's fit has taken its time.
        choices.designs(basis.template, basis.across)
        basis.targets(target_sd or {})
        if pilot is not None:
            options = {"spacing": spacing, "priors": priors, "error_free": error_free} | options
            pilot = fit_scratch(pilot, model=rules, proliferation=dividing, **options, seed=seed, workers=workers)
    imperfections = None
    if pilot is not None:
        basis, imperfections = _from_pilot(pilot, rules, error_free, seed)
    designs, targets = choices.designs(basis.template, basis.across), basis.targets(target_sd or {})

    frames_seed, outcomes_seed = rng.integers(2**63, size=2).tolist()
    with serial_linear_algebra():
        if imperfections:
            outlook = differing_outlook(basis, designs, imperfections, frames_seed, rng, workers)
        else:
            outlook = alike_outlook(basis, designs, frames_seed, rng, workers)
        forecaster = partial(_forecasts, basis, outlook, outcomes_seed)
        forecasts = forecaster(designs)
        order = np.argsort(-forecasts["gain"].dot(forecasts["probability"]).mean("group").to_numpy(), kind="stable")
        designs, forecasts = [designs[index] for index in order], forecasts.isel(design=order)
        own = [each.name for each in basis.own]
        wells_needed = _wells_needed(designs, forecasts, forecaster, targets, own)
    details = PlanDetails(
        seed=seed,
        warnings=wording.caveats(pilot, imperfections),
        notes=pilot.notes if pilot else [],
        designs=[described(design) for design in designs],
        spacing=basis.template.assay.spacing,
        quantities={each.name: {"label": each.label, "unit": each.unit} for each in basis.quantities},
        own=own,
        target_sd=targets,
        wells_needed=wells_needed,
        pilot=pilot is not None,
        priors=None if pilot else {name: each.belief.prior.described() for name, each in basis.models.items()},
        spread=imperfections.spread if imperfections else {},
        discrepancy=imperfections.discrepancy if imperfections else {},
    )
    return ScratchPlan.build({"forecasts": forecasts}, details)


def _default_assay(cells: pd.DataFrame | None, spacing: float | None, fit_options: Mapping[str, Any]) -> Assay:
    """The realisable assay, with what the options say of it."""
    assay = replace(Assay.realisable(), spacing=PAPER_SPACING if spacing is None else float(spacing))
    if cells is None:
        if others := sorted(set(fit_options) - {"edges", "floor"}):
            raise InputError(f"Options for the pilot's fit ({', '.join(others)}) need a pilot. Give one, or omit them.")
        return replace(assay, **fit_options)
    if not isinstance(cells, pd.DataFrame):
        raise InputError("A pilot is a table from read_positions, or the result of fit_scratch.")
    if spacing is None:
        raise InputError("A pilot needs --spacing, a cell's width in µm. `cellmig scratch read` suggests one.")
    return assay


def _from_pilot(
    pilot: ScratchFit, rules: Sequence[HopRule], error_free: bool, seed: int
) -> tuple[Basis, Imperfections | None]:
    draws = {name: pilot.draws(name) for name in pilot.details["model_probabilities"]}
    imperfections = None if error_free or pilot.details["error_free"] else Imperfections.of(pilot)
    if imperfections and len(pilot.assay().wells) == 1:
        draws = {name: imperfections.of_typical_well(own, np.random.default_rng(seed)) for name, own in draws.items()}
    return Basis.from_pilot(pilot, rules, draws), imperfections


def _forecasts(basis: Basis, outlook: Outlook, outcomes_seed: int, designs: Sequence[Design]) -> xr.Dataset:
    """Each design's gain and widths for each model and group of truths. All designs face the same outcomes."""
    names = [each.name for each in basis.quantities]
    gains = np.empty((len(designs), len(basis.models), GROUPS))
    widths = np.full((len(designs), len(basis.models), len(names), GROUPS), np.nan)  # a rule may lack a parameter
    with progress("Ranking", len(designs)) as advance:
        for index, design in enumerate(designs):
            for place, (name, (rule, _, belief)) in enumerate(basis.models.items()):
                outcomes = np.random.default_rng(outcomes_seed)
                forecast = belief.forecast(outlook.truths[name], outlook.information(design, name), outcomes)
                gains[index, place] = _by_group(forecast.gain)
                # Draws beyond the prior have no weight, and a user's rule need not work there.
                support = np.transpose([each.support() for each in belief.prior.distributions.values()])
                draws = forecast.draws.reshape(-1, len(belief.scales)).clip(*support)
                for quantity, values in quantities(rule, belief.prior, draws, basis.template.assay.spacing).items():
                    width = forecast.width(values.reshape(forecast.weights.shape))
                    widths[index, place, names.index(quantity)] = _by_group(width)
            advance(1)
    return xr.Dataset(
        {
            "gain": (("design", "model", "group"), gains),
            "sd": (("design", "model", "quantity", "group"), widths),
            "probability": ("model", [each.probability for each in basis.models.values()]),
        },
        {"model": list(basis.models), "quantity": names},
    )


def _by_group(values: Array) -> Array:
    return values.reshape(GROUPS, -1).mean(axis=1)


def _wells_needed(
    designs: Sequence[Design], forecasts: xr.Dataset, forecaster: Forecaster, targets: dict[str, float], own: list[str]
) -> int | None:
    """The fewest wells with which the design nearest the targets reaches them. None if no number does, or no need."""
    if not targets or (shortfalls := over_target(forecasts, targets, own)).min() <= 1:
        return None
    nearest = designs[int(shortfalls.argmin())]

    def enough(wells: int) -> bool:
        return bool(over_target(forecaster([nearest._replace(replicates=wells)]), targets, own)[0] <= 1)

    counts = np.unique(np.geomspace(nearest.replicates, MAX_WELLS, 500).round()).astype(int).tolist()
    return counts[bisect_left(counts, True, key=enough)] if enough(MAX_WELLS) else None
