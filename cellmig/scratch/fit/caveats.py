"""What a reader of a scratch fit must be told: where the model misses, what is in doubt, and what was assumed."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...formatting import named, number
from ...inference.priors import Prior
from .details import GroupFit
from .misses import Miss
from .problem import LEAST_TRACKS, Draws, Estimate, Problem
from .wells import MAX_MISCOUNT

DECISIVE = 0.95  # the probability from which the data are said to choose
_MANY_COLLIDED = 0.2  # the share of cells whose site was taken, from which contacts mean little

_ZONES = {
    "behind": "behind the fronts",
    "rim": "just behind the fronts",
    "front": "at the rim of the wound",
    "wound": "inside the wound",
    "depths": "deep inside the wound",
    "first edge": "at the field's first edge",
    "far edge": "at the field's far edge",
}
_PAIRS = {"adjacent": "side by side", "diagonal": "corner to corner", "two apart": "two sites apart"}
_SPOKEN = 3  # groups


def in_words(misses: Sequence[Miss], better_edges: str | None) -> list[str]:
    """Each miss as a clause."""
    clauses = [f"{_miss(each)} ({each.deviations:.1f} standard deviations)" for each in misses]
    return [*clauses, f"the data look more like --edges {better_edges}"] if better_edges else clauses


def warnings(
    problem: Problem,
    estimate: Estimate,
    fits: Mapping[str, GroupFit],
    draws: Mapping[str, Mapping[str, Draws]],
    *,
    error_free: bool,
) -> list[str]:
    """The gravest first. `draws` are by group and rule."""
    return [*_misfits(fits, error_free), *_parameters(problem, estimate, draws), *_data(problem, estimate)]


def notes(problem: Problem, estimate: Estimate, guessed_edges: bool, *, error_free: bool) -> list[str]:
    """What was assumed on the way."""
    mapped = problem.mapped
    found = list(mapped.notes)
    if guessed_edges and not mapped.one_sided:
        found.append("The field does not show a single front, so its edges are walls: as many cells enter as leave.")
    if mapped.collided > 0:
        found.append(
            f"{mapped.collided:.1%} of the cells shared a site with another, and went to the nearest free one."
        )
    if mapped.bin_width is not None:
        found.append("Counts per column do not show which cells touch, so the fit is by density alone.")
    few = [
        well.name
        for well, given, used in zip(mapped.runs.assay.wells, mapped.tracks, problem.followed, strict=True)
        if given and not used
    ]
    if few:
        found.append(f"The tracks of {named('well', few)} were not used: fewer than {LEAST_TRACKS} share a time.")
    if error_free:
        found.append("The wells of a group were taken to be identical, with every cell seen and the frames aligned.")
    elif problem.fall > 0 and estimate.best.edges == "wall":
        error = min(problem.fall, MAX_MISCOUNT)
        found.append(f"Counts fall at times, as when cells are missed, so each frame's may be off by {error:.1%}.")
    return found


def _miss(miss: Miss) -> str:
    well = "" if miss.well is None else f"in well {miss.well}, "
    when = f"{number(miss.hours)} h after the start"
    if miss.label.kind == "counts":
        cells = f"there are {miss.observed:,.0f} cells, where the model gives {miss.expected:,.0f}"
        return f"{well}{_ZONES[miss.label.part]}, {when}, {cells}"
    if miss.label.kind == "pairs":
        way = "more" if miss.observed > miss.expected else "fewer"
        pairs = f"{number(round(100 * abs(miss.observed - miss.expected), 1))} {way} pairs per 100 cells"
        return f"{well}{when}, {pairs} sit {_PAIRS[miss.label.part]} than in the model"
    return f"{well}tracked cells travel {miss.observed / miss.expected:.2f} times as far as in the model"


def _misfits(fits: Mapping[str, GroupFit], error_free: bool) -> Iterator[str]:
    checks = {group: fit["fit_check"] for group, fit in fits.items() if not fit["fit_check"]["passed"]}
    failed = sorted(checks, key=lambda group: checks[group]["p_value"])
    for group in failed[:_SPOKEN]:
        where = "; ".join(checks[group]["misses"]) or "no one place stands out, but the statistics together do"
        data = f"the wells of group {group}" if len(fits) > 1 else "these data"
        yield f"The model does not reproduce {data} to within chance: {where}." + (
            " The estimates are its nearest approach, and their intervals may be too narrow." if error_free else ""
        )
    if failed[_SPOKEN:]:
        yield f"It also misses the wells of {named('group', failed[_SPOKEN:])}."


def _parameters(problem: Problem, estimate: Estimate, draws: Mapping[str, Mapping[str, Draws]]) -> Iterator[str]:
    holders: dict[str, list[tuple[str, str]]] = {}
    for group, by_rule in draws.items():
        for rule, own in by_rule.items():
            for doubt in _doubts(
                problem.priors[rule], own, estimate.groups[group].wells, list(problem.rules[rule].priors)
            ):
                holders.setdefault(doubt, []).append((group, rule))
    for doubt, pairs in holders.items():
        groups, rules = (list(dict.fromkeys(names)) for names in zip(*pairs, strict=True))
        whose = f" for {named('group', groups)}" if len(draws) > 1 else ""
        yield f"In {named('model', rules)}{whose}, {doubt}."
    for rule, shares in estimate.coverage.items():
        for name, share in shares.items():
            if share < 0.8:
                yield (
                    f"In model {rule}, the 90% interval of {name} held only {share:.0%} of held-out truths; use more "
                    "--simulations."
                )
    if not estimate.settled:
        yield "The posterior ended near the edge of the region searched; use more --simulations."


def _doubts(prior: Prior, draws: Draws, wells: Sequence[Draws], of_rule: Sequence[str]) -> Iterator[str]:
    for name, distribution in prior.distributions.items():
        low, high = distribution.cdf(np.quantile(draws[name], [0.05, 0.95]))
        # A wide spread between wells would excuse a typical well that the prior keeps from them all.
        places = {float(distribution.cdf(np.median(well[name]))) for well in wells if name not in of_rule}
        if places in ({0}, {1}):
            low = high = places.pop()
        if high - low > 0.7:
            yield f"the data say little about {name}, so its interval is mostly the prior's"
        elif min(low, 1 - high) < 0.1 * (high - low) + 0.004:
            upper = bool(1 - high < low)
            yield _at_limit(name, "upper" if upper else "lower", distribution.support()[upper], name in of_rule)


def _at_limit(name: str, side: str, limit: float, of_rule: bool) -> str:
    if name == "proliferation" and limit == 0:
        return "proliferation sits at its lower limit of 0: the cells may not be dividing"
    if not np.isfinite(limit):
        return f"{name} lies far out towards the {side} limit of its prior; widen the prior"
    remedy = "try another spacing" if of_rule else "widen its prior"
    return f"{name} sits at its {side} limit of {limit:.5g}, and the truth may lie beyond; {remedy}"


def _data(problem: Problem, estimate: Estimate) -> Iterator[str]:
    edges, collided = estimate.probabilities("edges"), problem.mapped.collided
    if max(edges.values()) < DECISIVE:
        yield (
            f"The data do not settle the edges (walls have probability {edges['wall']:.2f}), so the estimates are "
            "averaged over both kinds. Give --edges if you know them."
        )
    if collided > _MANY_COLLIDED:
        yield f"{collided:.0%} of the cells found their site taken, which inflates contacts. Reduce the spacing."
    if problem.fall > MAX_MISCOUNT and edges.get("wall", 0) > 0.5:
        yield (
            f"Counts fall by about {problem.fall:.0%}, which is more than a few missed cells explain. The model has "
            "no death, and loses no cells between walls."
        )
