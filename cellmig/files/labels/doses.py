"""Doses as people write them, in a column or within the name of a treatment."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from ...errors import InputError
from ..tables.numbers import MISSING, NUMBER, is_number
from ..tables.table import Coded, Table, key, listed
from ..tables.units import plain

# Letter case matters here: 10 nM is a dose, and 10 nm is a length.
_UNIT = r"[pnuµμm]M|(?i:[pnuµμm]?mol/l|[pnuµμm]g ?[/_]? ?ml|c?gy)"
_IN_NAME = re.compile(rf"(?<![\d.,])(\d+(?:[.,p]\d+)?)[ _]?({_UNIT})(?![^\W_])")
_IN_HEADING = re.compile(rf"[(\[_ ]({_UNIT})[)\]]?\s*$")
_IN_CELL = re.compile(rf"({NUMBER.pattern}) ?([^\W\d][\w/ ]*|%)?")
_VEHICLE = r"dmso|veh(icle)?|pbs|etoh|solvent"
_CONTROL = re.compile(
    rf"(?i)(?<![^\W_])({_VEHICLE}|control|ctrl|ctl|untreated|ut|mock|none|no[ _](drug|treatment))(?![^\W_])"
)
_FILLER = re.compile(r"(?i)[\d.,]+ ?%|(?<![^\W_])(only|alone|neg(ative)?)(?![^\W_])")
_PREFIXES = {"p": 1e-6, "n": 1e-3, "u": 1.0, "m": 1e3, "": 1e6}
# For each spelling of a unit: the unit that it shares a scale with, and its size in that.
_SCALES = {
    **{f"{prefix}{molar}": ("µM", size) for prefix, size in _PREFIXES.items() for molar in ("m", "moll")},
    **{f"{prefix}gml": ("µg/mL", size) for prefix, size in _PREFIXES.items()},
    "gy": ("Gy", 1.0),
    "cgy": ("Gy", 0.01),
}


class Dose(NamedTuple):
    """An amount, and its unit as written."""

    amount: float
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.amount:.12g} {self.unit}".strip()


def _unit_in(heading: str) -> str:
    """The unit of dose that ends a heading such as ``Erlotinib (nM)``, or an empty string."""
    match = _IN_HEADING.search(heading)
    return match[1] if match and not _IN_NAME.search(heading) else ""


def _is_unit(text: str) -> bool:
    """Whether `text` is a unit of dose and nothing else."""
    return re.fullmatch(_UNIT, text.strip()) is not None


def is_control(name: str) -> bool:
    """Whether a name says that nothing was added."""
    return _CONTROL.search(name) is not None and not re.search(r"(?i)(?<![a-z])pos(itive)?(?![a-z])", name)


def read_dose(text: str, unit: str = "") -> Dose | None:
    """The dose in ``10 nM``, ``0,5`` or ``DMSO``. A bare number is in `unit`. None if it is missing."""
    if is_control(text) and not _IN_NAME.search(text):
        return Dose(0)
    if MISSING.fullmatch(text):
        return None
    match = _IN_CELL.fullmatch(text) or _IN_NAME.fullmatch(text)
    if match is None or not 0 <= _amount(match[1]) < np.inf:
        raise InputError(f"{text!r} is not a dose. Write it as a number, or as in 10 nM or 0.5 ng/mL.")
    return Dose(_amount(match[1]), match[2] or unit)


def column_doses(table: Table, roles: dict[str, int], decimal: str | None) -> Coded:
    """Each row's dose as text for `read_dose`, with the unit that its heading or a column of units gives."""
    column, labels = roles["dose"], table.labels(roles["dose"])
    unit = _unit_in(table.headings[column]) or table.unit(column)
    if re.search(r"(?<![a-z])(log|ln)(?![a-z])", plain(table.headings[column])):
        raise InputError(
            f"{table}: {table.headings[column]!r} is a logarithm. Give the doses themselves, with 0 for the control."
        )
    if all(is_number(text) or MISSING.fullmatch(text) for text in labels.values):
        amounts = table.numbers(column, decimal)[np.unique(labels.codes, return_index=True)[1]]
        labels = labels.recoded(
            text if np.isnan(amount) else f"{amount:.12g}" for text, amount in zip(labels.values, amounts, strict=True)
        )
    if "dose unit" in roles:
        bare = labels.among(set(filter(is_number, labels.values)))
        labels = Coded.of(np.where(bare, labels.rows() + " " + table.labels(roles["dose unit"]).rows(), labels.rows()))
    texts = []
    for label in labels.values:
        try:
            texts.append(str(read_dose(label.strip(), unit) or ""))
        except InputError:
            problem = "is not a dose. Write it as in 0.5 or 1000 nM, or read the column with --column group=NAME."
            raise table.fault(column, labels.among({label}), problem) from None
    return labels.recoded(texts)


def dose_roles(table: Table, roles: dict[str, int], chosen: Mapping[str, str]) -> dict[str, int]:
    """Add to `roles` a column that only its unit shows to hold doses, as in ``Erlotinib (nM)``."""
    is_guessed = "dose" in roles and "dose" not in chosen and key(table.headings[roles["dose"]]) != "dose"
    if is_guessed and "x" in roles and not _repeats(table, roles["dose"]):
        del roles["dose"]  # a concentration that differs from cell to cell was measured, not given
    found = [
        column
        for column, heading in enumerate(table.headings)
        if column not in roles.values()
        and _unit_in(heading)
        and not re.search(r"radius|diam|width|area|volume|size|length|^.$", key(heading))
        and _repeats(table, column)
    ]
    if "dose" not in roles and "dose" not in chosen and found:
        if found[1:]:
            raise InputError(
                f"{table}: any of {listed(table.headings[column] for column in found)} could be the dose. "
                "Give --column dose=NAME, and keep one value of the others with --select."
            )
        roles["dose"] = found[0]
    if "dose" in roles and "unit" in roles and any(_is_unit(row[roles["unit"]]) for row in table.sample):
        roles["dose unit"] = roles.pop("unit")
    return roles


def split_name(name: str) -> tuple[str, Dose | None]:
    """The treatment and the dose in a name such as ``TGF-β 5 ng/mL``. A mixture of two doses has none."""
    matches = list(_IN_NAME.finditer(name))
    if len(matches) != 1:
        return name, None
    before, after = name[: matches[0].start()].rstrip("_-([ "), name[matches[0].end() :].lstrip(")]")
    return (before + after).strip("_- "), Dose(_amount(matches[0][1]), matches[0][2])


def is_series(names: Iterable[str]) -> bool:
    """Whether some treatment is named at three doses or more, counting a control as one."""
    names = set(names)
    levels = Counter(plain(stem) for stem, dose in map(split_name, names) if dose)
    return max(levels.values(), default=0) + any(map(is_control, names)) >= 3


def series_served(controls: Iterable[str], series: Iterable[str]) -> dict[str, list[str]]:
    """For each control that is plainly a dose of 0, the series whose names hold the rest of its name.

    Beside a vehicle, untreated cells are not the series' control.
    """
    rivals: dict[frozenset[str], list[str]] = {}
    for name in controls:
        rivals.setdefault(_words(_FILLER.sub(" ", _CONTROL.sub(" ", name))), []).append(name)
    served = {}
    for words, names in rivals.items():
        best = [name for name in names if re.search(_VEHICLE, plain(name))] or names
        if len(best) == 1 and (found := [name for name in series if words <= _words(name)]):
            served[best[0]] = found
    return served


def on_one_scale(doses: Iterable[Dose]) -> dict[Dose, Dose]:
    """Each dose in the unit of its kind: as written if all agree, or else µM, µg/mL or Gy."""
    scales = {dose: _scale(dose.unit) for dose in doses if dose.amount}
    kinds = {kind for kind, _ in scales.values()}
    if "" in kinds and len(kinds) > 1:
        raise InputError(f"Only some of the doses have a unit: {listed(scales)}. Give each its unit.")
    converted = {}
    for kind in kinds:
        sizes = {dose: size for dose, (its_kind, size) in scales.items() if its_kind == kind}
        for dose, size in sizes.items():
            agree = len(set(sizes.values())) == 1
            written = re.sub("^[uμ]", "µ", next(iter(sizes)).unit)
            converted[dose] = Dose(dose.amount, written) if agree else Dose(float(f"{dose.amount * size:.12g}"), kind)
    return converted


def _repeats(table: Table, column: int) -> bool:
    return len({row[column] for row in table.sample}) <= max(1, len(table.sample) / 2)


def _scale(unit: str) -> tuple[str, float]:
    return _SCALES.get(re.sub(r"[ /_]", "", plain(unit)), (plain(unit), 1.0))


def _amount(text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise InputError(f"The dose {text} may have decimals or thousands. Write it without a comma.")
    try:
        return float(re.sub("[,p]", ".", text))
    except ValueError:
        return np.nan


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W_]+", plain(name)))
