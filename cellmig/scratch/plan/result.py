"""The planner's result: candidate experiments, best first."""

import json
import math
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...arrays import Array
from ...parameters import Parameter
from ...result import QUOTED_ROWS, Result, Trust
from ..rules import CONTACT_FACTOR, DIFFUSIVITY, MOTILITY, PROLIFERATION, RULES
from . import wording
from .designs import Design
from .details import PlanDetails, Ranked


class ScratchPlan(Result[PlanDetails]):
    """Candidate experiments, ranked by expected information gain. `plan_scratch` makes one."""

    kind = "scratch plan"
    title = "Scratch assay: which experiment to run"

    @classmethod
    def from_format_1(cls, tree: xr.DataTree) -> Self:
        saved, forecasts = json.loads(tree.attrs["details"]), tree["forecasts"].to_dataset()
        known = {each.name: each for each in (MOTILITY, DIFFUSIVITY, CONTACT_FACTOR, PROLIFERATION)}
        known |= {each.name: each for each in RULES["B"].parameters}
        names = forecasts["quantity"].to_numpy().tolist()
        saved["quantities"] = {name: {"label": known[name].label, "unit": known[name].unit} for name in names}
        saved |= {"own": ["adhesion"], "spread": {}, "discrepancy": {}, "wells_needed": None}
        if saved["target_sd"]:  # 0.1.0 took widths to fall with the square root of the number of wells
            shortfalls = over_target(forecasts, saved["target_sd"], saved["own"])
            saved["wells_needed"] = math.ceil(
                saved["designs"][shortfalls.argmin()]["replicates"] * shortfalls.min() ** 2
            )
        tree.attrs["details"] = json.dumps(saved)
        return cls(tree)

    @cached_property
    def designs(self) -> list[Ranked]:
        """Each design with its forecast, best first."""
        details, forecasts = self.details, self.tree["forecasts"].to_dataset()
        models, names = forecasts["model"].to_numpy().tolist(), list(details["quantities"])
        shared = [name for name in names if len(models) == 1 or name not in details["own"]]
        gains = forecasts["gain"].dot(forecasts["probability"]).to_numpy()
        averaged = forecasts["sd"].sel(quantity=shared).dot(forecasts["probability"]).to_numpy()
        within = forecasts["sd"].mean("group").to_numpy()
        ranked = [
            Ranked(
                **design,
                field=[design["columns"] * details["spacing"], design["rows"] * details["spacing"]],
                imaged_area=Design._make(design.values()).imaged_area(details["spacing"]),
                information_gain=float(gain.mean()),
                error=_standard_error(gain),
                behind_best=float((gains[0] - gain).mean()),
                behind_best_error=_standard_error(gains[0] - gain),
                expected_sd=_named(shared, widths.mean(axis=1)),
                expected_sd_error=dict(zip(shared, map(_standard_error, widths), strict=True)),
                models={model: {"expected_sd": _named(names, own)} for model, own in zip(models, each, strict=True)},
            )
            for design, gain, widths, each in zip(details["designs"], gains, averaged, within, strict=True)
        ]
        if details["target_sd"]:
            for design, ratio in zip(ranked, over_target(forecasts, details["target_sd"], details["own"]), strict=True):
                design["sd_over_target"], design["meets_target"] = float(ratio), bool(ratio <= 1)
        return ranked

    @property
    def cheapest(self) -> Ranked | None:
        """The design of least imaged area × frames that reaches every target. None if none does, or none was set.

        Of those that cost the same, it has the fewest wells, and then the greatest gain.
        """
        enough = [design for design in self.designs if design.get("meets_target")]
        return min(enough, key=lambda design: (round(design["imaged_area"], 6), design["replicates"]), default=None)

    @cached_property
    def columns(self) -> dict[str, Parameter]:
        """The quantity of each width in the `summary`, whose heading is ``sd_`` and the key here."""
        best, quantities = self.designs[0], self.details["quantities"]
        columns = {name: Parameter(name, **quantities[name]) for name in best["expected_sd"]}
        for model, within in best["models"].items():
            for name in [name for name in within["expected_sd"] if name not in best["expected_sd"]]:
                label, unit = quantities[name]["label"], quantities[name]["unit"]
                columns[f"{name}_{model}"] = Parameter(name, f"{label} in model {model}", unit)
        return columns

    def widths(self, design: Ranked) -> dict[str, float]:
        """A design's expected standard deviations, by the keys of `columns`."""
        models = design["models"].items()
        found = {f"{name}_{model}": sd for model, within in models for name, sd in within["expected_sd"].items()}
        return {name: (found | design["expected_sd"])[name] for name in self.columns}

    def summary(self) -> pd.DataFrame:
        """One row for each design, best first. Areas are in mm², and gains in nats."""
        table = pd.DataFrame(self.designs)
        table["times"] = [wording.hours(design).replace(" h", "h") for design in self.designs]
        widths = pd.DataFrame(map(self.widths, self.designs)).add_prefix("sd_")
        described = table[[*Design._fields, "imaged_area", "information_gain", "error"]]
        return pd.concat([described, widths, table.filter(["meets_target"])], axis=1)

    def quoted(self) -> pd.DataFrame:
        """The best designs, with the cheapest that reaches the targets among them."""
        cheapest = [self.designs.index(self.cheapest)] if self.cheapest else []
        rows = list(dict.fromkeys([*cheapest, *range(len(self.designs))]))[:QUOTED_ROWS]
        return self.summary().iloc[sorted(rows)]

    def finding(self) -> list[str]:
        return wording.finding(self)

    def trust(self) -> Trust:
        return wording.trust(self.details)

    def verdict(self) -> list[str]:
        """The cheapest design that is precise enough, the best, and what the forecast allows for."""
        return [*self.finding(), self.trust().reason]

    def labels(self) -> list[str]:
        """A short name for each design, best first, from the choices in which the designs differ."""
        return wording.labels(self.details["designs"])

    def methods(self) -> str:
        """How the forecast was made."""
        forecasts = self.tree["forecasts"]
        return wording.methods(self.details, forecasts["model"].to_numpy().tolist(), forecasts.sizes["group"])

    def to_dict(self) -> dict[str, Any]:
        """The designs, best first, and the cheapest that reaches the targets if any were set."""
        details = self.details
        found: dict[str, Any] = {"designs": self.designs}
        if targets := details["target_sd"]:
            found |= {"target_sd": targets, "cheapest": self.cheapest, "wells_needed": details["wells_needed"]}
        found |= {"spread": details["spread"], "discrepancy": details["discrepancy"], "spacing": details["spacing"]}
        return found | {"seed": details["seed"], "warnings": self.warnings}


def over_target(forecasts: xr.Dataset, targets: Mapping[str, float], own: Collection[str]) -> Array:
    """Each design's worst ratio of a width to its target. A rule's `own` parameter must reach it in every model."""
    widths = forecasts["sd"].mean("group")
    worst, averaged = widths.max("model"), widths.dot(forecasts["probability"])
    return np.max(
        [(worst if name in own else averaged).sel(quantity=name) / sd for name, sd in targets.items()], axis=0
    )


def _named(names: list[str], values: Array) -> dict[str, float]:
    return {name: float(value) for name, value in zip(names, values, strict=True) if not np.isnan(value)}


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
