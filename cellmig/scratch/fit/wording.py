"""A scratch fit in sentences: its answer, how far to trust it, and its methods."""

import math
from collections.abc import Iterator, Mapping

from ...arrays import Interval
from ...formatting import counted, listed, named, number, with_interval
from ...inference import study
from ...result import Trust
from .caveats import DECISIVE
from .closure import CLOSED
from .details import CLOSURE_TIME, DOUBLING_TIME, GroupFit, ScratchDetails
from .model import CROWDING, DIVISION_RISE, MOTILITY_RISE, QUOTED_DENSITY
from .readouts import GROSS

_KEPT = 0.5  # the weight from which a mechanism is spoken of as part of the model
_POOR_COVERAGE = 0.7

ByRule = Mapping[str, Mapping[str, Interval]]  # the main group's parameters


def headline(details: ScratchDetails) -> list[str]:
    """The verdict on any treatments, or else the rates."""
    return study.describe(details["study"]) or [_movement(details), *_division(details["fits"][details["main"]])]


def verdict(details: ScratchDetails, by_rule: ByRule) -> list[str]:
    """The whole answer. With groups, what follows their comparison is of the main group."""
    fit = details["fits"][details["main"]]
    return [
        *study.describe(details["study"]),
        _movement(details),
        *_division(fit),
        *_spread(details, fit),
        *_adhesion(details, fit, by_rule),
        *_mechanisms(details, fit),
        *_closure(details, fit),
        *_edges_and_spacings(details),
        trust(details).reason,
    ]


def trust(details: ScratchDetails) -> Trust:
    """What the checks found, and what may be quoted."""
    fits, check, coverage = details["fits"], details["fit_check"], details["held_out"]["coverage"]
    failed = [group for group, fit in fits.items() if not fit["fit_check"]["passed"]]
    data = (
        "the data"
        if len(fits) == 1
        else f"the wells of {named('group', failed)}"
        if failed
        else "the wells of every group"
    )
    predicted = ""
    if coverage is not None:
        predicted = f" When each well was left out, {coverage:.0%} of its statistics fell in their 90% intervals."
    if not failed:
        reason = f"The model reproduces {data} (p = {check['p_value']:.2g}).{predicted}"
        if details["warnings"]:
            return Trust("caution", f"{reason} But read the {counted(len(details['warnings']), 'caveat')}.")
        return Trust("passed", reason)
    if details["error_free"]:
        return Trust("failed", f"The model does not reproduce {data}, and no error was allowed for: see the warning.")
    gross = [group for group in failed if fits[group]["discrepancy"]["counts"]["q05"] > GROSS]
    if gross or (coverage is not None and coverage < _POOR_COVERAGE):
        data = data if len(fits) == 1 or not gross else f"the wells of {named('group', gross)}"
        return Trust(
            "failed", f"The model is far from {data}, so do not quote their rates: see the warning.{predicted}"
        )
    return Trust(
        "caution",
        f"The model is only nearly true of {data}, and the intervals allow for its error.{predicted} Quote the rates "
        f"as effective values at a spacing of {details['spacing']:g} µm.",
    )


def methods(details: ScratchDetails) -> str:
    """A paragraph for a methods section."""
    priors = "; ".join(
        f"model {rule}: " + ", ".join(f"{name} ~ {prior}" for name, prior in own.items())
        for rule, own in details["priors"].items()
    )
    edges = "walls" if details["edges"] == "wall" else f"a reservoir of density {details['floor']:g} and an open edge"
    weights = {"A": "1 − nα", "B": "(1 − α)ⁿ"}
    rules = listed([f"{weights.get(name, 'a function of our own')} (model {name})" for name in details["priors"]], "or")
    wells = counted(sum(fit["wells"] for fit in details["fits"].values()), "well")
    sentences = [
        f"Cells were placed on a square lattice of spacing {details['spacing']:g} µm, at most one to a site, with "
        f"periodic rows and, across the wound, {edges}. In the model of Ross et al. (2017), a cell with n neighbours "
        f"hops at rate Pm·w(n), here with w = {rules}, and its diffusivity is PmΔ²/4. Each well ({wells} in all) was "
        f"simulated from its own first frame, {details['simulations']:,} times.",
        _algorithm(details),
        f"The priors, as scipy.stats distributions in µm and hours, were: {priors}.",
        study.methods(details["study"]),
    ]
    return " ".join(filter(None, sentences))


def _algorithm(details: ScratchDetails) -> str:
    if details["error_free"]:
        summaries = "column densities" if details["counts_only"] else "column densities and contacts"
        return (
            "Wells were taken as identical. The posterior came from approximate Bayesian computation in rounds, on "
            f"summaries learned by regression from {summaries}, with a regression adjustment, and was checked by a "
            "posterior predictive test."
        )
    statistics = "counts in zones" if details["counts_only"] else "counts in zones and excesses of close pairs"
    return (
        f"Its statistics ({statistics}) were given a Gaussian synthetic likelihood (Wood, 2010), with a learnt "
        "discrepancy (Kennedy and O'Hagan, 2001). Each well's rates were log-normal about those of its group's typical "
        "well. Cells missed in crowds and drift of the stage were allowed for. Crowding and changes of rate with time "
        "were weighted by how well they predicted data that were left out."
    )


def _movement(details: ScratchDetails) -> str:
    fit, group = details["fits"][details["main"]], details["main"]
    of_group = "" if group == study.ALL else f" of group {group}"
    if details["error_free"]:
        cells = f"The cells{of_group}"
    else:
        cells = f"In {'a typical well' if fit['wells'] > 1 else 'the one well'}{of_group}, cells"
    found = fit["parameters"]
    return (
        f"{cells} spread with a diffusivity of {with_interval(found['diffusivity'], 'µm²/h', explained=True)}, which "
        f"on sites {details['spacing']:g} µm apart is a motility of {with_interval(found['motility'], 'per hour')}."
    )


def _division(fit: GroupFit) -> Iterator[str]:
    if doubling := fit["derived"].get(DOUBLING_TIME.name):
        hours = with_interval(doubling, "h") if doubling["q95"] < 1000 else f"over {number(doubling['q05'])} h"
        rate = with_interval(fit["parameters"]["proliferation"], "per hour")
        yield f"Proliferation is {rate}, so uncrowded cells double in {hours}."


def _spread(details: ScratchDetails, fit: GroupFit) -> Iterator[str]:
    if fit["spread"]:
        sizes = [f"{with_interval(found)} for {name}" for name, found in fit["spread"].items() if name != "motility"]
        factor = number(round(math.exp(fit["spread"]["diffusivity"]["median"]), 1))
        yield (
            f"A well's diffusivity is usually within a factor of {factor} of the typical one's. The standard deviation "
            f"of the logarithm between wells is {listed(sizes)}."
        )
    elif not details["error_free"]:
        yield "One well cannot show how wells differ, so the answer is of that well alone."


def _adhesion(details: ScratchDetails, fit: GroupFit, by_rule: ByRule) -> Iterator[str]:
    factor = fit["parameters"]["contact_factor"]
    if factor["q05"] == factor["q95"]:  # a rule with no parameters
        return
    if details["counts_only"] and not details["error_free"]:
        yield "No claim is made about adhesion, since counts per column do not show it. The intervals allow for some."
        return
    size = f"a cell with two neighbours hops {with_interval(factor, 'times')} as readily as a lone one"
    if fit["adheres"]:
        yield f"The cells adhere: {size}. That holds for this spacing only."
    elif details["error_free"] and not details["counts_only"] and factor["q05"] > 1:
        yield f"The cells repel each other: {size}. That holds for this spacing only."
    else:
        yield f"No claim is made about adhesion, since {_why_no_claim(details, factor)}. In the model, {size}."
        return
    probabilities, labels = details["model_probabilities"], details["quantities"]
    own = [
        f"in model {rule}, {labels[name]['label']} is {with_interval(by_rule[rule][name], labels[name]['unit'])}"
        for rule, names in details["priors"].items()
        for name in names
        if name not in ("diffusivity", "motility", "proliferation")
    ]
    if own:
        yield f"That is to say: {'; '.join(own)}."
    if len(probabilities) > 1 and details["fit_check"]["passed"]:
        best = max(probabilities, key=probabilities.__getitem__)
        decided = probabilities[best] >= DECISIVE
        choice = f"favour model {best}" if decided else f"cannot choose between models {listed(probabilities)}"
        yield f"The data {choice} (probability {probabilities[best]:.2f} for {best})."


def _why_no_claim(details: ScratchDetails, factor: Interval) -> str:
    if details["counts_only"]:
        return "counts per column do not show which cells touch"
    if factor["q95"] < 1:
        return "the contacts may come of how cells of this size fall on the lattice"
    if factor["q05"] > 1:
        return "cells that touch this seldom may just be too wide for their sites, or be missed in crowds"
    return "the data allow both adhesion and none"


def _mechanisms(details: ScratchDetails, fit: GroupFit) -> Iterator[str]:
    weights, effects = details["mechanisms"], fit["effects"]
    kept = [name for name, weight in weights.items() if weight >= _KEPT]
    if weights and not kept:
        tried = "Neither crowding nor a change of rates with time" if len(weights) > 1 else "Crowding does not"
        yield f"{tried} {'predicts' if len(weights) > 1 else 'predict'} these data clearly better than the plain model."
    if CROWDING.name in kept:
        yield (
            f"Crowding changes the cells' speed (weight {weights[CROWDING.name]:.2f}): k is "
            f"{with_interval(effects[CROWDING.name])}, and each cell nearby multiplies a hop's rate by exp(k). "
            f"The diffusivity above is where {QUOTED_DENSITY:.0%} of the sites are filled."
        )
    for rate, each in (("Motility", MOTILITY_RISE), ("Proliferation", DIVISION_RISE)):
        if each.name in kept:
            yield (
                f"{rate} changes with time (weight {weights[each.name]:.2f}): after {number(details['change_time'])} h "
                f"it is {with_interval(effects[each.name], 'times')} what it was before. The rate above is its mean."
            )


def _closure(details: ScratchDetails, fit: GroupFit) -> Iterator[str]:
    if hours := fit["derived"].get(CLOSURE_TIME.name):
        closing = f"close (reach {CLOSED:.0%} of the density behind its fronts)"
        if math.isinf(hours["median"]):
            yield f"In the model, the wound is unlikely to {closing} within {number(details['closure_horizon'])} h."
        else:
            time = with_interval(hours, "h").replace("∞", f"over {number(details['closure_horizon'])}")
            yield f"In the model, the wound takes {time} from the first frame to {closing}."


def _edges_and_spacings(details: ScratchDetails) -> Iterator[str]:
    probabilities, labels = details["edge_probabilities"], details["quantities"]
    if len(probabilities) > 1:
        edges = "walls" if details["edges"] == "wall" else "a reservoir facing an open edge"
        yield f"The edges act as {edges} (probability {probabilities[details['edges']]:.2f})."
    for other in details["spacings"]:
        quoted = (
            f"{labels[name]['label']} {with_interval(found, labels[name]['unit'])}"
            for name, found in other["parameters"].items()
            if name != "motility"
        )
        yield f"At a spacing of {other['spacing']:g} µm instead: {'; '.join(quoted)}."
