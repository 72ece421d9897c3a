"""`fit_scratch`: from a table of cells, through one of the two estimators, to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...batches import Workers, choose_seed, serial_linear_algebra
from ...errors import InputError
from ...inference import study
from ...inference.rounds import MAX_SIMULATIONS, MIN_SIMULATIONS
from ...parameters import Priors
from ..assay import MAX_FRAMES, PAPER_FLOOR
from ..mapping import Mapped, map_cells
from ..priors import scratch_priors
from ..rules import RuleChoice, chosen_rules
from .details import COMPARED, OtherSpacing, intervals
from .error_free import estimate_error_free
from .findings import result_of
from .pooled import estimate_pooled
from .problem import Estimate, Problem
from .result import ScratchFit

POOLED_FRAMES = 5  # of each well, the first included


def fit_scratch(
    cells: pd.DataFrame,
    *,
    spacing: float,
    tracks: pd.DataFrame | None = None,
    field: tuple[float, float] | None = None,
    across: str = "auto",
    edges: str = "auto",
    floor: float = PAPER_FLOOR,
    model: RuleChoice = "both",
    proliferation: bool = True,
    priors: Priors | None = None,
    error_free: bool = False,
    simulations: int | None = None,
    control: str | float | None = None,
    other_spacings: Sequence[float] = (),
    seed: int | None = None,
    workers: Workers = None,
) -> ScratchFit:
    """Infer motility, adhesion and proliferation from the positions of cells, or from counts per column.

    Each well has rates of its own, about those of its group's typical well. The fit learns how far the model is from
    the data, allows for missed cells and a drifting stage, and adds crowding or a lag if they predict better.

    Args:
        cells: A table from `read_positions`: `replicate, time, x, y` in hours and µm, and optionally `group`, `block`
            and `dose`. Each group gets its own answer.
        spacing: The lattice spacing Δ in µm: about a cell's width in a crowd.
        tracks: `replicate, time, x, y, track` of some of the same cells, followed from the first frame at any times.
            How far they scatter is a further statistic of each well that has five or more.
        field: The image's size in µm, along the table's x and y, from 0. Default: the extent of all frames.
        across: ``"x"`` or ``"y"``, whichever crosses the wound. By default the first frames tell.
        edges: ``"wall"`` or ``"reservoir"``, as in `Assay`. By default the data choose if the wound has one front;
            a wound with two has walls.
        floor: The reservoir's density, as a share of the sites.
        model: ``"A"``, ``"B"``, ``"both"``, a `HopRule` of your own, or a list of these.
        proliferation: Whether cells divide.
        priors: Frozen `scipy.stats` distributions by name, in place of the defaults of `scratch.priors.scratch_prior`.
        error_free: Assume what Ross et al. do: identical wells, every cell seen, frames aligned, and a true model.
            This is for simulated data. On real data its intervals are too narrow.
        simulations: Simulated data sets over all rounds, the fit check's included. Default: as many as pay.
        control: The group that others are compared with. The result's posterior is of this group, or else of the first.
        other_spacings: Fit that group again at each of these, in µm, to show how much the spacing matters.
        seed: The same seed gives the same result, with any workers. Default: a fresh one, which is recorded.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed = choose_seed(seed)
    rng = np.random.default_rng(seed)
    rules = chosen_rules(model)
    model_priors = scratch_priors(rules, priors, proliferation=proliferation)
    if error_free and tracks is not None:
        raise InputError("The error-free fit does not use tracks. Leave out --tracks or --error-free.")
    frames = MAX_FRAMES if error_free else POOLED_FRAMES
    # Ties between free sites are always broken the same way, so that every seed fits the same frames.
    mapping = partial(map_cells, cells, field=field, across=across, edges=edges, floor=floor, tracks=tracks, seed=0)
    mapped, *others = (mapping(spacing=each, max_frames=frames) for each in (spacing, *other_spacings))
    places = study.layout(cells, "replicate")
    control = study.check_control(control, places)
    problem = Problem(
        mapped=mapped,
        groups=_groups(mapped, places),
        rules={rule.name: rule for rule in rules},
        priors=model_priors,
        edges=mapped.edges,
        simulations=simulations,
        workers=workers,
    )
    _check_simulations(problem)
    main = _main_group(problem, places, control)
    estimator = estimate_error_free if error_free else estimate_pooled
    with serial_linear_algebra():
        estimate = estimator(problem, rng)
        chosen = replace(problem, edges=[estimate.best.edges])
        if error_free and len(problem.groups) > 1:
            estimate = _with_wells(estimate, chosen, rng)
        spacings = []
        for other in others:
            draws = estimator(replace(chosen, mapped=other, groups={main: problem.groups[main]}), rng).draws(main, rng)
            found = intervals({each.name: draws[each.name] for each in COMPARED if each.name in draws})
            spacings.append(OtherSpacing(spacing=other.runs.assay.spacing, collided=other.collided, parameters=found))
    return result_of(
        problem,
        estimate,
        places=places,
        control=control,
        main=main,
        spacings=spacings,
        error_free=error_free,
        guessed_edges=edges == "auto",
        remarks=cells.attrs,
        seed=seed,
        rng=rng,
    )


def _groups(mapped: Mapped, places: Mapping[str, study.Place]) -> dict[str, list[int]]:
    """The wells of each group, with the groups in the table's order."""
    groups: dict[str, list[int]] = {place.label: [] for place in places.values()}
    for index, well in enumerate(mapped.runs.assay.wells):
        groups[places[well.name].label].append(index)
    return groups


def _main_group(problem: Problem, places: Mapping[str, study.Place], control: str | None) -> str:
    controls = study.arrange(list(places.values()), control).controls
    return next(iter(controls.values()), next(iter(problem.groups)))


def _check_simulations(problem: Problem) -> None:
    count, least = problem.simulations, MIN_SIMULATIONS * (len(problem.candidates) + 1)
    if not (count is None or (isinstance(count, int | np.integer) and least <= count <= MAX_SIMULATIONS)):
        raise InputError(f"This fit needs from {least:,} to {MAX_SIMULATIONS:,} simulations, not {count}.")


def _with_wells(estimate: Estimate, problem: Problem, rng: np.random.Generator) -> Estimate:
    """Wells are the replicates of a comparison, even when they are taken as identical, so each needs an estimate."""
    name, rule = list(problem.rules.items())[-1]
    pooled = estimate_pooled(replace(problem, rules={name: rule}), rng).groups
    groups = {
        group: replace(own, wells=pooled[group].alone, alone=pooled[group].alone)
        for group, own in estimate.groups.items()
    }
    return replace(estimate, groups=groups)
