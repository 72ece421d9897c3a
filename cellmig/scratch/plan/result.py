"""The planner's result: candidate experiments, best first."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from ...result import Result
from .designs import Design

UNITS = {"motility": "per hour", "diffusivity": "µm²/h", "proliferation": "per hour"}
_LISTED = 12  # designs in the verdict


class ScratchPlan(Result):
    """Candidate experiments, ranked by expected information gain. `plan_scratch` makes one."""

    kind = "scratch plan"
    title = "Scratch assay: which experiment to run"

    @classmethod
    def rank(cls, designs: list[Design], forecasts: xr.Dataset, **details: Any) -> Self:
        """Order `designs` by their `forecasts`, which have a gain and widths for each model and group of truths."""
        order = np.argsort(-forecasts["gain"].dot(forecasts["probability"]).mean("group").to_numpy(), kind="stable")
        ranked = [designs[index]._asdict() for index in order]
        return cls.build({"forecasts": forecasts.isel(design=order)}, {"designs": ranked, **details})

    @property
    def designs(self) -> list[dict[str, Any]]:
        """Each design with its forecast, best first.

        `error` is the Monte Carlo standard error of `information_gain`. All designs face the same truths, so
        `behind_best` has a smaller error of its own. With both models, α means something else in each, and its width
        is under `models`.
        """
        details, forecasts = self.details, self.tree["forecasts"].to_dataset()
        gains = forecasts["gain"].dot(forecasts["probability"]).to_numpy()
        widths, probabilities = forecasts["sd"].to_numpy(), forecasts["probability"].to_numpy()
        models, names = forecasts["model"].to_numpy().tolist(), forecasts["quantity"].to_numpy().tolist()
        entries = []
        for design, gain, by_group in zip(details["designs"], gains, widths, strict=True):
            by_model, errors = by_group.mean(axis=2), map(_standard_error, np.tensordot(probabilities, by_group, 1))
            expected = dict(zip(names, (probabilities @ by_model).tolist(), strict=True))
            judged = expected | {"adhesion": by_model[:, names.index("adhesion")].max()}
            if len(models) > 1:
                del expected["adhesion"]
            entry = design | {
                "field": [design[side] * details["spacing"] for side in ("columns", "rows")],
                "imaged_area": Design(**design).imaged_area(details["spacing"]),
                "information_gain": float(gain.mean()),
                "error": _standard_error(gain),
                "behind_best": float((gains[0] - gain).mean()),
                "behind_best_error": _standard_error(gains[0] - gain),
                "expected_sd": expected,
                "expected_sd_error": {
                    name: error for name, error in zip(names, errors, strict=True) if name in expected
                },
                "models": {
                    model: {"expected_sd": dict(zip(names, each.tolist(), strict=True))}
                    for model, each in zip(models, by_model, strict=True)
                },
            }
            if targets := details["target_sd"]:
                entry["sd_over_target"] = float(max(judged[name] / sd for name, sd in targets.items()))
                entry["meets_target"] = entry["sd_over_target"] <= 1
            entries.append(entry)
        return entries

    @property
    def cheapest(self) -> dict[str, Any] | None:
        """The design of least imaged area × frames that reaches every target. None if none does, or none was set."""
        enough = [design for design in self.designs if design.get("meets_target")]
        return min(enough, key=lambda design: round(design["imaged_area"], 9), default=None)

    def summary(self) -> pd.DataFrame:
        """One row for each design, best first. Areas are in mm², and gains in nats."""
        rows = []
        for design in self.designs:
            row = {name: design[name] for name in (*Design._fields, "imaged_area", "information_gain", "error")}
            row["times"] = _hours(design).replace(" h", "h")
            row |= {f"sd_{name}": sd for name, sd in expected_widths(design).items()}
            rows.append(row | {name: design[name] for name in ("meets_target",) if name in design})
        return pd.DataFrame(rows)

    def verdict(self) -> list[str]:
        """The best design, the cheapest that is precise enough, and the ranking."""
        designs, pilot = self.designs, self.details["pilot"]
        best = designs[0]
        lines = [
            f"The most informative design is {_described(best)}. It is expected to gain "
            f"{best['information_gain']:.2f} ± {best['error']:.2f} nats over the {'pilot' if pilot else 'prior'}.",
            f"Its expected standard deviations{', with the pilot,' * pilot} are {_listed(expected_widths(best))}.",
            *self._on_target(designs),
        ]
        labels = self.labels()
        for rank, (design, label) in enumerate(zip(designs[:_LISTED], labels, strict=False), start=1):
            gap = f", {design['behind_best']:.2f} ± {design['behind_best_error']:.2f} behind" * (rank > 1)
            gain, area = design["information_gain"], design["imaged_area"]
            lines.append(f"{rank}. {label}: {gain:.2f} nats{gap}, for {area:,.1f} mm² of images.")
        if len(designs) > _LISTED:
            lines.append(f"The table (--out or --json) has all {len(designs)} designs.")
        return [
            *lines,
            "Wells are taken to be alike. Real ones differ, so keep several even if one large field ranks as high.",
        ]

    def labels(self) -> list[str]:
        """A short name for each design, best first, from the choices in which the designs differ."""
        parts = [_parts(design) for design in self.details["designs"]]
        differing = [index for index, choices in enumerate(zip(*parts, strict=True)) if len(set(choices)) > 1]
        return [", ".join(each[index] for index in differing or (0, 1)) for each in parts]

    def methods(self) -> str:
        """How the forecast was made."""
        details, forecasts = self.details, self.tree["forecasts"]
        start = "the pilot's posterior"
        if not details["pilot"]:
            described = (
                ", ".join(f"{name} {text}" for name, text in each.items()) for each in details["priors"].values()
            )
            start = "the prior ({})".format("; ".join(map("model {}: {}".format, details["priors"], described)))
        return (
            "Designs were ranked by their expected information gain about the parameters of the lattice model of Ross "
            f"et al. (2017), with adhesion model {' or '.join(forecasts['model'].to_numpy())} and sites of "
            f"{details['spacing']:g} µm. True values were drawn from {start}. At each, the Fisher information of "
            "column densities and contacts was estimated by simulating a strip of the field, and scaled to the imaged "
            "area. Gains and standard deviations are means over the posteriors that a Gaussian likelihood with that "
            "information gives, within each model. Errors are Monte Carlo standard errors from "
            f"{forecasts.sizes['group']} independent groups of true values. The forecast assumes that the model is "
            "right, that every cell is seen and that wells share their parameters."
        )

    def to_dict(self) -> dict[str, Any]:
        """The designs, best first, and the cheapest that reaches the targets if any were set."""
        details = self.details
        on_target = {"target_sd": details["target_sd"], "cheapest": self.cheapest} if details["target_sd"] else {}
        return {"designs": self.designs, **on_target} | {
            name: details[name] for name in ("spacing", "seed", "warnings")
        }

    def _on_target(self, designs: list[dict[str, Any]]) -> list[str]:
        if not (targets := self.details["target_sd"]):
            return []
        if cheapest := self.cheapest:
            return [
                f"The cheapest design that reaches {_listed(targets)} is {_described(cheapest)}. It images "
                f"{cheapest['imaged_area']:,.1f} mm² in all, for {_listed(expected_widths(cheapest))}."
            ]
        nearest = min(designs, key=lambda design: design["sd_over_target"])
        needed = math.ceil(nearest["replicates"] * nearest["sd_over_target"] ** 2)
        return [
            f"No design reaches {_listed(targets)}. The nearest is {_described(nearest)}, which is "
            f"{nearest['sd_over_target']:.2g} times too wide. Try {needed:,} or more such wells."
        ]


def expected_widths(design: dict[str, Any]) -> dict[str, float]:
    """A design's expected standard deviations, with an adhesion for each model if there are two."""
    if "adhesion" in design["expected_sd"]:
        return design["expected_sd"]
    adhesions = {f"adhesion_{model}": each["expected_sd"]["adhesion"] for model, each in design["models"].items()}
    return design["expected_sd"] | adhesions


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))


def _hours(design: dict[str, Any]) -> str:
    times = [f"{time:g}" for time in design["times"]]
    return "/".join(times if len(times) <= 6 else [*times[:2], f"({len(times) - 3} more)", times[-1]]) + " h"


def _parts(design: dict[str, Any]) -> list[str]:
    return [
        f"{design['columns']} × {design['rows']} sites",
        f"{design['replicates']:,} well{'s' * (design['replicates'] > 1)}",
        _hours(design),
        f"density {design['density']:g}",
        ("one front", "two fronts")[design["sides"] - 1],
    ]


def _described(design: dict[str, Any]) -> str:
    size, wells, hours, density, sides = _parts(design)
    across, along = design["field"]
    field = f"{across:,.0f} µm across the wound, {along:,.0f} along"
    return f"{wells} of {size} ({field}), with {sides} and {density}, imaged at 0/{hours}"


def _listed(widths: dict[str, float]) -> str:
    shown = {name: np.format_float_positional(sd, 2, fractional=False, trim="-") for name, sd in widths.items()}
    return ", ".join(f"{name.replace('_', ' ')} {sd} {UNITS.get(name, '')}".strip() for name, sd in shown.items())
