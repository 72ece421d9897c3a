"""What a comparison finds, as plain values that can be saved. A number that cannot be had is NaN."""

from typing import Any, Literal, NotRequired, TypedDict

from ...arrays import Interval


class Quantity(TypedDict):
    """A compared quantity. `rescales` names another, if this one is that in other units."""

    label: str
    unit: str
    logarithmic: bool
    rescales: str | None


class Replicate(TypedDict):
    """An independent unit, with the posterior mean and variance of each quantity, or of its logarithm."""

    id: str
    group: str
    block: str | None
    means: dict[str, float]
    variances: dict[str, float]


class Difference(TypedDict):
    """A group minus its control.

    `p_value` is two-sided, for this comparison alone. `differs` allows for all the comparisons that were made.
    `detectable` is the change that would have been clear four times in five: a factor above 1 if there is a `ratio`.
    """

    q05: float
    median: float
    q95: float
    ratio: NotRequired[Interval]
    probability_greater: float
    p_value: float
    differs: bool
    detectable: float
    control: str


class Curve(TypedDict):
    """The Hill curve and its 90% band at some doses, in the quantity's own unit."""

    dose: list[float]
    q05: list[float]
    median: list[float]
    q95: list[float]


class DoseResponse(TypedDict):
    """Whether a quantity has a `trend` with dose, and the dose that has half the full effect, if doses bracket it."""

    trend: bool
    rises: bool
    p_value: float
    ec50: Interval | None
    hill_slope: Interval | None
    curve: Curve | None


class Study(TypedDict):
    """A comparison. `groups` and `differences` are by group and quantity, `dose_response` by series and quantity.

    `series` gives the dose of each of a series' groups. `shares` splits the rate of false alarms between quantities.
    """

    noun: str
    dose_unit: str
    quantities: dict[str, Quantity]
    shares: dict[str, float]
    units: list[Replicate]
    controls: dict[str, str]
    series: dict[str, dict[str, float]]
    groups: dict[str, dict[str, Interval]]
    differences: dict[str, dict[str, Difference]]
    dose_response: dict[str, dict[str, DoseResponse]]
    warnings: list[str]


class Row(TypedDict):
    """A line of a summary. For an EC50, `group` is the series. `control` and `verdict` are empty but for effects."""

    kind: Literal["mean", "difference", "ratio", "ec50"]
    group: str
    control: str
    quantity: str
    unit: str
    median: float
    q05: float
    q95: float
    verdict: str


def size(study: Study, group: str) -> int:
    """How many independent units a group has."""
    return sum(unit["group"] == group for unit in study["units"])


def shown(study: Study) -> list[str]:
    """The quantities to speak of: those that do not repeat another."""
    return [name for name, quantity in study["quantities"].items() if not quantity["rescales"]]


def json_keys(study: Study) -> dict[str, Any]:
    """`groups` if there are any, `differences` if there is a control, and `dose_response` if there are doses."""
    groups = {group: {"units": size(study, group), **means} for group, means in study["groups"].items()}
    keys = {
        "groups": {} if list(groups) == ["all"] else groups,
        "differences": study["differences"],
        "dose_response": study["dose_response"],
    }
    return {key: value for key, value in keys.items() if value}


def judgement(found: Difference) -> str:
    """A difference in a word or two."""
    if found["differs"]:
        return "higher" if found["median"] > 0 else "lower"
    return "not clear" if found["q05"] <= found["q95"] else "not replicated"


def rows(study: Study) -> list[Row]:
    """The groups' means, their differences and ratios, and any EC50s."""
    units = {name: quantity["unit"] for name, quantity in study["quantities"].items()}
    lines = []
    for group, means in study["groups"].items():
        lines += [_row("mean", group, name, units[name], found) for name, found in means.items()]
    for group, differences in study["differences"].items():
        for name, found in differences.items():
            change = {"median": found["median"], "q05": found["q05"], "q95": found["q95"]}
            lines.append(_row("difference", group, name, units[name], change, found))
            if "ratio" in found:
                lines.append(_row("ratio", group, name, "", found["ratio"], found))
    unit = study["dose_unit"]
    for series, responses in study["dose_response"].items():
        lines += [_row("ec50", series, name, unit, each["ec50"]) for name, each in responses.items() if each["ec50"]]
    return lines


def quoted_rows(study: Study) -> list[int]:
    """The places in `rows` of those to quote. Every group has one, however many groups there are.

    They are any EC50s, then the effects, as ratios where possible, then means. With one or two treatments, every
    clear effect is there. With more, only those on the quantity that changes in the most groups.
    Doses keep their order, and otherwise clear effects come first.
    """
    names, effects = shown(study), study["differences"]
    clear = {name: sum(own[name]["differs"] for own in effects.values() if name in own) for name in names}
    few = len(effects) <= 2
    lead = names[0] if few else max(names, key=clear.__getitem__)
    wanted = [("ec50", series, name) for series in study["dose_response"] for name in dict.fromkeys([names[0], lead])]
    unclear = [group for group, own in effects.items() if lead not in own or not own[lead]["differs"]]
    for group in effects if study["dose_response"] else sorted(effects, key=unclear.__contains__):
        own = effects[group]
        spoken = [name for name in names if name in own and (name == lead or (few and own[name]["differs"]))]
        wanted += [("ratio" if "ratio" in own[name] else "difference", group, name) for name in spoken]
    wanted += [("mean", group, lead) for group in study["groups"] if few or lead not in effects.get(group, {})]
    places = {(row["kind"], row["group"], row["quantity"]): place for place, row in enumerate(rows(study))}
    return [places[each] for each in wanted if each in places]


def _row(
    kind: Literal["mean", "difference", "ratio", "ec50"],
    group: str,
    quantity: str,
    unit: str,
    limits: Interval,
    effect: Difference | None = None,
) -> Row:
    return Row(
        kind=kind,
        group=group,
        control=effect["control"] if effect else "",
        quantity=quantity,
        unit=unit,
        median=limits["median"],
        q05=limits["q05"],
        q95=limits["q95"],
        verdict=judgement(effect) if effect else "",
    )
