"""The result of a scratch fit: its arrays, and its answer in words, as a table and as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ..arrays import LEVELS, Array, interval
from ..inference.groups import describe_differences
from ..result import Result
from .caveats import DECISIVE
from .checking import CLOSED
from .runs import Runs

QUANTITIES = {
    "diffusivity": ("diffusivity", "µm²/h"),
    "motility": ("motility", "per hour"),
    "adhesion": ("adhesion α", ""),
    "contact_factor": ("contact factor w(2)", ""),
    "proliferation": ("proliferation", "per hour"),
    "doubling_time": ("doubling time when uncrowded", "h"),
    "closure_time": ("time to close the wound", "h"),
}


def arrays_of(
    draws: Mapping[str | None, Mapping[str, Array]],
    runs: Runs,
    fitted: Sequence[int],
    bands: Sequence[Array],
) -> dict[str, xr.Dataset]:
    """The groups of a `ScratchFit`. `draws[None]` is averaged over models, and `bands` are of the `fitted` wells."""
    groups = {}
    for model, values in draws.items():
        hidden = {"rates", "adhesion"} if model is None and len(draws) > 2 else {"rates"}
        shown = {name: (("chain", "draw"), each[None]) for name, each in values.items() if name not in hidden}
        coordinates = {"chain": [0], "draw": np.arange(len(values["motility"]))}
        groups["posterior" if model is None else f"posterior_{model}"] = xr.Dataset(shown, coordinates)
    names = [well.name for well in runs.assay.wells]
    observed = {
        "time": (("well", "frame"), _padded([np.array(well.times) for well in runs.assay.wells], np.nan)),
        "density": (("well", "frame", "column"), _padded([(each > 0).mean(axis=2) for each in runs.frames], np.nan)),
        "occupied": (
            ("well", "end", "column", "row"),
            _padded([(each[[0, -1]] > 0).astype(np.int8) for each in runs.frames], -1),
        ),
    }
    groups["observed_data"] = xr.Dataset(observed, {"well": names, "end": ["first", "last"]})
    groups["predicted"] = xr.Dataset(
        {"density": (("well", "level", "later_frame", "column"), _padded(bands, np.nan))},
        {"well": [names[index] for index in fitted], "level": list(LEVELS)},
    )
    return groups


def _padded(arrays: Sequence[NDArray[Any]], filler: float) -> NDArray[Any]:
    shape = np.max([each.shape for each in arrays], axis=0)
    return np.array([np.pad(each, [(0, gap) for gap in shape - each.shape], constant_values=filler) for each in arrays])


class ScratchFit(Result):
    """What `fit_scratch` found.

    `tree` has the groups `posterior` (averaged over the models), `posterior_A` and `posterior_B`, `observed_data`
    (each well's times, density profiles, and first and last lattice) and `predicted` (bands of the density).
    """

    kind = "scratch fit"
    title = "Scratch assay: motility, adhesion and proliferation"

    def draws(self, model: str | None = None) -> pd.DataFrame:
        """Posterior draws under one model, or averaged over the models."""
        group = self.tree["posterior" if model is None else f"posterior_{model}"]
        return pd.DataFrame({name: values.values[0] for name, values in group.data_vars.items()})

    def parameters(self, model: str | None = None) -> dict[str, dict[str, float]]:
        """The median and 90% interval of each parameter. Averaged over two models, there is no `adhesion`."""
        return {str(name): interval(values) for name, values in self.draws(model).items()}

    def to_dict(self) -> dict[str, Any]:
        details = self.details
        models = {
            name: {"probability": probability, "parameters": self.parameters(name)}
            for name, probability in details["model_probabilities"].items()
        }
        plain = ("edges", "edge_probabilities", "fit_check", "simulations", "spacing", "across", "collided", "coverage")
        return (
            {"parameters": self.parameters(), "models": models, "derived": self._derived()}
            | {key: details[key] for key in (*plain, "seed", "notes", "warnings")}
            | {key: details[key] for key in ("spacings", "control") if details[key]}
            | {key: value for key, value in details["comparison"].items() if key != "model"}
        )

    def summary(self) -> pd.DataFrame:
        details = self.details
        models, comparison = list(details["model_probabilities"]), details["comparison"]
        sections = [(f"model {' or '.join(models)}", self.parameters() | self._derived())]
        sections += [(f"model {name}", self.parameters(name)) for name in models if len(models) > 1]
        sections += [(f"spacing {each['spacing']:g} µm", each["parameters"]) for each in details["spacings"]]
        sections += [(f"group {name}", found) for name, found in comparison.get("groups", {}).items()]
        for name, found in comparison.get("differences", {}).items():
            sections.append((f"group {name} minus {details['control']}", found))
        rows = [
            {"fit": section, "quantity": name, "unit": unit}
            | {level: found[name][level] for level in ("median", "q05", "q95")}
            for section, found in sections
            for name, (_, unit) in QUANTITIES.items()
            if name in found
        ]
        return pd.DataFrame(rows).astype(dict.fromkeys(LEVELS, float))

    def verdict(self) -> list[str]:
        details, found = self.details, self.parameters() | self._derived()
        comparison, check = details["comparison"], details["fit_check"]
        # Motility is diffusivity in other units, so its ratios would only repeat those.
        labels = {name: label for name, label in QUANTITIES.items() if name != "motility"}
        lines = describe_differences(comparison.get("differences", {}), details["control"], labels)
        cells = f"The cells of group {details['control']}" if details["control"] else "The cells"
        lines.append(
            f"{cells} spread with a diffusivity of {_quoted(found['diffusivity'], ' µm²/h', '90% interval ')}, which "
            f"on sites {details['spacing']:g} µm apart is a motility of {_quoted(found['motility'], ' per hour')}."
        )
        lines += self._adhesion(found["contact_factor"])
        if "proliferation" in found:
            doubling = found["doubling_time"]
            lines.append(
                f"Proliferation is {_quoted(found['proliferation'], ' per hour')}, so uncrowded cells double in "
                + (f"{_quoted(doubling, ' h')}." if doubling["median"] < 500 else f"over {doubling['q05']:,.0f} h.")
            )
        if "closure_time" in found:
            lines.append(self._closure(found["closure_time"]))
        if len(details["edge_probabilities"]) > 1:
            edges = {"wall": "walls", "reservoir": "a reservoir facing an open edge"}[details["edges"]]
            lines.append(
                f"The edges act as {edges} (probability {details['edge_probabilities'][details['edges']]:.2f})."
            )
        for other in details["spacings"]:
            quoted = (
                f"{label} {_quoted(other['parameters'][name], f' {unit}'.rstrip())}"
                for name, (label, unit) in QUANTITIES.items()
                if name in other["parameters"] and name != "motility"
            )
            lines.append(f"At a spacing of {other['spacing']:g} µm instead: {'; '.join(quoted)}.")
        outcome = "reproduces the data" if check["passed"] else "does not reproduce the data: see the warning"
        return [*lines, f"The model {outcome} (posterior predictive p = {check['p_value']:.2g})."]

    def methods(self) -> str:
        details = self.details
        priors = "; ".join(
            f"model {model}: " + ", ".join(f"{name} ~ {prior}" for name, prior in each.items())
            for model, each in details["priors"].items()
        )
        edges = (
            "walls" if details["edges"] == "wall" else f"a reservoir of density {details['floor']:g} and an open edge"
        )
        summaries = "column densities" if details["counts_only"] else "column densities and contacts"
        text = (
            f"Cells were placed on a square lattice of spacing {details['spacing']:g} µm, at most one to a site, with "
            f"periodic rows and, across the wound, {edges}. In the model of Ross et al. (2017), a cell with n "
            "neighbours hops at rate Pm·w(n), with w = 1 − nα (model A) or (1 − α)ⁿ (model B), and its diffusivity is "
            f"PmΔ²/4. Each well ({self.tree['predicted'].sizes['well']} in all) was simulated from its own first "
            "frame. The posterior came from approximate Bayesian computation in rounds "
            f"({details['simulations']:,} simulated experiments), on summaries learned by regression from {summaries}, "
            "with a regression adjustment, and was checked by a posterior predictive test. The priors, as scipy.stats "
            f"distributions in µm and hours, were: {priors}."
        )
        if comparison := details["comparison"]:
            text += (
                f" To compare groups, each well was also fitted alone (model {comparison['model']}), and wells were "
                "taken as replicates that vary about their group's mean."
            )
        return text

    def _derived(self) -> dict[str, dict[str, float]]:
        draws, closure, derived = self.draws(), self.details["closure"], {}
        if "proliferation" in draws:
            derived["doubling_time"] = interval(np.log(2) / np.maximum(draws["proliferation"], 1e-12))
        if closure:
            derived["closure_time"] = {level: np.inf if value is None else value for level, value in closure.items()}
        return derived

    def _adhesion(self, factor: dict[str, float]) -> list[str]:
        details = self.details
        probabilities = details["model_probabilities"]
        effect = (
            "adhere"
            if factor["q95"] < 1
            else "repel each other"
            if factor["q05"] > 1
            else "show no clear adhesion or repulsion"
        )
        alphas = " and ".join(f"{_quoted(self.parameters(name)['adhesion'])} in model {name}" for name in probabilities)
        lines = [
            f"They {effect}: a cell with two neighbours hops {_quoted(factor, ' times')} as readily as a lone one. "
            f"That is an α of {alphas}, and holds for this spacing only."
        ]
        if len(probabilities) > 1:
            best = max(probabilities, key=probabilities.get)
            odds = f"probability {probabilities[best]:.2f} for {best}"
            if not details["fit_check"]["passed"]:
                choice = f"fit neither model, so they cannot tell A from B, whatever the odds ({odds})"
            elif probabilities[best] < DECISIVE:
                choice = f"cannot tell model A from B ({odds})"
            else:
                choice = f"favour model {best} ({odds})"
            lines.append(f"The data {choice}. The two models' α are different quantities.")
        return lines

    def _closure(self, hours: dict[str, float]) -> str:
        closing = f"close (reach {CLOSED:.0%} of the density behind its fronts)"
        if np.isinf(hours["median"]):
            return f"In the model, the wound is unlikely to {closing} within {self.details['closure_horizon']:.4g} h."
        return f"In the model, the wound takes {_quoted(hours, ' h')} from the first frame to {closing}."


def _quoted(found: Mapping[str, float], unit: str = "", label: str = "") -> str:
    low, middle, high = (
        f"{float(f'{found[level]:.3g}'):,g}" if np.isfinite(found[level]) else "much longer" for level in LEVELS
    )
    return f"{middle}{unit} ({label}{low} to {high})"
