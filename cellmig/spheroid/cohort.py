"""One verdict on the laws for a whole cohort: which groups it rests on, and what it implies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array, interval
from ..batches import Workers, run_batches
from ..inference.averaging import averaged_draws
from ..inference.study import layout
from ..parameters import Priors
from . import checks
from .checks import DRAWS, LawFit
from .cohort_model import SMALLEST_CORE, CohortModel
from .curves import Curve, gathered, mean_curves, visits
from .findings import Cohort, Cores
from .law import Law
from .shapes import shrinkage

MOST_GROUPS = 4  # each adds a parameter
_FEWEST_DAYS = 4
_SLIGHT_DIFFERENCE = 0.02  # of the radius. The groups' own errors take up so much
_VERY_STRONG = 5  # ln B
_ROUND_RADIUS = 50  # µm


@dataclass(frozen=True)
class CohortFit:
    """Each law's model of the same mean curves, and its fit."""

    models: dict[str, CohortModel]
    fits: dict[str, LawFit]

    @property
    def best(self) -> str:
        """The likeliest law."""
        return max(self.fits, key=lambda law: self.fits[law].evidence.value)

    @property
    def groups(self) -> list[str]:
        """The groups whose means were fitted."""
        return list(self.models[self.best].means.columns)

    def gain(self, group: str, since: float, day: float, rng: np.random.Generator) -> Array:
        """Draws of the logarithm of a group's growth from one day to a later one, which may be infinite."""
        gains, row = {}, self.groups.index(group)
        for law, model in self.models.items():
            days = np.maximum([since, day if np.isfinite(day) else since], model.means.index[0])
            then, ahead = model.curves(self.fits[law].sample, np.maximum.accumulate(days))[row].T
            ahead = ahead if np.isfinite(day) else model.final_radii(self.fits[law].sample)[row]
            gains[law] = {"gain": np.log(ahead / then).clip(-20, 20)}
        return averaged_draws(gains, checks.probabilities_ahead(self.fits, self.models), DRAWS, rng)["gain"]

    def findings(self, rng: np.random.Generator) -> Cohort:
        """The verdict, and what any cores say of the rind."""
        cores = self.models[self.best].cores
        of_cores = None if cores is None else self._cores(cores, rng)
        return Cohort(**checks.weigh(self.fits), groups=self.groups, cores=of_cores)

    def datasets(self) -> dict[str, xr.Dataset]:
        """The draws, and the means and cores beside each law's median."""
        means, cores = self.models[self.best].means, self.models[self.best].cores
        samples = {law: fit.sample for law, fit in self.fits.items()}
        draws = {
            f"{law}_{name}": (("chain", "draw"), values[None])
            for law, model in self.models.items()
            for name, values in model.named(samples[law]).items()
        }
        fitted = [np.median(model.curves(samples[law]), axis=1) for law, model in self.models.items()]
        found = {
            "cohort_posterior": xr.Dataset(draws),
            "cohort_means": xr.Dataset(
                {"radius": (("group", "time"), means.T), "fitted": (("law", "group", "time"), fitted)},
                {"law": list(self.models), "group": self.groups, "time": means.index.to_numpy()},
            ),
        }
        if cores is not None:
            columns = {name: ("point", np.array(cores[name].tolist())) for name in cores}
            fitted = [self._fitted_cores(law, cores) for law in self.models]
            found["cohort_cores"] = xr.Dataset(
                {**columns, "fitted": (("law", "point"), fitted)}, {"law": list(self.models)}
            )
        return found

    def _fitted_cores(self, law: str, cores: pd.DataFrame) -> Array:
        radii = cores["radius"].to_numpy()
        return radii - np.median(self.models[law].rind_depths(self.fits[law].sample, radii), axis=1)

    def _cores(self, cores: pd.DataFrame, rng: np.random.Generator) -> Cores:
        radius = max(cores["radius"].max() // _ROUND_RADIUS, 1) * _ROUND_RADIUS
        depths = {
            law: {"depth": model.rind_depths(self.fits[law].sample, np.array([radius]))[0]}
            for law, model in self.models.items()
        }
        seen = cores["core"].to_numpy().clip(SMALLEST_CORE)
        misses = {law: self._fitted_cores(law, cores).clip(SMALLEST_CORE) - seen for law in self.models}
        return Cores(
            radius=float(radius),
            rind_depth=interval(averaged_draws(depths, checks.probabilities(self.fits), DRAWS, rng)["depth"]),
            rind_depth_by_law={law: interval(each["depth"]) for law, each in depths.items()},
            miss={law: float(np.sqrt(np.mean(each**2))) for law, each in misses.items()},
        )


def median_cores(table: pd.DataFrame) -> pd.DataFrame:
    """The median `radius` and `core` of each `group` at each `time`, among the readings that have a core."""
    labels = table["spheroid"].map({name: place.label for name, place in layout(table, "spheroid").items()})
    seen = table.assign(group=labels).reindex(columns=["group", "time", "radius", "core"]).dropna().query("radius > 0")
    if seen.empty:
        return seen
    return seen.assign(time=visits(seen["time"].to_numpy())).groupby(["group", "time"], as_index=False).median()


def fit_cohort(
    curves: Sequence[Curve],
    cores: pd.DataFrame,
    laws: Sequence[Law],
    priors: Priors,
    rng: np.random.Generator,
    workers: Workers,
) -> CohortFit | None:
    """Weigh the laws on the groups of these untreated curves. None if they have too few days, or do not grow.

    Groups that follow the likeliest law far better apart than together do not share its parameters. The verdict then
    rests on the group with the most readings.
    """

    def fitted(models: Sequence[CohortModel]) -> list[LawFit]:
        return list(run_batches(checks.fit_law, models, seed=rng, workers=workers, description="Fitting the cohort"))

    def model(law: Law, means: pd.DataFrame, with_cores: bool) -> CohortModel:
        own = cores[cores["group"].isin(means.columns)]
        return CohortModel(law.shared or law, means, own if with_cores and len(own) else None, priors)

    def weighed(means: pd.DataFrame) -> CohortFit:
        with_cores = bool(cores["group"].isin(means.columns).any()) and any(law.rind for law in laws)
        models = {law.name: model(law, means, with_cores) for law in laws if law.rind or not with_cores}
        return CohortFit(models, dict(zip(models, fitted(list(models.values())), strict=True)))

    means = _growing_means(curves)
    if means.empty:
        return None
    first = means.iloc[:, :1].dropna()
    shared = means.dropna()
    if means.shape[1] == 1 or len(shared) < max(_FEWEST_DAYS, len(first) / 2):
        return weighed(first)
    together = weighed(shared)
    best = together.models[together.best]
    misses = np.log(shared.to_numpy().T / np.median(best.curves(together.fits[together.best].sample), axis=1))
    if np.sqrt(misses.var(axis=0).mean()) < _SLIGHT_DIFFERENCE:
        return together
    apart = fitted([model(best.law, shared[[group]], best.cores is not None) for group in shared])
    alike = together.fits[together.best].evidence.value > sum(each.evidence.value for each in apart) - _VERY_STRONG
    return together if alike else weighed(first)


def _growing_means(curves: Sequence[Curve]) -> pd.DataFrame:
    """The mean curves of the groups with the most readings, most first."""
    groups = []  # a few spheroids that were cut open for their cores would make a filmed group's mean jump
    for members in gathered(each for each in curves if len(each.times) > 1):
        longest = max(len(each.times) for each in members)
        groups.append([each for each in members if each.samples is None or len(each.times) > longest / 2])
    groups.sort(key=lambda members: -sum(len(each.times) for each in members))
    if not groups:
        return pd.DataFrame()
    means, growing = mean_curves([each for members in groups for each in members]), []
    for label in means:
        mean = means[label].dropna()
        enough = len(mean) >= _FEWEST_DAYS and mean.iloc[-1] > 1.05 * mean.iloc[0]
        falls = enough and shrinkage(mean.index.to_numpy(), mean.to_numpy())
        if enough and not falls:
            growing.append(label)
    return means[growing[:MOST_GROUPS]]
