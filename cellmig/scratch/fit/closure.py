"""When the fitted model says that the wound closes."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage

from ...arrays import Array
from ...batches import Workers, run_batches
from ..assay import Assay, Well, thinned
from ..conditions import Conditions
from ..simulation import run_well

CLOSED = 0.8  # a wound is closed when its density is this share of the density behind its fronts
HORIZON = 8  # durations of the experiment
_ROWS = 96  # simulated over all wells. With so many, a run's own scatter is a few per cent of its time
_MOST_WELLS = 24


def closure_times(
    assay: Assay, rates: Array, conditions: Conditions, *, rng: np.random.Generator, workers: Workers
) -> Array | None:
    """For each draw, hours until the wounds, taken together, are closed. Infinite beyond the horizon.

    None if the first frames show no wound.
    """
    wounded = thinned([well for well in assay.wells if _wound_and_sheet(well).any(axis=1).all()], _MOST_WELLS)
    if not wounded:
        return None
    hours = np.append(0, np.geomspace(0.005, 1, 30)) * HORIZON * max(well.duration for well in assay.wells)
    work = partial(_fill, assay, max(4, _ROWS // len(wounded)), tuple(hours), rates, replace(conditions, missed=0))
    cells = np.sum([*run_batches(work, wounded, seed=rng, workers=workers, description="Forecasting closure")], axis=0)
    columns = np.sum([_wound_and_sheet(well).sum(axis=1) for well in wounded], axis=0)
    wound, sheet = np.moveaxis(cells / columns[:, None], 1, 0)
    relative = np.maximum.accumulate(wound / np.maximum(sheet, 1e-12))
    return np.array([np.interp(CLOSED, each, hours[1:], right=np.inf) for each in relative.T])


def _wound_and_sheet(well: Well) -> Array:
    """The columns that are nearly empty in the first frame, and those that are nearly as full as any: (2, columns)."""
    smooth = ndimage.gaussian_filter1d(well.start.mean(axis=1), max(1, len(well.start) / 40))
    share = smooth / (smooth @ smooth / smooth.sum())
    return np.array([share < 0.25, share >= 0.75], float)


def _fill(
    assay: Assay,
    rows: int,
    hours: tuple[float, ...],
    rates: Array,
    conditions: Conditions,
    well: Well,
    rng: np.random.Generator,
) -> Array:
    """Cells per row in the wound and in the sheet, on a narrow strip of the well: shape (times, 2, draws)."""
    rows = min(rows, well.start.shape[1])
    strip = Well(well.name, np.repeat(well.start.mean(axis=1, keepdims=True), rows, axis=1), hours)
    counts = run_well(strip, assay.reservoir_cells(strip), rates, conditions, [], rng).counts
    return _wound_and_sheet(well) @ counts / rows
