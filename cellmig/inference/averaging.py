"""Averaging over models: draws from each, in proportion to its probability."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from ..arrays import Array

Model = TypeVar("Model", bound=Hashable)


def averaged_draws(
    draws: Mapping[Model, Mapping[str, Array]],
    probabilities: Mapping[Model, float],
    count: int,
    rng: np.random.Generator,
) -> dict[str, Array]:
    """`count` draws of each quantity, in random order, from the models that have it.

    `draws` holds each model's quantities, with the draws along the first axis. A model's share is within one draw of
    its probability among those models. Quantities that the same models have come from the same draws, row by row.
    """
    positions = (rng.permutation(count) + 0.5) / count
    rows = {model: np.resize(rng.permutation(len(next(iter(own.values())))), count) for model, own in draws.items()}
    averaged = {}
    for name in dict.fromkeys(name for own in draws.values() for name in own):
        models = [model for model in draws if name in draws[model]]
        shares = np.cumsum([probabilities[model] + 1e-300 for model in models])  # all may have rounded to 0
        chosen = np.searchsorted(shares / shares[-1], positions)
        offered = np.stack([draws[model][name][rows[model]] for model in models])
        averaged[name] = offered[chosen, np.arange(count)]
    return averaged
