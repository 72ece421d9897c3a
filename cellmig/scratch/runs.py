"""The frames of an assay, simulated or measured, and their statistics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ..arrays import Array
from ..errors import InputError
from .assay import Assay
from .statistics import STATISTICS, Tallies, check_statistics, in_turn, tally

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr


@dataclass(frozen=True, eq=False, repr=False)
class Runs:
    """One run of each well.

    Attributes:
        assay: The experiment, with each well starting from its own first frame here.
        frames: For each well, the cell on each site, shape (times, columns, rows), the start included.
            0 is an empty site, and a cell keeps its number from frame to frame.
    """

    assay: Assay
    frames: tuple[NDArray[np.int32], ...]

    def __post_init__(self) -> None:
        wells = zip(self.assay.wells, self.frames, strict=True)
        started = tuple(replace(well, start=(frames[0] > 0).astype(float)) for well, frames in wells)
        object.__setattr__(self, "assay", replace(self.assay, wells=started))

    def positions(self) -> "pd.DataFrame":
        """A tidy table of replicate, time (hours), x and y (µm, at the sites' centres; x across the wound), track."""
        import pandas as pd

        tables = []
        for well, frames in zip(self.assay.wells, self.frames, strict=True):
            frame, column, row = np.nonzero(frames)
            x, y = (column + 0.5) * self.assay.spacing, (row + 0.5) * self.assay.spacing
            table = {"replicate": well.name, "time": np.take(well.times, frame), "x": x, "y": y}
            tables.append(pd.DataFrame(table | {"track": frames[frame, column, row]}))
        return pd.concat(tables, ignore_index=True)

    def __repr__(self) -> str:
        return f"Runs of {self.assay!r}"


def check_alike(assay: Assay) -> None:
    """Refuse to average statistics over wells whose columns or times do not correspond."""
    layouts = {(len(well.start), *np.round(np.diff(well.times), 6)) for well in assay.wells}
    if len(layouts) > 1:
        raise InputError("Statistics are averaged over wells, which needs the same columns and intervals in each.")


def summarise(runs: Runs, statistics: str | Sequence[str]) -> Array:
    """The named statistics, averaged over replicates, laid out as one row of `simulate_summaries`."""
    names = check_statistics(statistics)
    return np.mean([in_turn(names, tallies)[:, 0] for tallies in _tallies(runs, names)], axis=0)


def statistic(runs: Runs, name: str) -> "xr.DataArray":
    """One statistic of each replicate at each time after the first: displacement, density, pcf or contacts."""
    import xarray as xr

    check_statistics(name)
    values = np.array([STATISTICS[name](tallies)[..., 0] for tallies in _tallies(runs, [name])])
    wells = runs.assay.wells
    last = "distance" if name == "pcf" else "column"
    coordinates = {"replicate": [well.name for well in wells], "time": list(wells[0].times[1:])}
    labelled = xr.DataArray(values, coordinates | {last: np.arange(1, values.shape[2] + 1)}, name=name)
    return labelled.squeeze(last, drop=True) if name == "displacement" else labelled


def _tallies(runs: Runs, names: Sequence[str]) -> list[Tallies]:
    check_alike(runs.assay)
    counted = [tally(frames, names) for frames in runs.frames]
    for well, tallies in zip(runs.assay.wells, counted, strict=True):
        if "displacement" in names and not (travellers := tallies.travel[:, 0, 0]).all():
            raise InputError(
                f"Well {well.name} has no displacement, since no cell is known both at its start and at "
                f"{well.times[1 + travellers.argmin()]:g} h. Positions need a track column to say which cell is which."
            )
    return counted
