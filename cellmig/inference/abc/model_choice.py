"""Choice between simulators, by a classifier that learns to tell their simulations apart near the data."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..regression import Linear, monomials

_DECIDED = 20.0  # log odds beyond which no table of simulations can see
_LATITUDE = 10**0.5  # loosens the penalty; scikit-learn's own setting for that has changed its name


class Simulations(NamedTuple):
    """One model's simulated summaries, drawn from a part of its prior."""

    log_mass: float  # of that part
    training: Array
    reference: Array
    locate: Callable[[Array], Array]  # estimates the model's parameters from summaries, in units of their errors


def log_odds(models: Sequence[Simulations], observed: Array) -> Array:
    """The log posterior odds of each model against the best, if all are equally likely beforehand."""

    @cache
    def against(rival: int, best: int) -> float:
        return 0.0 if rival == best else _pair(models[rival], models[best], observed)

    best = 0
    for rival in range(1, len(models)):
        best = rival if against(rival, best) > 0 else best
    return np.array([against(rival, best) for rival in range(len(models))])


def _pair(rival: Simulations, best: Simulations, observed: Array) -> float:
    from sklearn.linear_model import LogisticRegression  # slow to import, and a single model has no need of it

    def locate(summaries: Array) -> Array:
        """By both models, since what one of them lacks a parameter for is what tells them apart."""
        return np.hstack([best.locate(summaries), rival.locate(summaries)])

    # One more direction that tells the two apart is learned on one table and weighed on the other. With many
    # directions, chance differences between the tables would pass for evidence.
    summaries, _, labels = _nearest(best.training, rival.training, locate, observed, share=0.5)
    telling = Linear.ridge(summaries, labels[:, None])
    summaries, offsets, labels = _nearest(best.reference, rival.reference, locate, observed, share=0.25)
    if labels.min() == labels.max():
        return _DECIDED if labels[0] else -_DECIDED
    scores = telling(summaries)
    scores = (scores - np.clip(telling(observed), scores.min(), scores.max())) / (scores.std() + 1e-12)
    offsets = offsets / (offsets.std(axis=0) + 1e-12)
    terms = np.hstack([scores, scores**2 / 30, offsets, monomials(offsets, 2) / 3])
    at_data = LogisticRegression(solver="newton-cholesky").fit(terms * _LATITUDE, labels).intercept_[0]
    odds = at_data + np.log(len(best.reference) / len(rival.reference)) + rival.log_mass - best.log_mass
    return float(np.clip(odds, -_DECIDED, _DECIDED))


def _nearest(
    first: Array, second: Array, locate: Callable[[Array], Array], observed: Array, *, share: float
) -> tuple[Array, Array, Array]:
    """The simulations of two models whose parameters seem nearest the data's: summaries, offsets, and 0 or 1."""
    offsets = np.vstack([locate(first), locate(second)]) - locate(observed[None])
    near = np.sort(np.argsort((offsets**2).sum(axis=1), kind="stable")[: int(share * len(offsets))])
    is_second = near >= len(first)
    return (
        np.vstack([first[near[~is_second]], second[near[is_second] - len(first)]]),
        offsets[near],
        is_second.astype(float),
    )
