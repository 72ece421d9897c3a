"""The result of a spheroid fit."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ..arrays import LEVELS, Array, Interval
from ..errors import InputError
from ..inference import study
from ..parameters import Parameter
from ..result import QUOTED_ROWS, Result, Trust
from . import verdict
from .comparison import end_radius
from .findings import QUANTITIES, Cohort, Fitted, SpheroidDetails, Weighed
from .law import Law, LawError
from .laws import LAWS, law_live_fraction
from .model import GrowthModel

_COLUMNS = ["spheroid", "group", "quantity", "unit", "median", "q05", "q95", "verdict"]


@dataclass(frozen=True, eq=False, repr=False)
class SpheroidFit(Result[SpheroidDetails]):
    """Evidences, posteriors and checks for each spheroid and for the cohort, and any comparison of groups.

    Spheroids are named by their IDs, as text. `own_laws` holds users' laws, whose functions are not saved.
    """

    own_laws: Mapping[str, Law] = field(default_factory=dict)
    kind = "spheroid fit"
    title = "How the spheroids grow"

    @classmethod
    def from_format_1(cls, tree: xr.DataTree) -> Self:
        """What cellmig 0.1.0 saved. It wrote infinity as null, and knew no cohorts, treatments or forecasts."""
        saved = json.loads(tree.attrs["details"])
        curves = dict(list(tree["observed_data"].to_dataset().to_dataframe().groupby("spheroid")))
        units = []
        fitted = [each for each in saved["spheroids"] if "error" not in each]
        for each in fitted:
            times, radii = curves[each["id"]][["time", "radius"]].to_numpy().T
            each |= {"start": times[0], "treated_from": None}
            size = {"end_radius": dict.fromkeys(LEVELS, np.interp(saved["end_day"], times, radii))}
            units.append((each["id"], each.get("group"), each["quantities"] | size))
            for found in each["quantities"].values():
                found |= {level: np.inf for level, value in found.items() if value is None}
        saved["study"] = study.from_format_1(
            {key: saved.pop(key) for key in ("groups", "differences") if key in saved},
            units,
            [QUANTITIES["growth_rate"], end_radius(saved["end_day"]), QUANTITIES["final_radius"]],
            control=saved["control"],
            noun="spheroid",
        )
        saved |= {"own_laws": {}, "law_error": False} | dict.fromkeys(
            ["cohort", "treated_from", "parts_after", "forecast_day"]
        )
        tree.attrs["details"] = json.dumps(saved)
        return cls(tree)

    @cached_property
    def spheroids(self) -> dict[str, Fitted]:
        """The findings for each spheroid that could be fitted, as in `to_dict`."""
        return {each["id"]: each for each in self.details["spheroids"] if "error" not in each}

    @property
    def cohort(self) -> Cohort | None:
        """The laws weighed once for all the untreated spheroids, with any cores. None if there is no cohort."""
        return self.details["cohort"]

    @property
    def settings(self) -> SpheroidDetails:
        """The laws, errors, scale, priors and so on: the `details`."""
        return self.details

    @cached_property
    def laws(self) -> dict[str, Law]:
        """The built-in laws and the user's, by name. In a loaded result, a user's has only its parameters' names."""
        saved = {
            name: Law(name, _not_saved, {each: Parameter(each, each) for each in priors})
            for name, priors in self.details["own_laws"].items()
        }
        return LAWS | saved | dict(self.own_laws)

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The `spheroid, time, radius` that were fitted."""
        return self.tree["observed_data"].to_dataset().to_dataframe().reset_index(drop=True)

    def log_evidence(self) -> pd.DataFrame:
        """The log evidence, ln Z, with a row per spheroid and a column per law."""
        rows = {
            name: {law: z["value"] for law, z in each["log_evidence"].items()} for name, each in self.spheroids.items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("spheroid")

    def probabilities(self) -> pd.DataFrame:
        """Each law's posterior probability, with a row per spheroid. A shrinking spheroid's are NaN."""
        rows = {name: each["model_probabilities"] for name, each in self.spheroids.items()}
        return pd.DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("spheroid")

    def log_bayes_factors(self, law: str, against: str) -> pd.Series:
        """The log Bayes factor, ln B, for `law` over `against`, for each spheroid that does not shrink."""
        evidence = self.log_evidence()[self.probabilities().notna().all(axis=1)]
        return evidence[self._fitted_law(law)] - evidence[self._fitted_law(against)]

    def forecasts(self) -> pd.DataFrame:
        """The median and 90% interval of each spheroid's radius on the day of the fit's `forecast`, in µm."""
        if self.details["forecast_day"] is None:
            raise InputError("No forecast was asked for. Fit again with forecast=DAY.")
        rows = {name: each["forecast"] for name, each in self.spheroids.items() if "forecast" in each}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("spheroid")

    def curve(self, spheroid: str) -> pd.Series:
        """The radii that were fitted for one spheroid, by day."""
        own = self.readings[self.readings["spheroid"] == self._fitted(spheroid)["id"]]
        return own.set_index("time")["radius"]

    def model(self, spheroid: str, law: str) -> GrowthModel:
        """A law on a spheroid's readings, with this fit's errors and the default priors."""
        if not self.has_function(self._fitted_law(law)):
            _not_saved()
        found, curve = self._fitted(spheroid), self.curve(spheroid)
        shared = curve.index.to_numpy(), curve.to_numpy(), self.details["errors"], self.details["scale"]
        return GrowthModel(self.laws[law], *shared, start=found["start"], treated_from=found["treated_from"])

    def has_function(self, law: str) -> bool:
        """False for a user's law in a loaded result."""
        return law in self.own_laws or law not in self.details["own_laws"]

    def draws(self, spheroid: str, law: str) -> pd.DataFrame:
        """Posterior draws of a law's parameters."""
        names = self._fitted(spheroid)["parameters"][self._fitted_law(law)]
        posterior = self.tree["posterior"].to_dataset().sel(spheroid=str(spheroid), chain=0)
        return pd.DataFrame({name: posterior[f"{law}_{name}"].to_numpy() for name in names})

    def predict(self, spheroid: str, law: str, times: ArrayLike) -> pd.DataFrame:
        """The median and 90% band of the radius in µm, by day, if this one law is right.

        Up to the last reading, this is the band of a repeated experiment. Beyond it, it carries on from this spheroid's
        last error. On real curves that band is too narrow: for a forecast, use `forecasts`.
        """
        days, sample = np.unique(np.asarray(times, float)), self.draws(spheroid, law).to_numpy()
        if self.has_function(law):
            band = self.model(spheroid, law).band(sample, np.random.default_rng(self.details["seed"]), days)
        else:
            saved = self.tree["bands"][law].sel(spheroid=str(spheroid)).to_numpy()
            steps = np.linspace(self._fitted(spheroid)["start"], self.curve(spheroid).index[-1], len(saved))
            if days[0] < steps[0] or days[-1] > steps[-1]:
                _not_saved()
            band = np.column_stack([np.interp(days, steps, level) for level in saved.T])
        return _by_day(band, days)

    def live_fraction(self, spheroid: str, law: str, times: ArrayLike) -> pd.DataFrame:
        """The median and 90% band of the live fraction that a law implies, by day."""
        days, model = np.unique(np.asarray(times, float)), self.model(spheroid, law)
        sample = self.draws(spheroid, law).to_numpy()
        fractions = law_live_fraction(model.law, model.curves(sample, days).T, model.named(sample))
        return _by_day(np.quantile(fractions, list(LEVELS.values()), axis=1).T, days)

    def summary(self) -> pd.DataFrame:
        """The groups' means and effects, the cohort's findings, then each spheroid's, averaged over the laws."""
        rows = [*self._group_rows(), *self._cohort_rows()]
        for name, each in self.spheroids.items():
            row = name, each.get("group")
            if "forecast" in each:
                rows.append(_row(*row, f"forecast_day_{self.details['forecast_day']:g}", "µm", each["forecast"]))
            rows += [_row(*row, key, QUANTITIES[key].unit, found) for key, found in each["quantities"].items()]
            rows += _probability_rows(*row, each["model_probabilities"])
        table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(LEVELS, float))
        if not self.details["study"]["differences"]:
            table = table.drop(columns="verdict")
        return table if any("group" in each for each in self.details["spheroids"]) else table.drop(columns="group")

    def quoted(self) -> pd.DataFrame:
        """The groups' effects and means. Without groups, the cohort's means, or a single spheroid's quantities."""
        table, found = self.summary(), self.details["study"]
        if len(found["groups"]) > 1:
            return table.iloc[study.quoted_rows(found)]
        table = table[~table["quantity"].str.startswith("probability_")]
        shared = table["spheroid"].isin(["(group mean)", "(cohort)"])
        return table[shared] if shared.any() else table.head(QUOTED_ROWS)

    def finding(self) -> list[str]:
        """The verdict on any treatment. Without groups, that on the laws, and how the spheroids grow."""
        return verdict.finding(self.details, list(self.spheroids.values()), self.laws)[:3]

    def trust(self) -> Trust:
        """It has failed if no law describes most of the spheroids, unless the finding compares groups."""
        missed = sum(not each["residuals"]["passed"] for each in self.spheroids.values())
        if missed > len(self.spheroids) / 2 and len(self.details["study"]["groups"]) < 2:
            return Trust("failed", f"No law describes {missed} of the {len(self.spheroids)} curves. Look at the fit.")
        return super().trust()

    def verdict(self) -> list[str]:
        """The answer, in plain sentences."""
        return verdict.verdict(self.details, list(self.spheroids.values()), self.laws)

    def methods(self) -> str:
        """A paragraph for a methods section."""
        return verdict.methods(self.details, list(self.spheroids.values()), self.laws)

    def to_dict(self) -> dict[str, Any]:
        """What ``cellmig spheroid fit --json`` prints."""
        plain = {name: value for name, value in self.details.items() if name != "study"}
        if not self.cohort and len(self.details["spheroids"]) == len(self.spheroids) == 1:  # it may be a mean curve
            [only] = self.spheroids.values()
            plain["cohort"] = {key: value for key, value in only.items() if key in Weighed.__annotations__}
        return plain | study.json_keys(self.details["study"])

    def _group_rows(self) -> list[tuple[object, ...]]:
        if len(self.details["study"]["units"]) < 2:
            return []
        rows = []
        for row in study.rows(self.details["study"]):
            kinds = {"mean": "group mean", "difference": f"minus {row['control']}", "ratio": f"over {row['control']}"}
            quantity = row["quantity"].replace("end_radius", f"radius_on_day_{self.details['end_day']:g}")
            found = {"q05": row["q05"], "median": row["median"], "q95": row["q95"]}
            kind = f"({kinds.get(row['kind'], 'EC50')})"
            rows.append(_row(kind, row["group"], quantity, row["unit"], found, row["verdict"]))
        return rows

    def _cohort_rows(self) -> list[tuple[object, ...]]:
        if not self.cohort:
            return []
        row, cores = ("(cohort)", ", ".join(self.cohort["groups"])), self.cohort["cores"]
        depth = [_row(*row, f"rind_depth_at_{cores['radius']:g}", "µm", cores["rind_depth"])] if cores else []
        return depth + _probability_rows(*row, self.cohort["model_probabilities"])

    def _fitted(self, spheroid: str) -> Fitted:
        if str(spheroid) not in self.spheroids:
            raise InputError(f"No spheroid called {spheroid!r} was fitted. These were: {list(self.spheroids)[:5]}.")
        return self.spheroids[str(spheroid)]

    def _fitted_law(self, law: str) -> str:
        if law not in self.details["laws"]:
            raise InputError(f"{law!r} was not fitted. These laws were: {', '.join(self.details['laws'])}.")
        return law


def _not_saved(*arguments: Array, **values: Array) -> Array:
    raise LawError("A saved result does not hold the function of your own law, so it cannot do this. Fit again.")


def _row(
    spheroid: str, group: str | None, quantity: str, unit: str, found: Interval, judged: str = ""
) -> tuple[object, ...]:
    return spheroid, group, quantity, unit, found["median"], found["q05"], found["q95"], judged


def _probability_rows(spheroid: str, group: str | None, found: Mapping[str, float | None]) -> list[tuple[object, ...]]:
    return [(spheroid, group, f"probability_{law}", "", each, None, None, "") for law, each in found.items()]


def _by_day(band: Array, days: Array) -> pd.DataFrame:
    return pd.DataFrame(band, pd.Index(days, name="time"), list(LEVELS))
