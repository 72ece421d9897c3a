"""The comparison as cellmig 0.1.0 offered and saved it: groups and one control."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from ...arrays import LEVELS, Interval
from ...parameters import Parameter
from .comparison import compare, quantities_of, shares_of
from .places import ALL, Unit
from .record import Difference, Replicate, Study, size


def compare_groups(
    draws: Sequence[Mapping[str, ArrayLike]],
    groups: Sequence[str],
    *,
    control: str | None,
    logarithmic: Collection[str] = (),
    unit: str = "unit",
) -> dict[str, Any]:
    """Each group's mean of each quantity, and its difference from the control's. For blocks and doses, see `compare`.

    `draws[i]` maps each quantity to finite posterior draws for unit i, which belongs to `groups[i]`. Quantities in
    `logarithmic` are positive, and are compared by their geometric means. The answer is ready for JSON:

    - ``groups[group]``: ``units``, and ``q05``, ``median``, ``q95`` under each quantity.
    - ``differences[group][quantity]``: ``q05``, ``median``, ``q95`` of group minus control, ``probability_greater``,
      ``differs`` and, if logarithmic, ``ratio``. Empty without a control.
    - ``warnings``: the groups that have too few units, whose limits are NaN.
    """
    units = [Unit(str(index), *pair) for index, pair in enumerate(zip(draws, groups, strict=True))]
    quantities = [Parameter(name, name, logarithmic=name in logarithmic) for name in draws[0]]
    study = compare(units, quantities, control=control, noun=unit)
    given = {str(group): group for group in groups}
    return {
        "groups": {given[name]: {"units": size(study, name), **means} for name, means in study["groups"].items()},
        "differences": {given[name]: found for name, found in study["differences"].items()},
        "warnings": study["warnings"],
    }


def from_format_1(
    saved: Mapping[str, Any],
    units: Iterable[tuple[str, str | None, Mapping[str, Mapping[str, float | None]]]],
    quantities: Iterable[Parameter],
    *,
    control: str | None,
    noun: str,
    rescaled: Mapping[str, str] | None = None,
) -> Study:
    """A comparison that 0.1.0 saved, with its numbers and verdicts as they were.

    Args:
        saved: What holds its ``groups`` and ``differences``, if it has any.
        units: Each unit's name, group, and interval of each quantity.
        quantities, control, noun, rescaled: As for `compare`.
    """
    described = quantities_of(quantities, rescaled)
    groups = {
        group: {name: _numbers(found) for name, found in own.items() if name in described}
        for group, own in saved.get("groups", {}).items()
    }
    replicates = []
    for unit, group, intervals in units:
        replicate = Replicate(id=unit, group=ALL if group is None else group, block=None, means={}, variances={})
        for name in filter(intervals.__contains__, described):
            limits = np.array(list(_numbers(intervals[name]).values()))
            low, middle, high = np.log(limits) if described[name]["logarithmic"] else limits
            if np.isfinite(high - low):
                replicate["means"][name] = float(middle)
                replicate["variances"][name] = float((high - low) / 2 / special.ndtri(LEVELS["q95"])) ** 2
        replicates.append(replicate)
    present = set[str]().union(*groups.values(), *(unit["means"] for unit in replicates))
    described = {name: each for name, each in described.items() if name in present}
    differences = {
        group: {name: _difference(found, str(control)) for name, found in own.items() if name in described}
        for group, own in saved.get("differences", {}).items()
    }
    return Study(
        noun=noun,
        dose_unit="",
        quantities=described,
        shares=shares_of(described, None),
        units=replicates,
        controls=dict.fromkeys(differences, str(control)),
        series={},
        groups=groups,
        differences=differences,
        dose_response={},
        warnings=[],
    )


def _numbers(found: Mapping[str, float | None]) -> Interval:
    return {level: math.nan if (value := found[level]) is None else value for level in LEVELS}


def _difference(saved: Mapping[str, Any], control: str) -> Difference:
    greater = math.nan if saved["probability_greater"] is None else saved["probability_greater"]
    added = {"probability_greater": greater, "p_value": 1 - abs(2 * greater - 1), "detectable": math.nan}
    ratio = {"ratio": _numbers(saved["ratio"])} if "ratio" in saved else {}
    return cast(Difference, {**saved, **_numbers(saved), **ratio, **added, "control": control})
