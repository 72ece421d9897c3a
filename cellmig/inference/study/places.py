"""Where each unit stands in an experiment, and which group is whose control."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from ...errors import InputError

ALL = "all"  # the name of the only group, or the only series
MAX_GROUPS = 400  # and blocks
_BETWEEN_WORDS = r"[\s_,;:|+.-]+"
_UNTREATED = re.compile(r"(?i)(?<![a-z0-9])(ut|nt|untreated|control|ctrl|ctl|vehicle|veh|dmso|mock|none)(?![a-z0-9])")


@dataclass(frozen=True)
class Unit:
    """A well, wound or spheroid, and what its own data say.

    Attributes:
        name: Its ID.
        estimates: Posterior draws of each quantity. It is left out of any that it lacks, or whose draws are not finite.
        group: Its treatment or, with doses, its series.
        block: The plate, day or repeated experiment.
        dose: In any unit. 0 is a control.
        well: Units of one group and block that share it are fields of one well, and count once.
        label: What results call its group. By default, `layout`'s rule.
        dose_unit: What sentences and figures call the doses' unit.
    """

    name: str
    estimates: Mapping[str, ArrayLike]
    group: str | None = None
    block: str | None = None
    dose: float | None = None
    well: str | None = None
    label: str | None = None
    dose_unit: str = ""


@dataclass(frozen=True)
class Place:
    """A unit's place in the experiment. `label` is its group as results name it: "KO", "KO 2.5", "2.5" or "all"."""

    label: str
    group: str | None = None
    block: str | None = None
    dose: float | None = None
    well: str | None = None
    dose_unit: str = ""

    def unit(self, name: str, estimates: Mapping[str, ArrayLike]) -> Unit:
        """The unit that stands here, for `compare`."""
        return Unit(name, estimates, self.group, self.block, self.dose, self.well, self.label, self.dose_unit)


class Arrangement(NamedTuple):
    """The control of each group that has one, and the dose of each group in each series."""

    controls: dict[str, str]
    series: dict[str, dict[str, float]]


def layout(table: pd.DataFrame, unit_column: str) -> dict[str, Place]:
    """Each unit's place, by its name as text, from whichever of `group`, `block`, `dose` and `well` the table has."""
    columns = [name for name in ("group", "block", "dose", "well") if name in table and name != unit_column]
    distinct = table[[unit_column, *columns]].drop_duplicates()
    dose_unit = table.attrs.get("units", {}).get("dose", "")
    dose_unit = "" if " and " in dose_unit else dose_unit  # each series has its own
    units: dict[str, Unit] = {}
    for row in distinct.to_dict("records"):
        name = str(row[unit_column])
        group, block, well = (_text(row.get(column)) for column in ("group", "block", "well"))
        unit = Unit(name, {}, group, block, _dose(row.get("dose"), name), well, dose_unit=dose_unit)
        first = units.setdefault(name, unit)
        for column in columns:
            if getattr(first, column) != getattr(unit, column):
                raise InputError(f"{name} is in two {column}s. Give each {unit_column} a name of its own.")
    for column in ("group", "block"):
        lacking = [unit.name for unit in units.values() if getattr(unit, column) is None]
        if 0 < len(lacking) < len(units):
            raise InputError(f"{lacking[0]} has no {column}, though others have. Give it one, or leave it out.")
    places = places_of(list(units.values()))
    for noun, labels in (("groups", {place.label for place in places}), ("blocks", {place.block for place in places})):
        if len(labels) > MAX_GROUPS:
            raise InputError(
                f"{len(labels):,} {noun} are beyond the limit of {MAX_GROUPS}. Fit a few plates at a time."
            )
    return dict(zip(units, places, strict=True))


def places_of(units: Sequence[Unit]) -> list[Place]:
    """The units' places, with their labels."""
    spanning = _spanning(units)

    def label(unit: Unit) -> str:
        if unit.dose is None or unit.group not in spanning:
            return ALL if unit.group is None else str(unit.group)
        return f"{unit.dose:.12g}" if unit.group is None else f"{unit.group} {unit.dose:.12g}"

    return [
        Place(unit.label or label(unit), unit.group, unit.block, unit.dose, unit.well, unit.dose_unit) for unit in units
    ]


def check_control(control: object, places: Mapping[str, Place]) -> str | None:
    """Refuse, before any work, a control that cannot be compared. Returns it as text, spelt as the table has it.

    A control is a group (1, "1" and 1.0 are alike), a dose, or the word that marks the control of each series, such
    as UT in "PC9 UT" and "KO UT".
    """
    if control is None:
        return None
    labels = list(dict.fromkeys(place.label for place in places.values()))
    if all(place.group is None and place.dose is None for place in places.values()):
        raise InputError(f"To compare with the control {control!r}, the table needs a column named group.")
    named = _named(control, list(places.values()))
    if not named:
        raise InputError(f"No group is called {str(control)!r}. The groups are: {', '.join(labels[:20])}.")
    if len(labels) == 1:
        raise InputError(f"{labels[0]!r} is the only group, so there is nothing to compare with it.")
    return _same(control, labels) or str(control)


def arrange(places: Sequence[Place], control: object) -> Arrangement:
    """Sort the groups into series, and give each its control: its own series' if there is one, else the shared one."""
    groups = {place.label: place for place in places}
    doses = {label: place.dose for label, place in groups.items() if place.dose is not None}
    spanning = _spanning(places)
    series: dict[str, dict[str, float]] = defaultdict(dict)
    for label in sorted(doses, key=doses.__getitem__):
        group = groups[label].group
        if group in spanning or not spanning:
            series[str(group) if group is not None and spanning else ALL][label] = doses[label]
    named = [] if control is None else _named(control, places)
    undosed = [label for label, dose in doses.items() if dose == 0 and groups[label].group not in spanning]
    shared = named or undosed
    controls = dict.fromkeys(groups, shared[0]) if len(shared) == 1 else _by_name(groups, shared, control)
    if len(named) == 1 and (word := _UNTREATED.search(named[0])):
        # With "PC9 UT" as the control, "KO E" still belongs with "KO UT", which is itself compared with "PC9 UT".
        own_lines = _by_name(groups, [label for label in groups if _series_pattern(label, word[0])], word[0])
        controls |= {label: other for label, other in own_lines.items() if label not in (other, *named)}
    for members in series.values():
        first = next(iter(members))
        if spanning and (own := [label for label in members if label in named or members[label] == 0]):
            chosen = next((label for label in own if label in named), own[0])
            controls |= {label: chosen for label in members if label != chosen or not named}
        elif (borrowed := controls.get(first)) and not doses.get(borrowed):
            members[borrowed] = 0.0
    if not spanning and len(named) != 1 and len(undosed) > 1:
        series.clear()  # which of the undosed groups the doses belong with is not known
    return Arrangement(
        {label: controls[label] for label in groups if controls.get(label, label) != label},
        {
            name: dict(sorted(members.items(), key=lambda item: item[1]))
            for name, members in series.items()
            if len(set(members.values())) > 1
        },
    )


def _spanning(units: Iterable[Unit | Place]) -> set[str | None]:
    """The groups that have several doses."""
    doses = defaultdict(set)
    for unit in units:
        if unit.dose is not None:
            doses[unit.group].add(unit.dose)
    return {group for group, own in doses.items() if len(own) > 1}


def _named(control: object, places: Sequence[Place]) -> list[str]:
    """The groups that `control` can mean, by the first reading that gives any."""
    groups = {place.label: place for place in places}
    if same := _same(control, groups):
        return [same]
    return (
        [label for label, place in groups.items() if place.dose == 0 and place.group == str(control)]
        or [label for label, place in groups.items() if place.dose == _number(control)]
        or [label for label in groups if _series_pattern(label, str(control))]
    )


def _same(control: object, labels: Collection[str]) -> str | None:
    if str(control) in labels:
        return str(control)
    return next((label for label in labels if _number(label) == _number(control)), None)


def _series_pattern(label: str, word: str) -> str | None:
    """If `label` begins or ends with `word`, a pattern for the labels that share the rest of it."""
    if found := re.fullmatch(f"(.+?){_BETWEEN_WORDS}{re.escape(word)}", label):
        return f"{re.escape(found[1])}{_BETWEEN_WORDS}.+"
    if found := re.fullmatch(f"{re.escape(word)}{_BETWEEN_WORDS}(.+)", label):
        return f".+{_BETWEEN_WORDS}{re.escape(found[1])}"
    return None


def _by_name(labels: Collection[str], named: Sequence[str], word: object) -> dict[str, str]:
    controls: dict[str, str] = {}
    for control in sorted(named, key=len):  # so "PC9 KO E" ends with "PC9 KO UT", and not with "PC9 UT"
        marker = word if word is not None else (found := _UNTREATED.search(control)) and found[0]
        if marker and (pattern := _series_pattern(control, str(marker))):
            controls |= {label: control for label in labels if re.fullmatch(pattern, label)}
    return controls


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def _text(value: object) -> str | None:
    if isinstance(value, float) and not math.isnan(value):
        return f"{value:.12g}"
    return None if pd.isna([value]).all() or value == "" else str(value)


def _dose(value: object, name: str) -> float | None:
    if _text(value) is None:
        return None
    if not 0 <= _number(value) < math.inf:
        raise InputError(f"The dose of {name} is {value!r}. A dose is a number, 0 or more, in one unit for all.")
    return _number(value)
