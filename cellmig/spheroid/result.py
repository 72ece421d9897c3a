"""The result of a spheroid fit."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import LEVELS, Array
from ..errors import InputError
from ..result import Result
from . import wording
from .laws import LAWS, law_live_fraction
from .model import GrowthModel


class SpheroidFit(Result):
    """Evidences, posteriors and checks for each spheroid and law. Spheroids are named by their IDs, as text."""

    kind = "spheroid fit"
    title = "Spheroid growth: which law the data support"

    @cached_property
    def spheroids(self) -> dict[str, dict[str, Any]]:
        """The findings for each spheroid that could be fitted, as in `to_dict`."""
        return {each["id"]: each for each in self.details["spheroids"] if "error" not in each}

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The laws, errors, scale, priors, groups and so on, which are `details` without the spheroids."""
        return {name: value for name, value in self.details.items() if name != "spheroids"}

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

    def model(self, spheroid: str, law: str) -> GrowthModel:
        """A law on a spheroid's readings, with this fit's errors and the default priors."""
        if str(spheroid) not in self.spheroids:
            raise InputError(f"No spheroid called {spheroid!r} was fitted. Try {next(iter(self.spheroids))!r}.")
        own = self.readings[self.readings["spheroid"] == str(spheroid)]
        times, radii = own["time"].to_numpy(), own["radius"].to_numpy()
        return GrowthModel(self._fitted_law(law), times, radii, self.settings["errors"], self.settings["scale"])

    def draws(self, spheroid: str, law: str) -> pd.DataFrame:
        """Posterior draws of a law's parameters."""
        names = self.model(spheroid, law).prior.names
        posterior = self.tree["posterior"].to_dataset().sel(spheroid=str(spheroid), chain=0)
        return pd.DataFrame({name: posterior[f"{law}_{name}"].to_numpy() for name in names})

    def predict(self, spheroid: str, law: str, times: ArrayLike) -> pd.DataFrame:
        """The median and 90% band of the radius in µm, by day.

        Up to the last reading, this is the band of a repeated experiment. Beyond it, it is a forecast for this
        spheroid, whose last error fades only gradually.
        """
        model, sample = self.model(spheroid, law), self.draws(spheroid, law).to_numpy()
        days, rng = np.unique(np.asarray(times, float)), np.random.default_rng(self.settings["seed"])
        sample, past = np.tile(sample, (4, 1)), days <= model.times[-1]
        parts = [(model.replicate, days[past]), (model.forecast, days[~past])]
        return _bands(np.hstack([draw(sample, rng, part) for draw, part in parts if len(part)]), days)

    def live_fraction(self, spheroid: str, law: str, times: ArrayLike) -> pd.DataFrame:
        """The median and 90% band of the live fraction that a law implies, by day."""
        days, draws = np.unique(np.asarray(times, float)), self.draws(spheroid, law)
        radii = self.model(spheroid, law).curves(draws.to_numpy(), days)
        return _bands(law_live_fraction(law, radii.T, {name: draws[name].to_numpy() for name in draws.columns}).T, days)

    def summary(self) -> pd.DataFrame:
        """Any groups' means and differences, then a row per spheroid and quantity, averaged over the laws."""
        rows = []
        for name, each in self.spheroids.items():
            place = {"spheroid": name, "group": each.get("group")}
            for quantity, found in each["quantities"].items():
                limits = {level: np.inf if value is None else value for level, value in found.items()}
                rows.append(place | {"quantity": quantity, "unit": wording.QUANTITIES[quantity][1]} | limits)
            for law, probability in each["model_probabilities"].items():
                rows.append(place | {"quantity": f"probability_{law}", "unit": "", "median": probability})
        group_rows = []
        labels = wording.labels(self.settings["end_day"])
        for key, title in (("groups", "group mean"), ("differences", f"minus {self.settings['control']}")):
            for group, quantities in self.settings.get(key, {}).items():
                for quantity in filter(quantities.__contains__, wording.COMPARED):
                    name = quantity.replace("end_radius", f"radius_on_day_{self.settings['end_day']:g}")
                    place = {"spheroid": f"({title})", "group": group, "quantity": name, "unit": labels[quantity][1]}
                    group_rows.append(place | {level: quantities[quantity][level] for level in LEVELS})
        table = pd.DataFrame(group_rows + rows).astype(dict.fromkeys(LEVELS, float))
        return table if "groups" in self.settings else table.drop(columns="group")

    def verdict(self) -> list[str]:
        """The answer, in plain sentences."""
        return wording.verdict(self.details)

    def methods(self) -> str:
        """A paragraph for a methods section."""
        return wording.methods(self.settings)

    def to_dict(self) -> dict[str, Any]:
        """What ``cellmig spheroid fit --json`` prints."""
        return self.details

    def _fitted_law(self, law: str) -> str:
        if law not in self.settings["laws"]:
            known = ", ".join(self.settings["laws"])
            raise InputError(f"{LAWS[law].label if law in LAWS else law!r} was not fitted. These laws were: {known}.")
        return law


def _bands(draws: Array, days: Array) -> pd.DataFrame:
    return pd.DataFrame(np.quantile(draws, list(LEVELS.values()), axis=0).T, pd.Index(days, name="time"), list(LEVELS))
