"""The result of a scratch fit: its arrays, and its answer as a table and as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from ...arrays import LEVELS, Array, Interval
from ...inference import study
from ...result import Result, Trust
from ..assay import Assay, Well
from ..runs import Runs
from . import wording
from .details import ScratchDetails, details_of_format_1, intervals
from .model import MECHANISMS
from .problem import Draws

_COLUMNS = ["fit", "quantity", "unit", "median", "q05", "q95"]
_IN_JSON = (
    *("held_out", "wells", "mechanisms", "edges", "edge_probabilities", "fit_check", "simulations", "spacing"),
    *("across", "collided", "coverage", "error_free", "seed", "notes", "warnings"),
)
_Row = tuple[str, str, str, float, float, float]


def arrays_of(
    averaged: Draws, by_rule: Mapping[str, Draws], runs: Runs, bands: Sequence[Array]
) -> dict[str, xr.Dataset]:
    """The groups of a `ScratchFit`, from the main group's draws and every well's frames and predicted `bands`."""
    groups = {}
    for name, draws in ({"posterior": averaged} | {f"posterior_{rule}": own for rule, own in by_rule.items()}).items():
        variables = {quantity: (("chain", "draw"), values[None]) for quantity, values in draws.items()}
        groups[name] = xr.Dataset(variables, {"chain": [0], "draw": np.arange(len(draws["motility"]))})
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
        {"well": names, "level": list(LEVELS)},
    )
    return groups


def _padded(arrays: Sequence[NDArray[Any]], filler: float) -> NDArray[Any]:
    shape = np.max([each.shape for each in arrays], axis=0)
    return np.array([np.pad(each, [(0, gap) for gap in shape - each.shape], constant_values=filler) for each in arrays])


class ScratchFit(Result[ScratchDetails]):
    """What `fit_scratch` found.

    `draws` and `parameters` are of the typical well of the main group: the control, or else the first. Every group's
    answer is in the `summary`, and in ``details["fits"]``.

    `tree` has the groups `posterior` (averaged over the models), one such as `posterior_A` for each model,
    `observed_data` (each well's times, density profiles, and first and last lattice) and `predicted` (bands of the
    density).
    """

    kind = "scratch fit"
    title = "Scratch assay"

    @classmethod
    def from_format_1(cls, tree: xr.DataTree) -> Self:
        saved = cls(tree)
        draws = {str(name): values.to_numpy() for name, values in saved.draws().items()}
        details = details_of_format_1(json.loads(tree.attrs["details"]), draws, tree["predicted"].sizes["well"])
        tree.attrs["details"] = json.dumps(details)
        return cls(tree)

    def draws(self, model: str | None = None) -> pd.DataFrame:
        """Posterior draws under one model, or averaged over the models."""
        group = self.tree["posterior" if model is None else f"posterior_{model}"]
        return pd.DataFrame({name: values.values[0] for name, values in group.data_vars.items()})

    def parameters(self, model: str | None = None) -> dict[str, Interval]:
        """The median and 90% interval of each parameter. Averaged over two models, there is no `adhesion`."""
        return intervals({str(name): values.to_numpy() for name, values in self.draws(model).items()})

    def assay(self) -> Assay:
        """The main group's wells as they were fitted, each with its first frame and its times."""
        details, observed = self.details, self.tree["observed_data"].dataset
        others = {well["id"] for well in details["wells"] if details["main"] not in (well["group"], study.ALL)}
        wells = []
        for name, lattices, times in zip(
            *(observed[each].values for each in ("well", "occupied", "time")), strict=True
        ):
            first = lattices[0]
            if name not in others:
                start = first[first[:, 0] >= 0][:, first[0] >= 0]  # wells of other sizes are padded with −1
                wells.append(Well(str(name), start.astype(float), tuple(times[np.isfinite(times)].tolist())))
        return Assay(tuple(wells), details["spacing"], details["edges"], details["floor"])

    def to_dict(self) -> dict[str, Any]:
        details = self.details
        main, plain = details["fits"][details["main"]], dict(details)
        models = {
            name: {"probability": probability, "parameters": self.parameters(name)}
            for name, probability in details["model_probabilities"].items()
        }
        return (
            {"parameters": main["parameters"], "models": models, "derived": main["derived"], "spread": main["spread"]}
            | {"discrepancy": main["discrepancy"], "effects": main["effects"], "adheres": main["adheres"]}
            | {key: plain[key] for key in _IN_JSON}
            | {key: plain[key] for key in ("spacings", "control") if plain[key]}
            | ({"main_group": details["main"], "fits": details["fits"]} if details["main"] != study.ALL else {})
            | study.json_keys(details["study"])
        )

    def summary(self) -> pd.DataFrame:
        table = pd.DataFrame([*self._answers(), *self._particulars()], columns=_COLUMNS)
        if self.details["study"]["differences"]:
            judged = {(_whose(row), row["quantity"]): row["verdict"] for row in study.rows(self.details["study"])}
            table["verdict"] = [judged.get(key, "") for key in zip(table["fit"], table["quantity"], strict=True)]
        return table.astype(dict.fromkeys(LEVELS, float))

    def quoted(self) -> pd.DataFrame:
        details, table = self.details, self.summary()
        answers = table.head(len(list(self._answers())))
        if len(details["study"]["groups"]) > 1:
            rows, keys = study.rows(details["study"]), list(zip(answers["fit"], answers["quantity"], strict=True))
            wanted = [(_whose(rows[place]), rows[place]["quantity"]) for place in study.quoted_rows(details["study"])]
            return answers.iloc[[keys.index(each) for each in wanted if each in keys]]
        adhesion = ["contact_factor"] if details["fits"][details["main"]]["adheres"] else []
        return answers[answers["quantity"].isin(["diffusivity", *adhesion, "proliferation", "doubling_time"])]

    def finding(self) -> list[str]:
        return wording.headline(self.details)[:3]

    def trust(self) -> Trust:
        return wording.trust(self.details)

    def verdict(self) -> list[str]:
        return wording.verdict(self.details, {name: self.parameters(name) for name in self.details["priors"]})

    def methods(self) -> str:
        return wording.methods(self.details)

    def _answers(self) -> Iterator[_Row]:
        """Each group's numbers, and their comparison."""
        details = self.details
        means = details["study"]["groups"] if len(details["study"]["groups"]) > 1 else {}
        for group, fit in details["fits"].items():
            # In a result of 0.1.0, a group's mean and its fit are two estimates.
            alike = means.get(group, {}).items() <= fit["parameters"].items()
            name = f"group {group}" if group in means and alike else f"model {' or '.join(details['priors'])}"
            yield from self._rows(name, fit["parameters"] | fit["derived"])
            means = {each: own for each, own in means.items() if each != group or not alike}
        for group, own in means.items():
            yield from self._rows(f"group {group}", own)
        for row in study.rows(details["study"]):
            if row["kind"] != "mean":
                yield _whose(row), row["quantity"], row["unit"], row["median"], row["q05"], row["q95"]

    def _particulars(self) -> Iterator[_Row]:
        details = self.details
        named = len(details["fits"]) > 1
        of_main = f", group {details['main']}" if named else ""
        for rule in details["priors"] if len(details["priors"]) > 1 else ():
            yield from self._rows(f"model {rule}{of_main}", self.parameters(rule))
        for other in details["spacings"]:
            yield from self._rows(f"spacing {other['spacing']:g} µm{of_main}", other["parameters"])
        for group, fit in details["fits"].items():
            of_group = f", group {group}" if named else ""
            for name, found in fit["spread"].items():
                if name != "motility":
                    yield _row(f"spread between wells{of_group}", name, "sd of logarithm", found)
            for each in MECHANISMS:
                if details["mechanisms"].get(each.name):
                    yield _row(f"mechanisms{of_group}", each.name, each.unit, fit["effects"][each.name])
        for well in details["wells"] if len(details["wells"]) > 1 else ():
            rates = {
                name: found for name, found in well["parameters"].items() if name in ("diffusivity", "proliferation")
            }
            yield from self._rows(f"well {well['id']}", rates)

    def _rows(self, whose: str, found: Mapping[str, Interval]) -> Iterator[_Row]:
        for name, quantity in self.details["quantities"].items():
            if name in found:
                yield _row(whose, name, quantity["unit"], found[name])


def _whose(row: study.Row) -> str:
    group, control = row["group"], row["control"]
    return {
        "mean": f"group {group}",
        "difference": f"group {group} minus {control}",
        "ratio": f"group {group} over {control}",
        "ec50": f"EC50 of {group}",
    }[row["kind"]]


def _row(whose: str, quantity: str, unit: str, found: Interval) -> _Row:
    return whose, quantity, unit, found["median"], found["q05"], found["q95"]
