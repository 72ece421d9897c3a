"""From an estimate to a result: the numbers to keep, the comparison of groups, and the caveats."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from ...arrays import interval
from ...inference import study
from ..rules import CONTACT_FACTOR, DIFFUSIVITY, MOTILITY
from . import caveats
from .closure import HORIZON
from .details import (
    COMPARED,
    RESCALED,
    FitCheck,
    GroupFit,
    HeldOutSummary,
    OtherSpacing,
    ScratchDetails,
    WellFit,
    derived,
    described,
    intervals,
)
from .misses import FALSE_ALARM_RATE, misses
from .model import MECHANISMS, change_time
from .problem import Draws, Estimate, HeldOut, Problem
from .result import ScratchFit, arrays_of


def result_of(
    problem: Problem,
    estimate: Estimate,
    *,
    places: Mapping[str, study.Place],
    control: str | None,
    main: str,
    spacings: list[OtherSpacing],
    error_free: bool,
    guessed_edges: bool,
    remarks: Mapping[Hashable, list[str]],
    seed: int,
    rng: np.random.Generator,
) -> ScratchFit:
    """`remarks` are the reader's, under "notes" and "warnings"."""
    mapped, assay = problem.mapped, problem.mapped.runs.assay
    draws = {group: _averaged(problem, estimate, group, rng) for group in problem.groups}
    by_rule = {group: {rule: estimate.draws(group, rng, rule=rule) for rule in problem.rules} for group in draws}
    fits = {group: _group_fit(problem, estimate, group, own) for group, own in draws.items()}
    comparison = _comparison(problem, estimate, fits, places, control)
    tried = [] if error_free else [each.name for each in MECHANISMS if each.name in fits[main]["effects"]]
    details = ScratchDetails(
        seed=seed,
        warnings=[
            *caveats.warnings(problem, estimate, fits, by_rule, error_free=error_free),
            *comparison["warnings"],
            *remarks.get("warnings", []),
        ],
        notes=[*remarks.get("notes", []), *caveats.notes(problem, estimate, guessed_edges, error_free=error_free)],
        spacing=assay.spacing,
        across=mapped.across,
        edges=estimate.best.edges,
        edge_probabilities=estimate.probabilities("edges"),
        floor=assay.floor,
        collided=mapped.collided,
        counts_only=mapped.bin_width is not None,
        error_free=error_free,
        model_probabilities=estimate.probabilities("rule"),
        mechanisms={
            name: sum(weight for each, weight in estimate.weights.items() if name in each.mechanisms) for name in tried
        },
        change_time=None if error_free else change_time(problem.longest),
        priors={name: prior.described() for name, prior in problem.priors.items()},
        quantities=described([each for rule in problem.rules.values() for each in rule.parameters]),
        coverage=estimate.coverage,
        fit_check=_overall_check(fits),
        held_out=_held_out([each for own in estimate.groups.values() for each in own.held_out]),
        closure_horizon=HORIZON * max(assay.wells[place].duration for place in problem.groups[main]),
        simulations=estimate.simulations,
        settled=estimate.settled,
        spacings=spacings,
        control=control,
        main=main,
        fits=fits,
        wells=_wells(problem, estimate),
        study=comparison,
    )
    bands = {
        place: each.band
        for group, own in estimate.groups.items()
        for place, each in zip(problem.groups[group], own.predictions, strict=True)
    }
    return ScratchFit.build(
        arrays_of(draws[main], by_rule[main], mapped.runs, [bands[at] for at in sorted(bands)]), details
    )


def _averaged(problem: Problem, estimate: Estimate, group: str, rng: np.random.Generator) -> Draws:
    """A rule's own parameters mean something else under another rule, so they are never averaged."""
    own = {name for rule in problem.rules.values() for name in rule.priors} if len(problem.rules) > 1 else set()
    return {name: values for name, values in estimate.draws(group, rng).items() if name not in own}


def _group_fit(problem: Problem, estimate: Estimate, group: str, draws: Draws) -> GroupFit:
    own, wells = estimate.groups[group], problem.assay(group, estimate.best.edges).wells
    passed = own.p_value * len(problem.groups) >= FALSE_ALARM_RATE
    missed = [] if passed else misses(wells, [problem.readouts[at] for at in problem.groups[group]], own.predictions)
    spread, parameters = intervals(own.spread), intervals(draws)
    if movement := spread.get(DIFFUSIVITY.name, spread.get(MOTILITY.name)):
        spread = dict.fromkeys((DIFFUSIVITY.name, MOTILITY.name), movement) | spread
    return GroupFit(
        wells=len(wells),
        parameters=parameters,
        derived=derived(draws, None if own.closure is None else interval(own.closure)),
        spread=spread,
        discrepancy=intervals(own.discrepancy),
        effects=intervals(own.effects),
        held_out=_held_out(own.held_out),
        fit_check=FitCheck(passed=passed, p_value=own.p_value, misses=caveats.in_words(missed, own.better_edges)),
        adheres=parameters[CONTACT_FACTOR.name]["q95"] < 1
        and problem.mapped.bin_width is None
        and not any(miss.label.kind == "pairs" for miss in missed),
    )


def _held_out(wells: Sequence[HeldOut]) -> HeldOutSummary:
    if not wells:
        return HeldOutSummary(coverage=None, score=None)
    inside = np.concatenate([well.inside for well in wells])
    return HeldOutSummary(coverage=float(inside.mean()), score=float(sum(well.score for well in wells)))


def _overall_check(fits: Mapping[str, GroupFit]) -> FitCheck:
    checks = {group: fit["fit_check"] for group, fit in fits.items()}
    if len(checks) == 1:
        return next(iter(checks.values()))
    return FitCheck(
        passed=all(check["passed"] for check in checks.values()),
        p_value=min(1, len(checks) * min(check["p_value"] for check in checks.values())),
        misses=[f"in group {group}, {miss}" for group, check in checks.items() for miss in check["misses"]],
    )


def _wells(problem: Problem, estimate: Estimate) -> list[WellFit]:
    wells = problem.mapped.runs.assay.wells
    found = {
        place: WellFit(
            id=wells[place].name,
            group=group,
            parameters=intervals({each.name: draws[each.name] for each in COMPARED if each.name in draws}),
        )
        for group, own in estimate.groups.items()
        for place, draws in zip(problem.groups[group], own.wells, strict=False)
    }
    return [found[place] for place in sorted(found)]


def _comparison(
    problem: Problem,
    estimate: Estimate,
    fits: Mapping[str, GroupFit],
    places: Mapping[str, study.Place],
    control: str | None,
) -> study.Study:
    names = [well.name for well in problem.mapped.runs.assay.wells]
    units = [
        places[names[place]].unit(names[place], draws)
        for group, own in estimate.groups.items()
        for place, draws in zip(problem.groups[group], own.alone, strict=False)
    ]
    found = study.compare(units, COMPARED, control=control, noun="well", rescaled=RESCALED)
    # A group has one value of each quantity: its typical well's, which allows for what all its wells share.
    for group, means in found["groups"].items():
        means |= {name: fits[group]["parameters"][name] for name in means}
    return found
