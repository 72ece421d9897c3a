"""A spheroid fit's answer and its methods, in plain words. The treatment comes first, and ln B last."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from ..arrays import Interval
from ..formatting import counted, number, with_interval
from ..inference import study
from ..inference.priors import describe
from ..parameters import Parameter
from . import forecast
from .cohort_model import CORE_ERROR, GROUP_ERRORS, PLATE_ERRORS, SMALLEST_CORE
from .findings import QUANTITIES, Cohort, Fitted, SpheroidDetails, Verdict, Weighed
from .law import Law
from .laws import RICHARDS
from .model import ERROR_SIZE, FIRST_RADIUS_SPREAD, added_parameters
from .noise import SCALES
from .treatment import TREATMENT
from .wording import POSITIVE, groups, listed, parameters, spheroids

Laws = Mapping[str, Law]
_PRIORS = "priors (assumptions about which parameter values are plausible)"
_SPOKEN_GROUPS = 3  # more are left to the table


def finding(details: SpheroidDetails, fitted: Sequence[Fitted], laws: Laws) -> list[str]:
    """The sentences that matter most: on the groups if there are any, or else on the law and the growth."""
    if compared := _comparison(details):
        return compared if details["study"]["differences"] else [*compared[:1], *_on_the_law(details, fitted, laws)[:1]]
    law = _on_the_law(details, fitted, laws)
    cores = _cores(details["cohort"], laws)
    return [*law[:1], *cores[:1], *_growth(details, fitted)] or _sizes_alone(details)


def verdict(details: SpheroidDetails, fitted: Sequence[Fitted], laws: Laws) -> list[str]:
    """The whole answer."""
    cohort = details["cohort"]
    sentences = [*_comparison(details), *_on_the_law(details, fitted, laws), *_cores(cohort, laws)]
    if not fitted:
        return sentences or _sizes_alone(details)
    sentences += _growth(details, fitted)
    weighed = dict.fromkeys([*details["laws"], *(cohort["log_evidence"] if cohort else [])])
    if len(weighed) > 1 and (meanings := [_explained(laws[law]) for law in weighed if laws[law].meaning]):
        sentences.append(" ".join(meanings))
    for law in details["laws"]:
        counts = Counter(name for each in fitted for name in each["uninformed"][law])
        if vague := [each for each in laws[law].parameters if counts[each.name] > len(fitted) / 2]:
            sentences.append(f"Under {laws[law].title}, one spheroid's sizes say little about {parameters(vague)}.")
    lead = cohort or (fitted[0] if len(fitted) == 1 else None)
    figures = [_in_figures(lead, lead["verdict"], laws)] if lead and lead["verdict"] else []
    if len(fitted) > 1 and (judged := [each for each in fitted if each["verdict"]]):
        figures.append(_each_in_figures(judged, laws))
    return (
        [*sentences, " ".join(["In technical terms, the odds are Bayes factors B.", *figures])]
        if figures
        else sentences
    )


def _comparison(details: SpheroidDetails) -> list[str]:
    sentences = study.describe(details["study"])
    if sentences and (day := details["parts_after"]) is not None:
        sentences.append(
            f"The groups grow alike until day {day:g} and part after it, so growth is compared from then. If that is "
            f"when they were treated, give --treated-from {day:g}."
        )
    return sentences


def _sizes_alone(details: SpheroidDetails) -> list[str]:
    quantities = details["study"]["quantities"]
    return [
        f"The mean {quantities[name]['label']} is {with_interval(found, quantities[name]['unit'], explained=True)}."
        for means in details["study"]["groups"].values()
        for name, found in means.items()
    ] or ["There are too few readings for a growth law, or for a comparison."]


def _on_the_law(details: SpheroidDetails, fitted: Sequence[Fitted], laws: Laws) -> list[str]:
    cohort, sentences = details["cohort"], []
    if cohort and cohort["verdict"]:
        whose = "The cohort" if cohort["groups"] == ["all"] else f"The cohort of {groups(cohort['groups'])}"
        what = "by its sizes and its cores" if cohort["cores"] else "allowing for the errors that a plate shares"
        sentences += _supports(f"{whose}, {what},", cohort["verdict"], laws)
    if len(fitted) > 1:
        return sentences + _one_by_one(fitted, laws)
    for only in [] if sentences else fitted:
        name = f"Spheroid {only['id']}"
        if only["verdict"]:
            sentences += _supports(name, only["verdict"], laws)
        elif _shrinks(only):
            sentences.append(f"{name} shrinks, so it gets no verdict on the growth laws.")
        elif len(only["log_evidence"]) > 1:
            sentences.append(f"{name} shows no clear growth, so it gets no verdict on the growth laws.")
    return sentences


def _supports(subject: str, found: Verdict, laws: Laws) -> list[str]:
    best = laws[found["law"]].title
    lead = (
        f"supports {best}"
        if _lead(found) >= POSITIVE
        else f"does not single out one growth law. The likeliest is {best}"
    )
    odds = [
        f"{_odds(each['log_bayes_factor'])} over {laws[law].title} (the evidence is {each['kass_raftery']})"
        for law, each in found["against"].items()
    ]
    if rivals := [laws[law].title for law in _overtakers(found)]:
        priors = f"Other reasonable {_PRIORS} would put {listed(rivals, 'or')} ahead of it."
    else:
        priors = f"That law stays ahead under all the other {_PRIORS} that were tried."
    return [f"{subject} {lead}, with odds of {listed(odds)}.", priors]


def _one_by_one(fitted: Sequence[Fitted], laws: Laws) -> list[str]:
    sentences = []
    if judged := [each["verdict"] for each in fitted if each["verdict"]]:
        total = counted(len(judged), "growing spheroid" if len(judged) < len(fitted) else "spheroid")
        leads = defaultdict(list)
        for each in judged:
            leads[each["law"] if _lead(each) >= POSITIVE else None].append(_lead(each))
        outcomes = []
        for law, own in sorted(leads.items(), key=lambda item: -len(item[1])):
            odds = f"{'typical odds' if len(own) > 1 else 'odds'} of {_odds(float(np.median(own)))}"
            outcomes.append(
                f"do not single out one growth law for {len(own)} of {total} (none leads by odds of 3 to 1)"
                if law is None
                else f"support {laws[law].title} for {len(own)} of {total}, with {odds} over the next best law"
            )
        changed = sum(bool(_overtakers(each)) for each in judged)
        sentences.append(f"Taken one spheroid at a time, the data {'; and '.join(outcomes)}.")
        sentences.append(
            f"Other reasonable priors would change the likeliest law for {changed or 'none'} of the {total}."
        )
    if shrinking := [each["id"] for each in fitted if _shrinks(each)]:
        sentences.append(f"{spheroids(shrinking)}: shrinking, so there is no verdict on the growth laws.")
    return sentences


def _cores(cohort: Cohort | None, laws: Laws) -> list[str]:
    if not cohort or not (cores := cohort["cores"]):
        return []
    misses = [f"{number(miss)} µm under {laws[law].title}" for law, miss in cores["miss"].items()]
    return [
        f"In a spheroid of radius {cores['radius']:g} µm, the living rind around the dead core is "
        f"{with_interval(cores['rind_depth'], 'µm deep', explained=True)}.",
        f"The measured cores are typically missed by {listed(misses)}.",
    ]


def _growth(details: SpheroidDetails, fitted: Sequence[Fitted]) -> list[str]:
    day = details["forecast_day"]
    if len(fitted) == 1:
        found = fitted[0]["quantities"]
        quoted = [(QUANTITIES[name], found[name]) for name in ("doubling_time", "final_radius") if name in found]
        if "forecast" in fitted[0]:
            quoted.insert(0, (Parameter("forecast", f"forecast radius on day {day:g}", "µm"), fitted[0]["forecast"]))
        return [
            f"The {each.label} is {with_interval(value, each.unit, explained=True)}."
            for each, value in quoted
            if np.isfinite(value["median"])
        ]
    members = defaultdict(list)
    for each in fitted:
        members[each.get("group")].append(each)
    if len(members) > _SPOKEN_GROUPS:
        return []
    means = details["study"]["groups"]
    return [_typical(own, group, day, means.get(group or "all", {})) for group, own in members.items()]


def _typical(members: Sequence[Fitted], group: str | None, day: float | None, means: Mapping[str, Interval]) -> str:
    found = [each["quantities"] | ({"forecast": each["forecast"]} if "forecast" in each else {}) for each in members]
    typical = {}
    for name in ("doubling_time", "forecast", "final_radius"):
        if len(own := [each[name] for each in found if name in each]) > len(members) / 2:
            typical[name] = {level: float(np.median([each[level] for each in own])) for level in own[0]}
    clauses = []
    if doubling := typical.get("doubling_time"):
        growing, when = np.isfinite(doubling["median"]), f"on day {np.median([each['start'] for each in members]):g}"
        clauses.append(
            f"doubles its volume in {number(doubling['median'])} days at its pace {when}"
            if growing
            else f"is not growing {when}"
        )
    if "forecast" in typical:
        clauses.append(f"is forecast to have a radius of {with_interval(typical['forecast'], 'µm')} on day {day:g}")
    if "final_radius" in typical and np.isfinite(typical["final_radius"]["median"]):
        final = means.get("final_radius", typical["final_radius"])  # the table's number, where it has one
        clauses.append(f"has a final radius of {with_interval(final, 'µm')}")
    elif np.mean([_shrinks(each) for each in members]) > 0.5:
        clauses.append("shrinks")
    place = "" if group is None else f" of group {group} (n = {len(members)})"
    return f"A typical spheroid{place} {listed(clauses or ['changes its pace too soon for a first growth rate'])}."


def _in_figures(findings: Weighed, found: Verdict, laws: Laws) -> str:
    factors = [
        f"For {laws[found['law']].label} over {laws[law].label}, ln B = {each['log_bayes_factor']:.1f}, and "
        f"{each['other_priors'][0]:.1f} to {each['other_priors'][1]:.1f} under other priors."
        for law, each in found["against"].items()
    ]
    shares = ", ".join(f"{laws[law].label} {p:.2f}" for law, p in findings["model_probabilities"].items())
    return " ".join([*factors, f"Posterior probabilities: {shares}."])


def _each_in_figures(judged: Sequence[Fitted], laws: Laws) -> str:
    first, *others = judged[0]["log_evidence"]
    sentences = []
    for law in others:
        logs = np.array([each["log_evidence"][law]["value"] - each["log_evidence"][first]["value"] for each in judged])
        sentences.append(
            f"For {laws[law].label} over {laws[first].label}, spheroids' median ln B is {np.median(logs):+.1f}; "
            f"B is above 3 for {(logs > POSITIVE).sum()} of {len(logs)}, and below 1/3 for {(logs < -POSITIVE).sum()}."
        )
    return " ".join(sentences)


def _lead(found: Verdict) -> float:
    """ln B of the likeliest law over the next."""
    return min(each["log_bayes_factor"] for each in found["against"].values())


def _overtakers(found: Verdict) -> list[str]:
    """The laws that pass the likeliest under some other prior."""
    return [law for law, each in found["against"].items() if each["other_priors"][0] < 0]


def _explained(law: Law) -> str:
    """What a law says, and its label in the figures if that is another name."""
    return f"In {law.title}, {law.meaning}."


def _odds(log_bayes_factor: float) -> str:
    """Two figures, rounded down, so that odds just short of a threshold are not said to reach it."""
    if log_bayes_factor > np.log(1e6):
        return "more than a million to 1"
    odds = np.exp(log_bayes_factor)
    step = 10 ** np.floor(np.log10(odds) - 1)
    return f"{np.floor(odds / step) * step:,.7g} to 1"


def _shrinks(findings: Fitted) -> bool:
    return None in findings["model_probabilities"].values()


def methods(details: SpheroidDetails, fitted: Sequence[Fitted], laws: Laws) -> str:
    """A paragraph for a methods section."""
    sentences = []
    if details["from_day"] is not None:
        sentences.append(f"Readings before day {details['from_day']:g} were left out.")
    if fitted:
        sentences += _single_methods(details, laws)
    if fitted and details["law_error"]:
        sentences.append(
            f"In extrapolations, Richards's law had prior odds of {RICHARDS.odds_ahead:g} to 1 over any other. "
            "They were pulled towards their group's, and given a Student-t error in the logarithm of "
            f"the radius, of {forecast.SHARE_OF_GAIN:.0%} of the growth predicted and a drift that rises to "
            f"{forecast.DRIFT:g} far ahead."
        )
    if cohort := details["cohort"]:
        sentences += _cohort_methods(details, cohort, laws)
    return " ".join([*sentences, study.methods(details["study"])]).strip()


def _single_methods(details: SpheroidDetails, laws: Laws) -> list[str]:
    _, _, *duration = added_parameters(1, 1, details["errors"], details["scale"])
    treated = details["treated_from"] is not None
    priors = [f"{laws[law].label}: {_priors(laws[law].parameters, details, law)}" for law in details["laws"]]
    added = {
        "r0": f"lognorm(s={FIRST_RADIUS_SPREAD}) about the first reading",
        "sigma": f"lognorm(s=1) about the equivalent of {ERROR_SIZE} µm of radius",
    }
    common = [f"{name}, {details['priors'].get(name, text)}" for name, text in added.items()]
    common += filter(None, [_priors([*duration, *(TREATMENT if treated else ())], details)])
    sentences = [
        "Each spheroid was fitted separately, after Milotti, Vyshemirsky, Sega and Chignola (2012), by these growth "
        f"laws: {', '.join(laws[law].label for law in details['laws'])}.",
        f"Errors were Gaussian on the {SCALES[details['scale']].label}, and "
        f"{'stationary, with correlation exp(−Δt/τ)' if duration else 'independent'}.",
        f"Priors, as scipy.stats distributions in µm and days, were these. {'. '.join(priors)}. All laws: "
        f"{'; '.join(common)}.",
        "Posteriors were found by tempered sequential Monte Carlo, and evidences by importance sampling from a fitted "
        "Student-t mixture, checked by thermodynamic integration. The laws were equally likely beforehand, and quoted "
        "quantities are averaged over them. Sensitivity was found by moving each growth parameter's prior by one "
        "standard deviation either way, and by halving and doubling the widths of them all.",
    ]
    if treated:
        sentences.append(
            f"On day {details['treated_from']:g}, treatment was taken to doom a share of the volume, which then "
            "cleared exponentially, and to change the pace at which the rest followed the law."
        )
    return sentences


def _cohort_methods(details: SpheroidDetails, cohort: Cohort, laws: Laws) -> list[str]:
    known = [*PLATE_ERRORS, *GROUP_ERRORS, CORE_ERROR]
    for law in cohort["log_evidence"]:
        known += [*laws[law].rind_parameters, *(laws[law].shared or laws[law]).parameters]
    used = {name for own in cohort["parameters"].values() for name in own}
    used -= {each.name for law in details["laws"] for each in laws[law].parameters}
    sentences = [
        "For the cohort, the groups' mean curves shared each law's parameters, and had slow and reading-to-reading "
        "errors of the plate and of each group."
    ]
    if cohort["cores"]:
        sentences.append(
            f"Each group's median core on each day was normal about the law's, and censored below {SMALLEST_CORE} µm."
        )
    return [*sentences, f"Its further priors were: {_priors([each for each in known if each.name in used], details)}."]


def _priors(chosen: Sequence[Parameter], details: SpheroidDetails, law: str = "") -> str:
    typed = details["own_laws"].get(law, {}) | details["priors"]
    texts = {each.name: typed.get(each.name) or describe(each.prior) for each in chosen}
    return "; ".join(f"{name}, {text}" for name, text in texts.items())
