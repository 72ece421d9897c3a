"""What the fitted model predicts: whether it reproduces the data, where it misses, and when the wound closes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ..arrays import LEVELS, Array
from ..batches import Workers
from ..inference.predictive import joint_distance, predictive_p_value, standardised
from ..inference.regression import Linear
from .assay import Assay
from .features import ZONES, Features, WellFeatures, zones
from .rules import DIVISION
from .runs import Runs
from .simulation import sum_over_wells
from .statistics import Tallies, density, tally

FALSE_ALARM_RATE = 0.01
CLOSED = 0.8  # a wound is closed when its density is this share of the density behind its fronts
CLOSURE_HORIZON = 8  # durations of the experiment
_RESOLUTION = 0.5  # cells
_NOTABLE = 3  # standard deviations


class Check(NamedTuple):
    """A posterior predictive test."""

    p_value: float
    misses: list[str]  # in plain words, the worst first
    bands: list[Array]  # for each well, the predicted density's 5%, 50% and 95% points: (3, later times, columns)


@dataclass(frozen=True, eq=False)
class _WithProfiles:
    features: WellFeatures

    def __call__(self, tallies: Tallies) -> Array:
        return np.vstack([self.features(tallies), density(tallies).reshape(-1, tallies.counts.shape[-1])])


def check_fit(
    runs: Runs, features: Features, rates: Array, *, wobble: float, rng: np.random.Generator, workers: Workers
) -> Check:
    """Simulate each well from posterior draws of the rate table, and see whether the data look like one more draw.

    Four discrepancies count: all the summaries together, the worst zone, the wells' final counts, and likeness to the
    other kind of edge. A quarter of the draws go on that other kind, a quarter on the discrepancies' scales, and half
    on their distribution.
    """
    rival_rates, rates = np.split(rates, [len(rates) // 4])
    observed, scaling = features.observed(runs), len(rival_rates)
    pooled, totals, bands = np.zeros((len(rates), len(observed))), [], []
    for well, measure in zip(runs.assay.wells, features.wells, strict=True):
        simulate = partial(sum_over_wells, replace(runs.assay, wells=(well,)), wobble=wobble, seed=rng, workers=workers)
        values = np.vstack(
            [simulate(part, ["contacts"], [_WithProfiles(measure)]) for part in np.split(rates, [scaling])]
        )
        pooled += values[:, : len(observed)]
        profiles = values[:, len(observed) :].reshape(len(rates), -1, len(well.start))
        totals.append(profiles[:, -1].sum(axis=1) * well.start.shape[1])
        bands.append(np.quantile(profiles, list(LEVELS.values()), axis=0))
    pooled = np.vstack([pooled, observed])
    finals = np.vstack([np.transpose(totals), [tally(frames).counts[-1].sum() for frames in runs.frames]])
    scores, well_scores = (standardised(each, each[:scaling], _RESOLUTION) for each in (pooled, finals))
    zone_scores = features.by_zone(scores)
    rival, likeness = _likeness_to_other_edges(runs.assay, features, rival_rates, pooled, rng, workers)
    p_value = predictive_p_value(
        [
            joint_distance(scores[scaling:], scores[:scaling]),
            np.abs(zone_scores[scaling:]).max(axis=(1, 2, 3)),
            (well_scores[scaling:] ** 2).sum(axis=1),
            likeness[scaling:],
        ]
    )
    misses = _zone_misses(features, zone_scores[-1], features.by_zone(observed), features.by_zone(pooled[:-1].mean(0)))
    odd = np.flatnonzero(np.abs(well_scores[-1]) > _NOTABLE)
    if len(odd) and len(runs.frames) > 1:
        worst = odd[np.abs(well_scores[-1, odd]).argmax()]
        misses.append(
            f"the final count is off in {len(odd)} of {len(runs.frames)} wells, most in {runs.assay.wells[worst].name} "
            f"({finals[-1, worst]:,.0f} cells, where the model gives {finals[:-1, worst].mean():,.0f})"
        )
    if likeness[-1] > max(0.5, likeness[scaling:-1].max()):
        misses.append(f"the data look more like --edges {rival}")
    return Check(p_value, misses, bands)


def _likeness_to_other_edges(
    assay: Assay, features: Features, rates: Array, summaries: Array, rng: np.random.Generator, workers: Workers
) -> tuple[str, Array]:
    """The other kind of edge, and for each row of `summaries` about 0 if it is like this kind, or 1 if like that.

    Wrong edges bias motility badly yet leave only a faint misfit, which a test aimed at it finds.
    """
    rival = replace(assay, edges="wall" if assay.edges == "reservoir" else "reservoir")
    varied = rates.copy()
    varied[:, :DIVISION] *= 2 ** rng.uniform(-1.3, 1.3, (len(rates), 1))
    others = sum_over_wells(rival, varied, ["contacts"], features.wells, seed=rng, workers=workers)
    labels = np.repeat([0.0, 1.0], len(rates))[:, None]
    return rival.edges, Linear.ridge(np.vstack([summaries[: len(rates)], others]), labels)(summaries)[:, 0]


def _zone_misses(features: Features, scores: Array, observed: Array, expected: Array) -> list[str]:
    """The three worst kinds of miss, each at its worst time. Arrays have shape (knot, signal, zone)."""
    worst = np.abs(scores).max(axis=0)
    misses = []
    for signal, zone in zip(*np.unravel_index(np.argsort(-worst, axis=None)[:3], worst.shape), strict=True):
        knot = np.abs(scores[:, signal, zone]).argmax()
        place = knot, signal, zone
        if signal:
            finding = f"cells touch {'more' if scores[place] > 0 else 'less'} often than in the model"
        else:
            finding = f"there are {observed[place]:,.0f} cells, where the model gives {expected[place]:,.0f}"
        if worst[signal, zone] > _NOTABLE:
            misses.append(
                f"{ZONES[zone]}, {features.knots[knot]:.3g} h after the start, {finding} "
                f"({worst[signal, zone]:.1f} standard deviations)"
            )
    return misses


def closure_times(assay: Assay, rates: Array, *, rng: np.random.Generator, workers: Workers) -> Array | None:
    """For each draw, hours until the wounds, taken together, are closed. Infinite beyond the horizon.

    None if the first frames show no wound.
    """
    wounded = [(well, parts) for well in assay.wells if (parts := zones(well)[[0, 2]]).any(axis=1).all()]
    if not wounded:
        return None
    hours = np.append(0, np.geomspace(0.005, 1, 40)) * CLOSURE_HORIZON * max(well.duration for well in assay.wells)
    longer = replace(assay, wells=tuple(replace(well, times=tuple(hours)) for well, _ in wounded))
    measures = [WellFeatures(np.eye(len(hours) - 1), parts, touching=False) for _, parts in wounded]
    cells = sum_over_wells(longer, rates, [], measures, seed=rng, workers=workers).reshape(len(rates), -1, 2)
    densities = cells / np.sum([parts.sum(axis=1) * well.start.shape[1] for well, parts in wounded], axis=0)
    relative = np.maximum.accumulate(densities[..., 0] / np.maximum(densities[..., 1], 1e-12), axis=1)
    return np.array([np.interp(CLOSED, each, hours[1:], right=np.inf) for each in relative])
