"""A spheroid fit's caveats and assumptions, in plain words. `verdict` has its answer."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ..arrays import Array, Interval
from ..formatting import counted, number
from ..parameters import Parameter
from .findings import Fitted, SpheroidDetails, Unfitted, Weighed
from .law import Law
from .shapes import Shrinkage, Wild

POSITIVE = np.log(3)  # the least ln B that counts as support
_TOO_FEW = "It has usable readings at"


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """A, B and C."""
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def spheroids(names: Sequence[str]) -> str:
    """A few names, and how many more there are."""
    return f"Spheroid {names[0]}" if len(names) == 1 else f"Spheroids {_few(names, 4)}"


def groups(names: Sequence[str]) -> str:
    """Group A, or groups A and B."""
    return f"group {names[0]}" if len(names) == 1 else f"groups {listed(names)}"


def days(times: Array) -> str:
    """A few days, and how many more there are."""
    return f"day {times[0]:g}" if len(times) == 1 else f"days {_few([f'{time:g}' for time in times], 5)}"


def parameters(chosen: Iterable[Parameter]) -> str:
    """Each one's meaning, then its name."""
    return listed(each.name if each.label == each.name else f"the {each.label} ({each.name})" for each in chosen)


def _few(items: Sequence[str], most: int) -> str:
    return ", ".join(items) if len(items) <= most else f"{', '.join(items[:most])} and {len(items) - most} more"


def too_few(count: int, reasons: Sequence[str]) -> str:
    """Why no law is fitted to a short curve."""
    return " ".join([f"{_TOO_FEW} {counted(count, 'time')}, too few for a growth law.", *reasons])


def wild(readings: Sequence[Wild]) -> str:
    """Names the readings that were left out."""
    each = [
        f"day {one.time:g} ({number(one.radius)} µm, where its neighbours suggest {number(one.expected)})"
        for one in sorted(readings)
    ]
    return f"Far out of line, and left out: the reading on {listed(each)}. Check the image."


def means(names: Sequence[str]) -> list[str]:
    """Says which curves are means."""
    if not names:
        return []
    return [
        f"{_few(names, 4)}: the readings were taken to be of several spheroids that were not followed one by one, "
        "and their mean at each time was fitted."
    ]


def forming(formed: Mapping[str, float]) -> list[str]:
    """Says which days were left out, and how to overrule that."""
    if not formed:
        return []
    first, last = min(formed.values()), max(formed.values())
    until = f"day {last:g}" if first == last else f"a day from {first:g} to {last:g}"
    return [
        f"{spheroids(list(formed))}: still forming (swelling or compacting) until {until}, so earlier readings were "
        "left out. To choose the day yourself, give --from-day."
    ]


def still_forming(day: float) -> str:
    """For forming that the user's own first day leaves in."""
    return (
        "It seems to be still forming at first: its outline leaps or compacts, which no growth law describes. "
        f"Leave those days out with --from-day {day:g} (in Python, from_day)."
    )


def window_warnings(short: Sequence[str], start: float, end: float) -> list[str]:
    """What could not be compared."""
    if end < start:
        return ["The groups were not read over any of the same days, so they cannot be compared."]
    if not short or end == start:
        return []
    return [
        f"{spheroids(short)}: the readings do not cover days {start:g} to {end:g}, so part of the comparison of groups "
        "leaves them out. If they were lost because of the treatment, its effect is understated."
    ]


def spheroid_warnings(
    findings: Fitted, laws: Sequence[Law], shrinks: Shrinkage | None, flat: bool, strained: Sequence[Parameter]
) -> list[str]:
    """The caveats of one spheroid's fit."""
    lines, treated = [], findings["treated_from"] is not None
    if shrinks and not treated:
        lines.append(
            f"It shrinks: its radius falls by about {shrinks.share:.0%} from day {shrinks.since:g} to day "
            f"{shrinks.until:g}, so no verdict on the laws is given. If it was treated, give --treated-from."
        )
    elif flat and not treated:
        lines.append("It shows no clear growth, so it gets no verdict: the laws' odds mostly reflect their priors.")
    lines += _doubts(findings, {law.name: law for law in laws})
    if not findings["residuals"]["passed"] and (treated or not shrinks):
        lines.append(
            f"Even the likeliest law does not describe the readings well: {findings['residuals']['fault']}. "
            "The odds may overstate the evidence; look at the fit, and try another --scale or --errors."
        )
    if strained and not shrinks:
        lines.append(
            f"The data put {parameters(strained)} far outside the expected range. Check the units, or set priors."
        )
    return lines


def final_radius_warnings(final: Interval, last_radius: float) -> list[str]:
    """Says when the final radius is mostly a guess."""
    if final["q95"] <= 2 * max(final["q05"], last_radius):
        return []
    return ["Growth has not levelled off, so the final radius is an extrapolation that leans on the priors."]


def _doubts(findings: Weighed, laws: Mapping[str, Law]) -> list[str]:
    lines = [
        f"The evidence for {laws[law].title} is doubtful: {evidence['doubt']}."
        for law, evidence in findings["log_evidence"].items()
        if evidence["doubt"]
    ]
    against = findings["verdict"]["against"].values() if findings["verdict"] else []
    if any(each["log_bayes_factor"] > POSITIVE and each["other_priors"][0] < 0 for each in against):
        lines.append("The verdict depends on the priors: other reasonable ones reverse it.")
    return lines


def failures(findings: Iterable[Fitted | Unfitted]) -> list[str]:
    """Why spheroids could not be fitted, with those that share a reason named together."""
    return _gathered([(each["id"], f"Not fitted. {each.get('error')}") for each in findings if "error" in each])


def warnings(details: SpheroidDetails, laws: Mapping[str, Law], *, has_cores: bool) -> list[str]:
    """All the caveats, each said once."""
    found, cohort = details["spheroids"], details["cohort"]
    if not any("error" not in each for each in found):  # a comparison of sizes alone, as the notes say
        found = [each for each in found if not str(each.get("error")).startswith(_TOO_FEW)]
    own = [(each["id"], text) for each in found if "error" not in each for text in each["warnings"]]
    lines = failures(found) + _gathered(own) + details["study"]["warnings"]
    if cohort:
        lines += [f"For the cohort: {line}" for line in _doubts(cohort, laws)]
    if has_cores and not (cohort and cohort["cores"]):
        lines.append(
            "The cores were not used. They need a law that predicts them (constant, variable, exact or greenspan), "
            "and untreated spheroids that grow over four days or more."
        )
    return lines


def notes(details: SpheroidDetails, *, cropped: tuple[float, float] | None) -> list[str]:
    """What the fit chose for itself."""
    lines, cohort, count = [], details["cohort"], len(details["study"]["groups"])
    if all("error" in each for each in details["spheroids"]):
        lines.append("There are too few readings of each spheroid for a growth law, so only sizes were compared.")
    if cropped and count > 1:
        lines.append(f"Groups were compared on the days that they share, {cropped[0]:g} to {cropped[1]:g}.")
    if cohort and len(cohort["groups"]) < count:
        lines.append(
            f"The cohort's verdict on the laws rests on {groups(cohort['groups'])} alone. It takes up to four "
            "untreated groups, if they grow alike."
        )
    return lines


def _gathered(messages: list[tuple[str, str]]) -> list[str]:
    # Messages that differ only in their numbers are one message, or a plate of 96 would print 96 of them.
    kinds = defaultdict(list)
    for name, text in messages:
        kinds["".join(filter(str.isalpha, text))].append((name, text))
    lines = []
    for members in kinds.values():
        names, texts = zip(*members, strict=True)
        if len(set(texts)) > 1 and len(names) <= 3:
            lines += [f"{spheroids([name])}: {text}" for name, text in members]
        else:
            example = f" (figures for {names[0]})" if len(set(texts)) > 1 else ""
            lines.append(f"{spheroids(names)}{example}: {texts[0]}")
    return lines
