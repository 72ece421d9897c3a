"""The default fit of a scratch assay, from a table of cells to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import interval
from ..batches import Workers, choose_seed, run_batches, serial_linear_algebra
from ..errors import InputError
from ..inference.groups import check_control, compare_groups
from ..inference.rounds import MAX_SIMULATIONS, MIN_SIMULATIONS
from .assay import MAX_FRAMES, PAPER_FLOOR
from .caveats import caveats
from .checking import CLOSURE_HORIZON, FALSE_ALARM_RATE, check_fit, closure_times
from .estimation import Estimate, estimate, wobble_for
from .features import Features
from .mapping import Mapped, map_cells
from .priors import scratch_priors
from .result import ScratchFit, arrays_of
from .rules import chosen_rules
from .runs import Runs

_DRAWS = 4000
_CHECK_DRAWS = 2048
_WELL_SIMULATIONS = 8192
_HEADROOM = 0.2  # of the prior: five-fold, under the default one
_COMPARED = ("diffusivity", "motility", "contact_factor", "proliferation")


def fit_scratch(
    cells: pd.DataFrame,
    *,
    spacing: float,
    field: tuple[float, float] | None = None,
    across: str = "auto",
    edges: str = "auto",
    floor: float = PAPER_FLOOR,
    model: str = "both",
    proliferation: bool = True,
    priors: Mapping[str, Any] | None = None,
    simulations: int | None = None,
    control: str | None = None,
    other_spacings: Sequence[float] = (),
    seed: int | None = None,
    workers: Workers = None,
) -> ScratchFit:
    """Infer motility, adhesion and proliferation from the positions of cells, or from counts per column.

    Args:
        cells: A table from `read_positions`: `replicate, time, x, y` in hours and µm, and optionally `group`.
        spacing: The lattice spacing Δ in µm: about a cell's width in a crowd.
        field: The image's size in µm, along the table's x and y, from 0. Default: the extent of all frames.
        across: ``"x"`` or ``"y"``, whichever crosses the wound. By default the first frames tell.
        edges: ``"wall"`` or ``"reservoir"``, as in `Assay`. By default the data choose if the wound has one front;
            a wound with two has walls.
        floor: The reservoir's density.
        model: ``"A"``, ``"B"`` or ``"both"``.
        proliferation: Whether cells divide.
        priors: Frozen `scipy.stats` distributions by name, in place of the defaults of `scratch.priors.scratch_prior`.
        simulations: Simulated data sets over all rounds, the fit check's included. Default: as many as pay.
        control: The group that others are compared with. The main fit is then of its wells alone.
        other_spacings: Fit again at each of these, to show how much the answer depends on the spacing.
        seed: The same seed gives the same result, with any workers. Default: a fresh one, which is recorded.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed = choose_seed(seed)
    rng = np.random.default_rng(seed)
    model_priors = scratch_priors(chosen_rules(model), priors, proliferation=proliferation)
    if edges not in ("auto", "wall", "reservoir"):
        raise InputError(f"The edges must be auto, wall or reservoir, not {edges!r}.")
    mapping = partial(map_cells, cells, field=field, across=across, floor=floor, max_frames=MAX_FRAMES, seed=rng)
    mapped, *others = (
        mapping(spacing=each, edges=edges.replace("auto", "wall")) for each in (spacing, *other_spacings)
    )
    groups = _groups(cells, mapped, control)
    kinds = ["wall", "reservoir"][: 1 + mapped.one_sided] if edges == "auto" else [edges]
    check_draws = _check_draws(simulations, len(kinds) * len(model_priors))
    fitted = [index for index, group in enumerate(groups) if control in (None, group)]
    budget = simulations and simulations - check_draws
    fit = partial(estimate, priors=model_priors, wobble=mapped.wobble, simulations=budget, rng=rng, workers=workers)

    with serial_linear_algebra():
        runs, features = _wells(mapped, fitted)
        found = fit(runs, features, edges=kinds)
        edge_probabilities = found.probabilities(1)
        edge = max(kinds, key=edge_probabilities.__getitem__)
        runs = replace(runs, assay=replace(runs.assay, edges=edge))
        rates, wobble = found.draws(check_draws, rng, given=edge)["rates"], wobble_for(edge, mapped.wobble)
        check = check_fit(runs, features, rates, wobble=wobble, rng=rng, workers=workers)
        closure = closure_times(runs.assay, rates[:512], rng=rng, workers=workers)
        draws = {None: found.draws(_DRAWS, rng)} | {name: found.draws(_DRAWS, rng, given=name) for name in model_priors}
        spacings = []
        for other in others:
            again = fit(*_wells(other, fitted), edges=[edge]).draws(_DRAWS, rng)
            parameters = {name: interval(again[name]) for name in _COMPARED if name in again}
            spacings.append({"spacing": other.runs.assay.spacing, "collided": other.collided, "parameters": parameters})
        comparison = _compare(mapped, groups, control, found, edge, rng, workers)

    notes = [*cells.attrs.get("notes", []), *_notes(mapped, edges, wobble, groups, control)]
    warnings = [*caveats(mapped, found, check), *comparison.pop("warnings", []), *cells.attrs.get("warnings", [])]
    return ScratchFit.build(
        arrays_of(draws, mapped.runs, fitted, check.bands),
        {
            "seed": seed,
            "warnings": warnings,
            "notes": notes,
            "spacing": float(spacing),
            "across": mapped.across,
            "edges": edge,
            "edge_probabilities": edge_probabilities,
            "floor": floor,
            "collided": mapped.collided,
            "counts_only": mapped.bin_width is not None,
            "model_probabilities": found.probabilities(0),
            "priors": {name: prior.described() for name, prior in model_priors.items()},
            "coverage": {
                name: dict(zip(prior.names, found.posteriors[name, edge].coverage, strict=True))
                for name, prior in model_priors.items()
            },
            "fit_check": {
                "passed": check.p_value >= FALSE_ALARM_RATE,
                "p_value": check.p_value,
                "misses": check.misses,
            },
            "closure": None if closure is None else interval(closure),
            "closure_horizon": CLOSURE_HORIZON * max(well.duration for well in runs.assay.wells),
            "simulations": check_draws + sum(each.simulations for each in found.posteriors.values()),
            "spacings": spacings,
            "control": control,
            "comparison": comparison,
        },
    )


def _check_draws(simulations: int | None, candidates: int) -> int:
    if simulations is None:
        return _CHECK_DRAWS
    least = MIN_SIMULATIONS * (candidates + 1)
    if not (isinstance(simulations, int | np.integer) and least <= simulations <= MAX_SIMULATIONS):
        raise InputError(f"This fit needs from {least:,} to {MAX_SIMULATIONS:,} simulations, not {simulations}.")
    return min(_CHECK_DRAWS, max(MIN_SIMULATIONS, simulations // 10))


def _groups(cells: pd.DataFrame, mapped: Mapped, control: str | None) -> list[str]:
    """The group of each well."""
    if control is not None:
        check_control(control, cells["group"].unique() if "group" in cells else None)
    if "group" not in cells:
        return [""] * len(mapped.runs.frames)
    pairs = cells[["replicate", "group"]].drop_duplicates()
    if (twice := pairs["replicate"].duplicated()).any():
        raise InputError(
            f"Well {pairs['replicate'][twice].iloc[0]} is in two groups. Give each well a name of its own."
        )
    group_of = {str(well): str(group) for well, group in pairs.to_numpy()}
    return [group_of[well.name] for well in mapped.runs.assay.wells]


def _wells(mapped: Mapped, chosen: Sequence[int]) -> tuple[Runs, Features]:
    assay = replace(mapped.runs.assay, wells=tuple(mapped.runs.assay.wells[index] for index in chosen))
    return Runs(assay, tuple(mapped.runs.frames[index] for index in chosen)), Features.of(assay, mapped.bin_width)


def _compare(
    mapped: Mapped,
    groups: list[str],
    control: str | None,
    main: Estimate,
    edge: str,
    rng: np.random.Generator,
    workers: Workers,
) -> dict[str, Any]:
    """Fit each well alone, since wells and not cells are the replicates of a treatment, and compare the groups."""
    if len(set(groups)) == 1:
        return {}
    model = max(main.priors)  # B, if there is a choice: A cannot reach strong adhesion
    wells = [_wells(mapped, [index]) for index in range(len(groups))]
    # The fastest cells cost the most, so each well's search starts not far above the main fit's motility.
    ceiling = min(1.0, float(main.posteriors[model, edge].quantiles[:, 0].max()) + _HEADROOM)
    settings: dict[str, Any] = {"wobble": mapped.wobble, "simulations": _WELL_SIMULATIONS, "ceiling": ceiling}
    work = partial(_fit_well, priors={model: main.priors[model]}, edges=[edge], **settings)
    draws = list(run_batches(work, wells, seed=rng, workers=workers, description="Fitting each well"))
    comparison = compare_groups(draws, groups, control=control, logarithmic=("diffusivity", "motility"), unit="well")
    each_well = [
        {"id": well.name, "group": group, "parameters": {name: interval(values) for name, values in own.items()}}
        for well, group, own in zip(mapped.runs.assay.wells, groups, draws, strict=True)
    ]
    return comparison | {"wells": each_well, "model": model}


def _fit_well(well: tuple[Runs, Features], rng: np.random.Generator, **settings: Any) -> dict[str, np.ndarray]:
    draws = estimate(*well, **settings, rng=rng, workers=1).draws(1000, rng)
    return {name: draws[name] for name in _COMPARED if name in draws}


def _notes(mapped: Mapped, edges: str, wobble: float, groups: list[str], control: str | None) -> list[str]:
    conditional = {
        "The field does not show a single front, so its edges are walls: as many cells enter as leave.": (
            edges == "auto" and not mapped.one_sided
        ),
        f"{mapped.collided:.1%} of the cells shared a site with another, and went to the nearest free one.": (
            mapped.collided > 0
        ),
        "Counts per column do not show which cells touch, so the fit is by density alone.": mapped.bin_width
        is not None,
        f"Counts fall at times, as when cells are missed, so each frame's count may be off by {wobble:.1%}.": wobble
        > 0,
        "The main estimates are of all groups together. Give --control to compare them.": (
            control is None and len(set(groups)) > 1
        ),
    }
    return [*mapped.notes, *(note for note, holds in conditional.items() if holds)]
