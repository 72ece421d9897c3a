"""How many wells or spheroids the next experiment needs, from any fit."""

import math
from bisect import bisect_left
from functools import partial
from typing import Any, cast

import numpy as np
import pandas as pd
import xarray as xr

from .errors import InputError
from .formatting import counted, number
from .inference.study import Study
from .inference.study.effects import ENOUGH_BLOCKS
from .inference.study.power import Pilot
from .result import Details, Result

MOST_REPLICATES = 10_000
_SMALL_PILOT = 8  # degrees of freedom
_ONE_BLOCK = (
    f"The plan is for one block. It takes a pilot with a control in {ENOUGH_BLOCKS} blocks or more to show how much an "
    "effect varies from day to day."
)


class PowerDetails(Details):
    """`blocks` is None unless they are the replicates. `units_if_exact` takes the pilot's scatter at its face value."""

    noun: str
    quantity: str
    label: str
    ratio: float
    treatments: int
    target: float
    units_per_group: int
    units_if_exact: int
    blocks: int | None
    power: float
    scatter: float
    freedom: float


class PowerPlan(Result[PowerDetails]):
    """What `plan_power` found. `tree` has the group `curve`: the power at each number of units in a group."""

    kind = "power plan"
    title = "How large the next experiment must be"

    def summary(self) -> pd.DataFrame:
        """The power curve."""
        return self.tree["curve"].to_dataset().to_dataframe().reset_index()

    def quoted(self) -> pd.DataFrame:
        """The sizes near the one advised."""
        curve = self.summary()
        place = int(np.searchsorted(curve["units_per_group"], self.details["units_per_group"]))
        return curve.iloc[max(0, place - 3) : place + 4]

    def verdict(self) -> list[str]:
        """The answer, in plain sentences."""
        details = self.details
        units, blocks, ratio = details["units_per_group"], details["blocks"], details["ratio"]
        size = f"{counted(units, details['noun'])} in each group"
        if blocks:
            size += f": {units // blocks} in each of {blocks} separate blocks (days or plates)"
        against = "one treatment" if details["treatments"] == 1 else f"{details['treatments']} treatments"
        return [
            f"To see the {details['label']} change to {number(ratio)} times the control's, use {size}.",
            f"The change would then be clear in {details['power']:.0%} of experiments with {against} and a control.",
        ]

    def methods(self) -> str:
        """A paragraph for a methods section."""
        details = self.details
        return (
            f"Power was computed for a two-sided {'paired ' if details['blocks'] else ''}t-test, corrected for "
            "multiple tests as the fit's own comparison is. It was averaged over the uncertainty of the pilot's "
            f"standard deviation, which was {number(details['scatter'])} on the compared scale, with "
            f"{details['freedom']:g} degrees of freedom."
        )

    def to_dict(self) -> dict[str, Any]:
        """What ``cellmig power --json`` prints."""
        plain = {key: value for key, value in self.details.items() if key not in ("versions", "label", "seed")}
        return plain | {"curve": self.summary().to_dict("records")}


def plan_power(fit: Result, quantity: str, ratio: float, *, power: float = 0.8, treatments: int = 1) -> PowerPlan:
    """The fewest units in each group with which a change would usually be called clear.

    Args:
        fit: A fit of wounds, scratch wells or spheroids. Its units show how much replicates scatter.
        quantity: One that the fit compares, such as ``"speed"`` or ``"diffusivity"``.
        ratio: The treated group's value over the control's: 0.5 is a halving.
        power: The chance of seeing it.
        treatments: How many groups will be compared with the control.
    """
    study = cast(Study | None, fit.details.get("study"))
    if not study or not study["units"]:
        raise InputError(f"This {fit.kind} has no estimates for single wells or spheroids, which power needs.")
    if quantity not in study["quantities"]:
        raise InputError(f"This fit does not compare {quantity!r}. Choose from: {', '.join(study['quantities'])}.")
    described = study["quantities"][quantity]
    if not math.isfinite(ratio) or ratio == 1 or (described["logarithmic"] and ratio <= 0):
        raise InputError(f"A change is the treated value over the control's, as in 0.5 or 1.3. It cannot be {ratio:g}.")
    if not 0.1 <= power <= 0.999:
        raise InputError(f"The power is a probability from 0.1 to 0.999, such as 0.8, not {power:g}.")
    if not 1 <= treatments <= 1000:
        raise InputError(f"The number of treatments must be from 1 to 1,000, not {treatments}.")
    pilot = Pilot.of(study, quantity)
    change = math.log(ratio) if described["logarithmic"] else (ratio - 1) * pilot.level
    chance = partial(pilot.power, change, treatments=treatments)
    sizes, each = range(ENOUGH_BLOCKS if pilot.per_block else 2, MOST_REPLICATES + 1), pilot.per_block or 1
    needed, if_exact = (
        sizes[0] + bisect_left(sizes, power, key=partial(chance, exact=exact)) for exact in (False, True)
    )
    if needed > MOST_REPLICATES:
        raise InputError(f"Not even {MOST_REPLICATES:,} replicates would show so small a change. Choose a larger one.")
    shown = np.union1d(np.linspace(sizes[0], max(2 * needed, 8), 24).round().astype(int), needed)
    columns = {"blocks": shown} if pilot.per_block else {}
    columns["power"] = np.array([chance(int(count)) for count in shown])
    curve = xr.Dataset(
        {name: ("units_per_group", values) for name, values in columns.items()}, {"units_per_group": each * shown}
    )
    small = (
        f"The pilot is small, so its scatter is in doubt, and the plan allows for that. Were the scatter exactly as "
        f"seen, {counted(if_exact * each, study['noun'])} would do."
    )
    details = PowerDetails(
        seed=fit.details["seed"],
        warnings=[small] if pilot.freedom < _SMALL_PILOT and if_exact < needed else [],
        notes=[] if pilot.per_block else [_ONE_BLOCK],
        noun=study["noun"],
        quantity=quantity,
        label=described["label"],
        ratio=ratio,
        treatments=treatments,
        target=power,
        units_per_group=needed * each,
        units_if_exact=if_exact * each,
        blocks=needed if pilot.per_block else None,
        power=chance(needed),
        scatter=max(pilot.scatter, pilot.floor),
        freedom=pilot.freedom,
    )
    return PowerPlan.build({"curve": curve}, details)
