"""A spheroid fit's findings, in plain words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..inference.groups import describe_differences
from .laws import LAWS
from .noise import SCALES

Findings = dict[str, Any]
QUANTITIES = {
    "doubling_time": ("volume doubling time at the first reading", "days"),
    "growth_rate": ("volume growth rate at the first reading", "per day"),
    "final_radius": ("final radius", "µm"),
    "live_fraction": ("implied live fraction at the last reading", ""),
}
COMPARED = ("growth_rate", "end_radius", "final_radius")
MEANINGS = {
    "r0": "first radius",
    "alpha_g": "first growth rate",
    "beta_g": "rate of slowing",
    "alpha": "growth rate of live cells",
    "delta": "loss rate of dead cells",
    "lambda": "rind's thickness",
    "lambda0": "rind's final thickness",
    "lambda1": "rind's extra thickness at first",
    "zeta": "radius over which the rind thins",
    "sigma": "size of the errors",
    "tau": "duration of the errors",
}
# Each law's name for someone who has not met λ, and what the law says.
_PLAIN_LAWS = {
    "gompertz": ("Gompertz's law", "growth slows with time, for no stated reason"),
    "constant": ("the fixed-rind law", "cells live only in an outer rind of fixed thickness"),
    "variable": ("the thinning-rind law", "cells live only in an outer rind that thins as the spheroid grows"),
    "exact": ("the exact fixed-rind law", "a rind of fixed thickness lives, and its volume is not approximated"),
}
_PRIORS = "priors (assumptions about which parameter values are plausible)"
_POSITIVE = np.log(3)


def unit(name: str, scale: str) -> str:
    """The unit of a parameter."""
    if name == "sigma":
        return SCALES[scale].unit
    return "days" if name == "tau" else "per day" if name.startswith(("alpha", "beta", "delta")) else "µm"


def labels(end_day: float) -> dict[str, tuple[str, str]]:
    """Each quantity's name in prose, and its unit."""
    return QUANTITIES | {"end_radius": (f"radius on day {end_day:g}", "µm")}


def spheroids(names: Sequence[str]) -> str:
    """A few names, and how many more there are."""
    if len(names) == 1:
        return f"Spheroid {names[0]}"
    return f"Spheroids {', '.join(names[:4])}" + f" and {len(names) - 4} more" * (len(names) > 4)


def spheroid_warnings(
    findings: Findings, *, shrinks: str | None, flat: bool, last_radius: float, strained: list[str]
) -> list[str]:
    """The caveats of one spheroid's fit."""
    warnings = []
    if shrinks:
        warnings.append(f"It shrinks: {shrinks}. Gompertz's law cannot shrink, so no verdict on the laws is given.")
    elif flat:
        warnings.append("It shows no clear growth, so it gets no verdict: the laws' odds mostly reflect their priors.")
    warnings += [
        f"The evidence for {_name(law)} is doubtful: {evidence['doubt']}."
        for law, evidence in findings["log_evidence"].items()
        if evidence["doubt"]
    ]
    against = findings["verdict"]["against"] if findings["verdict"] else {}
    if any(each["log_bayes_factor"] > _POSITIVE and each["other_priors"][0] < 0 for each in against.values()):
        warnings.append("The verdict depends on the priors: other reasonable ones reverse it.")
    if not findings["residuals"]["passed"]:
        warnings.append(
            f"Even the likeliest law does not describe the readings well: {findings['residuals']['fault']}. "
            "The odds may overstate the evidence; look at the fit, and try another --scale or --errors."
        )
    if strained:
        warnings.append(
            f"The data put {_parameters(strained)} far outside the expected range. Check the units, or set priors."
        )
    final = findings["quantities"]["final_radius"]
    if not shrinks and final["q95"] > 2 * max(final["q05"], last_radius):
        warnings.append(
            "Growth has not levelled off, so the final radius is an extrapolation that leans on the priors."
        )
    return warnings


def failures(findings: list[Findings]) -> list[str]:
    """Why spheroids could not be fitted, with those that share a reason named together."""
    return _gathered([(each["id"], f"Not fitted. {each['error']}") for each in findings if "error" in each])


def cohort_warnings(findings: list[Findings]) -> list[str]:
    """All the spheroids' caveats, each said once."""
    return failures(findings) + _gathered(
        [(each["id"], text) for each in findings for text in each.get("warnings", [])]
    )


def _gathered(messages: list[tuple[str, str]]) -> list[str]:
    # Messages that differ only in their numbers are one message, or a plate of 96 would print 96 of them.
    kinds = defaultdict(list)
    for name, text in messages:
        kinds["".join(filter(str.isalpha, text))].append((name, text))
    lines = []
    for members in kinds.values():
        names, texts = zip(*members, strict=True)
        example = f" (figures for {names[0]})" if len(set(texts)) > 1 else ""
        lines.append(f"{spheroids(names)}{example}: {texts[0]}")
    return lines


def verdict(details: dict[str, Any]) -> list[str]:
    """The answer for one spheroid, or for a cohort and its groups. Plain words come first, and ln B last."""
    fitted = [each for each in details["spheroids"] if "error" not in each]
    judged = [each for each in fitted if each["verdict"]]
    sentences = _one_spheroid(fitted[0]) if len(fitted) == 1 else _cohort(fitted, judged)
    if len(fitted) > 1:
        groups = details.get("groups") or [None]
        sentences += [_typical([each for each in fitted if each.get("group") == group], group) for group in groups]
    if details["control"] is not None:
        sentences += describe_differences(details["differences"], details["control"], labels(details["end_day"]))
    if len(details["laws"]) > 1:
        sentences.append(" ".join(map(_explained, details["laws"])))
    for law in details["laws"]:
        counts = Counter(name for each in fitted for name in each["uninformed"][law])
        if names := [name for name in LAWS[law].medians if counts[name] > len(fitted) / 2]:
            sentences.append(f"Under {_name(law)}, the data say little about {_parameters(names)}.")
    if judged:
        figures = _one_in_figures(judged[0]) if len(fitted) == 1 else _cohort_in_figures(judged)
        sentences.append(f"In technical terms, the odds are Bayes factors B. {figures}")
    return sentences


def _one_spheroid(findings: Findings) -> list[str]:
    name, sentences = f"Spheroid {findings['id']}", []
    if findings["verdict"]:
        best, against = _name(findings["verdict"]["law"]), findings["verdict"]["against"]
        lead = (
            f"supports {best}"
            if _is_clear(findings)
            else f"does not single out one growth law. The likeliest is {best}"
        )
        odds = [
            f"{_odds(each['log_bayes_factor'])} over {_name(law)} (the evidence is {each['kass_raftery']})"
            for law, each in against.items()
        ]
        sentences.append(f"{name} {lead}, with odds of {_listed(odds)}.")
        if rivals := _overtakers(findings):
            sentences.append(f"Other reasonable {_PRIORS} would put {_listed(map(_name, rivals), 'or')} ahead of it.")
        else:
            sentences.append(f"That law stays ahead under all the other {_PRIORS} that were tried.")
    elif _shrinks(findings):
        sentences.append(f"{name} shrinks, so it gets no verdict on the growth laws.")
    elif len(findings["log_evidence"]) > 1:
        sentences.append(f"{name} shows no clear growth, so it gets no verdict on the growth laws.")
    for quantity in ("doubling_time", "final_radius"):
        low, middle, high = map(_number, findings["quantities"][quantity].values())
        label, unit_name = QUANTITIES[quantity]
        if middle != "infinity":
            sentences.append(f"The {label} is {middle} {unit_name} (90% interval {low} to {high}).")
    return sentences


def _cohort(fitted: list[Findings], judged: list[Findings]) -> list[str]:
    sentences = []
    if judged:
        total = f"{len(judged)} {'growing ' * (len(judged) < len(fitted))}spheroid{'s' * (len(judged) > 1)}"
        leads = defaultdict(list)
        for each in judged:
            leads[each["verdict"]["law"] if _is_clear(each) else None].append(_lead(each))
        for law, own in sorted(leads.items(), key=lambda item: -len(item[1])):
            sentences.append(
                f"The data do not single out one growth law for {len(own)} of {total}: no law leads all the others "
                "by odds of 3 to 1."
                if law is None
                else f"The data support {_name(law)} for {len(own)} of {total}, with {'typical ' * (len(own) > 1)}odds "
                f"of {_odds(np.median(own))} over the next best law."
            )
        changed = sum(bool(_overtakers(each)) for each in judged)
        sentences.append(
            f"Other reasonable {_PRIORS} would change the likeliest law for {changed or 'none'} of the {total}."
        )
    if shrinking := [each["id"] for each in fitted if _shrinks(each)]:
        sentences.append(f"{spheroids(shrinking)}: shrinking, so there is no verdict on the growth laws.")
    return sentences


def _one_in_figures(findings: Findings) -> str:
    best = LAWS[findings["verdict"]["law"]].label
    factors = [
        f"For {best} over {LAWS[law].label}, ln B = {each['log_bayes_factor']:.1f}, and "
        f"{each['other_priors'][0]:.1f} to {each['other_priors'][1]:.1f} under other priors."
        for law, each in findings["verdict"]["against"].items()
    ]
    shares = ", ".join(f"{LAWS[law].label} {p:.2f}" for law, p in findings["model_probabilities"].items())
    return " ".join([*factors, f"Posterior probabilities: {shares}."])


def _cohort_in_figures(judged: list[Findings]) -> str:
    first, *others = judged[0]["log_evidence"]
    sentences = []
    for law in others:
        logs = np.array([each["log_evidence"][law]["value"] - each["log_evidence"][first]["value"] for each in judged])
        sentences.append(
            f"For {LAWS[law].label} over {LAWS[first].label}, the median ln B is {np.median(logs):+.1f}; B is "
            f"above 3 for {(logs > _POSITIVE).sum()} of {len(logs)}, and below 1/3 for {(logs < -_POSITIVE).sum()}."
        )
    return " ".join(sentences)


def _typical(members: list[Findings], group: str | None) -> str:
    doubling, final = (
        _number(np.median([each["quantities"][name]["median"] or np.inf for each in members]))
        for name in ("doubling_time", "final_radius")
    )
    start = "is not growing at first" if doubling == "infinity" else f"doubles its volume in {doubling} days at first"
    place = "" if group is None else f" of group {group} (n = {len(members)})"
    return f"A typical spheroid{place} {start}, and has a final radius of {final} µm."


def _lead(findings: Findings) -> float:
    """ln B of the likeliest law over the next."""
    return min(each["log_bayes_factor"] for each in findings["verdict"]["against"].values())


def _is_clear(findings: Findings) -> bool:
    return bool(_lead(findings) >= _POSITIVE)


def _overtakers(findings: Findings) -> list[str]:
    """The laws that pass the likeliest under some other prior."""
    return [law for law, each in findings["verdict"]["against"].items() if each["other_priors"][0] < 0]


def _name(law: str) -> str:
    return _PLAIN_LAWS[law][0]


def _explained(law: str) -> str:
    """What a law says, and its label in the figures if that is another name."""
    name, meaning = _PLAIN_LAWS[law]
    label = LAWS[law].label
    return f"In {name}{f' ({label})' * (label not in name)}, {meaning}."


def _parameters(names: Sequence[str]) -> str:
    return _listed(f"the {MEANINGS[name]} ({name})" for name in names)


def _listed(items: Iterable[str], conjunction: str = "and") -> str:
    *most, last = items
    return f"{', '.join(most)} {conjunction} {last}" if most else last


def _odds(log_bayes_factor: float) -> str:
    """Two figures, rounded down, so that odds just short of a threshold are not said to reach it."""
    if log_bayes_factor > np.log(1e6):
        return "more than a million to 1"
    odds = np.exp(log_bayes_factor)
    step = 10 ** np.floor(np.log10(odds) - 1)
    return f"{np.floor(odds / step) * step:,.7g} to 1"


def _shrinks(findings: Findings) -> bool:
    return None in findings["model_probabilities"].values()


def _number(value: float | None) -> str:
    return "infinity" if value is None or np.isinf(value) else f"{float(f'{value:.3g}'):g}"


def methods(details: dict[str, Any]) -> str:
    """A paragraph for a methods section."""
    medians = {name: median for law in details["laws"] for name, median in LAWS[law].medians.items()}
    priors = {"r0": "the first reading (0.25)"}
    priors |= {name: f"{median:g} {unit(name, details['scale'])} (1)" for name, median in medians.items()}
    priors["sigma"] = "the equivalent of 10 µm of radius (1)"
    correlation = "independent"
    if details["errors"] == "correlated":
        priors["tau"], correlation = "1 day (1.5)", "stationary, with correlation exp(−Δt/τ)"
    defaults = "; ".join(f"{name}, {text}" for name, text in priors.items() if name not in details["priors"])
    own = "; ".join(f"{name}, {text}" for name, text in details["priors"].items() if name in priors)
    sentences = [
        "Each spheroid was fitted separately by these growth laws: "
        f"{', '.join(LAWS[law].label for law in details['laws'])}"
        " (Milotti, Vyshemirsky, Sega and Chignola, 2012).",
        details["from_day"] is not None and f"Readings before day {details['from_day']:g} were left out.",
        f"Errors were Gaussian on the {SCALES[details['scale']].label}, and {correlation}.",
        defaults
        and f"Priors were log-normal, with these medians (and standard deviations of the logarithm): {defaults}.",
        own and f"These priors were set for this analysis: {own}.",
        "Posteriors were found by tempered sequential Monte Carlo, and evidences by importance sampling from a fitted "
        "Student-t mixture, checked by thermodynamic integration. The laws were equally likely beforehand, and quoted "
        "quantities are averaged over them. Sensitivity was found by moving each growth parameter's prior by one "
        "standard deviation either way, and by halving and doubling the widths of them all.",
        details["control"] is not None
        and f"Groups were compared with {details['control']} by Student-t posteriors of the spheroids' mean; "
        "a difference is called clear at a false-alarm rate of 5% per group.",
    ]
    return " ".join(sentence for sentence in sentences if sentence)
