"""The experiments that the planner compares, as variations on a pilot or on the realisable assay."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import ndimage

from ...arrays import Array
from ...errors import InputError
from ..assay import MAX_FRAMES, MAX_WELLS, Assay, Well, check_lattice, thinned
from ..field import one_front

MAX_DESIGNS, MAX_TIMES = 1000, 1000
_STRIP_SITES, _STRIP_ROWS = 1104, 16

Choice = TypeVar("Choice")


class Design(NamedTuple):
    """A candidate experiment. Columns count across the wound, and rows along it."""

    columns: int
    rows: int
    replicates: int
    times: tuple[float, ...]  # hours after the first frame
    density: float  # the share of sites that cells fill, away from the wound
    sides: int  # fronts in the field

    def imaged_area(self, spacing: float) -> float:
        """The cost: area × frames, in mm², the first frame included."""
        return self.columns * self.rows * self.replicates * (len(self.times) + 1) * (spacing / 1000) ** 2

    def strip(self, sites: int = _STRIP_SITES, frames: int = MAX_FRAMES) -> "Design":
        """The part that is simulated. Rows far apart are independent, so information adds up over such strips."""
        rows = min(self.rows, max(_STRIP_ROWS, sites // self.columns))
        return self._replace(rows=rows, replicates=1, times=tuple(thinned((0, *self.times), frames)[1:]))


@dataclass(frozen=True, eq=False)
class Template:
    """The experiment that supplies whatever the planner is not told."""

    assay: Assay

    @property
    def design(self) -> Design:
        """The template itself, as a candidate."""
        wells = self.assay.wells
        columns, rows = np.median([well.start.shape for well in wells], axis=0).round().astype(int).tolist()
        fullest = max(wells, key=lambda well: len(well.times))
        times = tuple(round(time - fullest.times[0], 6) for time in fullest.times[1:])
        profiles = [well.start.mean(axis=1) for well in wells]
        density = np.mean([np.median(profile[profile > profile.max() / 2]) for profile in profiles if profile.any()])
        return Design(columns, rows, len(wells), times, round(float(density), 2), 1 if one_front(profiles) else 2)

    def well(self, design: Design, number: int, rng: np.random.Generator) -> Assay:
        """One well of `design` with a typical first frame, modelled on the template's well of this `number`."""
        own = self.design
        profile = self.assay.wells[number % len(self.assay.wells)].start.mean(axis=1)
        if design.sides > own.sides:
            half = _refit(profile, -(-design.columns // 2))
            profile = np.concatenate([half, half[::-1][design.columns % 2 :]])
        elif design.sides < own.sides:
            profile = profile[: ndimage.gaussian_filter1d(profile, len(profile) / 10).argmin() + 1]  # to mid-wound
        profile = np.minimum(_refit(profile, design.columns) * design.density / own.density, 1)
        # Each column gets its due share of cells: chance bumps would tell of motility, but cancel between wells.
        counts = np.diff(np.floor(np.cumsum(profile * design.rows) + rng.random()), prepend=0)
        if not counts.any():
            raise InputError(
                f"A field of {design.columns} columns at a density of {design.density:g} would show no cells. "
                "Widen it, or raise the density."
            )
        start = rng.permuted(np.arange(design.rows) < counts[:, None], axis=1).astype(float)
        edges = self.assay.edges if design.sides == own.sides else {1: "reservoir", 2: "wall"}[design.sides]
        floor = min(1.0, self.assay.floor * design.density / own.density)
        return replace(self.assay, wells=(Well("1", start, (0.0, *design.times)),), edges=edges, floor=floor)


@dataclass(frozen=True)
class Choices:
    """What is open to the experimenter, as in `plan_scratch`. None leaves a choice to the template."""

    rows: Sequence[int] | None
    columns: Sequence[int] | None
    fields: Sequence[tuple[float, float]] | None
    replicates: Sequence[int] | None
    times: Sequence[Sequence[float]] | None
    densities: Sequence[float] | None
    sides: Sequence[int] | None

    def designs(self, template: Template, across: str) -> list[Design]:
        """Every combination. `across` is the axis of `fields` that crosses the wound."""
        own = template.design
        sizes = self._sizes(own, template.assay.spacing, across)
        replicates = [_whole(each, "replicates", MAX_WELLS) for each in _given(self.replicates, own.replicates)]
        times = [_times(each) for each in _given(self.times, own.times)]
        densities = [_density(each) for each in _given(self.densities, own.density)]
        sides = [_whole(each, "sides", 2) for each in _given(self.sides, own.sides)]
        axes: list[list[Any]] = [list(dict.fromkeys(each)) for each in (sizes, replicates, times, densities, sides)]
        if not 0 < (count := math.prod(map(len, axes))) <= MAX_DESIGNS:
            raise InputError(
                f"The choices combine into {count:,} designs. Compare from 1 to {MAX_DESIGNS:,} at a time."
            )
        for size in sizes:
            check_lattice(*size)
        return [Design(*size, *rest) for size, *rest in itertools.product(*axes)]

    def _sizes(self, own: Design, spacing: float, across: str) -> list[tuple[int, int]]:
        sizes = []
        for field in self.fields or []:
            if not (np.shape(field) == (2,) and all(3 * spacing <= side < np.inf for side in field)):
                raise InputError(
                    f"A field is two lengths in µm, each at least three sites of {spacing:g} µm, not {field}."
                )
            x, y = (round(side / spacing) for side in field)
            sizes.append((x, y) if across == "x" else (y, x))
        if not sizes or self.columns is not None or self.rows is not None:
            columns = [_whole(each, "columns") for each in _given(self.columns, own.columns)]
            sizes += itertools.product(columns, [_whole(each, "rows") for each in _given(self.rows, own.rows)])
        return sizes


def _given(choices: Sequence[Choice] | None, default: Choice) -> Sequence[Choice]:
    return [default] if choices is None else choices


def _whole(value: float, name: str, most: float = math.inf) -> int:
    """`value`, if it is a whole number from 1 to `most`."""
    if not (1 <= value <= most and float(value).is_integer()):
        bound = f"from 1 to {most:,}" if most < math.inf else "above 0"
        raise InputError(f"The number of {name} must be a whole number {bound}, not {value:g}.")
    return int(value)


def _refit(profile: Array, columns: int) -> Array:
    """Crop or widen the field about its centre. The wound keeps its width, which the scratch sets."""
    extra = columns - len(profile)
    if extra < 0:
        return profile[-extra // 2 :][:columns]
    return np.pad(profile, (extra // 2, extra - extra // 2), mode="mean", stat_length=max(2, len(profile) // 12))


def _times(times: Sequence[float]) -> tuple[float, ...]:
    if np.ndim(times) != 1:
        raise InputError("`times` is a list of schedules, such as [(4, 8, 12)] or [(12,), (24,)].")
    later = tuple(sorted({float(time) for time in times} - {0.0}))
    if not (0 < len(later) <= MAX_TIMES and all(0 < time < math.inf for time in later)):
        raise InputError(f"Times are hours after the first frame: from 1 to {MAX_TIMES:,} of them, each above 0.")
    return later


def _density(density: float) -> float:
    if not 0 < density <= 1:
        raise InputError(f"A density is the share of sites that cells fill, above 0 and at most 1, not {density:g}.")
    return float(density)
