"""A comparison in sentences, and in a table for people."""

import math
from collections.abc import Collection

import pandas as pd

from ...arrays import Interval
from ...formatting import counted, listed, named, number, with_interval
from .effects import ENOUGH_BLOCKS
from .record import Difference, Quantity, Study, judgement, shown, size

_SPOKEN = 3  # more groups or series than this are left to the table
_LIST_LENGTH = 70  # letters; longer lists of groups are left to the table too


def describe(study: Study) -> list[str]:
    """The verdict on the treatments, the headline first. Without a control, each group's own answer."""
    differences = study["differences"]
    if len(study["groups"]) < 2 or not study["quantities"]:
        return []
    if not differences:
        return [*_dose_responses(study), *_uncompared(study)]
    if len(differences) > _SPOKEN:
        verdicts, closing = [_tally(study)], _sensitivity(study)
    else:
        clear_first = sorted(differences, key=lambda group: not _clear_in(study, group))
        verdicts, closing = [_verdict(study, group) for group in clear_first], []
    doses, series = _dose_responses(study), list(study["series"].values())
    is_one_curve = len(series) == 1 and len(series[0]) > 2
    lead = doses[:1] if is_one_curve or not _tested(study, shown(study)) else []
    return [*lead, *verdicts, *doses[len(lead) :], *closing]


def effect_table(study: Study) -> pd.DataFrame:
    """A row of text for each group: its mean of the first quantity, and the effect on each quantity."""
    names, lines = shown(study), {}
    for group, means in study["groups"].items():
        first = study["quantities"][names[0]]
        line = {f"{study['noun']}s": str(size(study, group)), _heading(first): _quoted(means.get(names[0]))}
        for name in names[1:] if not study["differences"] else []:
            line[_heading(study["quantities"][name])] = _quoted(means.get(name))
        for name in filter(study["differences"].get(group, {}).__contains__, names):
            found, quantity = study["differences"][group][name], study["quantities"][name]
            effect = f"× {_quoted(found['ratio'])}" if "ratio" in found else _quoted(_change(found), quantity["unit"])
            seen = f"; could see {_detectable(found, quantity)}" if _could_see(found) and name == names[0] else ""
            line |= {
                "control": found["control"],
                f"effect on {quantity['label']}": f"{effect}: {judgement(found)}{seen}",
            }
        lines[group] = line
    return pd.DataFrame.from_dict(lines, orient="index").loc[list(lines)].fillna("").rename_axis("group")


def methods(study: Study) -> str:
    """Sentences for a methods section. Empty for a single group."""
    if len(study["groups"]) < 2:
        return ""
    noun, blocks = study["noun"], {unit["block"] for unit in study["units"]}
    text = f"Each {noun} gave one estimate, and {noun}s were taken to vary about their group's mean."
    if study["differences"] and len(blocks) > 1:
        text += (
            f" Effects were estimated within the {len(blocks)} blocks. Where a group shared {ENOUGH_BLOCKS} or more "
            "with its control, its mean in each block was the replicate."
        )
    if study["differences"]:
        text += " A difference is called clear if it passed a two-sided t-test at 5%, corrected for multiple tests."
    if study["dose_response"]:
        text += (
            " Trends were tested by regression on the rank of the dose. A Hill curve was fitted by Bayesian "
            "integration, and its EC50 is given only where the doses bracket it."
        )
    return text


def warnings(study: Study, *, control: object, fields: int) -> list[str]:
    """What the layout cannot show. `fields` counts the units before those of one well were merged."""
    noun, units, controls = study["noun"], study["units"], study["controls"]
    blocks = {group: {unit["block"] for unit in units if unit["group"] == group} for group in study["groups"]}
    shared = {group: len(blocks[group] & blocks[other]) for group, other in controls.items()}
    apart = [group for group in controls if not shared[group]]
    confounded = [group for group in apart if min(len(blocks[group]), len(blocks[controls[group]])) == 1]
    lines = []
    if control is not None and not controls:
        lines.append(f"No {noun} of the control {control}, or none to compare with it, was fitted.")
    if len(blocks) > 1 and (single := [group for group in blocks if size(study, group) == 1]):
        what = "well" if fields > len(units) else noun
        lines.append(
            f"{_groups(single)} {'has' if len(single) == 1 else 'each have'} one {what}, so a treatment's effect "
            f"cannot be told from the variation between {what}s."
        )
    if fields > len(units):
        lines.append(f"The {fields} {noun}s lie in {counted(len(units), 'well')}. Each well counts as one replicate.")
    if confounded:
        lines.append(
            f"{_groups(confounded)} and the control share no block, so the treatment is confounded with the block: "
            "its effect cannot be told from a difference between days or plates. Run both in the same blocks."
        )
    if nested := [group for group in apart if group not in confounded]:
        lines.append(
            f"{_groups(nested)} and the control share no block, so whole blocks were compared. Anything else that "
            "sets those blocks apart is confounded with the treatment."
        )
    if len(set().union(*blocks.values())) > 1 and (few := [g for g in controls if 0 < shared[g] < ENOUGH_BLOCKS]):
        lines.append(
            f"{_groups(few)} and the control share fewer than {ENOUGH_BLOCKS} blocks. The verdict holds for those "
            "blocks, and does not show that the effect repeats."
        )
    if controls and (left := [group for group in blocks if group not in {*controls, *controls.values()}]):
        lines.append(f"No control was found for {listed(left)}.")
    return lines


def _verdict(study: Study, group: str) -> str:
    found = {name: study["differences"][group][name] for name in shown(study) if name in study["differences"][group]}
    control, quantities = study["controls"][group], study["quantities"]
    if clear := _clear_in(study, group):
        effects = [_effect(found[name], quantities[name], explained=name == clear[0]) for name in clear]
        rest = [quantities[name]["label"] for name in found if judgement(found[name]) == "not clear"]
        others = f" No change is clear in {listed(rest, 'or')}." if rest else ""
        return f"Group {group} clearly differs from group {control}: {'; '.join(effects)}.{others}"
    tested = [name for name in found if judgement(found[name]) == "not clear"]
    if not tested:
        return f"Group {group} cannot be compared with group {control}: there are too few independent replicates."
    first = found[tested[0]]
    text = (
        f"Group {group} shows no clear difference from group {control}: {_effect(first, quantities[tested[0]], True)}."
    )
    if hints := [quantities[name]["label"] for name in tested if found[name]["q05"] * found[name]["q95"] > 0]:
        text += f" There is a hint of a change in {listed(hints)}, which may be chance."
    if _could_see(first):
        text += (
            f" This experiment would usually show {_detectable(first, quantities[tested[0]])} in "
            f"{quantities[tested[0]]['label']}, and could miss a smaller one."
        )
    return text


def _tally(study: Study) -> str:
    differences, controls = study["differences"], set(study["controls"].values())
    against = f"group {next(iter(controls))}" if len(controls) == 1 else "their own controls"
    clear = [group for group in differences if _clear_in(study, group)]
    if not _tested(study, shown(study)):
        return f"The groups cannot be compared with {against}: there are too few independent replicates."
    if not clear:
        return f"The {len(differences)} groups show no clear difference from {against}."
    parts = []
    for name in shown(study):
        for way in ("lower", "higher"):
            if some := [group for group, own in differences.items() if name in own and judgement(own[name]) == way]:
                names = listed(some) if len(listed(some)) <= _LIST_LENGTH else f"{len(some)} of them"
                parts.append(f"{study['quantities'][name]['label']} is {way} in {names}")
    verb = "differs" if len(clear) == 1 else "differ"
    return f"Of {len(differences)} groups, {len(clear)} clearly {verb} from {against}: {'; '.join(parts[:_SPOKEN])}."


def _sensitivity(study: Study) -> list[str]:
    name = shown(study)[0]
    unclear = sorted(filter(_could_see, _tested(study, [name])), key=lambda found: found["detectable"])
    if not unclear:
        return []
    quantity = study["quantities"][name]
    return [
        f"Where no difference is clear, this experiment would usually show "
        f"{_detectable(unclear[len(unclear) // 2], quantity)} in {quantity['label']}, and could miss a smaller one."
    ]


def _uncompared(study: Study) -> list[str]:
    name = shown(study)[0]
    quantity = study["quantities"][name]
    means = {group: own[name] for group, own in study["groups"].items() if name in own}
    advice = "Name a control to compare the groups."
    if len(means) <= _SPOKEN:
        each = [f"{_quoted(found, quantity['unit'])} in group {group}" for group, found in means.items()]
        return [f"The {quantity['label']}, with its 90% interval, is {listed(each)}. {advice}"]
    least, *_, most = sorted(means, key=lambda group: means[group]["median"])
    return [
        f"Over {len(means)} groups, the {quantity['label']} runs from {_quoted(means[least], quantity['unit'])} in "
        f"{least} to {_quoted(means[most], quantity['unit'])} in {most}. {advice}"
    ]


def _dose_responses(study: Study) -> list[str]:
    lines = []
    by_series = study["dose_response"]
    for series in sorted(by_series, key=lambda series: not any(each["trend"] for each in by_series[series].values())):
        responses = by_series[series]
        own = {name: responses[name] for name in shown(study) if name in responses}
        name = next((name for name in own if own[name]["trend"]), next(iter(own)))
        found, label = own[name], study["quantities"][name]["label"]
        subject = f"The {label}" if series == "all" else f"In {series}, the {label}"
        moves = f"{subject} {'rises' if found['rises'] else 'falls'} with dose"
        if math.isnan(found["p_value"]):
            lines.append(f"{subject} cannot be tested against dose: there are too few replicates within blocks.")
        elif not found["trend"]:
            lines.append(f"{subject} shows no clear trend with dose.")
        elif found["ec50"]:
            dose = with_interval(found["ec50"], study["dose_unit"], explained=not lines)
            lines.append(f"{moves}, and half the full effect (the EC50) comes at {dose}.")
        else:
            lines.append(f"{moves}, but these doses do not bracket the EC50, so none is given.")
    return lines if len(lines) <= _SPOKEN else [" ".join(lines)]


def _clear_in(study: Study, group: str) -> list[str]:
    own = study["differences"][group]
    return [name for name in shown(study) if name in own and own[name]["differs"]]


def _tested(study: Study, names: Collection[str]) -> list[Difference]:
    found = [own[name] for own in study["differences"].values() for name in names if name in own]
    return [each for each in found if judgement(each) != "not replicated"]


def _effect(found: Difference, quantity: Quantity, explained: bool) -> str:
    if "ratio" in found:
        return f"its {quantity['label']} is {with_interval(found['ratio'], 'times as great', explained=explained)}"
    return f"its {quantity['label']} changes by {with_interval(_change(found), quantity['unit'], explained=explained)}"


def _change(found: Difference) -> Interval:
    return {"q05": found["q05"], "median": found["median"], "q95": found["q95"]}


def _could_see(found: Difference) -> bool:
    return not found["differs"] and not math.isnan(found["detectable"])


def _detectable(found: Difference, quantity: Quantity) -> str:
    if "ratio" not in found:
        return f"a change of {number(found['detectable'])} {quantity['unit']}".rstrip()
    factor = found["detectable"]
    return f"a fall of {1 - 1 / factor:.0%}" if factor < 2 else f"a {number(float(f'{factor:.2g}'))}-fold change"


def _quoted(found: Interval | None, unit: str = "") -> str:
    return "" if found is None else with_interval(found, unit)


def _heading(quantity: Quantity) -> str:
    return f"{quantity['label']} ({quantity['unit']})" if quantity["unit"] else quantity["label"]


def _groups(names: Collection[str]) -> str:
    return named("Group", list(names))
