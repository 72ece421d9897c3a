"""The peer for the simulator: the lattice model as a textbook Gillespie loop in numba, one run at a time."""

import numpy as np
from numba import njit


@njit(cache=True)
def seed(value):
    np.random.seed(value)  # noqa: NPY002  (numba's own generator)


@njit(inline="always")
def touching(lattice, i, j):
    rows = lattice.shape[1]
    return lattice[i - 1, j] + lattice[i + 1, j] + lattice[i, (j + 1) % rows] + lattice[i, (j - 1) % rows]


@njit(cache=True)
def run(start, times, weights, motilities, proliferations, floor, crowding):
    """Occupancy at each time after the first. `floor` is the cells kept in the first column, or 0 between walls.

    The two rates have a value for each interval between frames.
    """
    random, below = np.random.random, np.random.randint
    columns, rows = start.shape
    lattice = np.zeros((columns + 3, rows), np.int8)
    x, y, cells = np.empty(start.size, np.int64), np.empty(start.size, np.int64), 0
    for column in range(columns):
        for row in range(rows):
            if random() < start[column, row]:
                lattice[column + 1, row], x[cells], y[cells] = 1, column + 1, row
                cells += 1
    frames = np.zeros((len(times) - 1, columns, rows), np.int8)
    factors = np.exp(crowding * np.arange(5))
    for frame in range(len(times) - 1):
        now, motility, proliferation = times[frame], motilities[frame], proliferations[frame]
        hop_rate = motility * weights.max() * factors.max()
        while cells > 0:
            now -= np.log(random()) / (cells * (hop_rate + proliferation))
            if now > times[frame + 1]:
                break
            cell = below(cells)
            i, j = x[cell], y[cell]
            direction = below(4)
            k = i + (1, -1, 0, 0)[direction]
            m = (j + (0, 0, 1, -1)[direction]) % rows
            if lattice[k, m] or k == 0 or (k > columns and floor == 0):
                continue
            neighbours = touching(lattice, i, j)
            factor = factors[min(neighbours + touching(lattice, k, m) - 1, 4)] if crowding else 1.0
            level = random() * (hop_rate + proliferation)
            if level < motility * weights[neighbours] * factor:
                lattice[i, j] = 0
                if k > columns:
                    cells -= 1
                    x[cell], y[cell] = x[cells], y[cells]
                else:
                    lattice[k, m], x[cell], y[cell] = 1, k, m
                while floor and i == 1 and k == 2 and lattice[1].sum() < floor:
                    row = below(rows)
                    if not lattice[1, row]:
                        lattice[1, row], x[cells], y[cells] = 1, 1, row
                        cells += 1
            elif level >= hop_rate and k <= columns:
                lattice[k, m], x[cells], y[cells] = 1, k, m
                cells += 1
        frames[frame] = lattice[1:-2]
    return frames


@njit(cache=True)
def pcf(frames):
    """The pair correlation of each frame, flattened."""
    count, columns, rows = frames.shape
    values = np.zeros((count, columns - 1))
    for frame in range(count):
        counts = frames[frame].sum(axis=1)
        cells, sites = counts.sum(), columns * rows
        for gap in range(1, columns):
            expected = rows**2 * (columns - gap) * cells / sites * (cells - 1) / (sites - 1)
            values[frame, gap - 1] = (counts[gap:] * counts[:-gap]).sum() / expected
    return values.ravel()


def wells(assay, motility, adhesion, proliferation=0.0, crowding=0.0, rise=1.0):
    """One run of each well of a cellmig Assay, under model B. Both rates `rise` by a factor at the second frame."""
    weights, runs = (1 - adhesion) ** np.arange(4.0), []
    for well in assay.wells:
        pace = np.append(1.0, np.full(len(well.times) - 2, rise))
        rates = motility * pace, proliferation * pace
        runs.append(
            run(well.start, np.array(well.times), weights, *rates, assay.reservoir_cells(well), float(crowding))
        )
    return runs
