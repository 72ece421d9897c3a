"""Where a group's wells depart from what the fitted model predicts of them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...arrays import Array
from ..assay import Well
from .problem import Prediction
from .readouts import Label, Readouts

FALSE_ALARM_RATE = 0.01  # of the fit's check
_NOTABLE = 3  # standard deviations
_RESOLUTION = {"counts": 1.0, "pairs": 1e-3, "tracks": 1e-3}


class Miss(NamedTuple):
    """One statistic that the model gets wrong: in one `well`, or over all the wells if that is None.

    Counts are summed over wells, and other statistics averaged.
    """

    label: Label
    hours: float
    well: str | None
    observed: float
    expected: float
    deviations: float


def misses(wells: Sequence[Well], readouts: Sequence[Readouts], predictions: Sequence[Prediction]) -> list[Miss]:
    """The three worst over all the wells, each at its worst time, and then the worst of any one well."""
    together: dict[Label, list[Array]] = defaultdict(list)
    hours, single = {}, []
    for well, readout, prediction in zip(wells, readouts, predictions, strict=True):
        sides: dict[Label, Array] = {}
        table = readout.natural(np.vstack([prediction.simulated, prediction.observed]))
        for label, values in zip(readout.labels, table.T, strict=True):
            hours[label] = well.times[label.frame + 1] - well.times[0]
            single.append(_miss(label, hours[label], well.name, values))
            sides[label] = sides.get(label, 0) + values
        for label, values in sides.items():
            together[label].append(values)
    worst: dict[str, Miss] = {}
    shared = (
        _miss(label, hours[label], None, np.sum(values, axis=0) / (1 if label.kind == "counts" else len(values)))
        for label, values in together.items()
    )
    for miss in sorted(shared, key=lambda miss: -miss.deviations):
        worst.setdefault(miss.label.part, miss)
    found = list(worst.values())[:3]
    if len(wells) > 1 or found[0].deviations < _NOTABLE:
        found.append(max(single, key=lambda miss: miss.deviations))
    return [miss for miss in found if miss.deviations >= _NOTABLE]


def _miss(label: Label, hours: float, well: str | None, values: Array) -> Miss:
    """`values` are the simulations', and last the data's."""
    simulated, observed = values[:-1], float(values[-1])
    deviations = abs(observed - simulated.mean()) / np.hypot(simulated.std(), _RESOLUTION[label.kind])
    return Miss(label, hours, well, observed, float(simulated.mean()), float(deviations))
