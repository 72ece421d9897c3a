"""Arrays of numbers, and the three quantiles by which posterior draws are quoted."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[np.float64]
LEVELS = {"q05": 0.05, "median": 0.5, "q95": 0.95}
Interval: TypeAlias = dict[str, float]  # with the keys of LEVELS


def interval(draws: ArrayLike) -> Interval:
    """The median and central 90% interval of posterior draws, which may be infinite."""
    quantiles = np.quantile(np.asarray(draws, float), list(LEVELS.values()), method="inverted_cdf")
    return dict(zip(LEVELS, quantiles.tolist(), strict=True))
