"""Fit every growth law to every spheroid of a table, and weigh the laws."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ..arrays import Array, interval
from ..batches import Workers, choose_seed, run_batches, serial_linear_algebra
from ..errors import InputError
from ..inference.evidence.importance import Evidence, estimate_evidence
from ..inference.evidence.odds import evidence_category, model_probabilities
from ..inference.groups import check_control, compare_groups
from ..inference.priors import Prior
from . import checks, wording
from .curves import Curve, shrinkage, split_curves
from .laws import LAWS, check_law, final_radius, growth_rate, law_live_fraction
from .model import GrowthModel, check_settings
from .result import SpheroidFit

DRAWS = 1000


@dataclass
class _Fitted:
    """One spheroid's findings (for JSON), its posterior draws, and the draws on which groups are compared."""

    findings: dict[str, Any]
    draws: dict[str, Array] = field(default_factory=dict)
    compared: dict[str, Array] = field(default_factory=dict)


def fit_spheroids(
    sizes: pd.DataFrame,
    *,
    laws: Sequence[str] = ("gompertz", "constant", "variable"),
    errors: str = "correlated",
    scale: str = "radius",
    priors: Mapping[str, Any] | None = None,
    from_day: float | None = None,
    control: str | None = None,
    seed: int | None = None,
    workers: Workers = None,
) -> SpheroidFit:
    """Find which growth law each spheroid supports, how strongly, and with what parameters.

    A spheroid that cannot be fitted is reported and the others go on. Only if none can is `InputError` raised.

    Args:
        sizes: A table from `read_sizes`: `spheroid, time, radius` in days and µm, and optionally `group`.
        laws: Any of ``"gompertz"``, ``"constant"``, ``"variable"`` and ``"exact"``.
        errors: ``"correlated"`` or ``"independent"``.
        scale: ``"radius"``, ``"volume"`` or ``"log"``, whichever has Gaussian errors of a constant size.
        priors: Frozen `scipy.stats` distributions by name, in place of the defaults.
        from_day: Leave out earlier readings, while the spheroids are still forming.
        control: The group that others are compared with.
        seed: The same seed gives the same result, with any workers. Default: a fresh one, which is recorded.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    seed, priors, laws = (
        choose_seed(seed),
        dict(priors or {}),
        list(dict.fromkeys([laws] if isinstance(laws, str) else laws)),
    )
    for law in laws or [""]:
        check_law(law)
    check_settings(errors, scale, priors)
    if from_day is not None and not np.isfinite(from_day):
        raise InputError(f"The day to start from must be a number, not {from_day}.")
    curves = split_curves(sizes, from_day)
    if control is not None:
        control = str(control)
        check_control(control, sizes.get("group"))
    last_days = [curve.times[-1] for curve in curves if curve.error is None]
    end_day = float(np.quantile(last_days or [0], 0.5, method="lower"))
    work = partial(_fit_one, laws=laws, end_day=end_day, errors=errors, scale=scale, priors=priors)
    with serial_linear_algebra():
        results = list(run_batches(work, curves, seed=seed, workers=workers, description="Fitting spheroids"))
    findings = [result.findings for result in results]
    fitted = [(curve, result) for curve, result in zip(curves, results, strict=True) if result.draws]
    if not fitted:
        raise InputError("\n".join(["No spheroid could be fitted.", *wording.failures(findings)]))
    comparison = _compare(fitted, control, end_day)
    return SpheroidFit.build(
        _datasets(fitted),
        {
            "seed": seed,
            "warnings": wording.cohort_warnings(findings) + comparison.pop("warnings"),
            "notes": list(sizes.attrs.get("notes", [])),
            "spheroids": findings,
            "laws": laws,
            "errors": errors,
            "scale": scale,
            "priors": Prior(priors).described(),
            "from_day": from_day,
            "end_day": end_day,
            "control": control,
            **comparison,
        },
    )


def _fit_one(curve: Curve, rng: np.random.Generator, *, laws: list[str], end_day: float, **settings: Any) -> _Fitted:
    identity: dict[str, Any] = {"id": curve.name} | ({} if curve.group is None else {"group": curve.group})
    if curve.error is not None:
        return _Fitted(identity | {"error": curve.error})
    models = {law: GrowthModel(law, curve.times, curve.radii, **settings) for law in laws}
    try:
        evidences = {
            law: estimate_evidence(
                model.log_likelihood, model.prior, widened=LAWS[law].medians, ridge=model.ridge, seed=rng
            )
            for law, model in models.items()
        }
    except InputError as error:
        return _Fitted(identity | {"error": str(error)})
    samples = {law: evidence.sample(DRAWS, rng) for law, evidence in evidences.items()}
    named = {law: dict(zip(models[law].prior.names, samples[law].T, strict=True)) for law in laws}
    probabilities = model_probabilities({law: evidence.value for law, evidence in evidences.items()})
    best = max(laws, key=probabilities.__getitem__)
    by_law = {law: _quantities(models[law], samples[law], named[law], end_day, rng) for law in laws}
    averaged = _average(by_law, probabilities, rng)
    shrinks = shrinkage(curve)
    flat = bool(np.median(averaged["gain"]) < 1.05 or np.quantile(averaged["gain"], 0.05) < 1.01)
    findings: dict[str, Any] = identity | {
        "log_evidence": {
            law: {"value": each.value, "error": each.error, "thermodynamic": each.thermodynamic, "doubt": each.doubt}
            for law, each in evidences.items()
        },
        "model_probabilities": dict.fromkeys(laws) if shrinks else probabilities,
        "verdict": None if shrinks or flat or len(laws) == 1 else _verdict(evidences),
        "parameters": {law: {name: interval(draws) for name, draws in named[law].items()} for law in laws},
        "quantities": {name: interval(draws) for name, draws in averaged.items() if name in wording.QUANTITIES},
        "uninformed": {law: checks.uninformed(evidence) for law, evidence in evidences.items()},
        "residuals": {"law": best} | checks.check_residuals(models[best].innovations(samples[best][:200])),
    }
    findings["warnings"] = curve.warnings + wording.spheroid_warnings(
        findings,
        shrinks=shrinks,
        flat=flat,
        last_radius=curve.radii[-1],
        strained=checks.against_the_prior(evidences[best]),
    )
    draws = {f"{law}_{name}": values for law in laws for name, values in named[law].items()}
    draws |= {name: averaged[name] for name in findings["quantities"]}
    return _Fitted(findings, draws, {name: averaged[name] for name in wording.COMPARED if name in averaged})


def _quantities(
    model: GrowthModel, sample: Array, named: dict[str, Array], end_day: float, rng: np.random.Generator
) -> dict[str, Array]:
    """Draws of what people quote, under one law."""
    rate = growth_rate(model.law, named["r0"], named)
    last = model.curves(sample, model.times[-1:])[:, 0]
    quantities = {
        "doubling_time": np.divide(np.log(2), rate, out=np.full(len(rate), np.inf), where=rate > 0),
        "growth_rate": rate,
        "final_radius": final_radius(model.law, named),
        "gain": last / named["r0"],
    }
    if end_day > model.times[0]:
        quantities["end_radius"] = model.forecast(sample, rng, np.array([end_day]))[:, 0]
    if model.law != "gompertz":
        quantities["live_fraction"] = law_live_fraction(model.law, last, named)
    return quantities


def _average(
    by_law: dict[str, dict[str, Array]], probabilities: dict[str, float], rng: np.random.Generator
) -> dict[str, Array]:
    """Each quantity over the laws that give it, which supply draws in proportion to their probabilities."""
    positions, averaged = (rng.permutation(DRAWS) + 0.5) / DRAWS, {}
    for name in dict.fromkeys(name for quantities in by_law.values() for name in quantities):
        laws = [law for law in by_law if name in by_law[law]]
        shares = np.cumsum([probabilities[law] + 1e-300 for law in laws])
        averaged[name] = np.choose(np.searchsorted(shares / shares[-1], positions), [by_law[law][name] for law in laws])
    return averaged


def _verdict(evidences: dict[str, Evidence]) -> dict[str, Any]:
    """The likeliest law against each of the others, under these priors and under different ones."""
    best, *others = sorted(evidences, key=lambda law: -evidences[law].value)
    alternatives = checks.evidence_under_other_priors(evidences)
    against = {}
    for law in others:
        log_factor = evidences[best].value - evidences[law].value
        varied = {change: values[best] - values[law] for change, values in alternatives.items()}
        against[law] = {
            "log_bayes_factor": log_factor,
            "kass_raftery": evidence_category(log_factor),
            "jeffreys": evidence_category(log_factor, "jeffreys"),
            "other_priors": [min(log_factor, *varied.values()), max(log_factor, *varied.values())],
            "least_under": min(varied, key=varied.__getitem__),
        }
    return {"law": best, "against": against}


def _compare(fitted: list[tuple[Curve, _Fitted]], control: str | None, end_day: float) -> dict[str, Any]:
    if fitted[0][0].group is None:
        return {"warnings": []}
    names = [name for name in wording.COMPARED if all(name in result.compared for _, result in fitted)]
    comparison = compare_groups(
        [{name: result.compared[name] for name in names} for _, result in fitted],
        [str(curve.group) for curve, _ in fitted],
        control=control,
        logarithmic=("end_radius", "final_radius"),
        unit="spheroid",
    )
    if control is None:
        del comparison["differences"]
    elif early := [curve.name for curve, _ in fitted if curve.times[-1] < end_day - 0.1 * (end_day - curve.times[0])]:
        message = f"The readings stop before day {end_day:g}, so the radius compared on that day is a forecast."
        comparison["warnings"].append(f"{wording.spheroids(early)}: {message}")
    return comparison


def _datasets(fitted: list[tuple[Curve, _Fitted]]) -> dict[str, xr.Dataset]:
    curves, names = [curve for curve, _ in fitted], [curve.name for curve, _ in fitted]
    posterior = {
        name: (("chain", "draw", "spheroid"), np.stack([result.draws[name] for _, result in fitted], axis=-1)[None])
        for name in fitted[0][1].draws
    }
    observed = {
        "spheroid": ("reading", np.repeat(names, [len(curve.times) for curve in curves])),
        "time": ("reading", np.concatenate([curve.times for curve in curves]), {"unit": "day"}),
        "radius": ("reading", np.concatenate([curve.radii for curve in curves]), {"unit": "µm"}),
    }
    coordinates = {"chain": [0], "draw": np.arange(DRAWS), "spheroid": names}
    return {"posterior": xr.Dataset(posterior, coordinates), "observed_data": xr.Dataset(observed)}
