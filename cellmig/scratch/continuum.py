"""The field's two continuum models, Fisher–KPP and porous-Fisher, scored beside the lattice on the same left-out wells.

Both are ∂ρ/∂t = ∂/∂x (D ρᵐ ∂ρ/∂x) + λρ(1 − ρ/K), for the share ρ of sites that are filled, between walls.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..arrays import Array
from ..batches import Seed, Workers, generator, serial_linear_algebra
from ..compilation import compiled
from ..errors import InputError
from ..inference import study
from ..inference.pooling import Hierarchy, Pooled, Replicate, Search, Term, run_searches
from .fit.fitting import POOLED_FRAMES
from .fit.model import DIVISION_RISE, DRIFT, MOTILITY_RISE, QUOTED_DENSITY, Terms, WellModel, change_time
from .fit.pooled import estimate_pooled
from .fit.problem import Draws, Problem
from .fit.readouts import DISCREPANCIES
from .fit.wells import WellSimulator, simulators
from .mapping import map_cells
from .priors import scratch_priors
from .rules import RULES, as_draws
from .statistics import tally

EQUATIONS = {"Fisher–KPP": False, "porous-Fisher": True}  # whether each is porous
LATTICE = "lattice"

_LONGEST_STEP = 0.25  # hours
_CAPACITY = Term(mean=0, sd=0.5, reach=0.15, limits=(-2, 2))  # ln K
_LAGS = (MOTILITY_RISE.name, DIVISION_RISE.name)
_RATES = ("diffusivity", "proliferation")
_SIMULATIONS = 2048  # of each well, under each equation
_SIZES = 2048  # draws of the spreads and the discrepancy


def solve(
    start: ArrayLike,
    hours: ArrayLike,
    *,
    spacing: float,
    diffusivity: ArrayLike,
    proliferation: ArrayLike = 0.0,
    capacity: ArrayLike = 1.0,
    porous: bool = False,
) -> Array:
    """The density in each column after each of the `hours`, shape (times, columns, draws).

    Args:
        start: The share of each column that cells fill, shape (columns,) or (columns, draws).
        hours: Rising times from the start.
        spacing: The width of a column, in µm.
        diffusivity: D in µm²/h. Like the next two, it is a number or has one value for each draw.
        proliferation: λ, per hour.
        capacity: K, the density at which growth stops.
        porous: Whether the diffusivity is Dρ, as in the porous-Fisher equation, and not D.
    """
    profile, gaps = np.asarray(start, float), np.diff(np.array(hours, float, ndmin=1), prepend=0)
    draws = as_draws({"diffusivity": diffusivity, "proliferation": proliferation, "capacity": capacity})
    for name, values in (draws | {"start": profile, "time between frames": gaps}).items():
        if not (np.isfinite(values) & (values >= 0)).all():
            raise InputError(f"The {name} must be finite and not negative.")
    if not (spacing > 0 and draws["capacity"].all()):
        raise InputError("The spacing and the capacity must be above 0.")
    density, *rates = np.broadcast_arrays(profile.reshape(len(profile), -1), *draws.values())
    density, (spread, growth, limit) = density.T.copy(), (each[0].copy() for each in rates)
    frames = []
    for gap in gaps:
        _advance(density, gap * spread / spacing**2, gap * growth, limit, porous, math.ceil(gap / _LONGEST_STEP))
        frames.append(density.T.copy())
    return np.array(frames)


@compiled()
def _advance(densities: Array, spreads: Array, growths: Array, capacities: Array, porous: bool, least: int) -> None:
    """Explicit steps of diffusion, between exact ones of growth. `spreads` are Dt/Δ², and `growths` are λt."""
    columns = densities.shape[1]
    pressure = np.empty(columns + 2)
    for draw in range(len(densities)):
        density, capacity = densities[draw], capacities[draw]
        # Stability needs 2. At 6, a constant diffusivity's errors of time and space cancel.
        fineness = 3 * max(density.max(), capacity) if porous else 6.0
        steps = max(1, least, math.ceil(fineness * spreads[draw]))
        share, gain = spreads[draw] / steps, math.exp(growths[draw] / steps)
        crowding = (gain - 1) / capacity
        for _ in range(steps):
            for column in range(columns):
                pressure[column + 1] = density[column] ** 2 / 2 if porous else density[column]
            pressure[0], pressure[-1] = pressure[1], pressure[-2]
            for column in range(columns):
                moved = density[column] + share * (pressure[column] - 2 * pressure[column + 1] + pressure[column + 2])
                density[column] = gain * moved / (1 + crowding * moved)


@dataclass(frozen=True, eq=False)
class _Equation:
    """One well's statistics under an equation, seen by the camera that sees the lattice's `twin`."""

    twin: WellSimulator
    porous: bool

    def __call__(self, terms: Terms, rng: np.random.Generator) -> Array:
        twin = self.twin
        counts = rng.poisson(twin.readouts.rows * self._densities(terms)).astype(float)
        return twin.readouts(tally(twin.frames, [])._replace(counts=twin.photographed(counts, terms, rng)))

    def _densities(self, terms: Terms) -> Array:
        model, well = self.twin.model, self.twin.well
        plain = _completed(terms, model)
        # Porous or not, the diffusivity is that at the density where the lattice's is quoted.
        diffusivity = model.quantities(plain)["diffusivity"] / (QUOTED_DENSITY if self.porous else 1)
        table, conditions = model.conditions(plain)
        dynamics = conditions.applied_to(table)
        hop_pace, density, frames = dynamics.hops[..., 0] / table[:, :1], well.start.mean(axis=1), []
        for legs in dynamics.legs(well.times):
            for hours, period in legs:
                [density] = solve(
                    density,
                    hours,
                    spacing=model.spacing,
                    diffusivity=diffusivity * hop_pace[:, period],
                    proliferation=dynamics.divisions[:, period],
                    capacity=np.exp(terms["capacity"]),
                    porous=self.porous,
                )
            frames.append(density)
        return np.array(frames)


class Comparison(NamedTuple):
    """The lattice model and the equations, on the same counts.

    Attributes:
        scores: For each well (rows) and model (columns), the log density of its counts, given the rest of its group.
        typical: For each group and model, the typical well's median rates and capacity, and the discrepancy.
        coverage: For each well, the share of its counts in the 90% intervals that the lattice gave without it.
        mechanisms: Those of the lattice model that scored.
    """

    scores: pd.DataFrame
    typical: pd.DataFrame
    coverage: pd.Series
    mechanisms: tuple[str, ...]


def compare_models(
    cells: pd.DataFrame,
    *,
    spacing: float,
    field: tuple[float, float] | None = None,
    simulations: int | None = None,
    seed: Seed = None,
    workers: Workers = None,
) -> Comparison:
    """Predict each well from the others of its group, by lattice model B and by each equation, with and without lags.

    All see the same counts in zones, and no pairs of cells. All have the default fit's priors, rates that vary between
    wells, drift and a learnt discrepancy. The equations also have a fitted capacity, and Poisson noise.

    Args:
        cells: A table from `read_positions`, with two or more wells in each group. Their edges are taken as walls.
        spacing: The lattice spacing Δ in µm.
        field: The image's size in µm, as for `fit_scratch`.
        simulations: Of each well, on the lattice. Default: as many as pay.
        seed: The same seed gives the same result, with any workers.
        workers: A number of threads (default: one per core), an executor or a Dask client.
    """
    rng = generator(seed)
    problem = _counts_only(cells, spacing, field, simulations, workers, rng)
    with serial_linear_algebra():
        estimate = estimate_pooled(problem, rng)
        scores = {LATTICE: [each.score for own in estimate.groups.values() for each in own.held_out]}
        typical = {
            (group, LATTICE): _medians(estimate.draws(group, rng), 1.0, own.discrepancy["counts"])
            for group, own in estimate.groups.items()
        }
        wells = simulators(problem, problem.candidates[0])
        for (equation, porous), lags in product(EQUATIONS.items(), (False, True)):
            if lags and change_time(problem.longest) is None:
                continue
            name = f"{equation} with lags" if lags else equation
            searches = [_start(own, porous, lags) for own in wells.values()]
            [searches] = run_searches([searches], budget=_SIMULATIONS, rng=rng, workers=workers)
            for (group, own), search in zip(wells.items(), searches, strict=True):
                pooled = search.solve(search.hierarchy, _SIZES, rng)
                scores.setdefault(name, []).extend(pooled.held_out_scores())
                typical[group, name] = _typical(pooled, own[0].model, rng)
    names = pd.MultiIndex.from_tuples(
        [(group, each.well.name) for group, own in wells.items() for each in own], names=["group", "well"]
    )
    return Comparison(
        pd.DataFrame(scores, names),
        pd.DataFrame(typical).T.rename_axis(["group", "model"]).loc[list(wells)],
        pd.Series([each.inside.mean() for own in estimate.groups.values() for each in own.held_out], names),
        estimate.best.mechanisms,
    )


def _counts_only(
    cells: pd.DataFrame,
    spacing: float,
    field: tuple[float, float] | None,
    simulations: int | None,
    workers: Workers,
    rng: np.random.Generator,
) -> Problem:
    mapped = map_cells(cells, spacing=spacing, field=field, max_frames=POOLED_FRAMES, seed=rng)
    places, wells = study.layout(cells, "replicate"), mapped.runs.assay.wells
    groups = {
        label: [index for index, well in enumerate(wells) if places[well.name].label == label]
        for label in dict.fromkeys(place.label for place in places.values())
    }
    if min(map(len, groups.values())) < 2:
        raise InputError("Each well is predicted from the others of its group, so every group needs two or more.")
    rule, counted = RULES["B"], replace(mapped, bin_width=mapped.bin_width or spacing)
    return Problem(counted, groups, {rule.name: rule}, scratch_priors([rule]), ["wall"], simulations, workers)


def _start(wells: Sequence[WellSimulator], porous: bool, lags: bool) -> Search:
    kept = (*_RATES, DRIFT.name, *(_LAGS if lags else ()))
    terms = {name: term for name, term in wells[0].model.terms.items() if name in kept} | {"capacity": _CAPACITY}
    seen = [well.replicate for well in wells]
    replicates = [
        Replicate(_Equation(well, porous), own.observed, own.kinds, own.correlation, own.resolution, own.start)
        for well, own in zip(wells, seen, strict=True)
    ]
    return Search.start(Hierarchy(terms, {"counts": DISCREPANCIES["counts"]}), replicates)


def _completed(terms: Terms, model: WellModel) -> Terms:
    """An equation's terms, with 0 for those that only the lattice has."""
    return dict.fromkeys(model.terms, np.zeros_like(terms["capacity"])) | dict(terms)


def _typical(pooled: Pooled, model: WellModel, rng: np.random.Generator) -> dict[str, float]:
    draws = pooled.draws(_SIZES, rng)
    terms = _completed(pooled.hierarchy.named(draws.typical), model)
    return _medians(model.quantities(terms), np.exp(terms["capacity"]), draws.sizes.discrepancy)


def _medians(rates: Draws, capacity: ArrayLike, discrepancy: Array) -> dict[str, float]:
    draws = {name: rates[name] for name in _RATES} | {"capacity": np.asarray(capacity), "discrepancy": discrepancy}
    return {name: float(np.median(values)) for name, values in draws.items()}
