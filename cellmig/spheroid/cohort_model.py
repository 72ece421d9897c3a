"""One law for the mean curves of a plate's groups, with the errors that they share, and for any necrotic cores.

Each mean is the law's curve, plus an error of the whole plate, plus one of its group. Each error has a slow part, with
covariance σ² exp(−|Δt|/τ), and a part of size w that is new at every reading. Groups share the law's parameters, and
differ in their first radius.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from ..arrays import Array
from ..compilation import compiled
from ..parameters import Priors
from .law import Law, Values
from .laws import positive
from .model import FIRST_RADIUS_SPREAD, LawModel
from .noise import RESOLUTION

SMALLEST_CORE = 40  # µm. A core that is recorded as smaller is known only to be smaller
PLATE_ERRORS = (
    positive("plate_sigma", "plate's slow error", "µm", 5),
    positive("plate_w", "plate's error at each reading", "µm", 1),
    positive("shared_tau", "duration of the slow errors", "days", 10),
)
GROUP_ERRORS = (
    positive("group_sigma", "groups' slow error", "µm", 5),
    positive("group_w", "groups' error at each reading", "µm", 1),
)
CORE_ERROR = positive("core_sigma", "error of a median core", "µm", 20)


@dataclass(frozen=True, eq=False)
class CohortModel(LawModel):
    """A law for `means`, which has a row for each day, a column for each group, and no gaps.

    `cores` has a `radius` and a `core` in each row. The law must then have a `rind`.
    """

    law: Law
    means: pd.DataFrame
    cores: pd.DataFrame | None = None
    priors: Priors = field(default_factory=dict)
    target_error = 0.05
    particles = 800  # the first radii and the errors add parameters, but little difficulty

    def __post_init__(self) -> None:
        object.__setattr__(self, "radii", self.means.mean(axis=1).to_numpy())
        firsts = [
            positive(name, f"first radius of group {group}", "µm", self.means[group].iloc[0], FIRST_RADIUS_SPREAD)
            for group, name in self._firsts.items()
        ]
        errors = PLATE_ERRORS + GROUP_ERRORS if len(firsts) > 1 else PLATE_ERRORS
        of_cores = () if self.cores is None else (*self.law.rind_parameters, CORE_ERROR)
        object.__setattr__(self, "parameters", (*firsts, *self.law.parameters, *errors, *of_cores))

    def curves(self, parameters: Array, times: Array | None = None) -> Array:
        """The law's radii, shape (groups, draws, times)."""
        days = (self._times if times is None else times) - self._times[0]
        values = self._for_each_group(parameters)
        return self.law.radii(values["r0"], days, values).reshape(len(self._firsts), len(parameters), -1)

    def final_radii(self, parameters: Array) -> Array:
        """Shape (groups, draws)."""
        return self.law.final_radius(self._for_each_group(parameters)).reshape(len(self._firsts), -1)

    def rind_depths(self, parameters: Array, radii: Array) -> Array:
        """The depth at which the core starts in spheroids of these radii, shape (radii, draws)."""
        assert self.law.rind
        return np.minimum(self.law.rind(radii[:, None], self.named(parameters)), radii[:, None])

    def log_likelihood(self, parameters: Array) -> Array:
        """The log density of the means and the cores."""
        values, groups, none = self.named(parameters), len(self._firsts), np.zeros(len(parameters))
        gaps, kinds = self._gaps
        own_slow, own_new = values.get("group_sigma", none) ** 2, values.get("group_w", none).clip(RESOLUTION) ** 2
        slow = np.stack([own_slow + groups * values["plate_sigma"] ** 2, own_slow], axis=1)
        new = np.stack([own_new + groups * values["plate_w"] ** 2, own_new], axis=1)
        memory = np.exp(np.outer(-1 / values["shared_tau"], gaps))
        total = _log_density(self._observed, self.curves(parameters), kinds, memory, slow, new)
        return total if self.cores is None else total + self._of_cores(parameters, values["core_sigma"])

    def _of_cores(self, parameters: Array, spread: Array) -> Array:
        radii, cores, seen = self._cores
        misses = (np.maximum(cores, SMALLEST_CORE) - radii)[:, None] + self.rind_depths(parameters, radii)
        misses /= spread
        normal = -(misses[seen] ** 2).sum(axis=0) / 2 - seen.sum() * np.log(spread * np.sqrt(2 * np.pi))
        return normal + special.log_ndtr(misses[~seen]).sum(axis=0)

    def _for_each_group(self, parameters: Array) -> Values:
        values = self.named(parameters)
        own = {name: np.tile(values[name], len(self._firsts)) for name in self.law.priors}
        return own | {"r0": np.concatenate([values[name] for name in self._firsts.values()])}

    @cached_property
    def _firsts(self) -> dict[str, str]:
        return {str(group): f"r0_{index}" for index, group in enumerate(self.means, 1)}

    @cached_property
    def _times(self) -> Array:
        return self.means.index.to_numpy(float)

    @cached_property
    def _observed(self) -> Array:
        return np.array(self.means.to_numpy(float).T, order="C")

    @cached_property
    def _gaps(self) -> tuple[Array, NDArray[np.intp]]:
        return np.unique(np.diff(self._times, prepend=-np.inf).round(6), return_inverse=True)

    @cached_property
    def _cores(self) -> tuple[Array, Array, NDArray[np.bool_]]:
        assert self.cores is not None
        radii, cores = self.cores["radius"].to_numpy(), self.cores["core"].to_numpy()
        return radii, cores, cores >= SMALLEST_CORE


@compiled(fastmath={"contract", "reassoc", "arcp"})
def _log_density(observed: Array, curves: Array, kinds: Array, memory: Array, slow: Array, new: Array) -> Array:
    """Kalman's filter, for each draw. `slow` and `new` hold variances: of the groups' mean, then of one group.

    The groups' mean error is independent of their deviations from it, which hold none of the plate's error. So the
    filter never needs a matrix.
    """
    groups, draws, count = curves.shape
    densities, expected = np.empty(draws), np.empty(groups)
    for draw in range(draws):
        expected[:] = 0
        expected_mean = doubt_mean = doubt_own = squares = logs = 0.0
        product_mean = product_own = 1.0
        for index in range(count):
            kept = memory[draw, kinds[index]]
            doubt_mean = slow[draw, 0] + kept * kept * (doubt_mean - slow[draw, 0])
            doubt_own = slow[draw, 1] + kept * kept * (doubt_own - slow[draw, 1])
            precision_mean, precision_own = 1 / (doubt_mean + new[draw, 0]), 1 / (doubt_own + new[draw, 1])
            mean = 0.0
            for group in range(groups):
                mean += (observed[group, index] - curves[group, draw, index]) / groups
            surprise = mean - kept * expected_mean
            squares += groups * surprise * surprise * precision_mean
            expected_mean = mean - surprise * new[draw, 0] * precision_mean
            for group in range(groups):
                deviation = observed[group, index] - curves[group, draw, index] - mean
                surprise = deviation - kept * expected[group]
                squares += surprise * surprise * precision_own
                expected[group] = deviation - surprise * new[draw, 1] * precision_own
            doubt_mean *= new[draw, 0] * precision_mean
            doubt_own *= new[draw, 1] * precision_own
            product_mean *= precision_mean
            product_own *= precision_own
            if index % 6 == 5 or index == count - 1:  # logarithms are dear, and longer products could underflow
                logs += math.log(product_mean) + (groups - 1) * math.log(product_own)
                product_mean = product_own = 1.0
        densities[draw] = (logs - squares - groups * count * math.log(2 * math.pi)) / 2
    return densities
