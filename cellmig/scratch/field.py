"""Where each well's field lies, which way its wound runs, and what spacing its cells suggest."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, spatial

from ..arrays import Array
from ..errors import InputError
from ..tidy import field_height
from .assay import check_lattice

_NEIGHBOURHOOD = 40  # cells: enough that a chance clump does not pass for a crowded place
_STRAY_SHARE = 0.02  # of a well's points: more than this are a part of the image
_RIM = 20  # points, which show how sharply the cells end


def suggest_spacing(cells: pd.DataFrame) -> float | None:
    """The spacing at which the most crowded places would just fill the lattice. None if there are too few cells."""
    if "y" not in cells:
        height, widths = field_height(cells), np.diff(np.unique(cells["x"]))
        if not (height and len(widths) and cells["count"].max()):
            return None
        return float(np.sqrt(np.median(widths) * height / cells["count"].max()))
    frames = cells.groupby(["replicate", "time"], observed=True).indices
    positions = cells[["x", "y"]].to_numpy(float)
    areas = []
    for rows in sorted(frames.values(), key=len)[-6:]:
        if len(rows) > _NEIGHBOURHOOD:
            points = positions[rows][np.lexsort(positions[rows].T)]
            reach = spatial.KDTree(points).query(points[:: 1 + len(rows) // 5000], [_NEIGHBOURHOOD + 1])[0]
            areas.append(np.pi * reach[:, 0] ** 2 / _NEIGHBOURHOOD)
    return (float(np.sqrt(np.quantile(np.concatenate(areas), 0.02))) or None) if areas else None


def strays(positions: Array, first: NDArray[np.bool_], spacing: float) -> NDArray[np.bool_]:
    """Which of a well's points, over all frames, are a few that lie far beyond the rest. `first` marks its start."""
    found = np.zeros(len(positions), bool)
    if len(positions) > 2 * _RIM:
        for values in (*positions.T, *-positions.T):
            found |= values > _last_plausible(values, first, spacing)
    return found


def _last_plausible(values: Array, first: NDArray[np.bool_], spacing: float) -> float:
    """The largest value before a gap that no pioneer cell explains.

    Beyond a front that advances, the gap must be as wide as all that lies behind it. Beyond an edge of the image,
    which the first frame already reaches and at which cells end sharply, a few sites are enough.
    """
    ordered, few = np.sort(values), max(5, int(_STRAY_SHARE * len(values)))
    inner = np.arange(len(values) - few - 1, len(values) - 1)
    ends, gaps = ordered[inner], ordered[inner + 1] - ordered[inner]
    starts = np.sort(values[first])
    reached = np.searchsorted(starts, ends, "right") > np.searchsorted(starts, ends - spacing)
    sharp = reached & (gaps > 4 * np.maximum(spacing, ends - ordered[inner - _RIM]))
    beyond = sharp | (gaps > np.maximum(ends - ordered[few], 10 * spacing))
    return float(ends[beyond.argmax()]) if beyond.any() else np.inf


def outside(positions: Array, field: tuple[float, float], spacing: float) -> NDArray[np.bool_]:
    """Which points lie over half a site beyond a field that runs from 0."""
    return np.logical_or(*((positions < -spacing / 2) | (positions > np.add(field, spacing / 2))).T)


def well_fields(
    points: dict[str, Array], firsts: dict[str, Array], field: tuple[float, float] | None, spacing: float
) -> dict[str, Array]:
    """The corners, shape (2, axes), of each well's field, from its points in all frames and in the first."""
    fields = {
        name: _extent(each, spacing) if field is None else _given_field(name, each, field, spacing)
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
        np.transpose([_empty_ends(line) for line in line_counts(firsts[name], fields[name], spacing)])
        for name in fields
    ]
    return dict(zip(fields, _shared_fields(np.array(list(fields.values())), np.array(ends), spacing), strict=True))


def check_filled(name: str, along: Array, ends: Array, spacing: float) -> None:
    """Refuse a field taller than the image, which would pass its empty rows off as clustering."""
    gap = np.ptp(ends) - np.ptp(along)
    if gap > 3 * spacing + np.ptp(ends) * (0.1 + 20 / len(along)):
        raise InputError(
            f"The field runs {np.ptp(ends):g} µm along the wound, but the cells of well {name} lie only from "
            f"{along.min():g} to {along.max():g} µm. Correct --field, or leave it out to use each well's own extent."
        )


def _given_field(name: str, positions: Array, field: tuple[float, float], spacing: float) -> Array:
    """The corners, shape (2, axes), of a field that runs from 0, if the well's cells are in it."""
    corners = np.array([(0, 0), field], float)
    low, high = positions.min(axis=0), positions.max(axis=0)
    if outside(positions, field, spacing).any():
        raise InputError(
            f"Well {name} has cells from x = {low[0]:g} to {high[0]:g} and y = {low[1]:g} to {high[1]:g} µm, outside "
            f"the field of {field[0]:g} × {field[1]:g} µm. Give --field in the file's own x and y, or leave it out."
        )
    return corners


def _extent(positions: Array, spacing: float) -> Array:
    """The corners, shape (2, axes), of the field that these cells span."""
    # Positions on a grid, such as whole pixels or sites, stand for its squares and reach half a step further.
    sample = positions[:: 1 + len(positions) // 20000]
    steps = [np.diff(np.unique(axis)) for axis in sample.T]
    reach = np.array([min(step.min(), spacing) / 2 if len(step) else spacing / 2 for step in steps])
    return np.array([positions.min(axis=0) - reach, positions.max(axis=0) + reach])


def _shared_fields(fields: Array, empty_ends: NDArray[np.bool_], spacing: float) -> Array:
    """Give wells that were imaged alike the same field. Both arrays have shape (wells, 2, axes).

    Cells mark an edge to within a site or two where they are many. On a wound's open side they only show that
    the field reaches at least so far, so there the furthest of the wells that agree on all other edges counts.
    """
    shared = fields.copy()
    for well, field in enumerate(fields):
        alike = ((np.abs(fields - field) <= 2 * spacing) | (empty_ends & empty_ends[well])).all(axis=(1, 2))
        shared[well] = fields[alike, 0].min(axis=0), fields[alike, 1].max(axis=0)
    return shared


def line_counts(positions: Array, field: Array, spacing: float) -> list[NDArray[np.int64]]:
    """Cells in each line of sites, along x and along y."""
    lines = np.maximum(np.round((field[1] - field[0]) / spacing), 1).astype(int)
    return [np.histogram(positions[:, axis], lines[axis], tuple(field[:, axis]))[0] for axis in (0, 1)]


def _empty_ends(counts: NDArray[np.number]) -> NDArray[np.bool_]:
    """Whether the outer tenth at each end of a first frame is all but empty, as on a wound's open side."""
    tenth = max(1, len(counts) // 10)
    means = np.convolve(counts, np.ones(tenth), "valid")
    return means[[0, -1]] < 0.15 * means.max()


def one_front(profiles: Sequence[NDArray[np.number]]) -> bool:
    """Whether the wells' wounds have one front, from the cells in each column of their first frames."""
    return bool(np.mean([_empty_ends(profile).sum() == 1 for profile in profiles]) > 0.75)


def wound_axis(first_frames: Mapping[str, list[NDArray[np.int64]]]) -> int:
    """The axis (0 for x) that crosses the wound, from each well's `line_counts`. Asks if there is doubt."""
    # The power in the longest waves of the profile. Cells placed at random give about 1.
    power = np.array(
        [
            [
                (fft.dct(counts.astype(float), norm="ortho")[1:7] ** 2).sum() / 6 / max(counts.mean(), 1e-9)
                for counts in both
            ]
            for both in first_frames.values()
        ]
    )
    axis = int(power.sum(axis=0).argmax())
    across, along = power[:, axis], power[:, 1 - axis]
    turned = [
        name for name, is_turned in zip(first_frames, along > np.maximum(4 * across, 10), strict=True) if is_turned
    ]
    if turned:
        raise InputError(
            f"Most wounds are crossed along {'xy'[axis]}, but that of well {turned[0]} along {'yx'[axis]}. "
            "Fit those wells separately, or give --across x or --across y."
        )
    if across.mean() < max(2.5 * along.mean(), 1 + 2.5 / np.sqrt(len(across))):
        raise InputError(
            "The first frames do not show clearly which way the wound runs. Give --across x if x crosses the wound, "
            "or --across y."
        )
    return axis
