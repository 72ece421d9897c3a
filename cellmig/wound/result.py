"""The result of a wound fit."""

from functools import cached_property
from typing import Any

import pandas as pd

from ..arrays import LEVELS, Interval
from ..inference import study
from ..result import Result
from . import wording
from .record import DIFFUSIVITY, WoundDetails, quantities, reference


class WoundFit(Result[WoundDetails]):
    """What `fit_wounds` found.

    `tree` has the groups `posterior` (each well's rate, half time and lag) and `observed_data` (the `readings`).
    """

    kind = "wound fit"
    title = "Wound closure"

    @cached_property
    def readings(self) -> pd.DataFrame:
        """The readings of the fitted wells, with which of them were `fitted` and which were `wild`."""
        return self.tree["observed_data"].to_dataset().to_dataframe().reset_index(drop=True)

    def wells(self) -> pd.DataFrame:
        """A row for each fitted well: its group, its first size, and the median of each quantity."""
        rows = [
            {key: value for key, value in well.items() if key in ("id", "group", "block", "start")}
            | {name: found["median"] for name, found in well["quantities"].items()}
            for well in self.details["wells"]
            if "quantities" in well
        ]
        return pd.DataFrame(rows).set_index("id").rename_axis("well")

    def parameters(self) -> dict[str, Interval]:
        """The typical well of the only group, or of the only control. Otherwise empty: groups are never pooled."""
        details = self.details
        if (group := reference(details["study"])) is None:
            return {}
        found = details["study"]["groups"][group]
        units = [unit["id"] for unit in details["study"]["units"] if unit["group"] == group]
        if len(units) == 1:
            found = next((well["quantities"] for well in details["wells"] if well["id"] == units[0]), found)
        return found | ({DIFFUSIVITY.name: details["diffusivity"][group]} if details["diffusivity"] else {})

    def effects(self) -> pd.DataFrame:
        """A row of text for each group: its mean, its effects and their verdicts."""
        return study.effect_table(self.details["study"])

    def summary(self) -> pd.DataFrame:
        """The groups' means and effects, then each well's numbers."""
        details = self.details
        units = {each.name: each.unit for each in quantities(details["measure"])}
        rows: list[dict[str, object]] = [dict(row) for row in study.rows(details["study"])]
        for group, found in details["diffusivity"].items():
            rows.append(
                {"kind": "mean", "group": group, "quantity": DIFFUSIVITY.name, "unit": DIFFUSIVITY.unit, **found}
            )
        for well in details["wells"]:
            place = {"kind": "well", "group": well.get("group", "all"), "well": well["id"]}
            for name, found in well.get("quantities", {}).items():
                rows.append({**place, "quantity": name, "unit": units[name], **found})
        columns = ["kind", "group", "control", "well", "quantity", "unit", "median", "q05", "q95", "verdict"]
        table = pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(LEVELS, float))
        table = table.fillna(dict.fromkeys(["control", "well", "verdict"], ""))
        return table if details["study"]["differences"] else table.drop(columns=["control", "verdict"])

    def quoted(self) -> pd.DataFrame:
        """The groups' effects and means or, for a single group, its means."""
        table, found = self.summary().drop(columns="well"), self.details["study"]
        return table.iloc[study.quoted_rows(found)] if len(found["groups"]) > 1 else table[table["kind"] == "mean"]

    def verdict(self) -> list[str]:
        """The answer, in plain sentences."""
        return wording.verdict(self.details, self.parameters())

    def methods(self) -> str:
        """A paragraph for a methods section."""
        return wording.methods(self.details)

    def to_dict(self) -> dict[str, Any]:
        """What ``cellmig wound fit --json`` prints."""
        details = self.details
        compared = {"groups": {}, "differences": {}, **study.json_keys(details["study"])}
        for group in filter(details["diffusivity"].__contains__, compared["groups"]):
            compared["groups"][group][DIFFUSIVITY.name] = details["diffusivity"][group]
        kept = ("measure", "control", "proliferation", "ridges", "identical", "seed", "notes", "warnings")
        plain = {key: value for key, value in details.items() if key in kept}
        return {"wells": details["wells"], "parameters": self.parameters(), **compared, **plain}
