"""From measured positions, or counts per column, to frames on the lattice."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Array
from ..batches import Seed, generator
from ..errors import InputError
from ..tidy import field_height, require_all_cells, require_units
from .assay import PAPER_FLOOR, Assay, Well, check_lattice, check_spacing, thinned
from .field import empty_ends, extent, given_field, line_counts, shared_fields, suggest_spacing, wound_axis
from .runs import Runs

MAX_MAPPED_SITES = 250_000_000  # over all wells and frames
_REACH = 40  # sites: a cell with no free site this near is on a lattice far too coarse


@dataclass(frozen=True, eq=False)
class Mapped:
    """Measured cells on the lattice.

    Attributes:
        runs: The frames. `runs.assay` starts each well from its own first frame.
        across: The table's axis that crosses the wound.
        one_sided: Whether the wounds have one front. Each well is then turned so that its crowded side comes first.
        collided: The share of cells that found their site taken, and went to the nearest free one.
        wobble: The typical relative fall in a well's count, as when cells are missed. 0 if no count ever falls.
        bin_width: For counts per column, the width of those columns in µm. None for positions.
        notes: What was assumed.
    """

    runs: Runs
    across: str
    one_sided: bool
    collided: float
    wobble: float
    bin_width: float | None
    notes: list[str]


def map_cells(
    cells: pd.DataFrame,
    *,
    spacing: float,
    field: tuple[float, float] | None = None,
    across: str = "auto",
    edges: str = "wall",
    floor: float = PAPER_FLOOR,
    max_frames: int | None = None,
    seed: Seed = None,
) -> Mapped:
    """Put each cell on the site that holds its centre or, if that is taken, on the nearest free one.

    Args:
        cells: A table from `read_positions`.
        spacing: The width Δ of a site in µm. A field is stretched by under half a site to hold a whole number.
        field: The image's size in µm, along the table's x and y, from 0. Default: the extent of all frames.
        across: ``"x"`` or ``"y"``, whichever crosses the wound. By default the first frames tell.
        edges: The edges of the assay, as in `Assay`.
        floor: The reservoir's density.
        max_frames: Keep at most this many frames of each well, evenly spread.
        seed: Breaks ties between free sites.
    """
    _check(cells, spacing, field, across)
    rng, notes, bin_width = generator(seed), [], None
    if "y" not in cells:
        cells, field, bin_width = _spread_counts(cells, spacing, field, rng)
        across = "x"
    wells = {str(name): table for name, table in cells.groupby("replicate", observed=True)}
    wells = {name: wells[name] for name in sorted(wells, key=_in_counting_order)}
    points = {name: table[["x", "y"]].to_numpy(float) for name, table in wells.items()}
    frames: dict[str, dict[Any, Any]] = {name: table.groupby("time").indices for name, table in wells.items()}
    firsts = {name: points[name][frames[name][min(frames[name])]] for name in wells}
    fields = _fields(points, firsts, field, spacing)
    if field is None:
        notes.append("The field is the extent of all frames.")
    lines = {name: line_counts(firsts[name], fields[name], spacing) for name in wells}
    if across == "auto":
        across = "xy"[wound_axis(lines)]
        notes.append(f"The first frames show that {across} crosses the wound.")
    axis = "xy".index(across)
    for name in wells:
        _check_filled(name, points[name][:, 1 - axis], fields[name][:, 1 - axis], spacing)
    one_sided = bool(np.mean([empty_ends(both[axis]).sum() == 1 for both in lines.values()]) > 0.75)

    kept = {name: thinned(sorted(frames[name]), max_frames) for name in wells}
    if any(len(kept[name]) < len(frames[name]) for name in wells):
        notes.append(f"Frames close in time say much the same, so {max_frames} of each well were used, evenly spread.")
    if sum(len(x) * len(y) * len(kept[name]) for name, (x, y) in lines.items()) > MAX_MAPPED_SITES:
        raise InputError(f"The frames have over {MAX_MAPPED_SITES:,} sites in all. Fit fewer wells at a time.")
    lattices, collided = [], 0
    for name, table in wells.items():
        profile, shape = lines[name][axis], (len(lines[name][axis]), len(lines[name][1 - axis]))
        share = ((points[name] - fields[name][0]) / np.ptp(fields[name], axis=0))[:, [axis, 1 - axis]]
        sites = np.clip((share * shape).astype(int), 0, np.subtract(shape, 1))
        if (one_sided or edges == "reservoir") and profile @ np.linspace(-1, 1, len(profile)) > 0:
            sites[:, 0] = shape[0] - 1 - sites[:, 0]
        identities = _identities(table)
        lattice = np.zeros((len(kept[name]), *shape), np.int32)
        for frame, time in zip(lattice, kept[name], strict=True):
            rows = frames[name][time]
            collided += _place(
                frame, sites[rows], identities[rows], rng, f"At a spacing of {spacing:g} µm, well {name} at {time:g} h"
            )
        lattices.append(lattice)
    starts = (Well(name, each[0], tuple(map(float, kept[name]))) for name, each in zip(wells, lattices, strict=True))
    runs = Runs(Assay(tuple(starts), float(spacing), edges, floor), tuple(lattices))
    share_collided = collided / sum(np.count_nonzero(lattice) for lattice in lattices)
    totals = [np.array([len(each[time]) for time in sorted(each)]) for each in frames.values()]
    return Mapped(runs, across, one_sided, share_collided, _wobble(totals), bin_width, notes)


def _in_counting_order(name: str) -> str:
    """A key that puts well 2 before well 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _check(cells: pd.DataFrame, spacing: float, field: tuple[float, float] | None, across: str) -> None:
    require_units(cells)
    require_all_cells(cells)
    needed = ["replicate", "time", "x", "count" if "count" in cells and "y" not in cells else "y"]
    if missing := [name for name in needed if name not in cells]:
        raise InputError(f"The table of cells has no column {missing[0]}. It needs {', '.join(needed)}.")
    if cells.empty or ("y" not in cells and not cells["count"].any()):
        raise InputError("The table holds no cells.")
    for name in needed:
        column = cells[name]
        if name != "replicate" and not pd.api.types.is_numeric_dtype(column):
            raise InputError(f"The column {name} must hold numbers. read_positions converts a file's text.")
        wrong = column.isna().to_numpy() if name == "replicate" else ~np.isfinite(column.to_numpy(float))
        if wrong.any():
            raise InputError(f"Row {wrong.argmax() + 1} of the table has no {name}. Fill it in, or remove the row.")
    times = cells.groupby("replicate", observed=True)["time"].nunique()
    if (times < 2).any():
        raise InputError(f"Well {times.idxmin()} has one time point only. Movement needs a start and a later frame.")
    check_spacing(spacing)
    if field is not None and not (len(field) == 2 and all(0 < side < np.inf for side in field)):
        raise InputError(f"The field must be two lengths in µm, above 0, not {field}.")
    if across not in ("auto", "x", "y"):
        raise InputError(f"--across must be auto, x or y, not {across!r}.")
    if (suggested := suggest_spacing(cells)) and not 1 / 3 < suggested / spacing < 20:
        crowd = "more cells than sites" if suggested < spacing else "hardly any cells"
        raise InputError(
            f"At a spacing of {spacing:g} µm there are {crowd} in the most crowded places, where cells are "
            f"{suggested:.3g} µm apart. Check the units of the spacing and of the positions."
        )


def _fields(
    points: dict[str, Array], firsts: dict[str, Array], field: tuple[float, float] | None, spacing: float
) -> dict[str, Array]:
    fields = {
        name: extent(each, spacing) if field is None else given_field(name, each, field, spacing)
        for name, each in points.items()
    }
    for name, corners in fields.items():
        width, height = np.ptp(corners, axis=0)
        try:
            check_lattice(*sorted(round(side / spacing) for side in (width, height)))
        except InputError as error:
            raise InputError(
                f"Well {name} spans {width:.4g} × {height:.4g} µm, at a spacing of {spacing:g} µm. {error} "
                "Check the units of the spacing and of the positions."
            ) from error
    if field is not None:
        return fields
    ends = [
        np.transpose([empty_ends(line) for line in line_counts(firsts[name], fields[name], spacing)]) for name in fields
    ]
    return dict(zip(fields, shared_fields(np.array(list(fields.values())), np.array(ends), spacing), strict=True))


def _check_filled(name: str, along: Array, ends: Array, spacing: float) -> None:
    """A field taller than the image would pass its empty rows off as clustering."""
    gap = np.ptp(ends) - np.ptp(along)
    if gap > 3 * spacing + np.ptp(ends) * (0.1 + 20 / len(along)):
        raise InputError(
            f"The field runs {np.ptp(ends):g} µm along the wound, but the cells of well {name} lie only from "
            f"{along.min():g} to {along.max():g} µm. Correct --field, or leave it out to use each well's own extent."
        )


def _spread_counts(
    counts: pd.DataFrame, spacing: float, field: tuple[float, float] | None, rng: np.random.Generator
) -> tuple[pd.DataFrame, tuple[float, float], float]:
    """Stand-in positions: each column's cells spread evenly across it, on random rows."""
    height = field[1] if field else field_height(counts)
    if not height:
        raise InputError("Counts per column need the field's length along the wound. Give --field XxY, in µm.")
    centres = np.unique(counts["x"])
    steps = np.diff(centres)
    if not len(steps) or np.ptp(steps) > 0.02 * steps.mean():
        raise InputError("Counts per column need two or more columns of one width, but x is not evenly spaced.")
    if (counts.groupby(["replicate", "time"], observed=True).size() != len(centres)).any():
        raise InputError("Each well needs a count for every column at each of its times. Give 0 for an empty one.")
    width = float(steps.mean())
    lines = round(width * len(centres) / spacing), round(height / spacing)
    check_lattice(*lines)
    if counts["count"].min() < 0 or counts["count"].max() > 2 * width * height / spacing**2:
        raise InputError(f"The counts must be from 0 up, with no more cells than sites at a spacing of {spacing:g} µm.")
    counts = counts.sort_values("x", kind="stable").reset_index(drop=True)
    cells = counts.loc[counts.index.repeat(counts["count"].astype(int))]
    within = (cells.groupby(level=0).cumcount() + 0.5) / cells["count"]
    cells = cells.assign(x=(np.searchsorted(centres, cells["x"]) + within) * width).reset_index(drop=True)
    columns = cells.groupby(
        ["replicate", "time", (cells["x"] / (width * len(centres)) * lines[0]).astype(int)], observed=True
    )
    orders = rng.permuted(np.tile(np.arange(lines[1]), (columns.ngroups, 1)), axis=1)
    cells["y"] = (orders[columns.ngroup(), columns.cumcount() % lines[1]] + 0.5) * height / lines[1]
    return cells.drop(columns="count"), (width * len(centres), height), width


def _identities(table: pd.DataFrame) -> NDArray[np.int64]:
    """A number from 1 for each track, and one of its own for each cell without a track."""
    own = len(table) + np.arange(len(table))
    tracks = pd.factorize(table["track"])[0] if "track" in table else own
    return np.where(tracks < 0, own, tracks) + 1


def _place(
    lattice: NDArray[np.int32], sites: NDArray[np.int64], names: NDArray[np.int64], rng: np.random.Generator, where: str
) -> int:
    """Fill the lattice, and return how many cells had to move. The order of the table's rows makes no difference."""
    if len(sites) > lattice.size:
        raise InputError(
            f"{where} has more cells ({len(sites):,}) than sites ({lattice.size:,}). Use a smaller spacing."
        )
    order = np.lexsort(sites.T)[rng.permutation(len(sites))]
    padded = np.pad(lattice, _REACH, constant_values=-1)
    flat, waiting, names = padded.ravel(), (sites[order] + _REACH) @ (padded.shape[1], 1), names[order]
    moved = None
    for ring in _rings():
        while (free := flat[(targets := waiting[:, None] + ring @ (padded.shape[1], 1))] == 0).any():
            trying = np.flatnonzero(free.any(axis=1))
            chosen = targets[trying, (free[trying] * (1 + rng.random((len(trying), len(ring))))).argmax(axis=1)]
            taken, first = np.unique(chosen, return_index=True)
            flat[taken] = names[trying[first]]
            waiting, names = np.delete(waiting, trying[first]), np.delete(names, trying[first])
        moved = len(waiting) if moved is None else moved
        if not len(waiting):
            lattice[:] = padded[_REACH:-_REACH, _REACH:-_REACH]
            return moved
    raise InputError(f"{where} has more cells than sites in its most crowded places. Use a smaller spacing.")


@cache
def _rings() -> list[NDArray[np.int64]]:
    """Offsets to other sites, in groups at one distance, nearest first. The first is the site itself."""
    offsets = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1).T
    squares = (offsets**2).sum(axis=1)
    return [offsets[squares == square] for square in np.unique(squares[squares <= _REACH**2])]


def _wobble(totals: list[NDArray[np.int64]]) -> float:
    falls = np.concatenate([1 - counts / np.maximum.accumulate(counts) for counts in totals])
    return float(np.sqrt(np.mean(falls[falls > 0] ** 2))) if falls.any() else 0.0
