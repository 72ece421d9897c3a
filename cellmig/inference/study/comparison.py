"""From each unit's draws to a `Study`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy import special

from ...arrays import LEVELS, Array, Interval
from ...parameters import Parameter
from . import wording
from .doses import Series
from .effects import Effects
from .linear import Estimate, Sample
from .places import Place, Unit, arrange, places_of
from .record import Difference, DoseResponse, Quantity, Replicate, Study

FALSE_ALARM_RATE = 0.05  # of any `differs`, over all the groups and quantities together; and likewise of any `trend`
USUAL_POWER = 0.8
_PRIMARY_SHARE = 0.98


def compare(
    units: Sequence[Unit],
    quantities: Iterable[Parameter],
    *,
    control: object = None,
    noun: str = "unit",
    primary: str | None = None,
    rescaled: Mapping[str, str] | None = None,
) -> Study:
    """Each group's mean, its difference from its control within blocks, and each series' response to dose.

    Args:
        units: The wells, wounds or spheroids that could be fitted.
        quantities: What to compare, the most important first. Logarithmic ones are compared by their ratios. Each one
            more makes the tests stricter.
        control: As for `check_control`. A series' dose 0 is its control without being named.
        noun: What sentences call a unit.
        primary: The quantity that the experiment is about, if there is one. It is tested almost as if it were alone,
            and the others strictly unless it differs.
        rescaled: Quantities that are others in different units, such as ``{"motility": "diffusivity"}``. They get
            numbers and the other's verdict, and no sentences.
    """
    places = places_of(units)
    parameters = {each.name: each for each in quantities}
    described = quantities_of(parameters.values(), rescaled)
    replicates = _replicates(units, places, described)
    described = {name: each for name, each in described.items() if any(name in unit["means"] for unit in replicates)}
    controls, series = arrange(places, control)
    study = Study(
        noun=noun,
        dose_unit=units[0].dose_unit if units else "",
        quantities=described,
        shares=shares_of(described, primary),
        units=replicates,
        controls=controls,
        series=series,
        groups={place.label: {} for place in _in_order(places)},
        differences={},
        dose_response={},
        warnings=[],
    )
    samples = {name: Sample.of(replicates, name) for name in described}
    for name, sample in samples.items():
        _add_effects(study, parameters[name], Effects(sample, controls))
    study["differences"] = {
        group: study["differences"][group] for group in study["groups"] if group in study["differences"]
    }
    for group, name in _clear(study, study["differences"]):
        study["differences"][group][name]["differs"] = True
    _add_dose_responses(study, samples)
    study["warnings"] = wording.warnings(study, control=control, fields=len(units))
    return study


def quantities_of(parameters: Iterable[Parameter], rescaled: Mapping[str, str] | None) -> dict[str, Quantity]:
    """The parameters as a `Study` keeps them."""
    return {
        each.name: Quantity(
            label=each.label, unit=each.unit, logarithmic=each.logarithmic, rescales=(rescaled or {}).get(each.name)
        )
        for each in parameters
    }


def shares_of(quantities: Mapping[str, Quantity], primary: str | None) -> dict[str, float]:
    """Each tested quantity's share of the rate of false alarms."""
    tested = [name for name, each in quantities.items() if not each["rescales"]]
    if primary not in tested or len(tested) == 1:
        return {name: 1 / len(tested) for name in tested}
    return {name: _PRIMARY_SHARE if name == primary else (1 - _PRIMARY_SHARE) / (len(tested) - 1) for name in tested}


def _in_order(places: Sequence[Place]) -> list[Place]:
    """Groups as the table has them, and each one's doses rising."""
    groups = list(dict.fromkeys(place.group for place in places))
    return sorted(places, key=lambda place: (groups.index(place.group), place.dose or 0))


def _replicates(units: Sequence[Unit], places: Sequence[Place], quantities: Mapping[str, Quantity]) -> list[Replicate]:
    """The independent units. The fields of one well are averaged."""
    wells = defaultdict(list)
    for index, (unit, place) in enumerate(zip(units, places, strict=True)):
        wells[place.label, place.block, index if place.well is None else place.well].append(unit)
    replicates = []
    for (label, block, _), fields in wells.items():
        name = fields[0].name if len(fields) == 1 else str(fields[0].well)
        replicate = Replicate(id=name, group=label, block=None if block is None else str(block), means={}, variances={})
        for quantity, described in quantities.items():
            draws = [np.asarray(field.estimates[quantity], float) for field in fields if quantity in field.estimates]
            with np.errstate(divide="ignore", invalid="ignore"):
                draws = [np.log(each) if described["logarithmic"] else each for each in draws]
            if draws := [each for each in draws if np.isfinite(each).all()]:
                replicate["means"][quantity] = float(np.mean([each.mean() for each in draws]))
                replicate["variances"][quantity] = float(np.mean([each.var() for each in draws])) / len(draws)
        replicates.append(replicate)
    return replicates


def _add_effects(study: Study, parameter: Parameter, effects: Effects) -> None:
    name, quantity = parameter.name, study["quantities"][parameter.name]
    means = {group: effects.mean(group) for group in effects.families}
    for group, mean in means.items():
        quantiles = np.exp(mean.quantiles) if parameter.logarithmic else mean.quantiles
        study["groups"][group][name] = _interval(np.clip(quantiles, *parameter.limits))
    pairs = {group: control for group, control in study["controls"].items() if group in means and control in means}
    changes = {group: effects.difference(group, control) for group, control in pairs.items()}
    tests = max(1, sum(change.freedom > 0 for change in changes.values()))
    rate = FALSE_ALARM_RATE * study["shares"][quantity["rescales"] or name] / tests
    for group, change in changes.items():
        base = float(np.exp(means[pairs[group]].centre)) if quantity["logarithmic"] else None
        study["differences"].setdefault(group, {})[name] = _difference(change, pairs[group], base, rate)


def _difference(change: Estimate, control: str, base: float | None, rate: float) -> Difference:
    """`base` is the control's level, if the change is in a logarithm."""
    low, middle, high = (change.quantiles if base is None else base * np.expm1(change.quantiles)).tolist()
    margin = max(change.error, change.floor) * special.stdtrit(change.freedom, USUAL_POWER)
    detectable = change.reach(1 - rate / 2) + float(margin)
    found = Difference(
        q05=low,
        median=middle,
        q95=high,
        probability_greater=1 - change.p_value / 2 if change.centre > 0 else change.p_value / 2,
        p_value=change.p_value,
        differs=False,
        detectable=detectable,
        control=control,
    )
    if base is not None:
        with np.errstate(over="ignore"):
            found["ratio"], found["detectable"] = _interval(np.exp(change.quantiles)), float(np.exp(detectable))
    return found


def _add_dose_responses(study: Study, samples: Mapping[str, Sample]) -> None:
    fitted = {}
    for series, doses in study["series"].items():
        for name, sample in samples.items():
            if len(set(sample.groups) & set(doses)) > 1:
                fitted[series, name] = Series(sample, doses)
                trend = fitted[series, name].trend()
                study["dose_response"].setdefault(series, {})[name] = DoseResponse(
                    trend=False, rises=trend.centre > 0, p_value=trend.p_value, ec50=None, hill_slope=None, curve=None
                )
    for series, name in _clear(study, study["dose_response"]):
        response = study["dose_response"][series][name]
        response["trend"] = True
        if hill := fitted[series, name].hill(study["quantities"][name]["logarithmic"]):
            response["ec50"], response["hill_slope"], response["curve"] = hill


def _clear(study: Study, tests: Mapping[str, Mapping[str, Difference | DoseResponse]]) -> list[tuple[str, str]]:
    """The tests that pass Holm's procedure, with the quantities' shares as weights."""
    shares = study["shares"]
    waiting = {
        (row, name): found["p_value"] / shares[name]
        for row, own in tests.items()
        for name, found in own.items()
        if name in shares and not np.isnan(found["p_value"])
    }
    passed, weight = set(), sum(shares[name] for _, name in waiting)
    for row, name in sorted(waiting, key=waiting.__getitem__):
        if waiting[row, name] * weight > FALSE_ALARM_RATE:
            break
        passed.add((row, name))
        weight -= shares[name]
    tested_as = {name: quantity["rescales"] or name for name, quantity in study["quantities"].items()}
    return [(row, name) for row, own in tests.items() for name in own if (row, tested_as[name]) in passed]


def _interval(quantiles: Array) -> Interval:
    # Rounding in the linear algebra would show a mean of zeros as 1e−18.
    exact = np.where(np.abs(quantiles) < 1e-14, 0.0, quantiles)
    return dict(zip(LEVELS, exact.tolist(), strict=True))
