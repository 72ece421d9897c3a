"""Simulated cohorts, as tidy tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..batches import Seed, generator
from ..errors import InputError
from .law import Law
from .laws import find_law
from .model import GrowthModel


def simulate_spheroids(
    law: str | Law,
    times: ArrayLike,
    parameters: Mapping[str, float],
    *,
    spheroids: int = 1,
    variation: float = 0.0,
    scale: str = "radius",
    treated_from: float | None = None,
    seed: Seed = None,
) -> pd.DataFrame:
    """A table of `spheroid, time, radius`. `parameters` holds `r0`, the law's own, `sigma` and, if wanted, `tau`.

    Without `tau` the errors are independent. Each parameter varies between spheroids by a log-normal factor, whose
    logarithm has the standard deviation `variation`. With `treated_from`, give `kill`, `pace` and `clearance` too.
    """
    law = find_law(law)
    rng, times = generator(seed), np.asarray(times, float)
    errors = "correlated" if "tau" in parameters else "independent"
    first = np.full(times.shape, parameters.get("r0", 1.0))
    model = GrowthModel(law, times, first, errors, scale, treated_from=treated_from)
    names = model.prior.names
    if set(parameters) != set(names) or not all(
        each.limits[0] <= parameters[each.name] < np.inf for each in model.parameters
    ):
        raise InputError(
            f"The {law.name} law needs a value, not negative, for each of {', '.join(names)} and no others."
        )
    own = np.array([parameters[name] for name in names]) * rng.lognormal(0, variation, (spheroids, len(names)))
    labels = np.repeat(np.arange(1, spheroids + 1), len(times)).astype(str)
    return pd.DataFrame(
        {"spheroid": labels, "time": np.tile(times, spheroids), "radius": model.replicate(own, rng).ravel()}
    )
