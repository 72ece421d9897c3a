"""What a reader of a scratch fit must be warned of."""

from collections.abc import Iterator

import numpy as np

from ..inference.priors import Prior
from ..inference.rounds import Posterior
from .checking import FALSE_ALARM_RATE, Check
from .estimation import MAX_WOBBLE, Estimate
from .mapping import Mapped

DECISIVE = 0.95  # the probability from which the data are said to choose


def caveats(mapped: Mapped, estimate: Estimate, check: Check) -> list[str]:
    """Warnings in plain words, the gravest first."""
    return [*_misfit(check), *_parameters(estimate), *_data(mapped, estimate)]


def _misfit(check: Check) -> Iterator[str]:
    if check.p_value < FALSE_ALARM_RATE:
        where = "; ".join(check.misses) or "no one place stands out, but the profiles and contacts together do"
        yield (
            f"The model does not reproduce these data (p = {check.p_value:.2g}): {where}. "
            f"The estimates are its nearest approach. Their intervals may be too narrow."
        )


def _parameters(estimate: Estimate) -> Iterator[str]:
    models_by_doubt: dict[str, list[str]] = {}
    for model, prior in estimate.priors.items():
        own = [each for pair, each in estimate.posteriors.items() if model in pair]
        for doubt in _doubts(prior, max(own, key=lambda each: each.probability)):
            models_by_doubt.setdefault(doubt, []).append(model)
    for doubt, models in models_by_doubt.items():
        yield f"In model{'s' * (len(models) > 1)} {' and '.join(models)}, {doubt}."


def _doubts(prior: Prior, posterior: Posterior) -> Iterator[str]:
    for name, quantiles, coverage in zip(prior.names, posterior.quantiles.T, posterior.coverage, strict=True):
        low, high = np.quantile(quantiles, [0.05, 0.95])
        if high - low > 0.7:
            yield f"the data say little about {name}, so its interval is mostly the prior's"
        elif min(low, 1 - high) < 0.1 * (high - low):
            upper = bool(1 - high < low)
            yield _at_limit(name, "upper" if upper else "lower", prior.distributions[name].support()[upper])
        if coverage < 0.8:
            yield f"the 90% interval of {name} held only {coverage:.0%} of held-out truths; use more --simulations"
    if not posterior.settled and posterior.probability > 1 - DECISIVE:
        yield "the posterior ended near the edge of the region searched; use more --simulations"


def _at_limit(name: str, side: str, limit: float) -> str:
    if name == "proliferation" and limit == 0:
        return "proliferation sits at its lower limit of 0: the cells may not be dividing"
    if not np.isfinite(limit):
        return f"{name} lies far out towards the {side} limit of its prior; widen the prior"
    remedy = "try another spacing" if name == "adhesion" else "widen its prior"
    return f"{name} sits at its {side} limit of {limit:.5g}, and the truth may lie beyond; {remedy}"


def _data(mapped: Mapped, estimate: Estimate) -> Iterator[str]:
    edges = estimate.probabilities(1)
    if max(edges.values()) < DECISIVE:
        yield (
            f"The data do not settle the edges (walls have probability {edges['wall']:.2f}), so the estimates are "
            "averaged over both kinds. Give --edges if you know them."
        )
    if mapped.collided > 0.2:
        yield f"{mapped.collided:.0%} of the cells found their site taken, which inflates contacts. Reduce the spacing."
    if mapped.wobble > MAX_WOBBLE and edges.get("wall", 0) > 0.5:
        yield (
            f"Counts fall by about {mapped.wobble:.0%}, which is more than a few missed cells explain. The model has "
            "no death, and loses no cells between walls."
        )
