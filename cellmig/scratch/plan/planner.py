"""From a pilot or a prior, and the choices to compare, to a forecast for each design."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

from ...arrays import Array
from ...batches import Workers, choose_seed, progress, run_batches, serial_linear_algebra
from ...errors import InputError
from ...inference.forecast import Knowledge, Scale
from ...inference.priors import Prior
from ..assay import PAPER_SPACING, Assay, check_spacing
from ..features import Features, FeatureSimulator
from ..fit import ScratchFit, fit_scratch
from ..priors import quantities, scratch_prior
from ..rules import chosen_rules, hop_rule
from ..simulation import check_seconds
from .designs import Design, Template, whole
from .result import ScratchPlan

# Truths come in groups, each spread evenly and given a first frame of its own. Their scatter gives the error bars.
_GROUPS, _TRUTHS_PER_GROUP = 8, 16
_BLOCKS_PER_TRUTH, _SECONDS = 21, 70  # roughly what a truth takes, and the time of one core to aim below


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
    model: str | None = None,
    proliferation: bool | None = None,
    priors: Mapping[str, Any] | None = None,
    fit_options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: Workers = None,
) -> ScratchPlan:
    """Rank every combination of the choices by its expected information gain.

    Whatever is not given comes from the pilot, or else from the realisable assay.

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
        target_sd: The wanted posterior standard deviation of any of motility, diffusivity, adhesion, contact_factor
            and proliferation. The plan names the cheapest design that is expected to reach them all.
        spacing: The width Δ of a site in µm. Default: 26.
        model: ``"both"`` (the default), ``"A"`` or ``"B"``.
        proliferation: Whether cells divide at an unknown rate. By default they do.
        priors: As for `fit_scratch`. A fitted pilot brings its own spacing, model, proliferation and priors.
        fit_options: Further arguments of `fit_scratch`, for a pilot given as cells. With no pilot, ``edges`` and
            ``floor`` apply to the candidates that have one front.
        seed: The same seed gives the same plan, with any workers.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed = choose_seed(seed)
    settings: dict[str, Any] = {"spacing": spacing, "model": model, "proliferation": proliferation, "priors": priors}
    settings = {name: value for name, value in settings.items() if value is not None}
    if times is not None and any(np.ndim(schedule) != 1 for schedule in times):
        raise InputError("`times` is a list of schedules, such as [(4, 8, 12)] or [(12,), (24,)].")
    if isinstance(pilot, ScratchFit) and (settings or fit_options):
        raise InputError(
            "A fitted pilot brings its own spacing, model, proliferation and priors. Leave those options out."
        )
    edges = {name: value for name, value in (fit_options or {}).items() if name in ("edges", "floor")}
    if not isinstance(pilot, pd.DataFrame | ScratchFit | None):
        raise InputError("A pilot is a table from read_positions, or the result of fit_scratch.")
    if pilot is None and (others := sorted(set(fit_options or {}) - set(edges))):
        raise InputError(f"Options for the pilot's fit ({', '.join(others)}) need a pilot. Give one, or omit them.")

    def candidates(template: Template, across: str = "x") -> list[Design]:
        turned = [field if across == "x" else field[::-1] for field in fields or []]
        sizes = _sizes(template.design, columns, rows, turned, template.assay.spacing)
        return template.vary(sizes, replicates=replicates, times=times, density=densities, sides=sides)

    if not isinstance(pilot, ScratchFit):
        # Mistakes in the choices show here, before a pilot's fit has taken its time.
        template, known, weights = _from_prior(**settings)
        template = Template(replace(template.assay, **edges)) if pilot is None else template
        designs, targets = candidates(template), _targets(target_sd or {}, known)
    if isinstance(pilot, pd.DataFrame):
        if spacing is None:
            raise InputError("A pilot needs --spacing, a cell's width in µm. `cellmig scratch read` suggests one.")
        pilot = fit_scratch(pilot, **settings, **(fit_options or {}), seed=seed, workers=workers)
    if pilot is not None:
        template, known, weights = _from_pilot(pilot)
        designs, targets = candidates(template, pilot.details["across"]), _targets(target_sd or {}, known)
    with serial_linear_algebra():
        forecasts = _forecasts(template, designs, known, np.random.default_rng(seed), workers)
    return ScratchPlan.rank(
        designs,
        forecasts.assign(probability=("model", weights)),
        seed=seed,
        warnings=[f"In the pilot: {warning}" for warning in pilot.warnings] if pilot else [],
        spacing=template.assay.spacing,
        target_sd=targets,
        pilot=pilot is not None,
        priors=None if pilot else {name: each.prior.described() for name, each in known.items()},
        notes=pilot.details["notes"] if pilot else [],
    )


def _from_prior(
    spacing: float = PAPER_SPACING,
    model: str = "both",
    proliferation: bool = True,
    priors: Mapping[str, Any] | None = None,
) -> tuple[Template, dict[str, Knowledge], list[float]]:
    check_spacing(spacing)
    known = {
        rule.name: _knowledge(rule.name, scratch_prior(rule, priors, proliferation=proliferation))
        for rule in chosen_rules(model)
    }
    return Template(replace(Assay.realisable(), spacing=float(spacing))), known, [1 / len(known)] * len(known)


def _from_pilot(pilot: ScratchFit) -> tuple[Template, dict[str, Knowledge], list[float]]:
    details = pilot.details
    known = {}
    for model in details["model_probabilities"]:
        draws, (low, high) = pilot.draws(model), hop_rule(model).limits("adhesion")
        # These only set the scale on which the pilot's posterior is taken to be Gaussian.
        scales = {
            "motility": stats.lognorm(3, scale=draws["motility"].median()),
            "adhesion": stats.uniform(low, high - low),
        }
        if "proliferation" in draws:
            scales["proliferation"] = stats.uniform(0, 2 * draws["proliferation"].max())
        known[model] = _knowledge(model, Prior(scales), draws[list(scales)].to_numpy())
    return Template(pilot.assay()), known, list(details["model_probabilities"].values())


def _knowledge(model: str, prior: Prior, pilot: Array | None = None) -> Knowledge:
    low, high = hop_rule(model).limits("adhesion")
    scales = [Scale(0.8, logarithmic=True), Scale(0.2, low, high), Scale(0.03, low=0)]
    return Knowledge.build(prior, scales[: len(prior.names)], pilot)


def _sizes(
    own: Design,
    columns: Sequence[int] | None,
    rows: Sequence[int] | None,
    fields: Sequence[tuple[float, float]],
    spacing: float,
) -> list[tuple[int, int]]:
    sizes = []
    for field in fields:
        if not (np.shape(field) == (2,) and all(3 * spacing <= side < np.inf for side in field)):
            raise InputError(f"A field is two lengths in µm, each at least three sites of {spacing:g} µm, not {field}.")
        sizes.append((round(field[0] / spacing), round(field[1] / spacing)))
    if not sizes or columns is not None or rows is not None:
        widths = [own.columns] if columns is None else [whole(each, "columns") for each in columns]
        sizes += product(widths, [own.rows] if rows is None else [whole(each, "rows") for each in rows])
    return sizes


def _targets(target_sd: Mapping[str, float], known: dict[str, Knowledge]) -> dict[str, float]:
    model, knowledge = next(iter(known.items()))
    names = list(quantities(model, knowledge.prior, np.zeros((0, len(knowledge.scales))), 1))
    targets = {name.lower(): float(sd) for name, sd in target_sd.items()}
    for name, sd in targets.items():
        if name not in names or not 0 < sd < np.inf:
            raise InputError(
                f"A target is a standard deviation above 0 for one of {', '.join(names)}; not {name}={sd:g}."
            )
    return targets


def _forecasts(
    template: Template, designs: list[Design], known: dict[str, Knowledge], rng: np.random.Generator, workers: Workers
) -> xr.Dataset:
    """Each design's gain and widths for each model and group of truths. All designs face the same truths."""
    strips = list(dict.fromkeys(design.strip() for design in designs))
    frames_seed, outcomes_seed = rng.integers(2**63, size=2)
    simulators = {}
    for strip, model, group in product(strips, known, range(_GROUPS)):
        assay = template.well(strip, group, np.random.default_rng([frames_seed, group]))
        simulators[strip, model, group] = FeatureSimulator(assay, Features.of(assay), model, known[model].prior)
    count = _affordable_truths([each for (*_, group), each in simulators.items() if group == 0], known, rng)
    truths = {model: [each.truths(count, rng) for _ in range(_GROUPS)] for model, each in known.items()}
    jobs = [(each, truths[model][group]) for (_, model, group), each in simulators.items()]
    found = run_batches(partial(_information, known), jobs, seed=rng, workers=workers, description="Simulating")
    per_strip = np.concatenate(list(found))
    per_strip = per_strip.reshape(len(strips), len(known), _GROUPS * count, *per_strip.shape[1:])

    gains, widths = [], []
    with progress("Ranking", len(designs)) as advance:
        for design in designs:
            copies = design.replicates * design.rows / design.strip().rows
            for model, information in zip(known, per_strip[strips.index(design.strip())], strict=True):
                knowledge, outcomes = known[model], np.random.default_rng(outcomes_seed)
                forecast = knowledge.forecast(np.concatenate(truths[model]), copies * information, outcomes)
                draws = forecast.draws.reshape(-1, len(knowledge.scales))
                values = quantities(model, knowledge.prior, draws, template.assay.spacing)
                gains.append(forecast.gain)
                widths.append([forecast.width(each.reshape(forecast.weights.shape)) for each in values.values()])
            advance(1)
    shape = (len(designs), len(known))
    return xr.Dataset(
        {
            "gain": (("design", "model", "group"), np.reshape(gains, (*shape, _GROUPS, count)).mean(axis=-1)),
            "sd": (
                ("design", "model", "quantity", "group"),
                np.reshape(widths, (*shape, -1, _GROUPS, count)).mean(axis=-1),
            ),
        },
        {"model": list(known), "quantity": list(values)},
    )


def _affordable_truths(
    simulators: list[FeatureSimulator], known: dict[str, Knowledge], rng: np.random.Generator
) -> int:
    """Truths in each group, for each model. Many or dear designs get fewer, and so wider error bars."""
    typical = {model: each.parameters(each.truths(16, rng)) for model, each in known.items()}
    block = sum(np.mean([each.seconds(truth[None]) for truth in typical[each.model]]) for each in simulators)
    seconds, count = _GROUPS * _BLOCKS_PER_TRUTH * float(block), _TRUTHS_PER_GROUP // len(known)
    while count > 2 and count * seconds > _SECONDS:
        count //= 2
    check_seconds(count * seconds)
    return count


def _information(known: dict[str, Knowledge], job: tuple[FeatureSimulator, Array], rng: np.random.Generator) -> Array:
    simulator, truths = job
    return known[simulator.model].information(simulator, truths, rng)
