"""From measured positions, or counts per column, to frames on the lattice."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..arrays import Array
from ..batches import Seed, generator
from ..errors import InputError
from ..formatting import counted, number
from ..tidy import as_tracks, field_height
from .assay import EDGES, PAPER_FLOOR, Assay, Well, check_lattice, thinned
from .field import check_filled, line_counts, one_front, outside, strays, well_fields, wound_axis
from .placing import Followed, followed_cells, place
from .runs import Runs
from .validity import check_cells, check_columns

MAX_MAPPED_SITES = 250_000_000  # over all wells and frames


@dataclass(frozen=True, eq=False)
class Mapped:
    """Measured cells on the lattice.

    Attributes:
        runs: The frames. `runs.assay` starts each well from its own first frame, and has the first of `edges`.
        across: The table's axis that crosses the wound.
        one_sided: Whether the wounds have one front. Each well is then turned so that its crowded side comes first.
        edges: The kinds of edge that the wells may have: the one given or, for ``"auto"``, all that suit the wounds.
        turned: For each well, whether its columns run against the table's axis.
        tracks: For each well, its `Followed` cells, or None.
        collided: The share of cells that found their site taken, and went to the nearest free one.
        bin_width: For counts per column, the width of those columns in µm. None for positions.
        notes: What was assumed, and which points were left out.
    """

    runs: Runs
    across: str
    one_sided: bool
    edges: tuple[str, ...]
    turned: tuple[bool, ...]
    tracks: tuple[Followed | None, ...]
    collided: float
    bin_width: float | None
    notes: list[str]


class _Frame(NamedTuple):
    sites: NDArray[np.int64]  # (cell, 2): the column and row that each cell asks for
    names: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class _Sited:
    """One well's cells by time, before any has had to make room for another.

    Attributes:
        tracks: The points of its tracks, in sites `across` and `along` from the lattice's corner.
    """

    name: str
    shape: tuple[int, int]
    frames: dict[float, _Frame]
    tracks: pd.DataFrame | None = None

    @property
    def profile(self) -> NDArray[np.intp]:
        """The cells in each column at the start."""
        return np.bincount(self.frames[min(self.frames)].sites[:, 0], minlength=self.shape[0])

    def mirrored(self) -> "_Sited":
        """The same with its columns in the opposite order."""
        columns = self.shape[0]
        frames = {
            time: _Frame(sites * (-1, 1) + (columns - 1, 0), names) for time, (sites, names) in self.frames.items()
        }
        tracks = None if self.tracks is None else self.tracks.assign(across=columns - self.tracks["across"])
        return _Sited(self.name, self.shape, frames, tracks)


def map_cells(
    cells: pd.DataFrame,
    *,
    spacing: float,
    field: tuple[float, float] | None = None,
    across: str = "auto",
    edges: str = "wall",
    floor: float = PAPER_FLOOR,
    tracks: pd.DataFrame | None = None,
    max_frames: int | None = None,
    seed: Seed = None,
) -> Mapped:
    """Put each cell on the site that holds its centre or, if that is taken, on the nearest free one.

    A few points that lie far beyond all the others are left out, and named in the notes.

    Args:
        cells: A table from `read_positions`.
        spacing: The width Δ of a site in µm. A field is stretched by under half a site to hold a whole number.
        field: The image's size in µm, along the table's x and y, from 0. Default: the extent of all frames.
        across: ``"x"`` or ``"y"``, whichever crosses the wound. By default the first frames tell.
        edges: The edges of the assay, as in `Assay`, or ``"auto"`` to leave them open.
        floor: The reservoir's density.
        tracks: `replicate, time, x, y, track` of some of the same cells, at any times. Tracks that begin on a cell of
            their well's first frame are used.
        max_frames: Keep at most this many frames of each well, evenly spread.
        seed: Breaks ties between free sites.
    """
    check_cells(cells, spacing, field, across, edges)
    rng, bin_width = generator(seed), None
    if "y" in cells:
        sited, across, notes = _from_positions(cells, tracks, spacing, field, across)
    elif tracks is None:
        (sited, bin_width), across, notes = _from_counts(cells, spacing, field, rng), "x", []
    else:
        raise InputError("Tracks need the positions of all the cells beside them, and these are counts per column.")
    one_sided = one_front([well.profile for well in sited])
    kinds = (edges,) if edges != "auto" else EDGES if one_sided else ("wall",)
    facing = one_sided or edges == "reservoir"
    turned = tuple(bool(facing and well.profile @ np.linspace(-1, 1, well.shape[0]) > 0) for well in sited)
    sited = [well.mirrored() if turn else well for well, turn in zip(sited, turned, strict=True)]

    kept = [thinned(sorted(well.frames), max_frames) for well in sited]
    if max_frames and any(len(well.frames) > max_frames for well in sited):
        notes.append(f"Frames close in time say much the same, so {max_frames} of each well were used, evenly spread.")
    if sum(np.prod(well.shape) * len(times) for well, times in zip(sited, kept, strict=True)) > MAX_MAPPED_SITES:
        raise InputError(f"The frames have over {MAX_MAPPED_SITES:,} sites in all. Fit fewer wells at a time.")
    wells, lattices, followed, collided = [], [], [], 0
    for well, times in zip(sited, kept, strict=True):
        lattice = np.zeros((len(times), *well.shape), np.int32)
        for frame, time in zip(lattice, times, strict=True):
            where = f"At a spacing of {spacing:g} µm, well {well.name} at {time:g} h"
            collided += place(frame, *well.frames[time], rng, where)
        found = None if well.tracks is None else followed_cells(well.tracks, lattice[0])
        sites = found.sites if found else np.zeros((0, 2), np.intp)
        wells.append(Well(well.name, (lattice[0] > 0).astype(float), tuple(map(float, times)), sites))
        lattices.append(lattice)
        followed.append(found)
    if tracks is not None:
        notes.append(_tracks_used(sum(len(well.followed) for well in wells), tracks))
    runs = Runs(Assay(tuple(wells), float(spacing), kinds[0], floor), tuple(lattices))
    share = collided / sum(map(np.count_nonzero, lattices))
    return Mapped(runs, across, one_sided, kinds, turned, tuple(followed), share, bin_width, notes)


def _from_positions(
    cells: pd.DataFrame, tracks: pd.DataFrame | None, spacing: float, field: tuple[float, float] | None, across: str
) -> tuple[list[_Sited], str, list[str]]:
    """The wells, the axis that crosses their wounds, and notes."""
    wells, notes = _without_strays(_by_well(cells), spacing, field)
    tracked = _tracks_by_well(tracks, list(wells))
    points = {name: _points(table) for name, table in wells.items()}
    firsts = {name: points[name][_at_start(table)] for name, table in wells.items()}
    fields = well_fields(points, firsts, field, spacing)
    if field is None:
        notes.append("The field is the extent of all frames.")
    lines = {name: line_counts(firsts[name], fields[name], spacing) for name in wells}
    if across == "auto":
        across = "xy"[wound_axis(lines)]
        notes.append(f"The first frames show that {across} crosses the wound.")
    sited = []
    crossing, along = axes = [0, 1] if across == "x" else [1, 0]
    for name, table in wells.items():
        check_filled(name, points[name][:, along], fields[name][:, along], spacing)
        shape = len(lines[name][crossing]), len(lines[name][along])
        corner, size = fields[name][0], np.ptp(fields[name], axis=0)
        places = ((points[name] - corner) / size)[:, axes] * shape
        sites, names = np.clip(places.astype(int), 0, np.subtract(shape, 1)), _identities(table)
        frames = {time: _Frame(sites[rows], names[rows]) for time, rows in _rows_by_time(table).items()}
        if (own := tracked.get(name)) is not None:
            places = ((_points(own) - corner) / size)[:, axes] * shape
            own = own.assign(hours=own["time"] - min(frames), across=places[:, 0], along=places[:, 1])
        sited.append(_Sited(name, shape, frames, own))
    return sited, across, notes


def _from_counts(
    counts: pd.DataFrame, spacing: float, field: tuple[float, float] | None, rng: np.random.Generator
) -> tuple[list[_Sited], float]:
    """The wells, and the width of the bins. A bin's cells are shared evenly among its columns, on random rows."""
    height = field[1] if field else field_height(counts)
    if not height:
        raise InputError("Counts per column need the field's length along the wound. Give --field XxY, in µm.")
    centres = np.unique(counts["x"])
    steps = np.diff(centres)
    if not len(steps) or np.ptp(steps) > 0.02 * steps.mean():
        raise InputError("Counts per column need two or more columns of one width, but x is not evenly spaced.")
    by_frame = counts.groupby(["replicate", "time"], observed=True)["x"].agg(["size", "nunique"])
    if (by_frame != len(centres)).any(axis=None):
        raise InputError("Each well needs a count for every column at each of its times. Give 0 for an empty one.")
    width = float(steps.mean())
    columns, rows = round(width * len(centres) / spacing), round(height / spacing)
    check_lattice(columns, rows)
    if counts["count"].min() < 0 or counts["count"].max() > 2 * width * height / spacing**2:
        raise InputError(f"The counts must be from 0 up, with no more cells than sites at a spacing of {spacing:g} µm.")
    sited, borders = [], np.linspace(0, len(centres), columns + 1)
    for name, table in _by_well(counts.sort_values("x")).items():
        frames, named = {}, 1
        for time, bins in _rows_by_time(table).items():
            totals = np.append(0, table["count"].to_numpy(float)[bins].cumsum())
            before = np.interp(borders, np.arange(len(totals)), totals).round().astype(int)
            column, cell = np.repeat(np.arange(columns), np.diff(before)), np.arange(before[-1])
            shuffled = rng.permuted(np.tile(np.arange(rows), (columns, 1)), axis=1)
            frames[time] = _Frame(np.column_stack([column, shuffled[column, cell % rows]]), named + cell)
            named += len(cell)
        if not len(frames[min(frames)].names):
            raise InputError(f"Well {name} has no cells at its first time, so there is nothing to start from.")
        sited.append(_Sited(name, (columns, rows), frames))
    return sited, width


def _without_strays(
    wells: dict[str, pd.DataFrame], spacing: float, field: tuple[float, float] | None
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The wells without their stray points, and a note for each well that had any. A given field holds no strays."""
    kept, notes = {}, []
    for name, table in wells.items():
        stray = strays(_points(table), _at_start(table), spacing)
        if field is not None:
            stray &= outside(_points(table), field, spacing)
        kept[name] = table[~stray]
        if kept[name]["time"].nunique() < table["time"].nunique():
            time = min(set(table["time"]) - set(kept[name]["time"]))
            raise InputError(f"In well {name}, all the points at {time:g} h lie far from the others. Check their unit.")
        if stray.any():
            shown = table[stray].sort_values(["time", "x", "y"]).head(5)[["time", "x", "y"]].to_numpy(float)
            places = "; ".join(f"x = {number(x)}, y = {number(y)} µm at {time:g} h" for time, x, y in shown)
            more = f"; and {stray.sum() - len(shown)} more" if stray.sum() > len(shown) else ""
            notes.append(
                f"Left out of well {name}: {counted(stray.sum(), 'stray point')}, far beyond all its cells "
                f"({places}{more}). If the image does reach so far, give --field."
            )
    return kept, notes


def _tracks_by_well(tracks: pd.DataFrame | None, names: list[str]) -> dict[str, pd.DataFrame]:
    if tracks is None:
        return {}
    tracks = as_tracks(tracks)
    check_columns(tracks, ["replicate", "time", "x", "y", "track"], "tracks")
    wells = _by_well(tracks)
    if unknown := [name for name in wells if name not in names]:
        raise InputError(f"The tracks are of well {unknown[0]}, but the positions are of {', '.join(names[:10])}.")
    if (twice := tracks.duplicated(["replicate", "track", "time"])).any():
        track, time = tracks["track"][twice].iloc[0], tracks["time"][twice].iloc[0]
        raise InputError(f"Track {track} has two points at {time:g} h. Give each cell a track of its own.")
    return wells


def _tracks_used(used: int, tracks: pd.DataFrame) -> str:
    given = len(tracks[["replicate", "track"]].drop_duplicates())
    if not used:
        raise InputError(
            "No track begins on a cell of its well's first frame. Check that the tracks and the positions have the "
            "same units, origin and starting time."
        )
    return f"Used {used:,} of {counted(given, 'track')}: those that begin on a cell of the first frame."


def _by_well(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    wells = {str(name): rows for name, rows in table.groupby("replicate", observed=True)}
    return {name: wells[name] for name in sorted(wells, key=_in_counting_order)}


def _rows_by_time(table: pd.DataFrame) -> dict[float, NDArray[np.intp]]:
    rows: dict[Any, Any] = table.groupby("time").indices
    return {float(time): rows[time] for time in sorted(rows)}


def _points(table: pd.DataFrame) -> Array:
    return table[["x", "y"]].to_numpy(float)


def _at_start(table: pd.DataFrame) -> NDArray[np.bool_]:
    return (table["time"] == table["time"].min()).to_numpy()


def _in_counting_order(name: str) -> str:
    """A key that puts well 2 before well 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def _identities(table: pd.DataFrame) -> NDArray[np.int64]:
    """A number from 1 for each track, and one of its own for each cell without a track."""
    own = len(table) + np.arange(len(table))
    tracks = pd.factorize(table["track"])[0] if "track" in table else own
    return np.where(tracks < 0, own, tracks) + 1
