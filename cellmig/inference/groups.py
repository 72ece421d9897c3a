"""Treated against control, from the posterior draws of each unit (a well, a spheroid).

Units of one group differ by more than each one's posterior width, so the unit is the replicate, and draws are never
pooled. Unit estimates are taken as normal about their group's mean. With a flat prior on the means and on the log of
a shared variance, the posterior of a difference is Student's t. Two floors keep that safe with few units: a group's
variance is never taken below what its own units show, nor below their posterior variance.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from ..arrays import LEVELS, Array
from ..errors import InputError

FALSE_ALARM_RATE = 0.05  # of `differs`, over all the quantities of one group together


def check_control(control: str, groups: Iterable[object] | None) -> None:
    """Refuse, before any work, a control that cannot be compared. `groups` is None if the table has no such column."""
    if groups is None:
        raise InputError(f"To compare with the control {control!r}, the table needs a column named group.")
    names = list(dict.fromkeys(map(str, groups)))
    if control not in names:
        raise InputError(f"No group is called {control!r}. The groups are: {', '.join(names[:20])}.")
    if len(names) == 1:
        raise InputError(f"{control!r} is the only group, so there is nothing to compare with it.")


def compare_groups(
    draws: Sequence[Mapping[str, ArrayLike]],
    groups: Sequence[str],
    *,
    control: str | None,
    logarithmic: Collection[str] = (),
    unit: str = "unit",
) -> dict[str, Any]:
    """Each group's mean of each quantity, and its difference from the control's.

    `draws[i]` maps each quantity to finite posterior draws for unit i, which belongs to `groups[i]`. Quantities in
    `logarithmic` are positive, and are compared by their geometric means. The answer is ready for JSON:

    - ``groups[group]``: ``units``, and ``q05``, ``median``, ``q95`` under each quantity.
    - ``differences[group][quantity]``: ``q05``, ``median``, ``q95`` of group minus control, ``probability_greater``,
      ``differs`` and, if logarithmic, ``ratio``. Empty without a control.
    - ``warnings``: the groups that have too few units, whose limits are NaN.
    """
    members = {group: [d for d, g in zip(draws, groups, strict=True) if g == group] for group in dict.fromkeys(groups)}
    quantities = list(draws[0])
    moments = {
        group: {name: _moments([each[name] for each in units], name in logarithmic) for name in quantities}
        for group, units in members.items()
    }
    means = {
        group: {"units": len(members[group])} | {name: _mean(own[name], name in logarithmic) for name in quantities}
        for group, own in moments.items()
    }
    if control is None:
        return {"groups": means, "differences": {}, "warnings": []}
    if control not in members:
        return {"groups": means, "differences": {}, "warnings": [f"No {unit} of the control {control} was fitted."]}
    rate = FALSE_ALARM_RATE / len(quantities)
    differences = {
        group: {name: _difference(own[name], moments[control][name], name in logarithmic, rate) for name in quantities}
        for group, own in moments.items()
        if group != control
    }
    warnings = [
        f"Group {group} has one {unit}, so a treatment's effect cannot be told from the variation between {unit}s."
        for group, units in members.items()
        if len(units) == 1
    ]
    return {"groups": means, "differences": differences, "warnings": warnings}


def describe_differences(
    differences: Mapping[str, Any], control: str, labels: Mapping[str, tuple[str, str]]
) -> list[str]:
    """A paragraph for each group of `compare_groups`' differences. `labels` has the quantities' names and units."""
    paragraphs = []
    for group, quantities in differences.items():
        clear, hinted, unclear = list[str](), list[str](), list[str]()
        for name in filter(labels.__contains__, quantities):
            (label, unit), found = labels[name], quantities[name]
            low, middle, high = (found.get("ratio", found)[level] for level in LEVELS)
            if low is None or np.isnan(low):
                continue
            size = f"is {middle:.3g} times the control's" if "ratio" in found else f"changes by {middle:+.3g} {unit}"
            kind = clear if found["differs"] else hinted if found["q05"] * found["q95"] > 0 else unclear
            kind.append(f"Its {label} {size.strip()} (90% interval {low:.3g} to {high:.3g})")
        if clear:
            lead = f"clearly differs from group {control}"
        elif hinted or unclear:
            lead = f"shows no clear difference from group {control}"
        else:
            lead = f"cannot be compared with group {control}: there are too few replicates"
        judged = (clear, "a clear difference"), (hinted, "a hint of a difference"), (unclear, "which may be chance")
        figures = [f"{text}, {judgement}." for kind, judgement in judged for text in kind]
        paragraphs.append(" ".join([f"Group {group} {lead}.", *figures]))
    return paragraphs


def _moments(units: list[ArrayLike], logarithmic: bool) -> Array:
    """Each unit's posterior mean and variance, shape (2, units)."""
    values = [np.log(each) if logarithmic else np.asarray(each, float) for each in units]
    return np.array([[each.mean() for each in values], [each.var() for each in values]])


def _scatter(moments: Array) -> float:
    return float(moments[0].var(ddof=1)) if moments.shape[1] > 1 else np.nan


def _variance_of_mean(moments: Array, shared: float = 0.0) -> float:
    return float(np.max([_scatter(moments), moments[1].mean(), shared, 1e-300])) / moments.shape[1]


def _quantiles(centre: float, variance: float, freedom: int) -> Array:
    reach = np.sqrt(variance) * stats.t.ppf(LEVELS["q95"], freedom)
    return np.array([centre - reach, centre, centre + reach])


def _named(quantiles: Array) -> dict[str, float]:
    return dict(zip(LEVELS, quantiles.tolist(), strict=True))


def _mean(moments: Array, logarithmic: bool) -> dict[str, float]:
    quantiles = _quantiles(moments[0].mean(), _variance_of_mean(moments), moments.shape[1] - 1)
    return _named(np.exp(quantiles) if logarithmic else quantiles)


def _difference(treated: Array, control: Array, logarithmic: bool, rate: float) -> dict[str, Any]:
    both = (treated, control)
    freedom = treated.shape[1] + control.shape[1] - 2
    shared = sum((each.shape[1] - 1) * _scatter(each) for each in both) / max(freedom, 1)
    variance = sum(_variance_of_mean(each, shared) for each in both)
    centre = treated[0].mean() - control[0].mean()
    greater = float(stats.t.cdf(centre / np.sqrt(variance), freedom))
    findings = {"probability_greater": greater, "differs": bool(abs(greater - 0.5) > 0.5 - rate / 2)}
    quantiles = _quantiles(centre, variance, freedom)
    if not logarithmic:
        return _named(quantiles) | findings
    return _named(np.exp(control[0].mean()) * np.expm1(quantiles)) | findings | {"ratio": _named(np.exp(quantiles))}
